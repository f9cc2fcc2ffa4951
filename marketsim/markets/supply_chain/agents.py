"""The Mesa agents of a supply chain."""

from marketsim.engine.agent import MarketAgent


class Stage(MarketAgent):
    """A retailer, a warehouse or a factory. Quantities are in units."""

    @property
    def position(self) -> float:
        """What it sees as it next orders: an inventory position, or its net stock."""
        return float(self.model.state[self.number] * self.model.market.data.lot_size)

    @property
    def order(self) -> float | None:
        """Its latest."""
        return self.action  # type: ignore[no-any-return]

    @property
    def stock(self) -> float:
        """On hand at the end of the period in which its latest order is due."""
        return self.model.outcomes[f"stock[{self.name}]"]

    @property
    def backlog(self) -> float:
        """What it owes at the end of that period."""
        return self.model.outcomes[f"backlog[{self.name}]"]

    @property
    def cost(self) -> float:
        """What it bears for that period: its own cost, or its share of the chain's."""
        return 0.0 - self.reward
