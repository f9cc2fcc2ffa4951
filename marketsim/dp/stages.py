"""A finite number of stages, by backward induction."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Floats, Integers, positions
from marketsim.dp.criteria import discount_factor
from marketsim.dp.model import Model
from marketsim.dp.policies import choices, for_pairs
from marketsim.dp.sweeps import Lookahead, greedy
from marketsim.errors import InputError

MOST_STAGE_STATES = 100_000_000
"""The largest product of stages and states. Each takes 12 bytes."""
TIE = 1e-13


class StageSolution(NamedTuple):
    """The optimum at each stage and state. Stage 0 has the whole horizon ahead."""

    policy: Integers
    values: Floats


def solve_stages(model: Model, horizon: int, discount: float | None = None) -> StageSolution:
    """Maximise the reward of `horizon` periods."""
    factor = discount_factor(discount)
    values = _table(model, horizon)
    policy = np.empty(values.shape, np.int32)
    lookahead, later = Lookahead(model), np.zeros(model.states)
    for stage in reversed(range(horizon)):
        later, pairs = greedy(model, lookahead(later, factor), TIE * np.abs(later).max())
        values[stage], policy[stage] = later, pairs - model.first_pair[:-1]
    return StageSolution(policy, values)


def evaluate_stages(model: Model, policy: ArrayLike, discount: float | None = None) -> Floats:
    """The value at each stage and state of following `policy[stage]` until the horizon."""
    factor, stages = discount_factor(discount), np.atleast_1d(policy)
    values = _table(model, len(stages))
    lookahead, later = Lookahead(model), np.zeros(model.states)
    for stage in reversed(range(len(stages))):
        first, pairs, weights = choices(model, stages[stage])
        later = np.add.reduceat(weights * lookahead(later, factor)[pairs], first[:-1])
        values[stage] = later
    return values


def stage_occupancy(model: Model, policy: ArrayLike, start: Floats) -> Floats:
    """The chance of each state at each stage, from the chances `start` at the first."""
    stages = np.atleast_1d(policy)
    chances = _table(model, len(stages))
    chances[0] = start
    for stage in range(len(stages) - 1):
        first, pairs, weights = choices(model, stages[stage])
        weights = weights * np.repeat(chances[stage], np.diff(first))
        pairs, weights = pairs[weights > 0], weights[weights > 0]
        rows = model.rows[pairs]
        lengths = model.first_entry[rows + 1] - model.first_entry[rows]
        entries = np.repeat(model.first_entry[rows], lengths) + positions(lengths)
        chances[stage + 1] = np.bincount(
            model.successors[entries] + np.repeat(model.shifts[pairs], lengths),
            model.probabilities[entries] * np.repeat(weights, lengths),
            model.states,
        )
    return chances


def stage_shortfalls(model: Model, values: Floats, discount: float | None = None) -> Floats:
    """At each stage, what each pair loses against the optimum, whose `values` are given."""
    factor, lookahead = discount_factor(discount), Lookahead(model)
    result = np.empty((len(values), model.pairs))
    for stage, later in enumerate([*values[1:], np.zeros(model.states)]):
        result[stage] = for_pairs(model, values[stage]) - lookahead(later, factor)
    return np.maximum(result, 0, out=result)


def _table(model: Model, horizon: int) -> Floats:
    longest = MOST_STAGE_STATES // model.states
    if not 1 <= horizon <= longest:
        raise InputError(
            f"`horizon` is {horizon:,}. With {model.states:,} states it can be from 1 to "
            f"{longest:,}. Leave it out to solve for an unending horizon."
        )
    return np.empty((horizon, model.states))
