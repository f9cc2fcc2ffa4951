"""The keys of an inventory's `[market]` table."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from marketsim.markets.distributions import Distribution
from marketsim.markets.inventory.history import History
from marketsim.markets.inventory.weekdays import WEEKDAYS, Weekday, find_weekday
from marketsim.markets.settings import MarketSettings
from marketsim.settings import NonNegative, Settings
from marketsim.tables import Table

MAX_PERIODS = 365
Money = Annotated[float, Field(ge=0, le=1e15)]
Units = Annotated[float, Field(ge=-1e12, le=1e12)]
Quantity = Annotated[float, Field(ge=1e-6, le=1e12)]


def _form(given: Any) -> str:
    if isinstance(given, dict):
        if given and all(map(find_weekday, given)):
            return "by weekday"
        return "stated" if given.keys() & Distribution.model_fields.keys() else "history"
    return "stated" if isinstance(given, Distribution | int | float) else "history"


def _as_history(given: Any) -> Any:
    return History.model_construct(**dict(given)) if type(given) is Table else given


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, int | float | str) else given


class CurrentRule(Settings):
    """Order up to a level whenever stock on hand and on order is at or below another."""

    order_up_to: Quantity
    """In units."""
    reorder_point: Units | None = None
    """In units. Left out, the rule is a base stock: it tops up whenever it may."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_rule_of_thumb(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() == {"base_stock"}:
            return {"order_up_to": given["base_stock"]}
        if isinstance(given, dict) and given.keys() == {"min_max"}:
            if not isinstance(levels := given["min_max"], list | tuple) or len(levels) != 2:
                raise ValueError("give `min_max` as [reorder point, level to order up to]")
            return {"reorder_point": levels[0], "order_up_to": levels[1]}
        return given

    @model_validator(mode="after")
    def _runs_upwards(self) -> Self:
        if self.reorder_point is not None and self.reorder_point >= self.order_up_to:
            raise ValueError("give `order_up_to` above `reorder_point`")
        return self


