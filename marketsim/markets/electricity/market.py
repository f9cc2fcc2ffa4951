"""The built pool: its competitive benchmark, and the grading of what owners have learned."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.findings import Findings
from marketsim.engine.lotteries import Lotteries
from marketsim.engine.market import Objective, Policies
from marketsim.errors import InputError
from marketsim.markets.electricity import assembly, indices
from marketsim.markets.electricity.auction import Load
from marketsim.markets.electricity.base import FleetMarket
from marketsim.markets.electricity.cases import Cases, expected_cases, list_cases
from marketsim.markets.electricity.concentration import concentration
from marketsim.markets.electricity.contracts import read_contracts
from marketsim.markets.electricity.deviations import grade_deviations
from marketsim.markets.electricity.industry import Industry, read_industry
from marketsim.markets.electricity.opening import opening_values
from marketsim.markets.electricity.responses import Responses, respond
from marketsim.markets.electricity.rule import DYNAMICS, OUTCOMES, Exchange
from marketsim.markets.electricity.tally import Tally, tally

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity


class Pool(FleetMarket):
    """One auction for the whole fleet in each period."""

    dynamics = DYNAMICS
    outcomes = OUTCOMES
    data: Exchange
    from_folder = Findings()
    """What was left out of another tool's files."""

    def __init__(
        self, settings: Electricity, objective: Objective, regimes: Sequence[Electricity]
    ) -> None:
        industry = read_industry(settings, regimes)
        fleet, exchange = industry.fleet, assembly.competitive_exchange(industry)
        exchange = exchange._replace(response=_response(industry, exchange))
        self.competitive = _at_cost(industry, exchange)
        """Every situation cleared at cost."""
        self.fair_prices: Floats = self.competitive.periods["price"].copy()
        contracts = read_contracts(
            settings,
            fleet,
            lambda: _at_cost(industry, exchange, by_unit=True).outputs,
            self.fair_prices,
        )
        super().__init__(industry, objective, contracts.exposure(fleet.weight))
        pays_as_bid, reference = settings.pricing == "pay-as-bid", assembly.AT_COST
        if pays_as_bid:
            forecast = settings.reference_price
            reference = assembly.forecasts(fleet, self.fair_prices, forecast.lag, forecast.noise)
        naming_prices = fleet.learners if settings.offers else 0
        supply = assembly.lay_out(industry, industry.menus, reference, naming_prices)
        self.data = assembly.with_own_desk(
            exchange._replace(supply=supply, pays_as_bid=pays_as_bid, contracts=contracts)
        )

    def fork(self) -> Self:
        forked = copy(self)
        forked.data = assembly.with_own_desk(self.data)
        return forked

    def solve(self) -> Findings:
        found = self.benchmarks()
        unserved = found.metrics.pop(("competitive_unserved_energy", "market"))
        found.add(unserved_energy=unserved)
        return found

    def benchmarks(self) -> Findings:
        fleet, curve = self.fleet, self.data.response
        gone = np.clip(curve.slope * (self.data.supply.cap - curve.anchor), 0, curve.swing)
        found = indices.competitive_indices(self)
        found.absorb(concentration(self.industry, fleet.demand * (1 - gone)))
        found.notes += self._assumptions()
        return found.absorb(self.from_folder)

    def _assumptions(self) -> list[str]:
        settings, fleet, notes = self.industry.settings, self.fleet, []
        forecast = settings.reference_price
        if self.data.pays_as_bid and not (forecast.lag or forecast.noise or settings.offers):
            notes.append(
                "Under pay-as-bid, markups start from each period's competitive price. That "
                "assumes a good price forecast; `reference_price` makes it lagged or noisy."
            )
        if fleet.sampled:
            notes.append(
                f"Outages and forecast errors are a fixed sample of {len(fleet.demand):,} periods, "
                "the same in every replication. Results are exact for it; `draws` enlarges it."
            )
        if (fleet.costs > settings.price_cap).any():
            notes.append(
                "Some units cost more than `price_cap`. They offer at the cap, and run at a loss "
                "when they are needed."
            )
        return notes

    def tally(self, cases: Cases) -> Tally:
        return tally(self.data, cases, self.industry.bands.band, self.fair_prices)

    def respond(self, cases: Cases) -> Responses:
        return respond(self.industry, self.data, cases)

    def anticipate(self, play: Policies, shocks: Lotteries, periods: int) -> list[Floats] | None:
        if len(self.course.price_cuts):
            return None
        cases = expected_cases(self, play, shocks.probabilities, periods)
        found = self.respond(cases)
        met = np.bincount(cases.seen, cases.weight, len(found.gains))
        gains = found.gains * self.data.hours / np.where(met, met, np.nan)[:, None]
        return [own.ravel() for own in np.split(gains, found.first_action[1:-1], axis=1)]

    def initial_values(self, agent: int) -> Mapping[str, Callable[[], Floats]]:
        return {"competitive": lambda: self._opening_values[agent]}

    @cached_property
    def _opening_values(self) -> list[Floats]:
        return opening_values(self)

    def progress(self, policies: Policies) -> Findings:
        cases, found = list_cases(self, policies).cases, Findings()
        periods = tally(self.data, cases, self.industry.bands.band).periods
        found.add(price=indices.mean_price(periods, cases.weight))
        return found

    def grade(self, policies: Policies) -> Findings:
        prospect = list_cases(self, policies)
        sums = self.tally(prospect.cases)
        found = indices.learned_indices(self, prospect.cases, sums)
        if not prospect.exact:
            found.notes.append(
                f"Averages are simulated over {len(prospect.cases.row):,} periods, and not exact."
            )
        return found.absorb(grade_deviations(self, prospect, sums))

    def details(self, policies: Policies) -> Findings:
        cases = list_cases(self, policies).cases
        return indices.learned_tables(self, cases, self.tally(cases))

    def describe(self, situations: Integers) -> pd.DataFrame:
        return super().describe(situations).assign(competitive_price=self.fair_prices[situations])


def _at_cost(industry: Industry, exchange: Exchange, *, by_unit: bool = False) -> Tally:
    fleet = industry.fleet
    situations, nothing = np.arange(len(fleet.demand)), np.zeros((1, fleet.learners), np.int64)
    cases = Cases(situations, 0 * situations, fleet.weight, 0 * situations, nothing)
    return tally(exchange, cases, industry.bands.band, by_unit=by_unit)


def _response(industry: Industry, exchange: Exchange) -> Load:
    given = industry.settings.demand_response
    if given is None or not given.elasticity * given.share:
        return assembly.FIXED_DEMAND
    anchor = given.at_price or indices.mean_price(
        _at_cost(industry, exchange).periods, industry.fleet.weight
    )
    if anchor <= 0:
        raise InputError(
            "demand_response: the mean competitive price is not positive, so it cannot anchor an "
            "elasticity. Give `at_price`."
        )
    return Load(1.0, given.elasticity / anchor, float(anchor), float(given.share))
