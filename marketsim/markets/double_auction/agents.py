"""The Mesa agents of a double auction."""

from marketsim.engine.agent import MarketAgent
from marketsim.markets.double_auction.book import LOT


class Trader(MarketAgent):
    """A buyer or a seller. Its properties describe the last round."""

    @property
    def capacity(self) -> float:
        """In MW."""
        return float(self.model.market.data.book.lots[self.number] * LOT)

    @property
    def margin(self) -> float | None:
        return self.action  # type: ignore[no-any-return]

    @property
    def profit(self) -> float:
        return self.reward


class Buyer(Trader):
    """Bids a margin below its value."""

    @property
    def value(self) -> float:
        return float(self.model.market.data.values[self.number])

    @property
    def bid(self) -> float | None:
        return None if self.margin is None else self.value - self.margin


class Seller(Trader):
    """Asks a margin above its marginal cost."""

    @property
    def marginal_cost(self) -> float:
        return float(self.model.market.data.values[self.number])

    @property
    def ask(self) -> float | None:
        return None if self.margin is None else self.marginal_cost + self.margin
