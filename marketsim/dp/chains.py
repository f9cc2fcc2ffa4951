"""The Markov chain that a policy induces, split into classes of states that reach one another.

States are renumbered class by class, so that play only ever moves to the same class or an earlier
one. Values can then be found one class at a time.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Booleans, Floats, Integers
from marketsim.dp.model import Model
from marketsim.dp.policies import Choices
from marketsim.jit import compiled_in_place, inline, signed, unsigned

UNSEEN = 0
FINISHED = 2**31 - 1


class Classes(NamedTuple):
    """The states that play can reach, class by class."""

    states: Integers
    first_state: Integers
    """For each class, its first place in `states`; and, last, the number of states."""
    entries: int
    """The number of transitions from those states."""


class Chain(NamedTuple):
    """A chain over renumbered states. A row may name a successor more than once."""

    states: Integers
    """For each state, its number in the model."""
    first_state: Integers
    closed: Booleans
    """For each class, whether play stays in it for ever."""
    first_entry: Integers
    successors: Integers
    probabilities: Floats
    rewards: Floats
    ending: Floats

    def for_states(self, by_class: Array) -> Array:
        """Each class's number, repeated for each of its states."""
        return np.repeat(by_class, np.diff(self.first_state))

    def class_sums(self, by_state: Floats) -> Floats:
        return np.add.reduceat(by_state, self.first_state[:-1])

    def in_model(self, model: Model, values: Floats, elsewhere: float = np.nan) -> Floats:
        """Values in the model's order of states."""
        result = np.full(model.states, elsewhere)
        result[self.states] = values
        return result


def find_classes(model: Model, played: Choices, starts: Integers) -> Classes:
    """The classes that play can reach from `starts`."""
    size = model.states
    states, first_state = np.empty(size, np.int64), np.zeros(size + 1, np.int64)
    ranks, waiting = np.zeros(size, np.int32), np.empty(size, np.int64)
    path = np.empty((size, 4), np.int64)
    count, entries = _search(model, played, starts, ranks, waiting, path, states, first_state)
    return Classes(states[: first_state[count]], first_state[: count + 1], entries)


def follow(model: Model, played: Choices, starts: Integers) -> Chain:
    """The chain over the states that play can reach from `starts`."""
    states, first_state, entries = find_classes(model, played, starts)
    size = len(states)
    chain = Chain(
        states,
        first_state,
        np.empty(len(first_state) - 1, np.bool_),
        np.zeros(size + 1, np.int64),
        np.empty(entries, np.uint32),
        np.empty(entries),
        np.zeros(size),
        np.zeros(size),
    )
    places = np.empty(model.states, np.uint32)
    places[states] = np.arange(size)
    _copy_rows(model, played, places, chain)
    return chain


@inline
def _next_unseen(
    model: Model, played: Choices, ranks: Integers, state: int, choice: int, done: int, low: int
) -> tuple[int, int, int, int]:
    """Resume reading a state's successors, of which `done` are read for the pair at `choice`."""
    while choice < played.first[state + 1]:
        pair = played.pairs[choice]
        row, shift = model.rows[pair], model.shifts[pair]
        first = model.first_entry[row]
        for entry in range(first + done, model.first_entry[row + 1]):
            successor = signed(model.successors[unsigned(entry)]) + shift
            rank = ranks[unsigned(successor)]
            if rank == UNSEEN:
                return successor, choice, entry + 1 - first, low
            low = min(low, rank)
        choice, done = choice + 1, 0
    return -1, choice, done, low


@compiled_in_place
def _search(
    model: Model,
    played: Choices,
    starts: Integers,
    ranks: Integers,
    waiting: Integers,
    path: Integers,
    states: Integers,
    first_state: Integers,
) -> tuple[int, int]:
    """Tarjan's search for strongly connected components, with `path` in place of recursion."""
    count = placed = height = entries = 0
    for start in starts:
        unseen, depth = (start, -1) if ranks[start] == UNSEEN else (-1, -1)
        while unseen >= 0 or depth >= 0:
            if unseen >= 0:
                waiting[height] = unseen
                height, depth = height + 1, depth + 1
                ranks[unseen] = height
                path[depth, 0], path[depth, 1] = unseen, played.first[unseen]
                path[depth, 2], path[depth, 3] = 0, height
            state = path[depth, 0]
            unseen, path[depth, 1], path[depth, 2], low = _next_unseen(
                model, played, ranks, state, path[depth, 1], path[depth, 2], path[depth, 3]
            )
            path[depth, 3] = low
            if unseen >= 0:
                continue
            for choice in range(played.first[state], played.first[state + 1]):
                row = model.rows[played.pairs[choice]]
                entries += model.first_entry[row + 1] - model.first_entry[row]
            depth -= 1
            if low < ranks[state]:
                path[depth, 3] = min(path[depth, 3], low)
                continue
            while height >= low:
                height -= 1
                ranks[waiting[height]] = FINISHED
                states[placed] = waiting[height]
                placed += 1
            count += 1
            first_state[count] = placed
    return count, entries


@compiled_in_place
def _copy_rows(model: Model, played: Choices, places: Integers, chain: Chain) -> None:
    filled = 0
    for group in range(len(chain.closed)):
        first = chain.first_state[group]
        closed = True
        for place in range(first, chain.first_state[group + 1]):
            state = chain.states[place]
            for choice in range(played.first[state], played.first[state + 1]):
                pair, weight = played.pairs[choice], played.weights[choice]
                row, shift = model.rows[pair], model.shifts[pair]
                chain.rewards[place] += weight * model.rewards[pair]
                chain.ending[place] += weight * model.ending[row]
                for entry in range(model.first_entry[row], model.first_entry[row + 1]):
                    successor = places[unsigned(signed(model.successors[unsigned(entry)]) + shift)]
                    chain.successors[unsigned(filled)] = successor
                    probability = weight * model.probabilities[unsigned(entry)]
                    chain.probabilities[unsigned(filled)] = probability
                    closed &= successor >= first
                    filled += 1
            closed &= chain.ending[place] == 0
            chain.first_entry[place + 1] = filled
        chain.closed[group] = closed
