"""Textbook strategies, for a firm to follow or to take as advice."""

from collections.abc import Callable
from functools import partial

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.errors import InputError
from marketsim.learning.policy import Policy
from marketsim.markets.game.repeated import RepeatedGame
from marketsim.markets.oligopoly.equilibria import Conduct, Industry, benchmark


def by_name(
    market: RepeatedGame, industry: Industry, agent: int
) -> dict[str, Callable[..., Policy]]:
    """Each takes the nearest choice on the firm's grid."""
    softer = -1 if industry.by_quantity else 1

    def nearest(firm: int, wanted: Floats) -> Integers:
        grid = market.roles[firm].actions
        return np.searchsorted((grid[1:] + grid[:-1]) / 2, wanted)

    def playing(conduct: Conduct, firm: int = agent) -> Integers:
        if (found := benchmark(industry, conduct)) is None:
            raise InputError(f"No {conduct} outcome was found, so no firm can follow it.")
        return nearest(firm, found.choices[:, firm])[market.history.recalled(agent)[0]]

    def match() -> Integers:
        last = market.last_moves(agent)
        rivals = [market.roles[n].actions[last[n]] for n in market.history.rivals(agent)]
        return nearest(agent, softer * np.min(softer * np.array(rivals), axis=0))

    def grim_trigger() -> Integers:
        if market.history.levels > 1:
            raise InputError(
                "`grim-trigger` cannot judge a past choice, because firms do not remember the "
                "shock that it answered. Set `observed = false`, or use another policy."
            )
        last = market.last_moves(agent)
        kept = [softer * (last[firm] - playing("monopoly", firm)) >= 0 for firm in last]
        return np.where(np.all(kept, axis=0), playing("monopoly"), playing("nash"))

    return {
        "nash": partial(playing, "nash"),
        "monopoly": partial(playing, "monopoly"),
        "match": match,
        "grim-trigger": grim_trigger,
        "best-response": partial(market.myopic, agent),
    }
