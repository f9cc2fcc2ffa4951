"""The `[market]` table of a machine."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from marketsim.arrays import Integers
from marketsim.engine.findings import MARKET
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.presentation import Presentation
from marketsim.markets.scheduling.market import SchedulingMarket
from marketsim.markets.scheduling.presentation import PRESENTATION
from marketsim.markets.settings import MarketSettings
from marketsim.tables import Column, Table

MAX_CLASSES = 12
FULL = 1e-4
"""A derived bound grows until the optimal policy has the queue full for less of the time."""
GROWTH = 1.4
COLUMNS = (
    Column("name", "text", aliases=("class",), unique=True),
    *(
        Column(key, "number", low=1e-9, high=1e9)
        for key in ("arrival_rate", "service_rate", "holding_cost")
    ),
    *(Column(key, "number", default=0.0, low=0, high=1e9) for key in ("setup_time", "setup_cost")),
    Column("queue_limit", "number", default=None, low=1, high=1e9),
    Column("rejection_cost", "number", default=0.0, low=0, high=1e12),
)


class Scheduling(MarketSettings):
    """One machine, which may interrupt a job or a set-up. All times are exponential."""

    kind: Literal["scheduling"] = "scheduling"
    classes: Table
    """Rows of `name`, `arrival_rate` and `service_rate` in jobs per unit of time, and
    `holding_cost` per job and unit of time. Changing to a class may take a mean `setup_time` and a
    `setup_cost`. A class with a `queue_limit` turns further jobs away, at its `rejection_cost`."""

    presentation: ClassVar[Presentation] = PRESENTATION

    def _classes(self) -> pd.DataFrame:
        classes = self.classes.rows(COLUMNS, field="market.classes").reset_index(drop=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise InputError(f"market.classes needs 2 to {MAX_CLASSES} rows, not {len(classes):,}.")
        if MARKET in set(classes["name"]):
            raise InputError(f"market.classes: the name {MARKET!r} is taken. Rename the class.")
        if (classes["queue_limit"] % 1 > 0).any():
            raise InputError("market.classes: give each `queue_limit` as a whole number of jobs.")
        if (load := _loads(classes)[classes["queue_limit"].isna()].sum()) >= 1:
            raise InputError(
                f"market.classes: jobs bring {load:.0%} of the work that the machine can do, so "
                "queues would grow for ever. Lower an `arrival_rate`, or give a `queue_limit`."
            )
        return classes

    @staticmethod
    def _bounded(given: pd.DataFrame, limits: Integers, objective: Objective) -> SchedulingMarket:
        # A job that a derived bound turns away is charged about what it would have cost: its wait
        # behind a full queue. Otherwise a policy could gain by leaving a queue full.
        derived = given["queue_limit"].isna()
        waits = limits / given["service_rate"] / (1 - _loads(given)[derived].sum())
        charges = np.where(derived, given["holding_cost"] * waits, given["rejection_cost"])
        return SchedulingMarket(given.assign(rejection_cost=charges), limits, objective)

    def _fitted(self, objective: Objective) -> SchedulingMarket:
        """With bounds that the optimal policy all but never meets."""
        classes = self._classes()
        derived, loads = classes["queue_limit"].isna().to_numpy(), _loads(classes)
        alone = np.ceil(np.log(FULL) / np.log(loads.clip(upper=1 - 1e-9))).clip(lower=4)
        limits = classes["queue_limit"].fillna(alone).to_numpy(np.int64)
        if not derived.any():
            return self._bounded(classes, limits, objective)
        while True:
            market = self._bounded(classes, limits, Objective(solver=objective.solver))
            full = market.occupancy(market.optimal_policy()) @ (market.states()[:, :-1] == limits)
            if not (binding := derived & (full > FULL)).any():
                break
            limits = np.where(binding, np.ceil(GROWTH * limits), limits).astype(np.int64)
        return (
            market if market.objective == objective else self._bounded(classes, limits, objective)
        )

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        market = self._fitted(objective)
        others = [regime._fitted(objective) for regime in regimes if regime is not self]
        alike = [each.data.classes["limit"] for each in others if each.kinds == market.kinds]
        if not alike:
            return market
        widest = np.max([market.data.classes["limit"], *alike], axis=0)
        given = market.classes["queue_limit"]
        limits = np.where(given.isna(), widest, given).astype(np.int64)
        return self._bounded(market.classes, limits, objective)


def _loads(classes: pd.DataFrame) -> pd.Series[float]:
    return classes["arrival_rate"] / classes["service_rate"]
