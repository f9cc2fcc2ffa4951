"""Backward induction for a model that never returns to a state, such as one that counts time."""

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp.chains import find_classes
from marketsim.dp.model import Model
from marketsim.dp.policies import every_action
from marketsim.dp.solution import ROUNDING, Search, Solution
from marketsim.dp.sweeps import NO_SHIFT, greedy, remembered_mean
from marketsim.jit import compiled_in_place, unsigned


def solve_acyclic(search: Search) -> Solution | None:
    """One sweep of value iteration, last states first; or None if play can loop."""
    model, rows = search.model, len(search.model.ending)
    if not (model.ending >= 1 - ROUNDING).any():
        return None
    order = find_classes(model, every_action(model), np.arange(model.states)).states
    values, action_values = np.full(model.states, np.nan), np.empty(model.pairs)
    memory = np.full(rows, NO_SHIFT, np.int32), np.empty(rows)
    if not _induct(model, order, search.discount, *memory, action_values, values):
        return None
    noise = ROUNDING * np.abs(values).max()
    pairs = greedy(model, action_values, noise)[1]
    search.method = "value-iteration"
    search.record(pairs, values)
    return search.finish(pairs, values, noise * model.states)


@compiled_in_place
def _induct(
    model: Model,
    order: Integers,
    discount: float,
    shifts: Integers,
    means: Floats,
    action_values: Floats,
    values: Floats,
) -> bool:
    """Stops at a state that needs a value not yet known, which is NaN."""
    for state in order:
        best = -np.inf
        for pair in range(model.first_pair[state], model.first_pair[state + 1]):
            mean = remembered_mean(model, pair, values, shifts, means)
            if np.isnan(mean):
                return False
            value = action_values[unsigned(pair)] = model.rewards[unsigned(pair)] + discount * mean
            best = max(best, value)
        values[state] = best
    return True
