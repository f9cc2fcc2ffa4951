"""The Mesa agents of a retail market."""

from marketsim.engine.agent import MarketAgent


class Retailer(MarketAgent):
    """A seller. Its `price` and `profit` are the last period's."""

    @property
    def stock(self) -> int:
        """Units on hand. Below 0, units owed to captive customers."""
        return int(self.model.state[self.number] - self.model.market.data.empty)

    @property
    def awaits_delivery(self) -> bool:
        return bool(self.stock <= self.model.market.data.sellers["reorder_point"][self.number])

    @property
    def price(self) -> float | None:
        return self.action  # type: ignore[no-any-return]

    @property
    def profit(self) -> float:
        return self.reward
