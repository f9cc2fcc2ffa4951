"""The periods that given policies lead to, as a list with probabilities."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.engine.market import Policies
from marketsim.engine.play import Play
from marketsim.engine.replay import roll_out
from marketsim.learning.policy import is_certain, likeliest, probabilities
from marketsim.markets.electricity.base import FleetMarket

MOST_CASES = 100_000
"""Past this many combinations of a situation and the owners' actions, they are sampled."""
SAMPLED_CASES = 20_000
FEWEST_SAMPLED = 4
MOST_OFFERS = 50_000_000
"""The most offers that the exact chain of a market with a memory may take to clear."""


class Cases(NamedTuple):
    """Each is a situation, what owners see in it, and what they all do."""

    situation: Integers
    seen: Integers
    weight: Floats
    row: Integers
    """Its row of `actions`."""
    actions: Integers
    """By row and agent."""


class Prospect(NamedTuple):
    """The cases, and how they were found."""

    cases: Cases
    exact: bool
    mixed: bool
    """Whether some owner picks at random."""
    play: Play | None
    """The exact chain, if owners remember the price and it is small enough."""


def every_situation(market: FleetMarket, actions: Integers) -> Cases:
    """Without a memory, from each agent's action at each observation."""
    seen = market.course.seen.astype(np.int64)
    return Cases(np.arange(len(seen)), seen, market.fleet.weight, seen, actions)


def subset(cases: Cases, kept: Integers | Booleans) -> Cases:
    """Some of the cases, with their weights as they were."""
    situation, seen, row = cases.situation[kept], cases.seen[kept], cases.row[kept]
    return Cases(situation, seen, cases.weight[kept], row, cases.actions)


def at_most(cases: Cases, most: int) -> Cases:
    """The cases themselves, or a sample of about `most` in which each observation keeps its chance.

    All observations get as many, since the rare ones hold the high prices.
    """
    observations, sizes = np.unique(cases.seen, return_counts=True)
    count = max(most // len(observations), FEWEST_SAMPLED)
    if len(cases.seen) <= most or sizes.max() <= count:
        return cases
    rng, kept, weights = np.random.default_rng(0), [], []
    for seen in observations:
        within = np.flatnonzero(cases.seen == seen)
        weight = cases.weight[within]
        if len(within) > count:
            reached = np.cumsum(weight)
            steps = (np.arange(count) + rng.random(count)) / count * reached[-1]
            within = within[np.searchsorted(reached, steps)]
            weight = np.full(count, reached[-1] / count)
        kept.append(within)
        weights.append(weight)
    return subset(cases, np.concatenate(kept))._replace(weight=np.concatenate(weights))


def chain_work(market: FleetMarket) -> int:
    """The offers that are cleared to follow one joint policy from every state."""
    states = len(market.course.seen) * (len(market.course.price_cuts) + 1)
    return states * len(market.lotteries.probabilities) * len(market.fleet.units)


def list_cases(market: FleetMarket, policies: Policies) -> Prospect:
    """Exactly where that is feasible, and otherwise from a simulation."""
    pairs = list(zip(policies, market.roles, strict=True))
    likely = np.column_stack([likeliest(policy, role.first_pair) for policy, role in pairs])
    chances = [
        probabilities(policy, role.first_pair).reshape(len(likely), -1) for policy, role in pairs
    ]
    certain = all(is_certain(policy) for policy in policies)
    spread = 1 if certain else math.prod(int((each > 0).sum(axis=1).max()) for each in chances)
    cases, play = every_situation(market, likely.astype(np.int64)), None
    if len(market.course.price_cuts):
        if chain_work(market) * spread > MOST_OFFERS:
            return Prospect(_simulated(market, policies), False, spread > 1, None)
        play = Play(market, policies)
        met = np.flatnonzero(play.occupancy)
        seen, situation = play.states[met].T.copy()
        cases = Cases(situation, seen, play.occupancy[met], seen, cases.actions)
    if spread == 1:
        return Prospect(cases, True, False, play)
    if spread * len(cases.seen) <= MOST_CASES:
        return Prospect(_enumerated(cases, chances), True, True, play)
    return Prospect(_sampled(cases, chances), False, True, play)


def expected_cases(market: FleetMarket, play: Policies, shocks: Floats, periods: int) -> Cases:
    """Without a memory, under estimated chances. The sample grows with the estimate's own."""
    every = every_situation(market, np.zeros((0, 0), np.int64))
    repeats = len(every.seen) // len(shocks)
    weight = np.tile(shocks / repeats, repeats)
    met = np.flatnonzero(weight)
    cases = Cases(met, every.seen[met], weight[met], met, every.actions)
    chances = [shares.reshape(len(market.roles[0].allowed), -1) for shares in play]
    return _sampled(cases, chances, min(periods + 100, SAMPLED_CASES))


def _enumerated(cases: Cases, chances: list[Floats]) -> Cases:
    parts, rows = [], 0
    for seen in np.unique(cases.seen):
        own = [each[seen] for each in chances]
        actions = np.array(list(itertools.product(*map(np.flatnonzero, own))))
        chance = np.prod([each[chosen] for each, chosen in zip(own, actions.T, strict=True)], 0)
        grids = np.meshgrid(np.flatnonzero(cases.seen == seen), np.arange(len(actions)))
        case, row = (grid.ravel() for grid in grids)
        weight = cases.weight[case] * chance[row]
        parts.append((cases.situation[case], cases.seen[case], weight, rows + row, actions))
        rows += len(actions)
    return Cases(*map(np.concatenate, zip(*parts, strict=True)))


def _sampled(cases: Cases, chances: list[Floats], count: int = SAMPLED_CASES) -> Cases:
    """Every case keeps its probability, so only the actions add sampling error."""
    copies, rng = -(-count // len(cases.seen)), np.random.default_rng(0)
    situation, seen = np.repeat(cases.situation, copies), np.repeat(cases.seen, copies)
    weight = np.repeat(cases.weight, copies)
    actions = [
        (each.cumsum(axis=1)[seen, :-1] <= rng.random((len(seen), 1))).sum(axis=1)
        for each in chances
    ]
    return Cases(situation, seen, weight / copies, np.arange(len(seen)), np.column_stack(actions))


def _simulated(market: FleetMarket, policies: Policies) -> Cases:
    """Whole rounds of the series, after one in which play settles."""
    length = len(market.fleet.times)
    warm_up, periods = -(-100 // length) * length, -(-SAMPLED_CASES // length) * length
    log = roll_out(market, policies, warm_up + periods)
    seen, situation = log.states[warm_up:].T.copy()
    weight = np.full(periods, 1 / periods)
    return Cases(situation, seen, weight, np.arange(periods), log.actions[warm_up:])
