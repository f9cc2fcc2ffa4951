"""The Bellman operator, in two steps: every pair's value, and then each state's best."""

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp.model import Model
from marketsim.jit import compiled_in_place, inline, signed, unsigned

NO_SHIFT = -(2**31)


class Lookahead:
    """Computes r + discount P v for every pair. Each call overwrites the last one's result."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._result = model.rewards.copy()
        self._shifts = np.empty(len(model.ending), np.int32)
        self._means = np.empty(len(model.ending))

    def __call__(self, values: Floats, discount: float = 1.0, *, rewarded: bool = True) -> Floats:
        return self._run(values, discount, rewarded, np.empty(0, np.int64), 0.0)

    def contenders(self, values: Floats, discount: float, leaders: Integers, rise: float) -> Floats:
        """As a call, but a pair that cannot match its state's leader gets only an upper bound.

        No pair's value may have grown by more than `rise` since the last call or, before the
        first, since all values were 0. Near convergence this spares all pairs but the leaders.
        """
        return self._run(values, discount, True, leaders, rise)

    def _run(
        self, values: Floats, discount: float, rewarded: bool, leaders: Integers, rise: float
    ) -> Floats:
        self._shifts.fill(NO_SHIFT)
        buffers = self._shifts, self._means, self._result
        _look_ahead(self._model, values, discount, rewarded, leaders, rise, *buffers)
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


@inline
def _remembered_mean(
    model: Model, pair: int, values: Floats, shifts: Integers, means: Floats
) -> float:
    """Each row remembers its last shift and mean, so that equal pairs are summed once."""
    row, shift = model.rows[unsigned(pair)], model.shifts[unsigned(pair)]
    if shifts[row] != shift:
        shifts[row], means[row] = shift, row_mean(model, row, shift, values)
    mean: float = means[row]
    return mean


@compiled_in_place
def _look_ahead(
    model: Model,
    values: Floats,
    discount: float,
    rewarded: bool,
    leaders: Integers,
    rise: float,
    shifts: Integers,
    means: Floats,
    result: Floats,
) -> None:
    for state in range(len(values)):
        floor = -np.inf
        if len(leaders):
            leader = leaders[state]
            mean = _remembered_mean(model, leader, values, shifts, means)
            floor = discount * mean + model.rewards[unsigned(leader)]
        for pair in range(model.first_pair[state], model.first_pair[state + 1]):
            value = result[unsigned(pair)] + rise
            if not value < floor:
                value = discount * _remembered_mean(model, pair, values, shifts, means)
                value += model.rewards[unsigned(pair)] if rewarded else 0.0
            result[unsigned(pair)] = value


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
