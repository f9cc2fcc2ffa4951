"""The `[market]` table of a double auction."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from marketsim.engine.findings import MARKET
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.double_auction.book import LOT, to_lots
from marketsim.markets.double_auction.market import DoubleAuctionMarket
from marketsim.markets.double_auction.presentation import PRESENTATION
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Grid
from marketsim.tables import Column, Table

MAX_TRADERS = 1_000
DEFAULT_MARGINS = 21
NAME = Column("name", "text", unique=True)
CAPACITY = Column("capacity", "number", aliases=("quantity",), unit="MW", low=LOT, high=1e9)


def _traders(table: Table, field: str, price: str, alias: str) -> pd.DataFrame:
    worth = Column(price, "number", aliases=(alias,), unit="per MWh", low=-1e9, high=1e9)
    rows = table.rows([NAME, worth, CAPACITY], field=field)
    return rows.rename(columns={price: "value"}).sort_values("name")


class DoubleAuction(MarketSettings):
    """Buyers and sellers each quote one price for their whole capacity, round after round."""

    kind: Literal["double-auction"] = "double-auction"
    buyers: Table
    """Rows of `name`, `value` per MWh and `capacity` in MW."""
    sellers: Table
    """Rows of `name`, `marginal_cost` per MWh and `capacity` in MW."""
    margins: Grid | None = None
    """How far a bid may be below the buyer's value, and an ask above the seller's cost, per MWh.
    By default, 21 steps from 0 to the highest value less the lowest cost."""
    pricing: Literal["midpoint", "uniform"] = "midpoint"
    """Each matched pair trades at the midpoint of its bid and ask, or all trade at the middle of
    the range of prices that clear the bids and asks."""

    presentation: ClassVar[Presentation] = PRESENTATION
    default_rule: ClassVar[str] = "roth-erev"

    def _sides(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return (
            _traders(self.buyers, "market.buyers", "value", "marginal_revenue"),
            _traders(self.sellers, "market.sellers", "marginal_cost", "cost"),
        )

    def _widest_gain(self) -> float:
        buyers, sellers = self._sides()
        value, cost = buyers["value"].max(), sellers["value"].min()
        if value <= cost:
            raise InputError(
                f"No trade gains anything: the highest `value` in market.buyers is {value:g}, and "
                f"the lowest `marginal_cost` in market.sellers is {cost:g}. Check both columns."
            )
        return float(value - cost)

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        buyers, sellers = self._sides()
        traders = pd.concat([buyers, sellers])
        if len(traders) > MAX_TRADERS:
            raise InputError(
                f"market.buyers and market.sellers have {len(traders):,} traders, and the limit is "
                f"{MAX_TRADERS:,}. Join those that are alike."
            )
        names = pd.Index([MARKET, *traders["name"]])
        if names.has_duplicates:
            raise InputError(
                f"market.buyers and market.sellers: the name {names[names.duplicated()][0]!r} is "
                f"taken, by the other side or by the whole {MARKET}. Rename the trader."
            )
        widest = max(regime._widest_gain() for regime in regimes)
        margins = np.array(self.margins or np.linspace(0, widest, DEFAULT_MARGINS).round(9))
        return DoubleAuctionMarket(
            list(traders["name"]),
            len(buyers),
            traders["value"].to_numpy(copy=True),
            to_lots(traders["capacity"]),
            margins,
            self.pricing == "uniform",
            objective,
        )
