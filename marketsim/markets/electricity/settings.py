"""The `[market]` table of an electricity scenario."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from marketsim.engine.market import Market, Objective
from marketsim.markets.electricity.options import (
    Availability,
    Cuts,
    Demand,
    DemandResponse,
    Forecast,
    InputFolder,
    Markups,
    NamedSeries,
    OptionalRows,
    Series,
)
from marketsim.markets.electricity.presentation import PRESENTATION
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Count, Grid, Positive, Share
from marketsim.tables import Table


class Electricity(MarketSettings):
    """Owners of power stations offer their output to an auction that meets demand each period."""

    kind: Literal["electricity"] = "electricity"
    folder: InputFolder | None = None
    """A folder of ASSUME inputs or a PyPSA CSV export. It gives the units, demand, availability,
    fuel prices and lines that the scenario does not."""
    units: Table | None = None
    """A row for each unit: `name`, `capacity` in MW and `marginal_cost` per MWh. Optional columns
    are `owner`, `technology`, `outage_rate` and `bus`, and with `fuel_prices` also `fuel`,
    `efficiency`, `emission_factor` in tonnes per MWh of fuel, and `additional_cost` per MWh."""
    demand: Demand | None = None
    """MW: a number, a series, or `{ buses = ... }`."""
    demand_scale: Positive = 1.0
    """A factor on all demand."""
    availability: Availability = 1.0
    """The share of capacity that can run: one number, or numbers or series by the name of a unit
    or a technology. Those not named are fully available."""
    price_cap: Positive = 3000.0
    """The highest offer, and the price in a shortage, per MWh."""
    pricing: Literal["uniform", "pay-as-bid"] = "uniform"
    """Whether every unit that runs is paid the clearing price, or its own offer."""
    price_takers: tuple[str, ...] = ()
    """Owners that always make the competitive offer."""
    markups: Markups | None = None
    """The shares above the competitive offer that an owner chooses from: one grid, or a grid by
    technology, of which it picks a combination. Left out: steps that let every unit reach the cap.
    """
    offers: Grid | None = None
    """In place of `markups`: the prices per MWh from which an owner picks one for all its units."""
    withholding: Grid = (0.0,)
    """The shares of each unit's available capacity that an owner may keep out of the auction."""
    demand_bands: Cuts | None = None
    """What owners see of demand, net of zero-cost output: a number of equally likely bands, or the
    MW at which to cut. Left out: bands that are also cut where large owners become pivotal."""
    price_memory: Cuts | None = None
    """Owners also see the range in which the last price fell: a number of equal ranges up to the
    cap, or the prices at which to cut."""
    order: Literal["random", "calendar"] | None = None
    """How learners meet the periods of a series. Left out: at random, so that a policy does not
    lean towards the last season, but by the calendar with `price_memory`."""
    reference_price: Forecast = Forecast()
    """Under pay-as-bid, the forecast on which competitive offers rest. Left out: it is perfect."""
    demand_response: DemandResponse | None = None
    """How demand falls as the price rises. Left out: it does not."""
    contracts: OptionalRows = None
    """Forward sales, settled against the spot price. A row has an `owner` (left out: each that
    learns), a `quantity` in MW or a `share` of its competitive output in each period, and a `price`
    per MWh (left out: the mean competitive price of that energy)."""
    mergers: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 - pydantic copies defaults
    """For each new firm, the owners that it joins."""
    divestitures: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """For each buyer, new or not, the units that pass to it after any mergers."""
    fuel_prices: NamedSeries | None = None
    """Per MWh of fuel: numbers or series by fuel. A unit that names a `fuel` then has the marginal
    cost (fuel price + CO2 price × `emission_factor`) / `efficiency` + `additional_cost`."""
    co2_price: Series | None = None
    """Per tonne. Left out: `co2` among `fuel_prices`, or else 0."""
    outage_rate: Share = 0.0
    """The chance that a unit is out in a period, unless it has its own or is named in
    `availability`."""
    draws: Count | None = None
    """How often each period's outages and forecast errors are drawn. Left out: every combination of
    outages if they are few, and otherwise enough draws to make 8,760 periods."""
    publishes_offers: bool = False
    """Whether owners see their rivals' offers after each auction, which watching, deduction and
    induction need."""
    lines: OptionalRows = None
    """A network's lines: `from`, `to`, and optionally a `name`, a `reactance`, a `limit` in MW and
    a different `reverse_limit`. Without a reactance, as between zones, the flow is a choice.
    """

    presentation: ClassVar[Presentation] = PRESENTATION
    default_rule: ClassVar[str] = "bandit"
    learner_defaults: ClassVar[Mapping[str, Any]] = {"epsilon": "0.01 ** (t / T)"}
    # Where owners explore freely, two large ones often hold back at once by chance. The spike locks
    # them into equal high markups that only the grid keeps them from undercutting.
    rule_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "bandit": {
            "initial_value": "competitive",
            "epsilon": "0.05 * 0.2 ** (t / T)",
            "step_size": "min(max(5000 / T, 0.002), 0.1)",
        }
    }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("units", "demand") if self.folder is None else ():
            if getattr(self, key) is None:
                raise ValueError(f"`{key}` is missing. Give it, or a `folder` that holds it")
        if self.markups is not None and self.offers is not None:
            raise ValueError("give `markups` or `offers`, not both")
        grids = self.markups.values() if isinstance(self.markups, dict) else [self.markups or (0,)]
        if any(grid[0] < -1 for grid in grids):
            raise ValueError(
                "`markups` are shares above cost, so the lowest is -1. Give 0.1 for 10%"
            )
        if self.withholding[0] < 0 or self.withholding[-1] > 1:
            raise ValueError("`withholding` holds shares from 0 to 1. Give 0.1 for 10%")
        if self.co2_price is not None and self.fuel_prices is None:
            raise ValueError(
                "`co2_price` needs `fuel_prices`, and units with a `fuel`, an `efficiency` and an "
                "`emission_factor`"
            )
        return self

    @property
    def has_forecast_errors(self) -> bool:
        """Whether each period needs a sample of variants, even with no outages."""
        return self.pricing == "pay-as-bid" and bool(self.reference_price.noise)

    @property
    def hidden(self) -> str | None:
        """Why owners cannot learn from their rivals' offers, unless those are published."""
        if self.publishes_offers:
            return None
        return (
            "A generator sees prices, and not its rivals' offers. If this market publishes them, "
            "set `market.publishes_offers = true`."
        )

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        from marketsim.markets.electricity.importers import imported
        from marketsim.markets.electricity.market import Pool
        from marketsim.markets.electricity.network.market import Network

        settings, left_out = imported(self)
        others = [settings if each is self else imported(each)[0] for each in regimes]
        market = (Pool if settings.lines is None else Network)(settings, objective, others)
        market.from_folder = left_out
        return market
