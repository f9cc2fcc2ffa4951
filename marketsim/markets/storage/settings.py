"""The `[market]` table of a store."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.presentation import Presentation
from marketsim.markets.regimes import Transitions, transition_matrix
from marketsim.markets.settings import MarketSettings
from marketsim.markets.storage.market import StorageMarket
from marketsim.markets.storage.presentation import PRESENTATION
from marketsim.markets.storage.prices import PriceChain, read_history
from marketsim.markets.storage.rule import Plant
from marketsim.settings import Count, NonNegative, Positive
from marketsim.tables import Column, Table

Efficiency = Annotated[float, Field(gt=0, le=1)]
FEWEST_LOTS_WITH_IMPACT, MOST_DEFAULT_LOTS = 20, 200
SLACK = 1e-9


class Storage(MarketSettings):
    """A store that starts empty, and buys, holds or sells in each period."""

    kind: Literal["storage"] = "storage"
    capacity: Positive
    """The most that it holds, in units such as MWh or barrels."""
    charge_rate: Positive | None = None
    """The most by which its stock can rise in a period. By default, the capacity."""
    discharge_rate: Positive | None = None
    """The most by which its stock can fall in a period. By default, the `charge_rate`."""
    charge_efficiency: Efficiency = 1.0
    """The share of what is bought that reaches the store."""
    discharge_efficiency: Efficiency = 1.0
    """The share of what leaves the store that can be sold."""
    loss: float = Field(default=0.0, ge=0, lt=1)
    """The share of the stock that leaks away in a period. It is bought back at once."""
    holding_cost: NonNegative = 0.0
    """Per unit in store and period."""
    discharge_cost: NonNegative = 0.0
    """Per unit taken out, such as for wear or pumping."""
    lot_size: Positive | None = None
    """The step between levels of stock. By default, the largest that fits the capacity and rates,
    and with price impact at most a twentieth of the capacity."""

    prices: Table | None = None
    """A series of prices, one for each period, from which to estimate the price model."""
    season: Literal["none", "day", "week", "year"] | Count | None = None
    """The cycle that those prices follow, or its length in periods. By default a day, if they are
    dated and come more often than daily."""
    price_bands: int = Field(default=8, ge=1, le=1000)
    """How many equally frequent bands of price to tell apart at each time of the season."""
    regimes: Table | None = None
    """Instead of `prices`: rows of `name`, `price` and, if it differs, `price_impact`."""
    transitions: Transitions | None = None
    """For each regime, the chance of each in the next period. Play begins in the first."""
    price_impact: NonNegative = 0.0
    """How far the price rises for each unit bought in a period, and falls for each unit sold."""
    consumption: NonNegative = 0.0
    """For a public reserve: what its consumers buy in a period. Their saving counts as reward."""

    presentation: ClassVar[Presentation] = PRESENTATION

    @model_validator(mode="after")
    def _has_one_price_model(self) -> Self:
        if (self.prices is None) == (self.regimes is None):
            raise ValueError("give either a series of `prices`, or `regimes` with `transitions`")
        if self.prices is not None and self.transitions:
            raise ValueError("`transitions` are estimated from `prices`. Leave them out")
        if self.regimes is not None and self.season:
            raise ValueError("`season` describes a series of `prices`. Leave it out")
        return self

    @property
    def _limits(self) -> tuple[float, float, float]:
        charge = self.charge_rate or self.capacity
        discharge = self.discharge_rate or charge
        return self.capacity, min(charge, self.capacity), min(discharge, self.capacity)

    def _chain(self) -> PriceChain:
        if self.regimes is None:
            assert self.prices is not None
            series = self.prices.series(field="market.prices", aliases=("price", "prices"))
            return read_history(series, self.season, self.price_bands, self.price_impact).chain()
        columns = [
            Column("name", "text", aliases=("regime",), unique=True),
            Column("price", "number"),
            Column("price_impact", "number", default=self.price_impact, low=0),
        ]
        rows = self.regimes.rows(columns, field="market.regimes").reset_index(drop=True)
        chances = transition_matrix(self.transitions, list(rows["name"]))
        origins, moves = np.nonzero(chances)
        states = rows[["name", "price"]].rename(columns={"name": "regime"})
        impacts = rows["price_impact"].to_numpy(np.float64, copy=True)
        return PriceChain(states, impacts, origins, moves.copy(), chances[origins, moves])

    def _default_lot(self, has_impact: bool) -> float:
        """Without price impact the best trades are all or nothing, so finer lots add nothing."""
        capacity, *rates = self._limits
        fewest = max(FEWEST_LOTS_WITH_IMPACT if has_impact else 1, int(capacity / min(rates)))
        counts = np.arange(fewest, max(MOST_DEFAULT_LOTS, fewest + 1) + 1)
        lots = np.outer(counts, rates) / capacity
        lost = (1 - np.floor(lots + SLACK) / lots).max(axis=1)
        return capacity / int(counts[np.argmax(lost <= lost.min() + SLACK)])

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        chain = self._chain()
        moves_prices = chain.impacts.any() or any(
            each._chain().impacts.any() for each in regimes if each is not self
        )
        lot = self.lot_size or self._default_lot(bool(moves_prices))
        if lot > min(self._limits) * (1 + SLACK):
            raise InputError(
                f"market.lot_size is {lot:g}, more than the store can hold or move in a period. "
                f"Lower it to {min(self._limits):g} or less."
            )
        top, charge, discharge = (int(limit / lot + SLACK) for limit in self._limits)
        notes = []
        if not np.allclose(np.array([top, charge, discharge]) * lot, self._limits):
            notes.append(
                f"In whole lots of {lot:g}, the store holds {top * lot:g}, takes in "
                f"{charge * lot:g} a period and gives out {discharge * lot:g}. A `lot_size` that "
                "fits all three would be exact."
            )
        if chain.history and (hours := chain.history.prices.attrs.get("hours")) and hours < 1:
            notes.append(
                f"A period is {60 * hours:g} minutes, and rates are per period. So a `charge_rate` "
                f"of {charge * lot:g} is {charge * lot / hours:g} an hour."
            )
        plant = Plant(
            top + 1,
            charge,
            discharge,
            lot,
            1 / self.charge_efficiency,
            self.discharge_efficiency,
            self.loss,
            self.holding_cost,
            self.discharge_cost,
            self.consumption,
        )
        return StorageMarket(plant, chain, objective, notes)
