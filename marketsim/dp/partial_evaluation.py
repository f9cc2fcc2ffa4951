"""The inner loop of modified policy iteration: sweeps under one policy.

A policy usually confines play to a small *core*: the states on its loops and downstream of them.
Only the core is swept again and again. Every other state is visited at most once, so a single
update in the right order gives its value.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp.model import Model
from marketsim.dp.sweeps import row_mean
from marketsim.jit import compiled_in_place, signed, unsigned

MOST_SWEEPS = 60
FULL_SWEEPS = 12
DAMPED_STEP = 0.6
"""The share of a later sweep's update that is taken. Below 1, a periodic chain stops swinging."""


class Core(NamedTuple):
    """A packed copy of the core's rows, which is quicker to sweep than the model."""

    states: Integers
    first_entry: Integers
    successors: Integers
    probabilities: Floats
    rewards: Floats


class PartialEvaluation:
    """Moves values towards those of a policy."""

    def __init__(self, model: Model, discount: float) -> None:
        self._model, self._discount = model, discount
        self._ends = bool(model.ending.any())
        self._pairs: Integers = np.empty(0, np.int64)

    def __call__(self, pairs: Integers, values: Floats, width: float) -> None:
        """Update `values` until a sweep's changes span less than `width`, or sweeps run out."""
        if not np.array_equal(pairs, self._pairs):
            self._split(pairs)
        discount, core = self._discount, self._core
        changes = np.empty(len(core.states))
        gain = _sweep(core, discount, self._ends, width, changes, values)
        if discount < 1:
            # Every later sweep would add about the same amount to each state of the core.
            values += gain * discount / (1 - discount)
            gain = 0.0
        _substitute(self._model, pairs, self._passing, discount, gain, values)

    def _split(self, pairs: Integers) -> None:
        model = self._model
        arrivals, order = np.zeros(model.states, np.uint32), np.empty(model.states, np.int64)
        passing, entries = _peel(model, pairs, arrivals, order)
        size = model.states - passing
        self._pairs, self._passing = pairs, order[:passing]
        self._core = Core(
            np.flatnonzero(arrivals),
            np.zeros(size + 1, np.int64),
            np.empty(entries, np.uint32),
            np.empty(entries),
            np.empty(size),
        )
        _pack(model, pairs, self._core)


@compiled_in_place
def _peel(model: Model, pairs: Integers, arrivals: Integers, order: Integers) -> tuple[int, int]:
    """Keep removing states that nothing leads to. Count them, and the entries of the rest."""
    entries = 0
    for pair in pairs:
        row, shift = model.rows[unsigned(pair)], model.shifts[unsigned(pair)]
        entries += model.first_entry[row + 1] - model.first_entry[row]
        for entry in range(model.first_entry[row], model.first_entry[row + 1]):
            arrivals[unsigned(signed(model.successors[unsigned(entry)]) + shift)] += 1
    count = done = 0
    for state in range(len(pairs)):
        order[count] = state
        count += arrivals[state] == 0
    while done < count:
        pair = pairs[unsigned(order[done])]
        row, shift = model.rows[unsigned(pair)], model.shifts[unsigned(pair)]
        entries -= model.first_entry[row + 1] - model.first_entry[row]
        for entry in range(model.first_entry[row], model.first_entry[row + 1]):
            successor = signed(model.successors[unsigned(entry)]) + shift
            arrivals[unsigned(successor)] -= 1
            if arrivals[unsigned(successor)] == 0:
                order[count] = successor
                count += 1
        done += 1
    return count, entries


@compiled_in_place
def _pack(model: Model, pairs: Integers, core: Core) -> None:
    for place in range(len(core.states)):
        pair = unsigned(pairs[core.states[place]])
        row, shift = model.rows[pair], model.shifts[pair]
        first, last = model.first_entry[row], model.first_entry[row + 1]
        offset = core.first_entry[place] - first
        for entry in range(first, last):
            core.successors[unsigned(entry + offset)] = model.successors[unsigned(entry)] + shift
            core.probabilities[unsigned(entry + offset)] = model.probabilities[unsigned(entry)]
        core.first_entry[place + 1], core.rewards[place] = last + offset, model.rewards[pair]


@compiled_in_place
def _sweep(
    core: Core,
    discount: float,
    ends: bool,
    width: float,
    changes: Floats,
    values: Floats,
) -> float:
    """Returns the middle of the last sweep's changes or, if play can end, 0."""
    low = high = 0.0
    for sweep in range(MOST_SWEEPS):
        low, high = (0.0, 0.0) if ends else (np.inf, -np.inf)
        for place in range(len(changes)):
            mean = 0.0
            for entry in range(core.first_entry[place], core.first_entry[place + 1]):
                mean += (
                    core.probabilities[unsigned(entry)] * values[core.successors[unsigned(entry)]]
                )
            change = core.rewards[place] + discount * mean - values[unsigned(core.states[place])]
            changes[place] = change
            low, high = change if change < low else low, change if change > high else high
        done = high - low <= width or sweep == MOST_SWEEPS - 1
        step = 1.0 if done or ends or sweep < FULL_SWEEPS else DAMPED_STEP
        for place in range(len(changes)):
            values[unsigned(core.states[place])] += step * changes[place]
        if done:
            break
    return 0.0 if ends else (low + high) / 2


@compiled_in_place
def _substitute(
    model: Model, pairs: Integers, passing: Integers, discount: float, gain: float, values: Floats
) -> None:
    for place in range(len(passing) - 1, -1, -1):
        state = unsigned(passing[place])
        pair = unsigned(pairs[state])
        mean = row_mean(model, model.rows[pair], model.shifts[pair], values)
        values[state] = model.rewards[pair] - gain + discount * mean
