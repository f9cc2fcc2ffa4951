"""The `[market]` table of an inventory, which builds one market for each product."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

from pydantic import ValidationError

from marketsim.engine.findings import MARKET
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.inventory.bounds import covering, fitted
from marketsim.markets.inventory.demand import Demand, Observed, Stated
from marketsim.markets.inventory.fitting import Fitting
from marketsim.markets.inventory.history import History
from marketsim.markets.inventory.lasting import as_if_lasting
from marketsim.markets.inventory.layout import Layout
from marketsim.markets.inventory.market import InventoryMarket
from marketsim.markets.inventory.presentation import PRESENTATION
from marketsim.markets.inventory.products import FIELD, merged, own_terms
from marketsim.markets.inventory.terms import Terms
from marketsim.markets.presentation import Presentation


class Inventory(Terms):
    """Each period a manager orders, a delivery arrives, and demand is met from stock."""

    presentation: ClassVar[Presentation] = PRESENTATION

    def parts(self) -> dict[str, Self]:
        if not isinstance(self.demand, History):
            return {}
        histories = self.demand.products()
        if len(histories) == 1 and self.products is None:
            return {}
        if MARKET in histories:
            raise InputError(f"market.demand: the name {MARKET!r} is taken. Rename that product.")
        rows = own_terms(self.products) if self.products else {}
        unsold = sorted(rows.keys() - {name.casefold() for name in histories})
        if rows and len(unsold) == len(rows):
            raise InputError(
                f"{FIELD}: none of its products has sales in market.demand, such as "
                f"{next(iter(histories))!r}. Spell them alike."
            )
        shared = {name: getattr(self, name) for name in self.model_fields_set - {"products"}}
        parts = {}
        for name, sales in histories.items():
            if rows and name.casefold() not in rows:
                note = "It has no row in `products`, so the scenario's own terms hold."
                sales = replace(sales, notes=(*sales.notes, note))
            if unsold and not (self.demand.where or self.demand.column):
                note = (
                    f"The history has no sales for {len(unsold):,} of the `products`, such as "
                    f"{unsold[0]!r}. They get no order."
                )
                sales = replace(sales, notes=(*sales.notes, note))
            terms = merged(shared, rows.get(name.casefold(), {}))
            try:
                parts[name] = self.model_validate(terms | {"demand": self.demand.narrowed(sales)})
            except ValidationError as error:
                fault = error.errors()[0]
                place = "".join(f"{key}: " for key in fault["loc"][:1])
                message = fault["msg"].removeprefix("Value error, ").rstrip(".")
                raise InputError(f"{FIELD}, product {name!r}: {place}{message}.") from None
        return parts

    def _demand(self) -> Demand:
        if not isinstance(self.demand, History):
            return Stated(self.demand)
        histories = self.demand.products()
        if len(histories) > 1 or self.products is not None:
            raise InputError("These settings describe several markets. Build each of `parts()`.")
        season = self.season or ("none" if self.order_every > 1 else None)
        (sales,) = histories.values()
        return Observed(sales, season)

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        fittings = [
            Fitting(terms, terms._demand(), objective)
            for terms in (self, *(regime for regime in regimes if regime is not self))
        ]
        brief = isinstance(self.demand, History) and self.demand.is_narrowed

        def solved(fitting: Fitting, lot_size: float | None = None) -> InventoryMarket:
            make = partial(InventoryMarket, fitting=fitting, brief=brief)
            return fitting.solved(lot_size or fitting.lot_size(), make)

        if len(fittings) == 1:
            return as_if_lasting(fittings[0], solved) or solved(fittings[0])
        lot_size = max(fitting.lot_size() for fitting in fittings)
        market, *others = (solved(fitting, lot_size) for fitting in fittings)
        alike = [other for other in others if other.problem.cycle == market.problem.cycle]
        if not alike:
            return market
        bounds = covering(each.layout.bounds for each in (market, *alike))
        bounds = covering(fitted(each.problem, bounds) for each in (market, *alike))
        if any(other.problem.capacity != market.problem.capacity for other in alike):
            bounds = fitted(market.problem, bounds)
        return InventoryMarket(Layout(market.problem, bounds), fittings[0], brief=brief)
