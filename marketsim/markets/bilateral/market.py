"""The built bilateral market: its benchmarks, and the grading of what both sides have learned."""

import itertools
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.limits import TooLargeError
from marketsim.engine.market import Policies, Role
from marketsim.markets.bilateral.accounts import Terms, Venue, open_venue
from marketsim.markets.bilateral.clearings import action_profits, clear_cases
from marketsim.markets.bilateral.indices import Books
from marketsim.markets.bilateral.presentation import FROM_POOL
from marketsim.markets.bilateral.responses import grade_responses, tried_cases
from marketsim.markets.bilateral.rule import DYNAMICS, OUTCOMES
from marketsim.markets.bilateral.suppliers import demands, read_suppliers
from marketsim.markets.electricity.base import FleetMarket
from marketsim.markets.electricity.cases import Cases, every_situation, list_cases, subset
from marketsim.markets.electricity.market import Pool
from marketsim.markets.electricity.menu import MAX_ACTIONS
from marketsim.markets.electricity.opening import PREFERENCE, most_competitive

if TYPE_CHECKING:
    from marketsim.markets.bilateral.settings import Bilateral

PREMIUMS = (0.1, 0.5, 2.0, np.inf)
"""The default. An infinite one reaches the cap, whatever that is."""
BALANCING_MARKUPS = (0.0, *PREMIUMS)


