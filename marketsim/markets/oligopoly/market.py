"""The built oligopoly: its benchmarks, and the grading of what the firms learn."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.findings import Findings
from marketsim.engine.grading import Means
from marketsim.engine.limits import TooLargeError
from marketsim.engine.market import Objective, Policies
from marketsim.errors import InputError
from marketsim.learning.policy import Policy
from marketsim.markets.game.deviations import equilibrium_tests
from marketsim.markets.game.history import History, digits_of
from marketsim.markets.game.repeated import MOST_ROWS, RepeatedGame, defined
from marketsim.markets.oligopoly import strategies
from marketsim.markets.oligopoly.collusion import Trial, response_tables, response_tests
from marketsim.markets.oligopoly.equilibria import Conduct, Industry, benchmark
from marketsim.markets.oligopoly.power import Yardsticks
from marketsim.markets.oligopoly.sales import (
    OUTCOMES,
    Accounts,
    accounts,
    compute,
    with_own_scratch,
)

MOST_TABLED = 4_000_000
"""Numbers in the accounts of all profiles. Past this, each period's sales are computed."""
MOST_TABLED_WITH_TURNS = 100_000_000
FOLLOWED_FIRMS = 2_000
"""The tables of responses cover as many replications as have this many firms in all."""


class OligopolyMarket(RepeatedGame):
    """A repeated game whose payoffs are profits."""

    outcomes: Sequence[str] = OUTCOMES
    remedy = "Use fewer `firms` or `actions`, or a shorter `memory`."
    pay = compute

    def __init__(
        self,
        names: Sequence[str],
        industry: Industry,
        grids: Floats,
        history: History,
        most_levels: int,
        objective: Objective,
    ) -> None:
        """`most_levels` is of demand in any regime, so that all regimes have the same rule."""
        self.industry, self.sales, firms = industry, industry.sales(grids), len(names)
        competitive, nash, monopoly = (
            found.accounts if (found := benchmark(industry, conduct)) else None
            for conduct in get_args(Conduct)
        )
        assert competitive is not None  # it needs no search
        self.yardsticks = Yardsticks(names, self.sales.costs, competitive, nash, monopoly)
        profiles = math.prod(history.counts)
        size = most_levels * profiles * (3 * firms + 3)
        if history.alternating and size > MOST_TABLED_WITH_TURNS:
            raise InputError(
                f"Firms that take turns would need a table of {float(size):.3g} numbers, and the "
                f"limit is {MOST_TABLED_WITH_TURNS:,}. Use fewer `firms`, `actions` or shocks."
            )
        stage: Any = self.sales
        self._accounts: Floats | None = None
        if history.alternating or size <= MOST_TABLED:
            played = digits_of(np.arange(profiles), history.counts)
            self._accounts = accounts(self.sales, self._choices(np.column_stack(played)))
            stage = np.ascontiguousarray(self._accounts[..., : firms + len(OUTCOMES)])
        super().__init__(
            stage,
            history,
            names,
            list(grids),
            "quantity" if industry.by_quantity else "price",
            objective,
            chances=industry.shocks.chances,
            persistence=industry.shocks.persistence,
        )

    def _choices(self, profiles: Integers) -> Floats:
        return self.sales.grids[np.arange(len(self.sales.grids)), profiles]

    def fork(self) -> Self:
        if self.tabled:
            return self
        forked = copy(self)
        forked.data = self.data._replace(stage=with_own_scratch(self.sales))
        return forked

    @cached_property
    def _audited(self) -> Self:
        """The same market with the whole accounts as outcomes, which learning does without."""
        audited = copy(self)
        each = [f"{metric}[{name}]" for metric in ("price", "quantity") for name in self.names]
        audited.outcomes = (*OUTCOMES, "consumer_surplus", *each)
        if self.tabled:
            audited.data = self.data._replace(stage=self._accounts)
        return audited

    def accounts_of(self, profiles: Integers) -> Floats:
        """By level and row of actions, the numbers that `Accounts.of` names."""
        return accounts(self.sales, self._choices(profiles))

    def sampled_payoffs(self, profiles: Integers) -> Floats:
        pieces = np.array_split(profiles, 1 + profiles.size * len(self.chances) // 1_000_000)
        profits = [self.accounts_of(piece)[..., : len(self.roles)] for piece in pieces]
        return np.vstack([np.tensordot(self.chances, each, 1) for each in profits])

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.oligopoly.agents import Firm

        return Firm

    def _level_columns(self, level: Integers) -> dict[str, Array]:
        return {"demand_shock": self.sales.shifts[level]} if self.history.levels > 1 else {}

    def rules_of_thumb(self, agent: int) -> Mapping[str, Callable[..., Policy]]:
        return strategies.by_name(self, self.industry, agent)

    def solve(self) -> Findings:
        found = self.yardsticks.describe()
        values = self.sales.qualities - self.sales.costs
        if self.industry.one_good and not self.sales.by_quantity and len(values) > 1:
            second, first = np.sort(values)[-2:]
            if first > second > 0:
                found.notes.append(
                    "One good and unequal firms: the Nash outcome is the limit in which the best "
                    "placed firm wins a tie with the next, whose price is its cost."
                )
        if self.history.alternating:
            found.notes.append("The Nash outcome is that of one period with simultaneous moves.")
        return defined(found.absorb(self._grid_equilibria()))

    def _grid_equilibria(self) -> Findings:
        found, noun = Findings(), self.roles[0].action_name
        if not self.tabled or self.history.levels > 1:
            return found
        profiles = self.pure_equilibria()
        found.add(grid_equilibria=len(profiles))
        if not len(profiles):
            found.notes.append(
                f"The grid of {noun} choices has no pure equilibrium for one period."
            )
            return found
        profits = self.sampled_payoffs(profiles)
        found.add(grid_nash_profit_gain=self.yardsticks.gain(profits.sum(axis=1).max()))
        best = np.argsort(-profits.sum(axis=1), kind="stable")[:MOST_ROWS]
        found.tables["equilibria"] = pd.DataFrame(
            {
                "equilibrium": np.repeat(np.arange(1, len(best) + 1), len(self.roles)),
                "firm": np.tile(self.names, len(best)),
                noun: self._choices(profiles[best]).ravel(),
                "profit": profits[best].ravel(),
            }
        )
        return found

    @staticmethod
    def _mean_accounts(means: Means) -> Accounts:
        return Accounts.of(np.array([*means.rewards, *means.outcomes.values()]))

    def progress(self, policies: Policies) -> Findings:
        mean = self._mean_accounts(self._audited.settled(policies))
        found = Findings()
        found.add(
            price=mean.price(self.sales.costs), profit_gain=self.yardsticks.gain(mean.profits.sum())
        )
        return found

    def grade(self, policies: Policies) -> Findings:
        means = self._audited.settled(policies)
        found = self.yardsticks.power(self._mean_accounts(means))
        found.notes += means.notes
        if (cycle := self.cycle(means.play)) is not None:
            found.add(cycle_length=len(cycle) / self.history.turns)
        if deviators := self.deviators(means.play, found):
            found.absorb(equilibrium_tests(deviators, self.names))
        if len(deviators) > 1:
            found.absorb(response_tests([Trial(self, policies, each) for each in deviators]))
        return defined(found)

    def details(self, policies: Policies) -> Findings:
        """The table `limit_cycle`: each firm's price, quantity and profit in each period."""
        play = self._audited.settled(policies).play
        if play is None or (cycle := self.cycle(play)) is None:
            return Findings()
        rows = np.hstack([play.rewards, play.outcomes])[cycle[:MOST_ROWS]]
        periods = [Accounts.of(row) for row in rows]
        columns = {
            "period": np.repeat(np.arange(1, len(periods) + 1), len(self.roles)),
            "firm": np.tile(self.names, len(periods)),
            "price": np.concatenate([each.prices for each in periods]),
            "quantity": np.concatenate([each.quantities for each in periods]),
            "profit": np.concatenate([each.profits for each in periods]),
        }
        return Findings(tables={"limit_cycle": pd.DataFrame(columns)})

    def review(self, replications: Sequence[Policies]) -> Findings:
        """Cross-play, and tables of the mean course of play after a cut and a rise."""
        found = Findings()
        if len(self.roles) == 1:
            return found
        if (profits := self.cross_play(replications)) is not None:
            totals = profits.sum(axis=1)
            found.add(cross_play_profit=totals.mean())
            if np.isfinite(gain := self.yardsticks.gain(totals.mean())):
                found.add(cross_play_profit_gain=gain)
            gains = [self.yardsticks.gain(total) for total in totals]
            found.tables["cross_play"] = pd.DataFrame({"profit": totals, "profit_gain": gains})
        followed = self.reviewed(replications)[: max(2, FOLLOWED_FIRMS // len(self.roles))]
        with suppress(TooLargeError):
            found.tables |= response_tables(map(self._trials, followed))
        return found

    def _trials(self, policies: Policies) -> list[Trial]:
        play = self.settled(policies, simulate=False).play
        return [Trial(self, policies, each) for each in self.deviators(play, Findings())]

    def replay(self, policies: Policies, seed: int, periods: int | None = None) -> pd.DataFrame:
        return RepeatedGame.replay(self._audited, policies, seed, periods)
