"""Policies as callers give them, and as compiled code reads them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Array, Floats, Integers
from marketsim.dp.model import Model
from marketsim.errors import InputError

SUM_TOLERANCE = 1e-6
"""How far probabilities may sum from 1. It admits single precision, and seven written decimals."""


class Choices(NamedTuple):
    """The pairs that a policy plays, state by state, with their probabilities."""

    first: Integers
    pairs: Integers
    weights: Floats


def certain(pairs: Integers) -> Choices:
    """Play one given pair in each state."""
    return Choices(np.arange(len(pairs) + 1), pairs, np.ones(len(pairs)))


def every_action(model: Model) -> Choices:
    """Every pair, for questions about where play can go."""
    return Choices(model.first_pair.copy(), np.arange(model.pairs), np.ones(model.pairs))


def choices(model: Model, policy: ArrayLike) -> Choices:
    """Check a policy: integers give a position for each state, floats a probability per pair."""
    given = np.asarray(policy)
    by_state = given.dtype.kind in "iu"
    if given.shape != (model.states if by_state else model.pairs,):
        raise InputError(
            f"`policy` holds {given.dtype} in shape {given.shape}. Give {model.states} integers "
            f"(an action for each state) or {model.pairs} floats (a probability for each pair)."
        )
    if by_state:
        return _by_position(model, given.astype(np.int64, copy=False))
    return _by_probability(model, given.astype(np.float64, copy=False))


def _by_position(model: Model, positions: Integers) -> Choices:
    pairs = model.first_pair[:-1] + positions
    wrong = (positions < 0) | (pairs >= model.first_pair[1:])
    if wrong.any():
        state = wrong.argmax()
        raise InputError(
            f"`policy` plays action {positions[state]} in state {state}. Give a position from 0 "
            f"to {np.diff(model.first_pair)[state] - 1}."
        )
    return certain(pairs)


def _by_probability(model: Model, probabilities: Floats) -> Choices:
    starts = model.first_pair[:-1]
    sums = np.add.reduceat(probabilities, starts)
    right = (np.abs(sums - 1) <= SUM_TOLERANCE) & (np.minimum.reduceat(probabilities, starts) >= 0)
    if not right.all():
        state = right.argmin()
        raise InputError(
            f"`policy` gives state {state} the probabilities "
            f"{probabilities[starts[state] : model.first_pair[state + 1]]}. They must be at least "
            "0 and sum to 1."
        )
    pairs = np.flatnonzero(probabilities)
    first = np.searchsorted(pairs, model.first_pair)
    return Choices(first, pairs, probabilities[pairs] / np.repeat(sums, np.diff(first)))


def start_states(model: Model, starts: ArrayLike | None) -> Integers:
    """Check a list of states. None means all."""
    if starts is None:
        return np.arange(model.states)
    given = np.asarray(starts).ravel()
    if given.dtype.kind not in "iu" or ((given < 0) | (given >= model.states)).any():
        raise InputError(f"`starts` must list state numbers from 0 to {model.states - 1}.")
    return given.astype(np.int64)


def for_pairs(model: Model, by_state: Array) -> Array:
    """Each state's number, repeated for each of its pairs."""
    return np.repeat(by_state, np.diff(model.first_pair))
