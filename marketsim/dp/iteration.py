"""Value iteration and modified policy iteration, for discounted and average reward.

With d = Tv - v for the Bellman operator T, the optimum lies between

    Tv + min(d) discount / (1 - discount)  and  Tv + max(d) discount / (1 - discount)

or, for the average, between min(d) and max(d). The same bounds hold for the greedy policy.
"""

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp.solution import ROUNDING, Search, Solution
from marketsim.dp.sweeps import greedy, policy_sweep

STEP = 0.8
"""For the average, the share of each update that is taken. Below 1, periodic chains converge."""
MOST_SWEEPS = 40
PATIENCE = 8
"""Iterations in which the bounds must close tenfold, or the default method changes."""


def iterate(search: Search) -> Solution | Integers:
    """The solution; or the greedy pairs, if policy iteration should take over from them."""
    model, discount = search.model, search.discount
    average, ends = discount == 1, bool(model.ending.any())
    values, changes = np.zeros(model.states), np.zeros(model.states)
    widths: list[float] = []
    while True:
        action_values = search.lookahead(values, discount)
        best, pairs = greedy(model, action_values)
        previous, changes = changes, best - values
        low, high = float(changes.min()), float(changes.max())
        if ends:
            low, high = min(low, 0.0), max(high, 0.0)
        search.record(pairs, changes if average else best)
        noise = ROUNDING * np.abs(best).max()
        middle, width = (low + high) / 2, high - low
        if average:
            estimate, reach = np.full(model.states, middle), 1.0
        else:
            estimate, reach = best + middle * discount / (1 - discount), discount / (1 - discount)
        allowed = search.tolerance * np.abs(estimate).min()
        if width * reach <= allowed or width <= 2 * noise:
            pairs = greedy(model, action_values, discount * width + noise)[1]
            bound = (width / 2 + noise) * reach + noise
            return search.finish(pairs, estimate, bound, values if average else None)
        widths.append(width)
        slow = len(widths) > PATIENCE and width > widths[-1 - PATIENCE] / 10
        if slow and search.may_switch:
            search.method = "policy-iteration"
            return pairs
        if slow and average and np.abs(changes - previous).max() <= 1e-9 * width + noise:
            # The reward per period differs between states, so the bounds will never meet.
            return pairs
        values = values + STEP * changes if average else best
        if search.method == "modified-policy-iteration":
            values = approach(search, pairs, values, width / 100, STEP if average else 1.0)
        if average:
            values -= values.max()


def approach(search: Search, pairs: Integers, values: Floats, width: float, step: float) -> Floats:
    """Move `values` towards those of a policy, until a sweep's changes span less than `width`."""
    following = np.empty_like(values)
    for _ in range(MOST_SWEEPS):
        policy_sweep(search.model, pairs, search.discount, values, following)
        changes = following - values
        values = values + step * changes
        if np.ptp(changes) <= width:
            break
    return values
