"""What electricity markets share, however they clear."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Integers
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Market, Objective, Policies, resting_state
from marketsim.engine.replay import log_table, roll_out
from marketsim.engine.world import Log
from marketsim.errors import InputError
from marketsim.markets.electricity.course import by_calendar, plan_course
from marketsim.markets.electricity.industry import Industry

SHORTEST_REPLAY = 100
"""The periods in a replay of a market without a series."""


class FleetMarket(Market):
    """Its agents are the owners that learn. A subclass sets `data`, with `course` in it."""

    remedy = "Use fewer `demand_bands`, `markups` or ranges in `price_memory`."

    def __init__(
        self, industry: Industry, objective: Objective, exposure: Sequence[object] | None = None
    ) -> None:
        """`exposure` is as for `Industry.roles`."""
        if objective.horizon:
            raise InputError("`horizon` does not apply to an electricity market. Leave it out.")
        self.industry, self.fleet = industry, industry.fleet
        self.hidden = industry.settings.hidden
        self.course, chances = plan_course(industry)
        first = np.arange(len(chances))
        starts = np.column_stack([self.course.seen[first], first])
        roles = industry.roles(exposure)
        super().__init__(None, roles, starts, objective, lotteries([chances]), chances)

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.electricity.agents import Generator

        return Generator

    def observations(self, agent: int) -> pd.DataFrame:
        return self.industry.observations.copy()

    def describe(self, situations: Integers) -> pd.DataFrame:
        """The time, band and demand in MW of each of the situations."""
        fleet = self.fleet
        columns = {
            "time": fleet.times[situations // fleet.variants],
            "band": self.industry.bands.band[situations] + 1,
            "demand": fleet.demand[situations],
            "net_demand": fleet.net_demand[situations],
        }
        if not isinstance(fleet.times, pd.DatetimeIndex):
            del columns["time"]
        return pd.DataFrame(columns)

    def play_calendar(self, policies: Policies, seed: int, periods: int | None) -> Log:
        """The series in its own order, with outages and forecast errors drawn from the seed."""
        fleet, length = self.fleet, len(self.fleet.times)
        periods = periods or (length if length > 1 else SHORTEST_REPLAY)
        chances = fleet.weight[: fleet.variants]
        variants = np.random.default_rng(seed).choice(
            fleet.variants, periods + 1, p=chances / chances.sum()
        )
        situations = np.arange(periods + 1) % length * fleet.variants + variants
        resting = resting_state(self, policies)
        remembered = 0 if resting is None else resting[0] % (len(self.course.price_cuts) + 1)
        start = np.array([self.course.seen[situations[0]] + remembered, situations[0]])
        shocks = variants if by_calendar(self.industry) else situations
        return roll_out(self, policies, periods, seed, series=shocks[1:], start=start)

    def replay(self, policies: Policies, seed: int, periods: int | None = None) -> pd.DataFrame:
        log = self.play_calendar(policies, seed, periods)
        played, described = log_table(self, log), self.describe(log.states[:, 1])
        rest = played.drop(columns=["period", *described.columns.intersection(played.columns)])
        outcomes = list(self.outcomes)
        return pd.concat(
            [played["period"], described, rest[outcomes], rest.drop(columns=outcomes)], axis=1
        )
