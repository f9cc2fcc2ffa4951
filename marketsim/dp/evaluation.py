"""Exact values of a given policy, and where it spends its time.

A policy is an array of integers (the position of each state's action) or of floats (each pair's
probability).
"""

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Booleans, Floats
from marketsim.dp import equations
from marketsim.dp.chains import Chain, find_classes, follow
from marketsim.dp.criteria import criterion, discount_factor
from marketsim.dp.model import Model
from marketsim.dp.policies import SUM_TOLERANCE, choices, every_action, for_pairs, start_states
from marketsim.dp.sweeps import Lookahead
from marketsim.errors import InputError

ZERO_GAIN = 1e-11
"""A loop's reward per period counts as 0 below this share of the mean size of its rewards."""


def evaluate(
    model: Model,
    policy: ArrayLike,
    discount: float | None = None,
    *,
    starts: ArrayLike | None = None,
) -> Floats:
    """Each state's discounted value, episode total, or long-run reward per period.

    With `starts`, states that play cannot reach from them are NaN. A total is infinite where play
    may gain or lose for ever, and NaN where it has no limit.
    """
    kind = criterion(model, discount)
    chain = _chain(model, policy, starts)
    if kind == "discounted":
        values = equations.sums(chain, chain.rewards, discount_factor(discount))
    elif kind == "total":
        values = totals(chain)
    else:
        values = _limits(chain, equations.closed_gains(chain)[0])
    return chain.in_model(model, values)


def action_values(model: Model, policy: ArrayLike, discount: float | None = None) -> Floats:
    """For each pair, the value of playing it once and following `policy` afterwards.

    For the long-run average it is the differential value: the expected sum of rewards less the
    reward per period.
    """
    if criterion(model, discount) != "average":
        return Lookahead(model)(evaluate(model, policy, discount), discount_factor(discount))
    gains, biases = gains_and_biases(model, _chain(model, policy, None))
    return Lookahead(model)(biases) - for_pairs(model, gains)


def finish_probability(
    model: Model, policy: ArrayLike, *, starts: ArrayLike | None = None
) -> Floats:
    """For each state, the probability that the episode ever ends. `starts` is as in `evaluate`."""
    chain = _chain(model, policy, starts)
    return chain.in_model(model, np.clip(1 - _limits(chain, np.ones(len(chain.closed))), 0, 1))


def occupancy(model: Model, policy: ArrayLike, start: ArrayLike) -> Floats:
    """The long-run share of periods in each state, given each state's probability at the `start`.

    If play is sure to end, it is each state's share of the expected visits in an episode.
    """
    first = np.asarray(start, np.float64)
    if (
        first.shape != (model.states,)
        or first.min() < 0
        or not abs(first.sum() - 1) < SUM_TOLERANCE
    ):
        raise InputError(f"`start` must be {model.states} probabilities that sum to 1.")
    chain = _chain(model, policy, np.flatnonzero(first))
    if chain.closed.sum() == 1:
        shares = equations.stationary(chain)
    else:
        shares = equations.visits(chain, first[chain.states], np.ones_like(chain.closed))
        if chain.closed.any():
            shares *= chain.for_states(chain.closed)
    return chain.in_model(model, shares / shares.sum(), 0.0)


def reachable(model: Model, policy: ArrayLike | None, starts: ArrayLike) -> Booleans:
    """Which states play can reach from `starts`: under `policy` or, given None, under any."""
    played = every_action(model) if policy is None else choices(model, policy)
    reached = np.zeros(model.states, np.bool_)
    reached[find_classes(model, played, start_states(model, starts)).states] = True
    return reached


def totals(chain: Chain) -> Floats:
    """The expected sum of all rewards, in the chain's order of states."""
    if not chain.closed.any():
        return equations.sums(chain, chain.rewards)
    looping = chain.for_states(chain.closed)
    values = equations.sums(chain, np.where(looping, 0.0, chain.rewards))
    if not chain.rewards[looping].any():
        return values
    shares = equations.stationary(chain)
    gains = chain.class_sums(shares * chain.rewards)
    noise = ZERO_GAIN * chain.class_sums(shares * np.abs(chain.rewards))
    paying = chain.class_sums(np.abs(chain.rewards)) > 0
    rises = equations.extremes(chain, paying & (gains >= -noise))[1] > 0
    falls = equations.extremes(chain, paying & (gains <= noise))[1] > 0
    return np.select([rises & falls, rises, falls], [np.nan, np.inf, -np.inf], values)


def gains_and_biases(model: Model, chain: Chain) -> tuple[Floats, Floats]:
    """Each state's long-run reward per period, and the expected sum of rewards less that."""
    class_gains, relative = equations.closed_gains(chain)
    gains = _limits(chain, class_gains)
    relative -= chain.for_states(chain.class_sums(equations.stationary(chain) * relative))
    right = np.where(chain.for_states(chain.closed), relative, chain.rewards - gains)
    return chain.in_model(model, gains), chain.in_model(model, equations.sums(chain, right))


def _limits(chain: Chain, by_class: Floats) -> Floats:
    """The expected number of the closed class in which play settles, with 0 for ending."""
    if not chain.closed.any():
        return np.zeros(len(chain.states))
    settled = by_class[chain.closed]
    if settled.min() == settled.max() and not chain.ending.any():
        return np.full(len(chain.states), settled[0])
    least, greatest = equations.extremes(chain, by_class)
    if (least == greatest).all():
        return least
    return np.clip(
        equations.sums(chain, chain.for_states(by_class * chain.closed)), least, greatest
    )


def _chain(model: Model, policy: ArrayLike, starts: ArrayLike | None) -> Chain:
    return follow(model, choices(model, policy), start_states(model, starts))
