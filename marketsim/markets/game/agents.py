"""The Mesa agents of a repeated game."""

from marketsim.engine.agent import MarketAgent


class Player(MarketAgent):
    """Its `action` and `profit` are the last period's."""

    @property
    def profit(self) -> float:
        return self.reward
