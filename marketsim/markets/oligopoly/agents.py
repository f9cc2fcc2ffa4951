"""The Mesa agents of an oligopoly."""

from typing import cast

from marketsim.engine.agent import MarketAgent
from marketsim.markets.oligopoly.market import OligopolyMarket
from marketsim.markets.oligopoly.sales import Accounts


class Firm(MarketAgent):
    """Its properties describe the last period. They are None until every firm has moved."""

    @property
    def marginal_cost(self) -> float:
        return float(self._market.sales.costs[self.number])

    @property
    def price(self) -> float | None:
        return None if (last := self._accounts()) is None else float(last.prices[self.number])

    @property
    def quantity(self) -> float | None:
        return None if (last := self._accounts()) is None else float(last.quantities[self.number])

    @property
    def profit(self) -> float:
        return self.reward

    def _accounts(self) -> Accounts | None:
        simulation, market = self.model.simulation, self._market
        history = market.history
        if simulation.period < history.turns:
            return None
        level = int(simulation.world.control["shock"][0])
        if history.levels > 1:  # that shock is next period's; the last mover saw this one's
            mover = (simulation.period - 1) % history.turns
            mind = simulation.learners.minds[mover]
            seen = int(mind.me["row"]) - mind.row_span.start
            level = seen * history.levels // history.observations(mover)
        return Accounts.of(market.accounts_of(simulation.world.actions[None])[level, 0])

    @property
    def _market(self) -> OligopolyMarket:
        return cast(OligopolyMarket, self.model.market)
