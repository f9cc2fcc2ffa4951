"""The built network: the pool's grading, at nodal prices."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from marketsim.arrays import Floats
from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.market import Objective, Policies
from marketsim.errors import InputError
from marketsim.markets.electricity import assembly, indices
from marketsim.markets.electricity.base import FleetMarket
from marketsim.markets.electricity.cases import Cases, list_cases, subset
from marketsim.markets.electricity.contracts import read_contracts
from marketsim.markets.electricity.industry import read_industry
from marketsim.markets.electricity.market import Pool
from marketsim.markets.electricity.network import accounts
from marketsim.markets.electricity.network.clearings import Clearings, alike, read_system
from marketsim.markets.electricity.network.pivotal import pivotal_periods, with_local_bands
from marketsim.markets.electricity.network.responses import respond, tried_cases
from marketsim.markets.electricity.network.rule import DYNAMICS, OUTCOMES, Nodal
from marketsim.markets.electricity.responses import Responses
from marketsim.markets.electricity.tally import Tally

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity

WATCHED_CASES = 1_000
"""The price is followed during learning on at most about this many periods of a series."""


class Network(Pool):
    """An optimal power flow in each period, with a price at each bus."""

    dynamics = DYNAMICS
    outcomes = OUTCOMES  # type: ignore[assignment]
    data: Nodal  # type: ignore[assignment]

    def __init__(
        self, settings: Electricity, objective: Objective, regimes: Sequence[Electricity]
    ) -> None:
        _refuse_what_needs_one_price(settings)
        industry = read_industry(settings, regimes)
        self.system = read_system(industry)
        fleet, exchange = industry.fleet, assembly.competitive_exchange(industry)
        self.pivotal = pivotal_periods(industry, self.system)
        if settings.demand_bands is None and len(regimes) == 1:
            industry = with_local_bands(industry, self.pivotal)
        nothing = np.zeros(fleet.learners, np.int64)
        self.situations = alike(np.arange(len(fleet.demand)), fleet.weight, nothing)
        self.at_cost = self.system.clear(exchange, self.situations, details=True)
        self.competitive = accounts.owners_tally(
            industry, self.system, exchange.supply, self.situations, self.at_cost, self.at_cost
        )
        self.fair_prices = self.at_cost.periods["price"].copy()
        outputs = self.competitive.outputs
        contracts = read_contracts(settings, fleet, lambda: outputs, self.fair_prices)
        FleetMarket.__init__(self, industry, objective, contracts.exposure(fleet.weight))
        naming_prices = fleet.learners if settings.offers else 0
        supply = assembly.lay_out(industry, industry.menus, assembly.AT_COST, naming_prices)
        self.data, self._targets = self.system.with_operator(
            exchange._replace(supply=supply, contracts=contracts, course=self.course)
        )

    def fork(self) -> Self:
        forked = copy(self)
        forked.data, forked._targets = self.system.with_operator(self.data.exchange)
        return forked

    def clear(self, cases: Cases) -> Clearings:
        return self.system.clear(self.data.exchange, cases, details=True)

    def tally(self, cases: Cases) -> Tally:
        return accounts.owners_tally(
            self.industry, self.system, self.data.supply, cases, self.clear(cases), self.at_cost
        )

    def respond(self, cases: Cases) -> Responses:
        cases = tried_cases(self.industry, self.system, cases)
        return respond(self.industry, self.system, self.data.exchange, cases, self.clear(cases))

    @cached_property
    def _competitive_buses(self) -> pd.DataFrame:
        return accounts.bus_table(self.fleet, self.system, self.situations, self.at_cost)

    @cached_property
    def _competitive_lines(self) -> Findings:
        return accounts.line_findings(self.fleet, self.system, self.situations, self.at_cost)

    def solve(self) -> Findings:
        """Nothing has been learned, so flows and congestion go by their plain names."""
        found, plain = super().solve(), self._competitive_lines.metrics
        for metric, subject in plain:
            del found.metrics[f"competitive_{metric}", subject]
        return found.absorb(Findings(plain))

    def benchmarks(self) -> Findings:
        found, buses, lines = super().benchmarks(), self._competitive_buses, self._competitive_lines
        found.add_each(buses["bus"], competitive_price=buses["price"])
        found.metrics |= {
            (f"competitive_{metric}", subject): value
            for (metric, subject), value in lines.metrics.items()
        }
        found.tables["units"]["bus"] = self.fleet.units["bus"]
        found.tables |= {"competitive_buses": buses, "competitive_lines": lines.tables["lines"]}
        return self._with_local_pivots(found)

    def _with_local_pivots(self, found: Findings) -> Findings:
        fleet, band = self.fleet, self.industry.bands.band
        anyone = self.pivotal[:, : fleet.learners].any(axis=1, keepdims=True)
        shares = fleet.weight @ np.hstack([anyone, self.pivotal])
        for subject, share in zip([MARKET, *fleet.owners], shares, strict=True):
            unconstrained = found.metrics["pivotal_share", subject]
            found.add(subject, pivotal_share=share, unconstrained_pivotal_share=unconstrained)
        rows = [
            (name, share, found.metrics["unconstrained_pivotal_share", name])
            for name, share in zip(self.names, shares[1:], strict=False)
            if share > 0
        ]
        if rows:
            columns = ["owner", "share", "unconstrained_share"]
            found.tables["pivotal_owners"] = pd.DataFrame(rows, columns=columns)
        weighted = pd.DataFrame(self.pivotal * fleet.weight[:, None]).groupby(band).sum()
        by_band = weighted.div(pd.Series(fleet.weight).groupby(band).sum(), axis=0)
        found.tables["structure"]["pivotal_share"] = by_band.to_numpy().ravel()
        return found

    def progress(self, policies: Policies) -> Findings:
        cases, found = list_cases(self, policies).cases, Findings()
        if len(cases.row) > WATCHED_CASES:
            few = np.random.default_rng(0).choice(len(cases.row), WATCHED_CASES, replace=False)
            cases = subset(cases, few)
        periods = self.system.clear(self.data.exchange, cases).periods
        found.add(price=indices.mean_price(periods, cases.weight))
        return found

    def _by_place(self, cases: Cases) -> tuple[Findings, Floats]:
        """The findings about buses and lines, and what load overpays in each case."""
        fleet, system, cleared = self.fleet, self.system, self.clear(cases)
        found = accounts.line_findings(fleet, system, cases, cleared)
        buses = accounts.bus_table(fleet, system, cases, cleared)
        overpaid = accounts.overpayments(fleet, system, cases, cleared, self.at_cost)
        fair = self._competitive_buses["price"]
        above = (buses["price"] - fair).where(lambda rise: rise.abs() > accounts.APART, 0.0)
        found.tables["buses"] = buses.assign(
            competitive_price=fair,
            lerner_index=above / buses["price"].where(buses["price"] > 0),
            overpayment=cases.weight @ overpaid,
        )
        return found, overpaid.sum(axis=1)

    def grade(self, policies: Policies) -> Findings:
        cases = list_cases(self, policies).cases
        placed, _ = self._by_place(cases)
        found, buses = super().grade(policies), placed.tables["buses"]
        found.metrics |= placed.metrics
        found.add(overpayment=buses["overpayment"].sum())
        found.add_each(buses["bus"], price=buses["price"], unserved_energy=buses["unserved_energy"])
        # Owners have these two as well.
        apart = [f"bus {bus}" if bus in self.fleet.owners else bus for bus in buses["bus"]]
        found.add_each(apart, lerner_index=buses["lerner_index"], overpayment=buses["overpayment"])
        if (tried := tried_cases(self.industry, self.system, cases)) is not cases:
            found.notes.append(
                f"Best responses are simulated in a sample of {len(tried.row):,} periods, so "
                "`exploitability` and `unrestricted_gain` are estimates. Fewer `markups`, or more "
                "`price_takers`, enlarge the sample."
            )
        found.notes.append(
            "On a network `unrestricted_gain` tries a dozen steps up to the cap, so the true gain "
            "may be larger. The HHI and the residual supply index ignore the lines."
        )
        return found

    def details(self, policies: Policies) -> Findings:
        cases = list_cases(self, policies).cases
        (placed, overpaid), found = self._by_place(cases), super().details(policies)
        periods, bands = found.tables["periods"], found.tables["bands"]
        periods["overpayment"] = overpaid
        sums = (periods["overpayment"] * periods["probability"]).groupby(periods["band"]).sum()
        bands["overpayment"] = bands["band"].map(sums) / bands["probability"]
        return found.absorb(Findings(tables=placed.tables))

    def replay(self, policies: Policies, seed: int, periods: int | None = None) -> pd.DataFrame:
        """With a column `price[bus]` for each bus and `flow[line]` for each line."""
        log, topology = self.play_calendar(policies, seed, periods), self.system.topology
        (seen, situations), count = log.states.T, len(log.states)
        cleared = self.clear(Cases(situations, seen, np.ones(count), np.arange(count), log.actions))
        flows = self.system.flows(cleared, situations)
        parts = [
            super().replay(policies, seed, periods),
            pd.DataFrame(cleared.prices, columns=[f"price[{bus}]" for bus in topology.buses]),
            pd.DataFrame(flows, columns=[f"flow[{line}]" for line in topology.lines["name"]]),
        ]
        return pd.concat(parts, axis=1)


def _refuse_what_needs_one_price(settings: Electricity) -> None:
    if settings.pricing != "uniform":
        raise InputError(
            "pricing: with `lines`, each unit is paid the price at its bus. Leave out `pricing`, "
            "or the lines."
        )
    response = settings.demand_response
    if response and response.elasticity * response.share:
        raise InputError(
            "demand_response: it does not work with `lines`. Give the load that would go at each "
            "price as a unit at its bus, whose owner is among the `price_takers`."
        )
