"""The `[market]` table of retail pricing."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from marketsim.arrays import Array, Floats
from marketsim.engine.limits import check_size
from marketsim.engine.market import Market, Objective, Role
from marketsim.errors import InputError
from marketsim.learning.learners import check_pairs
from marketsim.markets.game.seats import LARGEST, Seats, as_list, check_regimes, for_each, named
from marketsim.markets.presentation import Presentation
from marketsim.markets.retail_pricing.market import Monopolist, Retail, Rivals
from marketsim.markets.retail_pricing.presentation import PRESENTATION
from marketsim.markets.retail_pricing.rule import CAPTIVE, HUNTER, NOBODY, SELLER, SHOCK, Shop
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Grid, Settings, Share

DEFAULT_PRICES = 11
MAX_UNITS = 1_000_000
_EACH = BeforeValidator(as_list)
Money = Annotated[float, Field(ge=0, le=LARGEST)]
Costs = Annotated[tuple[Money, ...], _EACH]
Units = Annotated[tuple[Annotated[int, Field(ge=0, le=MAX_UNITS)], ...], _EACH]
Lots = Annotated[tuple[Annotated[int, Field(ge=1, le=MAX_UNITS)], ...], _EACH]
Waits = Annotated[tuple[Annotated[float, Field(ge=1, le=1e9)], ...], _EACH]


class Captives(Settings):
    """Customers who buy one unit from their own seller, and wait for it if they must."""

    arrivals: Share
    """The chance that one comes in a period."""
    low: Money
    """What they would pay for a unit is uniform from this,"""
    high: Money
    """up to this."""

    @model_validator(mode="after")
    def _runs_upwards(self) -> Self:
        if self.high < self.low:
            raise ValueError("give `high` at or above `low`")
        return self

    @property
    def share_paid(self) -> float:
        """What they pay for a unit, over the posted price."""
        return 1.0

    def acceptance(self, prices: Floats) -> Floats:
        """For 0, 1, ... of the lowest prices, the chance that a customer would pay just those."""
        paid = prices * self.share_paid
        if self.high == self.low:
            buying = (paid <= self.high * (1 + 1e-12)).astype(float)
        else:
            buying = np.clip((self.high - paid) / (self.high - self.low), 0, 1)
        return np.append(1, buying) - np.append(buying, 0)  # type: ignore[no-any-return]


class BargainHunters(Captives):
    """Customers who take a volume discount from the cheapest seller that has it in stock."""

    bundle: int = Field(default=3, ge=1, le=MAX_UNITS)
    """The units that one takes."""
    pays_for: float | None = Field(default=None, gt=0)
    """The units of them that it pays for. By default two thirds, as in three for two."""

    @model_validator(mode="after")
    def _is_a_discount(self) -> Self:
        if (self.pays_for or 0) > self.bundle:
            raise ValueError("give `pays_for` at or below `bundle`")
        if self.pays_for is None and self.bundle != 3:
            raise ValueError("say how many units of the `bundle` a customer `pays_for`")
        return self

    @property
    def share_paid(self) -> float:
        return (self.pays_for or 2) / self.bundle


class RetailPricing(MarketSettings):
    """One or two sellers post prices, and restock by a fixed rule.

    Each setting of a seller is one number for both, or a list with one for each.
    """

    kind: Literal["retail-pricing"] = "retail-pricing"
    sellers: Seats = 1
    """1 or 2, or their names."""
    captives: Captives
    """Loyal customers. Two sellers have half of them each."""
    bargain_hunters: BargainHunters | None = None
    """Customers who look for the lowest price. `low` and `high` are per unit taken."""
    prices: Grid | None = None
    """The prices to choose among. By default 11, from the lowest that would lose any customer, or
    the unit cost if that is higher, to the highest that anyone would pay."""
    unit_cost: Costs
    """Charged for each unit as it is sold."""
    order_cost: Costs = (0.0,)
    """For each delivery."""
    holding_cost: Costs = (0.0,)
    """Per unit in stock and period."""
    backorder_cost: Costs = (0.0,)
    """Per unit owed and period."""
    reorder_point: Units
    """An order is on its way whenever stock is at or below this."""
    order_quantity: Lots
    """The units in an order."""
    lead_time: Waits
    """The mean periods until an order arrives. The chance is the same in each."""
    max_backlog: Units = (0,)
    """How many captives can wait for stock at a time. Any more are lost."""
    rival_stock_seen: bool = True
    """Whether each of two sellers sees the other's stock."""
    willingness_seen: bool = False
    """Whether sellers find out what each customer would have paid, and the rival's price. Learning
    by deduction or induction needs that."""

    presentation: ClassVar[Presentation] = PRESENTATION

    def _names(self) -> list[str]:
        names = ["seller"] if self.sellers == 1 else named(self.sellers, "seller", "market.sellers")
        if len(names) > 2:
            raise InputError(f"market.sellers: there are {len(names):,}. Give 1 or 2.")
        return names

    def _each(self, key: str) -> tuple[float, ...]:
        return for_each(getattr(self, key), self._names(), "seller", f"market.{key}")

    def _sellers(self) -> Array:
        return np.array(list(zip(*map(self._each, SELLER.names or ()), strict=True)), SELLER)

    def _segments(self) -> dict[int, Captives]:
        segments = {CAPTIVE: self.captives, HUNTER: self.bargain_hunters}
        coming = {kind: each for kind, each in segments.items() if each and each.arrivals}
        total = sum(each.arrivals for each in coming.values())
        if not 0 < total <= 1 + 1e-12:
            raise InputError(
                f"The `arrivals` of market.captives and market.bargain_hunters sum to {total:g}. "
                "Give more than 0 and at most 1: a period is short enough for one customer at most."
            )
        return coming

    def _prices(self, regimes: Sequence[Self]) -> Floats:
        if self.prices is not None:
            if self.prices[0] < 0 or self.prices[-1] > LARGEST:
                raise InputError(f"market.prices: give each from 0 to {LARGEST:g}.")
            return np.array(self.prices)
        segments = [each for regime in regimes for each in regime._segments().values()]
        cost = min(min(regime.unit_cost) for regime in regimes)
        low = max(cost, min(each.low / each.share_paid for each in segments))
        high = max(each.high / each.share_paid for each in segments)
        if high <= cost:
            raise InputError(
                f"No customer would pay more than the `unit_cost` of {cost:g}. Check it, and the "
                "`high` of market.captives and market.bargain_hunters."
            )
        if len(self._names()) > 1 and any(regime.bargain_hunters for regime in regimes):
            low = cost  # rivals may undercut each other below what any customer would pay
        return np.unique([float(f"{each:.12g}") for each in np.linspace(low, high, DEFAULT_PRICES)])

    def _shocks(self, prices: Floats) -> tuple[Array, Floats]:
        segments, lead_times = self._segments(), self._each("lead_time")
        sellers = len(lead_times)
        visits = {(NOBODY, 0, 0): max(1 - sum(each.arrivals for each in segments.values()), 0)}
        for (kind, segment), seller in product(segments.items(), range(sellers)):
            for accepted, chance in enumerate(segment.acceptance(prices)):
                visits[kind, seller, accepted] = segment.arrivals * chance / sellers
        deliveries = np.ones(1)
        for lead_time in lead_times:
            deliveries = np.outer([1 - 1 / lead_time, 1 / lead_time], deliveries).ravel()
        shocks = [(*visit, bits) for visit in visits for bits in range(len(deliveries))]
        chances = np.outer(list(visits.values()), deliveries).ravel()
        return np.array(shocks, SHOCK)[chances > 0], chances[chances > 0]

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        check_regimes(regimes, "sellers", "rival_stock_seen")
        names, prices = self._names(), self._prices(regimes)
        every = np.array([regime._sellers() for regime in regimes])
        empty = int(every["max_backlog"].max())
        levels = empty + int((every["reorder_point"] + every["order_quantity"]).max()) + 1
        sees_rival = self.rival_stock_seen and len(names) > 1
        observations = levels ** (1 + sees_rival)
        check_pairs(len(names) * observations * len(prices), Retail.remedy)
        check_size(levels ** len(names), Retail.remedy)
        shocks, chances = self._shocks(prices)
        bundle = self.bargain_hunters.bundle if self.bargain_hunters else 1
        paid = self.bargain_hunters.share_paid * bundle if self.bargain_hunters else 1.0
        shop = Shop(self._sellers(), shocks, prices, empty, levels, sees_rival, bundle, paid)
        alike = (every == every[:, :1]).all() and all(len(set(r.lead_time)) == 1 for r in regimes)
        allowed, group = np.full(observations, len(prices)), "seller" if alike else None
        roles = [Role(name, allowed, prices, group=group, action_name="price") for name in names]
        market = (Rivals if len(names) > 1 else Monopolist)(shop, roles, chances, objective)
        if not self.willingness_seen:
            market.hidden = (
                "A seller does not see what a customer would have paid, nor a rival's price. To "
                "assume that it does, set `market.willingness_seen = true`."
            )
        return market
