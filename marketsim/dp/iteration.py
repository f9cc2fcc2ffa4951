"""Value iteration and modified policy iteration, for discounted and average reward.

With d = Tv - v for the Bellman operator T, the optimum lies between

    Tv + min(d) discount / (1 - discount)  and  Tv + max(d) discount / (1 - discount)

or, for the average, between min(d) and max(d). The same bounds hold for the greedy policy.
"""

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp.partial_evaluation import PartialEvaluation
from marketsim.dp.solution import ROUNDING, Search, Solution
from marketsim.dp.sweeps import greedy

STEP = 0.85
"""For the average, the share of each update that is taken. Below 1, periodic chains converge."""
PATIENCE = 8
"""Iterations in which the bounds must close tenfold, or they count as slow."""
QUICK_ITERATIONS = 100
"""While actions still change, cheap iterations do as much as exact ones. This many are allowed."""
SETTLED = 1e-9
"""Changes have settled when they move by less than this share of their span."""


def iterate(search: Search) -> Solution | Integers:
    """The solution; or the greedy pairs, if policy iteration should take over from them."""
    model, discount = search.model, search.discount
    average, ends = discount == 1, bool(model.ending.any())
    reach = 1.0 if average else discount / (1 - discount)
    approach = PartialEvaluation(model, discount)
    values, last_changes = np.zeros(model.states), np.zeros(model.states)
    action_values = model.rewards
    last_pairs: Integers = np.full(model.states, -1)
    widths: list[float] = []
    while True:
        best, pairs = greedy(model, action_values)
        changes = best - values
        low, high = _range(changes, ends)
        middle, width = (low + high) / 2, high - low
        search.record(pairs, changes if average else best)
        estimate = np.full(model.states, middle) if average else best + middle * reach
        noise = ROUNDING * max(np.abs(_range(best, ends)))
        wanted = max(search.tolerance * np.abs(estimate).min() / max(reach, 1), 2 * noise)
        if width <= wanted or discount == 0:
            tie = discount * width + noise
            if (greedy(model, action_values, tie)[1] != pairs).any():
                pairs = greedy(model, search.lookahead(values, discount), tie)[1]
            bound = (width / 2 + noise) * reach + noise
            return search.finish(pairs, estimate, bound, values if average else None)

        widths.append(width)
        changed = np.count_nonzero(pairs != last_pairs) / model.states
        if len(widths) > PATIENCE and width > widths[-1 - PATIENCE] / 10:
            if search.may_switch and (changed == 0 or len(widths) > QUICK_ITERATIONS):
                search.method = "policy-iteration"
                return pairs
            if (
                average
                and not search.may_switch
                and np.abs(changes - last_changes).max() <= SETTLED * width + noise
            ):
                # The reward per period differs between states, so the bounds will never meet.
                return pairs

        following = values + STEP * changes if average else best
        # The fewer actions changed, the more the policy's own values are worth.
        settling = changed < 0.5 or len(widths) > PATIENCE / 2
        if search.method == "modified-policy-iteration" and settling:
            approach(pairs, following, max(width * min(changed / 30, 0.01), wanted / 2))
        if average:
            following -= following.max()
        rise = discount * _range(following - values, ends)[1]
        rise += noise + ROUNDING * max(np.abs(_range(following, ends)))
        action_values = search.lookahead.contenders(following, discount, pairs, rise)
        values, last_changes, last_pairs = following, changes, pairs


def _range(numbers: Floats, ends: bool) -> tuple[float, float]:
    """The least and greatest. The end of an episode is one more state, whose number is 0."""
    low, high = float(numbers.min()), float(numbers.max())
    return (min(low, 0.0), max(high, 0.0)) if ends else (low, high)