class BilateralMarket(FleetMarket):
    """The owners that learn, and then the suppliers."""

    dynamics = DYNAMICS
    outcomes = OUTCOMES
    remedy = "Use fewer `demand_bands`, or shorter grids."
    data: Venue

    def __init__(self, settings: Bilateral, pool: Pool) -> None:
        """`pool` pays as bid, and holds the fleet and its offers ahead."""
        super().__init__(pool.industry, pool.objective)
        self.pool, self.suppliers = pool, read_suppliers(settings)
        supply = pool.data.supply
        terms = Terms(
            supply,
            self.fleet.learners,
            np.array(settings.balancing_markups or BALANCING_MARKUPS),
            np.array(settings.covers),
            np.array(settings.premiums or PREMIUMS),
            *demands(self.suppliers, self.fleet, settings.forecast_error),
            np.median(supply.reference, axis=1),
            pool.fair_prices,
            settings.imbalance_pricing == "dual",
            float(self.fleet.hours),
            self.course,
        )
        self.data, self.roles = open_venue(terms), self._roles(terms)

    def _roles(self, terms: Terms) -> tuple[Role, ...]:
        markups = terms.balancing_markups
        roles = [
            _with_pairs(
                role, markups=("ahead", role.actions), balancing_markups=("balancing", markups)
            )
            for role in self.roles
        ]
        groups: dict[tuple[float, float], str] = {}
        for name, share, error in self.suppliers[["name", "share", "own_error"]].to_numpy():
            role = replace(roles[0], name=name, group=groups.setdefault((share, error), name))
            roles.append(
                _with_pairs(
                    role, covers=("cover", terms.covers), premiums=("premium", terms.premiums)
                )
            )
        return tuple(roles)

    def fork(self) -> Self:
        forked = copy(self)
        forked.data = open_venue(self.data.terms)
        return forked

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.bilateral.agents import Generator, Supplier

        return Generator if agent < self.fleet.learners else Supplier

    def describe(self, situations: Integers) -> pd.DataFrame:
        described = self.pool.describe(situations).rename(columns={"demand": "forecast"})
        return described.assign(demand=self.data.terms.outturn[situations].sum(axis=1))

    def books(self, cases: Cases, terms: Terms | None = None) -> Books:
        terms = terms or self.data.terms
        names = self.fleet.owners, list(self.suppliers["name"])
        return Books(terms, cases, clear_cases(terms, cases), *names)

    @cached_property
    def _truthful(self) -> Findings:
        """With no markups, a perfect price forecast, and bids for the forecast at any price."""
        terms = self.data.terms
        supply = terms.supply._replace(
            reference=terms.tariff[:, None].copy(),
            levels=np.zeros_like(terms.supply.levels),
            offered=np.ones_like(terms.supply.offered),
        )
        terms = terms._replace(
            supply=supply,
            balancing_markups=np.zeros(1),
            covers=np.ones(1),
            premiums=np.full(1, np.inf),
            expected=terms.tariff,
        )
        nothing = np.zeros((len(self.industry.observations), len(self.roles)), np.int64)
        return self.books(every_situation(self, nothing), terms).totals()

    def initial_values(self, agent: int) -> Mapping[str, Callable[[], Floats]]:
        return {"competitive": lambda: self._opening_values[agent]}

    @cached_property
    def _opening_values(self) -> list[Floats]:
        """Each action's profit against offers without markups, and bids for the whole forecast."""
        terms, fleet, bands = self.data.terms, self.fleet, len(self.industry.observations)
        offers = [most_competitive(self.pool, owner) for owner in range(fleet.learners)]
        bid = (np.abs(terms.covers - 1).argmin() + 1) * len(terms.premiums) - 1
        plain = [offer * len(terms.balancing_markups) for offer in offers]
        plain += [int(bid)] * len(self.suppliers)
        allowed = np.array([role.allowed[0] for role in self.roles])
        cases = tried_cases(terms, every_situation(self, np.tile(plain, (bands, 1))), allowed)
        chances = np.bincount(cases.seen, cases.weight, bands)
        profits = action_profits(terms, cases, allowed, bands)
        profits /= np.where(chances > 0, chances, 1)[:, None, None]
        found = []
        for agent, action in enumerate(plain):
            values = profits[:, agent, : allowed[agent]]
            values[:, action] += PREFERENCE * (np.abs(values).max() or 1.0)
            found.append(values.ravel())
        return found

    def solve(self) -> Findings:
        pooled, truthful = self.pool.benchmarks(), self._truthful.metrics
        kept = {key: value for key, value in pooled.metrics.items() if key[0] in FROM_POOL}
        found = Findings(kept, pooled.notes, {"structure": pooled.tables["structure"]})
        found.add(
            truthful_price=truthful["price", MARKET],
            truthful_cost=truthful["production_cost", MARKET],
            unserved_energy=truthful["unserved_energy", MARKET],
        )
        return found.absorb(Findings(tables=self.pool.from_folder.tables))

    def benchmarks(self) -> Findings:
        found = self.solve()
        del found.metrics["unserved_energy", MARKET]
        return found

    def progress(self, policies: Policies) -> Findings:
        metrics = self.books(list_cases(self, policies).cases).totals().metrics
        return Findings({("price", MARKET): metrics["price", MARKET]})

    def grade(self, policies: Policies) -> Findings:
        prospect = list_cases(self, policies)
        books = self.books(prospect.cases)
        found = books.totals().absorb(books.by_party())
        price, cost = found.metrics["price", MARKET], found.metrics["production_cost", MARKET]
        waste = cost - self._truthful.metrics["production_cost", MARKET]
        fair = np.average(self.pool.fair_prices, weights=self.fleet.weight * self.fleet.demand)
        found.add(inefficiency_cost=waste if waste > 1e-9 * abs(cost) else 0.0)
        if price > 0:
            found.add(lerner_index=round(1 - fair / price, 12))
        if not prospect.exact:
            found.notes.append(
                f"Averages are simulated over {len(prospect.cases.row):,} periods, and not exact."
            )
        return found.absorb(grade_responses(books, self.roles, policies))

    def details(self, policies: Policies) -> Findings:
        """The table `bands`: prices and volumes in each band of demand."""
        cases, rows = list_cases(self, policies).cases, []
        for band in np.unique(cases.seen):
            within, chance = cases.seen == band, cases.weight[cases.seen == band].sum()
            part = subset(cases, within)
            part = part._replace(weight=part.weight / chance)
            load = part.weight * self.fleet.demand[part.situation]
            fair = (
                load @ self.pool.fair_prices[part.situation] / load.sum() if load.any() else np.nan
            )
            metrics = {
                name: value for (name, _), value in self.books(part).totals().metrics.items()
            }
            rows.append(
                {"band": band + 1, "probability": chance, "competitive_price": fair} | metrics
            )
        return Findings(tables={"bands": self.industry.bands.table().merge(pd.DataFrame(rows))})


def _with_pairs(role: Role, **grids: tuple[str, Any]) -> Role:
    """The role with an action for each pair from two grids, each given with its word."""
    count = int(np.prod([len(values) for _, values in grids.values()]))
    if count > MAX_ACTIONS:
        raise TooLargeError(
            f"{role.name} has {count:,} combinations of `{'` and `'.join(grids)}`, and the limit "
            f"is {MAX_ACTIONS:,}. Use shorter grids."
        )
    parts = [[f"{word} {_spell(value)}" for value in values] for word, values in grids.values()]
    labels = np.array([", ".join(pair) for pair in itertools.product(*parts)])
    allowed = np.full(len(role.allowed), count)
    return replace(role, allowed=allowed, actions=labels, action_name="strategy")


def _spell(value: float | str) -> str:
    return value if isinstance(value, str) else "cap" if value == np.inf else f"{value:.12g}"
