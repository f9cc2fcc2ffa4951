"""The checks and the storage that every builder shares."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Array, Floats, Integers, offsets, positions
from marketsim.dp.model import Model
from marketsim.dp.policies import SUM_TOLERANCE, choices
from marketsim.errors import InputError

MOST_STATES = 10_000_000
MOST_TRANSITIONS = 100_000_000
END = -1
"""The successor of a transition that ends the episode."""


class LabelledModel(NamedTuple):
    """A model with the user's own names for its states and actions."""

    model: Model
    states: Array
    """For each state, its label."""
    actions: Array
    """For each pair, the label of its action."""

    def chosen_actions(self, policy: ArrayLike) -> Array:
        """For each state, the label of the action at the position that `policy` gives."""
        return self.actions[choices(self.model, policy).pairs]


class Transitions(NamedTuple):
    """Transitions in any order. Those with the same pair and successor add up."""

    pairs: Integers
    successors: Integers
    probabilities: Floats


def check_size(states: int, transitions: int) -> None:
    """Refuse a model that is empty or past the limits."""
    if not 0 < states <= MOST_STATES or transitions > MOST_TRANSITIONS:
        raise InputError(
            f"The model has {states:,} states and {transitions:,} transitions. It may have from 1 "
            f"to {MOST_STATES:,} states and up to {MOST_TRANSITIONS:,} transitions."
        )


def assemble(
    states: Array,
    pair_states: Integers,
    actions: Array,
    rewards: Floats,
    transitions: Transitions,
    source: Callable[[int], str] = lambda _: "",
) -> LabelledModel:
    """Check and store a model whose pairs are listed state by state.

    `source` says where the user gave a pair, for messages.
    """

    def name(pair: int) -> str:
        return (
            f"State {states.item(pair_states[pair])!r}, action {actions.item(pair)!r}{source(pair)}"
        )

    counts = np.bincount(pair_states, minlength=len(states))
    if not counts.all():
        raise InputError(f"State {states.item(counts.argmin())!r} has no action. Give it one.")
    pairs, successors, probabilities = transitions
    if not (valid := (probabilities >= 0) & np.isfinite(probabilities)).all():
        raise InputError(
            f"{name(pairs[valid.argmin()])} has a probability of {probabilities[valid.argmin()]}. "
            "Give a number from 0 to 1."
        )
    sums = np.bincount(pairs, probabilities, len(rewards))
    if not (valid := np.abs(sums - 1) <= SUM_TOLERANCE).all():
        raise InputError(
            f"{name(int(valid.argmin()))} has probabilities that sum to "
            f"{sums[valid.argmin()]:.9g}. They must sum to 1, with that of ending."
        )
    if not (valid := np.isfinite(rewards)).all():
        raise InputError(
            f"{name(int(valid.argmin()))} has a reward of {rewards[valid.argmin()]}. Give a finite "
            "number."
        )
    exact = Transitions(pairs, successors, probabilities / sums[pairs])
    return LabelledModel(_store(counts, rewards, exact), states, actions)


def _store(counts: Integers, rewards: Floats, transitions: Transitions) -> Model:
    """Merge equal successors, and keep once the rows that are equal or shifts of one another."""
    pairs, successors, probabilities = transitions
    ends = successors == END
    ending = np.bincount(pairs[ends], probabilities[ends], len(rewards)).astype(np.float64)
    moves = ~ends & (probabilities > 0)
    keys, merged = np.unique(pairs[moves] * len(counts) + successors[moves], return_inverse=True)
    probabilities = np.bincount(merged, probabilities[moves]).astype(np.float64)
    pairs, successors = np.divmod(keys, len(counts))

    lengths = np.bincount(pairs, minlength=len(rewards))
    first = offsets(lengths)
    shifts = np.append(successors, 0)[first[:-1]]
    successors -= shifts[pairs]
    entries = np.column_stack((successors, probabilities.view(np.int64))).data
    known: dict[tuple[bytes, float], int] = {}
    rows = np.array(
        [
            known.setdefault((entries[start:stop].tobytes(), end), len(known))
            for start, stop, end in zip(
                first[:-1].tolist(), first[1:].tolist(), ending.tolist(), strict=True
            )
        ],
        np.uint32,
    )
    kept = np.unique(rows, return_index=True)[1]
    kept_entries = np.repeat(first[kept], lengths[kept]) + positions(lengths[kept])
    return Model(
        offsets(counts).astype(np.int64),
        np.array(rewards, np.float64),
        rows,
        shifts.astype(np.int32),
        offsets(lengths[kept]).astype(np.int64),
        successors[kept_entries].astype(np.uint32),
        probabilities[kept_entries],
        ending[kept],
    )
