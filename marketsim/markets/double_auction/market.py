"""The built double auction: its competitive benchmark, and the grading of learned margins."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.findings import Findings
from marketsim.engine.grading import NOISE, relative_gains
from marketsim.engine.market import Market, Objective, Policies, Role
from marketsim.engine.replay import roll_out
from marketsim.learning.policy import probabilities
from marketsim.markets.double_auction.book import LOT, Book, clear, empty_book, to_ticks
from marketsim.markets.double_auction.expectation import Side, expected_purchases, side_of
from marketsim.markets.double_auction.rule import DYNAMICS, OUTCOMES, Auction

SIMULATED_ROUNDS = 20_000


class Truthful(NamedTuple):
    """A round in which everyone quotes their value or cost."""

    price: float
    traded: Floats
    profits: Floats


class DoubleAuctionMarket(Market):
    """Buyers and then sellers, who each pick a margin from one grid."""

    dynamics = DYNAMICS
    outcomes = OUTCOMES
    remedy = "Use fewer traders or `margins`."
    data: Auction

    def __init__(
        self,
        names: Sequence[str],
        buyers: int,
        values: Floats,
        lots: Integers,
        margins: Floats,
        uniform: bool,
        objective: Objective,
    ) -> None:
        self.buyers, self.lots, self.margins = buyers, lots, margins
        self.signs = np.where(np.arange(len(names)) < buyers, -1.0, 1.0)
        self.sides = np.where(self.signs < 0, "buyer", "seller")
        roles = [
            Role(name, np.array([len(margins)]), margins, group=str(side), action_name="margin")
            for name, side in zip(names, self.sides, strict=True)
        ]
        quotes = to_ticks(values[:, None] + self.signs[:, None] * margins)
        super().__init__(Auction(values, quotes, uniform, self._book()), roles, [0], objective)

    def _book(self) -> Book:
        book = empty_book(self.buyers, len(self.lots) - self.buyers)
        book.lots[:] = self.lots
        return book

    def fork(self) -> Self:
        forked = copy(self)
        forked.data = self.data._replace(book=self._book())
        return forked

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.double_auction.agents import Buyer, Seller

        return Buyer if agent < self.buyers else Seller

    def _truthful(self, uniform: bool) -> Truthful:
        book = self._book()
        book.quotes[:] = to_ticks(self.data.values)
        price = clear(book, uniform)
        return Truthful(price, book.traded, self.signs * (book.money - book.quotes * book.traded))

    @cached_property
    def competitive(self) -> Truthful:
        return self._truthful(uniform=True)

    @cached_property
    def structural(self) -> Truthful:
        """Under the auction's own pricing."""
        return self._truthful(self.data.uniform)

    def _by_side(self, profits: Array) -> Floats:
        return np.array([profits[: self.buyers].sum(), profits[self.buyers :].sum()])

    def _power(self, kind: str, gains: Floats) -> Findings:
        """Gains over competitive profit, for each side and each trader that has any."""
        found, competitive = Findings(), self.competitive.profits
        for side, gain, base in zip(
            ("buyer", "seller"), self._by_side(gains), self._by_side(competitive), strict=True
        ):
            if base > 0:
                found.add(**{f"{side}_{kind}_power": gain / base})
            else:
                found.notes.append(
                    f"The {side}s earn nothing at the competitive price, so their market power is "
                    "not defined. Compare their profits instead."
                )
        for name, gain, base in zip(self.names, gains, competitive, strict=True):
            if base > 0:
                found.add(name, **{f"{kind}_power": gain / base})
        return found

    def solve(self) -> Findings:
        found, competitive = Findings(), self.competitive
        buying, selling = self._by_side(self.lots * LOT)
        found.add(
            competitive_price=competitive.price,
            competitive_volume=competitive.traded.sum() / 2,
            competitive_profit=competitive.profits.sum(),
            relative_concentration=(len(self.roles) - self.buyers) / self.buyers,
            relative_capacity=buying / selling,
        )
        found.add_each(self.names, competitive_profit=competitive.profits)
        found.tables["traders"] = pd.DataFrame(
            {
                "trader": self.names,
                "side": self.sides,
                "value": self.data.values,
                "capacity": self.lots * LOT,
                "competitive_volume": competitive.traded,
            }
        )
        return found.absorb(
            self._power("structural", self.structural.profits - competitive.profits)
        )

    @cached_property
    def _lattices(self) -> tuple[Side, Side] | None:
        buyers, sellers = (
            side_of(lots, len(self.margins), len(self.lots))
            for lots in np.split(self.lots, [self.buyers])
        )
        return (buyers, sellers) if buyers and sellers else None

    def _chances(self, policies: Policies) -> Floats:
        return np.array([probabilities(policy, self.roles[0].first_pair) for policy in policies])

    def prospects(self, policies: Policies) -> tuple[Floats, Floats] | None:
        """By trader and margin, the exact volume and profit against the others' policies."""
        if self._lattices is None:
            return None
        buyers, sellers = self._lattices
        bids, asks = np.split(self.data.quotes, [self.buyers])
        bidding, asking = np.split(self._chances(policies), [self.buyers])
        uniform = self.data.uniform
        purchases = expected_purchases(
            buyers, bids, bidding, sellers, asks, asking, uniform=uniform
        )
        sales = expected_purchases(sellers, -asks, asking, buyers, -bids, bidding, uniform=uniform)
        volumes, payments = np.concatenate([purchases, sales], axis=1)
        return volumes, -(self.signs * self.data.values)[:, None] * volumes - payments

    def grade(self, policies: Policies) -> Findings:
        found, chances = Findings(), self._chances(policies)
        if prospects := self.prospects(policies):
            volumes, profits = (np.array(prospects) * chances).sum(axis=2)
            volume = volumes[: self.buyers].sum()
            turnover = (self.data.values * volumes - profits)[: self.buyers].sum()
            # Roth-Erev leaves chances such as 1e-30, and a share of such a profit means nothing.
            profits[np.abs(profits) < NOISE * self.competitive.profits.sum()] = 0.0
            gains = (prospects[1].max(axis=1) - profits).clip(min=0)
            found.add_each(self.names, forgone_profit=gains)
            found.absorb(relative_gains("exploitability", self.names, profits, gains))
        elif (chances.max(axis=1) == 1).all():
            found = super().grade(policies)
            profits = np.array([found.metrics["profit", name] for name in self.names])
            volume, turnover = (found.metrics.pop((name, "market")) for name in OUTCOMES[:2])
        else:
            log = roll_out(self, policies, SIMULATED_ROUNDS)
            profits, (volume, turnover) = log.rewards.mean(axis=0), log.outcomes.mean(axis=0)[:2]
            found.notes.append(
                "The traders' capacities have too many different sums for exact grading. Averages "
                f"are simulated over {SIMULATED_ROUNDS:,} rounds, and exploitability is left out."
            )
        buyer_profit, seller_profit = self._by_side(profits)
        found.add(
            price=turnover / volume if volume > LOT else np.nan,
            volume=volume,
            profit=profits.sum(),
            buyer_profit=buyer_profit,
            seller_profit=seller_profit,
            efficiency=profits.sum() / self.competitive.profits.sum(),
        )
        found.add_each(self.names, profit=profits, margin=chances @ self.margins)
        found.absorb(self._power("market", profits - self.competitive.profits))
        return found.absorb(self._power("strategic", profits - self.structural.profits))

    def progress(self, policies: Policies) -> Findings:
        metrics = self.grade(policies).metrics if self._lattices else {}
        kept = ("efficiency", "buyer_market_power", "seller_market_power")
        return Findings({key: value for key, value in metrics.items() if key[0] in kept})

    def details(self, policies: Policies) -> Findings:
        """The table `quotes`: how likely each trader is to name each price, and what that earns."""
        table = pd.DataFrame(
            {
                "trader": np.repeat(self.names, len(self.margins)),
                "side": np.repeat(self.sides, len(self.margins)),
                "margin": np.tile(self.margins, len(self.roles)),
                "quote": self.data.quotes.ravel(),
                "probability": self._chances(policies).ravel(),
            }
        )
        if prospects := self.prospects(policies):
            table["expected_profit"] = prospects[1].ravel()
        return Findings(tables={"quotes": table})
