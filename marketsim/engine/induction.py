"""Learning by induction: estimate shocks and rivals' play, and plan on them through the rule."""

import numpy as np

from marketsim import dp
from marketsim.arrays import Floats, Integers, positions
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.dynamics import full_sight
from marketsim.engine.limits import TooLargeError
from marketsim.engine.lotteries import Lotteries, ragged_lotteries
from marketsim.engine.market import Market, Policies
from marketsim.engine.observation import observed
from marketsim.engine.reflection import Reflection
from marketsim.engine.tabulation import tabulate
from marketsim.errors import InputError
from marketsim.learning.estimation import kaplan_meier
from marketsim.learning.learners import Learners
from marketsim.learning.memory import NO_ADVICE
from marketsim.learning.mind import Mind

PLAN_TOLERANCE = 1e-7
LEAST_DISCOUNT_GAP = 1e-6


def replan(
    market: Market, learners: Learners, agents: list[int], seen: Reflection, period: int
) -> None:
    """Give the agents the action values that are optimal if their estimates are right."""
    minds = [mind for agent in agents if not _heeds_advice(mind := learners.minds[agent], period)]
    if not minds:
        return
    rivals = [
        _shares(seen.plays[other.pair_span], other.task.first_pair) for other in learners.minds
    ]
    shocks = _estimate(market, seen)
    anticipated = market.anticipate(rivals, shocks, period)
    for mind in minds:
        planned = anticipated[mind.agent] if anticipated else _values(market, mind, rivals, shocks)
        mind.rows["advice"] = NO_ADVICE
        np.copyto(mind.values, planned, where=np.isfinite(mind.values) & ~np.isnan(planned))
        learners.settle(mind.agent)


def _heeds_advice(mind: Mind, period: int) -> bool:
    return bool(period < mind.me["evidence"] and (mind.rows["advice"] != NO_ADVICE).any())


def _values(market: Market, mind: Mind, rivals: Policies, shocks: Lotteries) -> Floats:
    starts = market.states() if isinstance(market, DecisionMarket) else market.starts
    try:
        model, states, _ = tabulate(market, starts, rivals, mind.agent, shocks=shocks)
    except TooLargeError as error:
        raise InputError(
            f"`induce` cannot plan for {mind.task.name}: there are too many combinations of states "
            'and rivals\' actions. Use `deduce = "actions"` instead.'
        ) from error
    if horizon := market.objective.horizon:
        best = dp.solve_stages(model, horizon, market.objective.discount).values
        return -dp.stage_shortfalls(model, best, market.objective.discount).ravel()
    return _plan(market, mind, model, observed(market, states, mind.agent))


def _plan(market: Market, mind: Mind, model: dp.Model, observations: Integers) -> Floats:
    """For each of the agent's pairs, its mean value over the states that look the same."""
    counts = np.diff(model.first_pair)
    acts = np.repeat(observations >= 0, counts)
    pairs = (np.repeat(mind.task.first_pair[observations], counts) + positions(counts))[acts]
    rewards, spread = model.rewards, np.ptp(model.rewards)
    barred = np.flatnonzero(acts)[np.isinf(mind.values[pairs])]
    rewards[barred] -= 1e3 * spread
    discount = market.objective.discount
    if market.episodic and discount in (None, 1):
        discount = 1 - LEAST_DISCOUNT_GAP  # an early estimate may have loops that never end
    values = dp.solve(model, discount, tolerance=PLAN_TOLERANCE).action_values[acts]
    values = np.maximum(values, values[np.isfinite(values)].min() - spread)
    totals, shares = (np.bincount(pairs, w, mind.task.pairs) for w in (values, None))
    return np.divide(totals, shares, out=np.full(len(totals), np.nan), where=shares > 0)  # type: ignore[no-any-return]


def _estimate(market: Market, seen: Reflection) -> Lotteries:
    first = market.lotteries.first
    exact, at_least = seen.exact[: first[-1]], seen.at_least[: first[-1]]
    if market.dynamics.sight is full_sight:
        return ragged_lotteries(np.diff(first), _shares(exact, first))
    parts = zip(np.split(exact, first[1:-1]), np.split(at_least, first[1:-1]), strict=True)
    return ragged_lotteries(np.diff(first), np.concatenate([kaplan_meier(*part) for part in parts]))


def _shares(counts: Floats, first: Integers) -> Floats:
    """Counts as shares of their runs. In a run with none, all are equal."""
    lengths = np.diff(first)
    shares: Floats = counts + np.repeat(np.add.reduceat(counts, first[:-1]) == 0, lengths)
    shares /= np.repeat(np.add.reduceat(shares, first[:-1]), lengths)
    return shares
