"""The Mesa agents of an oligopoly."""

from marketsim.engine.agent import MarketAgent


class Firm(MarketAgent):
    @property
    def profit(self) -> float:
        return self.reward
