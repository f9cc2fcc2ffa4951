"""The `[market]` table of a bilateral electricity market."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from marketsim.engine.market import Market, Objective
from marketsim.markets.bilateral.presentation import PRESENTATION
from marketsim.markets.bilateral.suppliers import MAX_SUPPLIERS, read_suppliers
from marketsim.markets.electricity.options import (
    Availability,
    Cuts,
    Demand,
    Forecast,
    InputFolder,
    Markups,
    NamedSeries,
    Series,
)
from marketsim.markets.electricity.settings import Electricity
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Count, Grid, Positive, Share
from marketsim.tables import Table

MOST_COVER = 2

Suppliers = Annotated[
    Annotated[Annotated[Count, Field(le=MAX_SUPPLIERS)], Tag("number")]
    | Annotated[Table, Tag("table")],
    Discriminator(lambda given: "number" if isinstance(given, int | float) else "table"),
]


def _as_in_pool(key: str) -> Any:
    """The pool's default and description of a setting."""
    field = Electricity.model_fields[key]
    return Field(field.default, description=field.description)


class _Ahead(Electricity):
    """The generators' side of the trade ahead."""

    demand_errs: bool

    @property
    def has_forecast_errors(self) -> bool:
        return self.demand_errs or super().has_forecast_errors


class Bilateral(MarketSettings):
    """Generators and suppliers trade ahead, paid as bid, and a balancing mechanism follows."""

    kind: Literal["bilateral"] = "bilateral"
    folder: InputFolder | None = None
    """A folder of ASSUME inputs or a PyPSA CSV export. It gives the units, demand, availability
    and fuel prices that the scenario does not. Its lines are left out."""
    units: Table | None = _as_in_pool("units")
    demand: Demand | None = None
    """The forecast in MW: a number or a series."""
    demand_scale: Positive = _as_in_pool("demand_scale")
    availability: Availability = _as_in_pool("availability")
    price_cap: Positive = 3000.0
    """The highest offer or bid, and the system buy price in a shortage, per MWh."""
    price_takers: tuple[str, ...] = _as_in_pool("price_takers")
    suppliers: Suppliers = 4
    """A number of equal suppliers, or rows of `name`, `share` of demand and optionally `own_error`.
    The shares are weights, so they need not sum to 1."""
    forecast_error: Share = 0.02
    """The standard deviation of the error that all suppliers' forecasts share, over demand."""
    own_error: Share = 0.02
    """That of each supplier's further error, over its own demand, unless its row gives one."""
    imbalance_pricing: Literal["dual", "single"] = "dual"
    """Whether imbalances settle at separate buy and sell prices, or all at the mean price of the
    balancing mechanism."""
    markups: Markups | None = _as_in_pool("markups")
    withholding: Grid = (0.0,)
    """The shares of each unit's available capacity that an owner may keep for balancing."""
    balancing_markups: Grid | None = None
    """The markups that an owner chooses from in the balancing mechanism. Left out: 0, 0.1, 0.5, 2
    and the cap."""
    covers: Grid = (0.8, 0.9, 0.95, 1.0, 1.05, 1.1)
    """The shares of its forecast that a supplier may bid for."""
    premiums: Grid | None = None
    """The shares above the expected price that a supplier may bid. Left out: 0.1, 0.5, 2 and the
    cap."""
    demand_bands: Cuts | None = _as_in_pool("demand_bands")
    reference_price: Forecast = Forecast()
    """The forecast of the competitive price, on which offers and bids rest. Left out: perfect."""
    mergers: dict[str, tuple[str, ...]] = _as_in_pool("mergers")
    divestitures: dict[str, tuple[str, ...]] = _as_in_pool("divestitures")
    fuel_prices: NamedSeries | None = _as_in_pool("fuel_prices")
    co2_price: Series | None = _as_in_pool("co2_price")
    outage_rate: Share = _as_in_pool("outage_rate")
    draws: Count | None = _as_in_pool("draws")
    publishes_offers: bool = _as_in_pool("publishes_offers")

    presentation: ClassVar[Presentation] = PRESENTATION
    default_rule: ClassVar[str] = Electricity.default_rule
    learner_defaults: ClassVar[Mapping[str, Any]] = Electricity.learner_defaults
    # With five times the pool's actions each is tried seldom, and small steps would leave it stale.
    # Steps near 1 would let one chance spike lock owners into high markups.
    rule_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "bandit": {**Electricity.rule_defaults["bandit"], "step_size": 0.1}
    }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._ahead(demand_errs=False)._consistent()  # type: ignore[operator]
        if self.covers[0] < 0 or self.covers[-1] > MOST_COVER:
            raise ValueError(f"`covers` holds shares from 0 to {MOST_COVER}. Give 1.05 for 105%")
        for key, lowest in (("balancing_markups", 0), ("premiums", -1)):
            if (getattr(self, key) or (0,))[0] < lowest:
                raise ValueError(
                    f"`{key}` are shares, and the lowest is {lowest}. Give 0.1 for 10%"
                )
        return self

    def _ahead(self, *, demand_errs: bool) -> Electricity:
        shared = {key: value for key, value in self if key in Electricity.model_fields}
        shared |= {"kind": "electricity", "pricing": "pay-as-bid"}
        if self.folder:
            shared["folder"] = self.folder.model_copy(update={"network": False})
        return _Ahead.model_construct(**shared, demand_errs=demand_errs)

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        from marketsim.markets.bilateral.market import BilateralMarket
        from marketsim.markets.electricity.market import Pool

        errs = any(
            each.forecast_error or read_suppliers(each)["own_error"].any() for each in regimes
        )
        own = self._ahead(demand_errs=errs)
        others = [own if each is self else each._ahead(demand_errs=errs) for each in regimes]
        pool = own.build(objective, others)
        assert isinstance(pool, Pool)
        return BilateralMarket(self, pool)
