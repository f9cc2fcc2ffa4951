"""The Mesa agent of a grid."""

from marketsim.engine.agent import MarketAgent


class Walker(MarketAgent):
    """Moves over the map."""

    @property
    def place(self) -> tuple[int, int]:
        """Its row and column, counted from 1 at the top left."""
        row, column = self.model.market.observations(0).iloc[self.model.state[0]]
        return int(row), int(column)
