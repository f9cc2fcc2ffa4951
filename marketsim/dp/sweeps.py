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
        buffers = self._shifts, self._means, np.empty(len(leaders)), self._result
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
def remembered_mean(
    model: Model, pair: int, values: Floats, shifts: Integers, means: Floats
) -> float:
    """Each row remembers its last shift and mean, so that equal pairs are summed once."""
    row, shift = model.rows[unsigned(pair)], model.shifts[unsigned(pair)]
    if shifts[row] != shift:
        shifts[row], means[row] = shift, row_mean(model, row, shift, values)
    mean: float = means[row]
    return mean


@inline
def _four_in_a_row(model: Model, pair: int) -> bool:
    """Whether four pairs share a row with consecutive shifts, as orders of 0, 1, 2 and 3 do."""
    row, shift = model.rows[unsigned(pair)], model.shifts[unsigned(pair)]
    for later in range(1, 4):
        other = unsigned(pair + later)
        if model.rows[other] != row or model.shifts[other] != shift + later:
            return False
    return True


@inline
def _four_means(model: Model, pair: int, values: Floats, result: Floats) -> None:
    row, shift = model.rows[unsigned(pair)], model.shifts[unsigned(pair)]
    first = second = third = fourth = 0.0
    for entry in range(model.first_entry[row], model.first_entry[row + 1]):
        successor = signed(model.successors[unsigned(entry)]) + shift
        probability = model.probabilities[unsigned(entry)]
        first += probability * values[unsigned(successor)]
        second += probability * values[unsigned(successor + 1)]
        third += probability * values[unsigned(successor + 2)]
        fourth += probability * values[unsigned(successor + 3)]
    result[unsigned(pair)], result[unsigned(pair + 1)] = first, second
    result[unsigned(pair + 2)], result[unsigned(pair + 3)] = third, fourth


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
    floors: Floats,
    result: Floats,
) -> None:
    # A loop of their own lets the processor fetch several leaders' scattered rows at once.
    for state in range(len(leaders)):
        leader = leaders[state]
        mean = remembered_mean(model, leader, values, shifts, means)
        floors[state] = discount * mean + model.rewards[unsigned(leader)]
    for state in range(len(values)):
        leader, floor = (leaders[state], floors[state]) if len(leaders) else (-1, -np.inf)
        pair, last = model.first_pair[state], model.first_pair[state + 1]
        while pair < last:
            ceiling = result[unsigned(pair)] + rise
            if pair == leader or ceiling < floor:
                result[unsigned(pair)] = floor if pair == leader else ceiling
                pair += 1
                continue
            count = 1
            if pair + 3 < last and _four_in_a_row(model, pair):
                count = 4
                _four_means(model, pair, values, result)
            else:
                result[unsigned(pair)] = remembered_mean(model, pair, values, shifts, means)
            for done in range(pair, pair + count):
                reward = model.rewards[unsigned(done)] if rewarded else 0.0
                result[unsigned(done)] = discount * result[unsigned(done)] + reward
            pair += count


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
