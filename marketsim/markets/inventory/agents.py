"""The Mesa agent of an inventory."""

from typing import Any

from marketsim.engine.agent import MarketAgent


class InventoryManager(MarketAgent):
    """Quantities are in units. Stock is that of the coming period, and the rest of the last one."""

    def _units(self, lots: Any) -> Any:
        return self.model.market.problem.in_units(lots).item()  # type: ignore[attr-defined]

    @property
    def _number(self) -> int:
        return int(self.model.simulation.world.state[0])

    def _outcome(self, name: str) -> float:
        return float(self.model.simulation.world.outcomes[self.model.market.outcomes.index(name)])

    @property
    def stock(self) -> float:
        """On the shelf, with the delivery that is due. With backorders it is the position."""
        return self._units(self.model.market.data.places["stock"][self._number])  # type: ignore[no-any-return]

    @property
    def position(self) -> float:
        """Stock on hand and on order, less backorders."""
        return self._units(self.model.market.layout.tree.positions[self._number])  # type: ignore[attr-defined,no-any-return]

    @property
    def on_order(self) -> float:
        return self.position - self.stock

    @property
    def order(self) -> float | None:
        return self.action  # type: ignore[no-any-return]

    @property
    def demand(self) -> float:
        return self._outcome("demand")

    @property
    def sales(self) -> float:
        return self._outcome("sales")

    @property
    def waste(self) -> float:
        return self._outcome("waste")
