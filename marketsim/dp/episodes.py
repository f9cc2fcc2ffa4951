"""The greatest undiscounted total of an episode.

The Bellman equation has many solutions when some loop pays nothing, so iterating on it is not
enough. Policy iteration starts from a policy that surely ends or comes to rest on zero rewards, and
changes an action only for a strictly better one. Such a change can close a new loop only if that
loop gains for ever, which proves the problem unbounded. Otherwise it stops at the optimum.
"""

from dataclasses import replace

import numpy as np

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.dp import equations
from marketsim.dp.evaluation import ZERO_GAIN, totals
from marketsim.dp.graphs import steer, sustainable
from marketsim.dp.improvement import improve_average, margin, repeats, whole_chain
from marketsim.dp.iteration import QUICK_ITERATIONS
from marketsim.dp.model import Model
from marketsim.dp.partial_evaluation import PartialEvaluation
from marketsim.dp.policies import for_pairs
from marketsim.dp.solution import ROUNDING, Search, Solution
from marketsim.dp.sweeps import greedy
from marketsim.errors import InputError


def maximise_total(search: Search) -> Solution:
    """Solve an undiscounted model that can end. A state that must lose for ever is worth -inf."""
    model = search.model
    idle = sustainable(model, model.rewards == 0, np.zeros(model.states, np.bool_))
    rests, resting = greedy(model, idle.astype(np.float64))
    safe, pairs = steer(model, np.ones(model.pairs, np.bool_), rests > 0)
    pairs = np.where(rests > 0, resting, pairs)
    if not safe.all():
        pairs = np.where(safe, pairs, _least_losing(search, safe))
    if search.method != "policy-iteration":
        guess = _iterate(search, safe)
        pairs = np.where(safe & (_values(model, guess) > _values(model, pairs)), guess, pairs)
    return _improve(search, pairs, safe)


def _least_losing(search: Search, safe: Booleans) -> Integers:
    """Pairs for the states that cannot avoid a loop with rewards, if every such loop loses."""
    model = search.model
    average = improve_average(
        replace(search, keep_iterations=False), greedy(model, model.rewards)[1]
    )
    unbounded = ~safe & (average.values >= -ZERO_GAIN * np.abs(average.values).max())
    if unbounded.any() or not safe.any():
        raise _unbounded(int(unbounded.argmax()), "cannot avoid a loop whose rewards never stop")
    return model.first_pair[:-1] + average.policy


def _iterate(search: Search, safe: Booleans) -> Integers:
    """The greedy pairs once values settle."""
    model = search.model
    values, approach = np.where(safe, 0.0, -np.inf), PartialEvaluation(model, 1.0)
    while True:
        best, pairs = greedy(model, search.lookahead(values))
        search.record(pairs, best)
        change = np.abs(best[safe] - values[safe]).max()
        if change <= max(search.tolerance, ROUNDING) * np.abs(best[safe]).max():
            return pairs
        if search.may_switch and search.iterations >= QUICK_ITERATIONS:
            search.method = "policy-iteration"
            return pairs
        if search.iterations >= QUICK_ITERATIONS and search.iterations.bit_count() == 1:
            exact = _values(model, pairs)
            if np.isnan(exact[safe]).any():
                # A loop whose rewards cancel out can keep the values swinging.
                return pairs
        values = best
        if search.method == "modified-policy-iteration" and safe.all():
            approach(pairs, values, change / 100)


def _improve(search: Search, pairs: Integers, safe: Booleans) -> Solution:
    model, tried = search.model, set[int]()
    while True:
        values = _values(model, pairs)
        if np.isnan(values[safe]).any():
            raise _unbounded(int((safe & np.isnan(values)).argmax()), "can gain for ever in a loop")
        values[~safe] = -np.inf
        search.record(pairs, values)
        action_values = search.lookahead(values)
        tie = margin(action_values[pairs[safe]], values[safe])
        best, better = greedy(model, action_values, tie)
        improved = np.where(best > action_values[pairs] + 2 * tie, better, pairs)
        if repeats(tried, pairs, improved):
            tied = action_values >= for_pairs(model, best) - 2 * tie
            bound = margin(best[safe], values[safe]) * _longest_episode(model, pairs)
            return search.finish(_ending(model, tied, better, pairs), values, bound)
        pairs = improved


def _ending(model: Model, tied: Booleans, first: Integers, optimal: Integers) -> Integers:
    """The `first` tied pairs where they end; else tied pairs that do; else the `optimal` ones."""
    chain = whole_chain(model, first)
    ends = chain.in_model(model, equations.extremes(chain, np.ones(len(chain.closed)))[1]) == 0
    if ends.all():
        return first
    can_end, steered = steer(model, tied, ends)
    return np.select([ends, can_end], [first, steered], optimal)


def _longest_episode(model: Model, pairs: Integers) -> float:
    """The most periods expected before play ends or comes to rest."""
    chain = whole_chain(model, pairs)
    return float(equations.sums(chain, np.ones(model.states)).max())


def _values(model: Model, pairs: Integers) -> Floats:
    chain = whole_chain(model, pairs)
    values = chain.in_model(model, totals(chain))
    if np.isposinf(values).any():
        raise _unbounded(int(np.isposinf(values).argmax()), "can gain for ever in a loop")
    return values


def _unbounded(state: int, reason: str) -> InputError:
    return InputError(
        f"The total reward is unbounded: from state {state}, play {reason}. Give a `discount` "
        "below 1 or a `horizon`, or change the rewards of the loop."
    )
