"""A chain's stages and demand in lots, with its timing and its benchmark base stocks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.markets.distributions import mean_of, quantile, total_of
from marketsim.markets.supply_chain.base_stocks import optimal_levels, selfish_stocks
from marketsim.markets.supply_chain.rule import ECHELON

AMPLE = 0.9999
"""A stage may cover this share of the demand over the whole chain's delay, and more if optimal."""


@dataclass(frozen=True, eq=False)
class Design:
    """The stage that meets customers comes first. Costs are per lot and period."""

    names: list[str]
    holding_costs: Floats
    shortage_costs: Floats
    lead_times: Integers
    order_delays: Integers
    demand: Floats
    """The probability of 0, 1, 2, ... lots."""
    lot_size: float
    information: int
    shared: bool

    @cached_property
    def mean(self) -> float:
        return mean_of(self.demand)

    @cached_property
    def variance(self) -> float:
        return float(self.demand @ (np.arange(len(self.demand)) - self.mean) ** 2)

    @cached_property
    def waits(self) -> Integers:
        """The periods from placing an order until it is due."""
        return self.lead_times + self.order_delays

    @cached_property
    def reaches(self) -> Integers:
        """The periods from the last demand that a stage knows of until its order can be sold."""
        if self.information == ECHELON:
            return np.cumsum(self.lead_times) + self.order_delays
        return np.cumsum(self.waits)

    @cached_property
    def calendars(self) -> Integers:
        """How many periods each stage's calendar is ahead of that of the last."""
        ahead = self.waits[1:] - self.order_delays[:-1]
        return np.append(np.cumsum(ahead[::-1])[::-1], 0)

    @cached_property
    def transit_costs(self) -> Floats:
        """The mean per period of what each stage has on its way to the one below."""
        return np.append(0, self.holding_costs[1:] * self.lead_times[:-1] * self.mean)

    @cached_property
    def exposures(self) -> list[Floats]:
        spans = np.diff(self.reaches, prepend=0)
        return [total_of(repeat(self.demand, span)) for span in spans]

    @cached_property
    def optimal_stocks(self) -> Integers:
        """Local base stocks. Their running sums are the echelon base stocks."""
        levels = optimal_levels(self.exposures, self.holding_costs, self.shortage_costs[0])
        return np.diff(levels, prepend=0)

    @cached_property
    def selfish_stocks(self) -> Integers:
        return selfish_stocks(self.exposures, self.holding_costs, self.shortage_costs)

    @property
    def largest_order(self) -> int:
        """Enough to pass on any demand, to catch up, and to overreact."""
        ample = max(2 * self.mean, self.mean + 4 * self.variance**0.5)
        return max(len(self.demand) - 1, int(np.ceil(ample)))

    @cached_property
    def most_needed(self) -> int:
        """A position that no sensible stage orders past."""
        ample = quantile(total_of(self.exposures), AMPLE)
        return max(int(ample), int(self.optimal_stocks.sum()), int(self.selfish_stocks.sum())) + 1

    def own_costs(self, stock: Floats, backlog: Floats) -> Floats:
        """Each stage's, from its mean stock on hand and backlog."""
        return self.holding_costs * stock + self.transit_costs + self.shortage_costs * backlog

    def chain_cost(self, stock: Floats, backlog: Floats) -> float:
        """Only customers' waiting counts: a backlog between stages costs the chain nothing."""
        holding = self.holding_costs @ stock + self.transit_costs.sum()
        return float(holding + self.shortage_costs[0] * backlog[0])
