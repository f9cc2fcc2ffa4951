"""The Mesa agents of an electricity market."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from marketsim.engine.agent import MarketAgent

if TYPE_CHECKING:
    from marketsim.markets.electricity.fleet import Fleet


class Generator(MarketAgent):
    """An owner of power stations. Its properties describe the last period."""

    @property
    def _fleet(self) -> Fleet:
        return self.model.market.fleet  # type: ignore[attr-defined,no-any-return]

    @property
    def _own(self) -> slice:
        return slice(*self._fleet.first_unit[self.number : self.number + 2])

    @property
    def units(self) -> pd.DataFrame:
        """Its power stations, with their mean marginal costs."""
        units = self._fleet.units.assign(marginal_cost=self._fleet.mean_cost)
        return units.iloc[self._own].set_index("name")[["technology", "capacity", "marginal_cost"]]

    @property
    def capacity(self) -> float:
        """In MW."""
        return float(self._fleet.capacity[self._own].sum())

    @property
    def markup(self) -> Any:
        """What it chose: a share above its competitive offers or, with `offers`, a price."""
        return self.action

    @property
    def profit(self) -> float:
        return self.reward