class Terms(MarketSettings):
    """What is known of a product: its demand, costs and supply, and where it stands today."""

    kind: Literal["inventory"] = "inventory"
    demand: Annotated[
        Annotated[Distribution, Tag("stated")]
        | Annotated[dict[Weekday, Distribution], Tag("by weekday")]
        | Annotated[History, BeforeValidator(_as_history), Tag("history")],
        Discriminator(_form),
    ]
    """Units per period: a distribution, one for each day of the week, or a history of sales."""
    unmet_demand: Literal["lost", "backordered"] = "lost"
    """Whether a customer who finds no stock goes away or waits."""
    lead_time: int = Field(default=0, ge=0, le=MAX_PERIODS)
    """Periods from an order to its arrival. At 0 it arrives before this period's demand."""
    holding_cost: Money | None = None
    """Per unit that is left at the end of a period. It is needed, here or in `products`."""
    shortage_cost: Annotated[float, Field(gt=0, le=1e15)] | None = None
    """Per unit of lost demand, or per unit and period on backorder."""
    fill_rate: Annotated[float, Field(gt=0, le=0.99999)] | None = None
    """In place of `shortage_cost`: the share of demand to meet from stock, such as 0.98."""
    order_cost: Money = 0
    """Per order."""
    unit_cost: Money = 0
    """Per unit ordered."""
    shelf_life: int | None = Field(default=None, ge=1, le=MAX_PERIODS)
    """The periods in which a delivery can be sold, that of its arrival included."""
    waste_cost: Money = 0
    """Per unit that is unsold at the end of its `shelf_life`, in place of that period's holding."""
    issuing: Literal["oldest-first", "newest-first"] = "oldest-first"
    """Which perishable stock is sold first."""
    order_days: (
        Annotated[tuple[Weekday, ...], BeforeValidator(_as_list), Field(min_length=1)] | None
    ) = None
    """The days of the week on which orders are placed. By default, all."""
    order_every: int = Field(default=1, ge=1, le=MAX_PERIODS)
    """Periods between chances to order, where they do not follow the week."""
    case_pack: Quantity | None = None
    """Orders are multiples of this many units."""
    minimum_order: NonNegative = 0
    """The fewest units in an order."""
    capacity: Quantity | None = None
    """The most units on hand and on order together."""
    lot_size: Quantity | None = None
    """The units that the model counts as one. By default 1, or as many as keep the model small."""
    season: Literal["weekday", "none"] | None = None
    """Whether each weekday of a history has its own demand. By default, if the pattern is clear."""
    sees_lost_demand: bool = True
    """If false, a learner sees only sales, and earns `shortage_cost` for each, less other costs."""
    in_order: bool = False
    """Whether a learner lives through the history in its order, rather than drawing from it."""
    back_test: float = Field(default=0.3, ge=0, le=0.9)
    """The share of a history, at its end, that the back-test holds out. 0 turns it off."""
    current_rule: CurrentRule | None = None
    """The rule now in use, to compare with: `{ base_stock = 20 }` or `{ min_max = [8, 30] }`."""
    stock: Annotated[tuple[Units, ...], BeforeValidator(_as_list)] | None = None
    """Units on hand today, less backorders, for which results give the order. If stock perishes,
    a list by periods of life left, from 1."""
    on_order: Annotated[tuple[NonNegative, ...], BeforeValidator(_as_list)] = ()
    """The latest periods' orders that are not yet in `stock`, the last one last."""
    today: Weekday | None = None
    """The day of the week of `stock`. By default, the day after the history ends."""
    products: Table | None = None
    """A row for each `product`, with its own costs, supply, current rule and stock. A blank cell
    takes the scenario's value."""

    @field_validator("demand")
    @classmethod
    def _has_every_day(cls, demand: Any) -> Any:
        if isinstance(demand, dict) and (lacking := [d for d in WEEKDAYS if d not in demand]):
            raise ValueError(f"it lacks {', '.join(lacking)}. Give 0 for a day with no demand")
        return demand

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        history, lost = isinstance(self.demand, History), self.unmet_demand == "lost"
        for name in ("products", "in_order", "season"):
            if getattr(self, name) not in (None, False, "none") and not history:
                raise ValueError(f"`{name}` needs a history of sales as `demand`")
        if self.season and isinstance(self.demand, dict):
            raise ValueError("`demand` is given by weekday, so leave `season` out")
        if self.order_days and self.order_every > 1:
            raise ValueError("give either `order_days` or `order_every`")
        if not (lost or self.sees_lost_demand):
            raise ValueError(
                'backorders are seen. `sees_lost_demand` needs `unmet_demand = "lost"`'
            )
        if self.products is None:
            self._check_costs(lost)
            self._check_today(lost)
        return self

    def _check_costs(self, lost: bool) -> None:
        if self.holding_cost is None:
            raise ValueError("`holding_cost` is needed. Give the cost of a unit left for a period")
        if (self.shortage_cost is None) == (self.fill_rate is None):
            raise ValueError("give either `shortage_cost` or a `fill_rate` to reach, such as 0.98")
        if self.shelf_life and not lost:
            raise ValueError('`shelf_life` needs `unmet_demand = "lost"`')
        spoiling = self.shelf_life and self.waste_cost + self.unit_cost
        if not (self.holding_cost or self.capacity or spoiling):
            raise ValueError(
                "stock costs nothing, so no amount is too much. Give a `holding_cost` above 0, "
                "or a `capacity`"
            )

    def _check_today(self, lost: bool) -> None:
        if self.stock is None:
            if any(self.on_order):
                raise ValueError("`on_order` needs today's `stock` too")
            return
        if lost and min(self.stock, default=0) < 0:
            raise ValueError("`stock` is below 0, but unmet demand is lost. Give 0 or more")
        if any(self.on_order[: max(len(self.on_order) - max(self.lead_time, 1), 0)]):
            raise ValueError(
                f"`on_order` lists more periods than the `lead_time` of {self.lead_time}. Count "
                "what has arrived in `stock`"
            )
        life = self.shelf_life or 1
        # One number will do for a life so long that it is not tracked.
        if any(self.stock[life:]) or (1 < len(self.stock) < life - 1 and any(self.stock)):
            raise ValueError(
                f"give `stock` as {life} numbers: the units with 1 to {life} periods of life left"
                if self.shelf_life
                else "give `stock` as one number, or give a `shelf_life`"
            )
