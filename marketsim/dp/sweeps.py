"""Passes over a model: the Bellman operator, in two steps, and a policy's own operator."""

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp.model import Model
from marketsim.jit import compiled_in_place, inline, signed, unsigned

NO_SHIFT = -(2**31)


class Lookahead:
    """Computes r + discount P v for every pair. Each call overwrites the last one's result."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._result = np.empty(model.pairs)
        self._shifts = np.empty(len(model.ending), np.int32)
        self._means = np.empty(len(model.ending))

    def __call__(self, values: Floats, discount: float = 1.0, *, rewarded: bool = True) -> Floats:
        self._shifts.fill(NO_SHIFT)
        _look_ahead(
            self._model, values, discount, rewarded, self._shifts, self._means, self._result
        )
        return self._result


def greedy(model: Model, action_values: Floats, tie: float = 0.0) -> tuple[Floats, Integers]:
    """Each state's best action value, and its first pair within `tie` of that."""
    best, pairs = np.empty(model.states), np.empty(model.states, np.int64)
    _choose(model.first_pair, action_values, tie, best, pairs)
    return best, pairs


@inline
def row_mean(model: Model, row: int, shift: int, values: Floats) -> float:
    """The expectation of `values` over a shifted row."""
    total = 0.0
    for entry in range(model.first_entry[row], model.first_entry[row + 1]):
        successor = unsigned(signed(model.successors[unsigned(entry)]) + shift)
        total += model.probabilities[unsigned(entry)] * values[successor]
    return total


@compiled_in_place
def _look_ahead(
    model: Model,
    values: Floats,
    discount: float,
    rewarded: bool,
    shifts: Integers,
    means: Floats,
    result: Floats,
) -> None:
    for pair in range(len(result)):
        row, shift = model.rows[pair], model.shifts[pair]
        if shifts[row] != shift:
            shifts[row], means[row] = shift, row_mean(model, row, shift, values)
        result[pair] = discount * means[row] + (model.rewards[pair] if rewarded else 0.0)


@compiled_in_place
def _choose(
    first_pair: Integers, action_values: Floats, tie: float, best: Floats, pairs: Integers
) -> None:
    for state in range(len(best)):
        first, last = first_pair[state], first_pair[state + 1]
        top, chosen = -np.inf, first
        for pair in range(first, last):
            value = action_values[unsigned(pair)]
            chosen = pair if value > top else chosen
            top = value if value > top else top
        if tie > 0:
            for pair in range(chosen - 1, first - 1, -1):
                chosen = pair if action_values[unsigned(pair)] >= top - tie else chosen
        best[state], pairs[state] = top, chosen


@compiled_in_place
def policy_sweep(
    model: Model, pairs: Integers, discount: float, values: Floats, result: Floats
) -> None:
    """One step of the operator of the policy that plays `pairs`."""
    for state in range(len(result)):
        pair = unsigned(pairs[state])
        mean = row_mean(model, model.rows[pair], model.shifts[pair], values)
        result[state] = model.rewards[pair] + discount * mean
