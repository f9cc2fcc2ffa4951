"""The Mesa agents of a bilateral market."""

from typing import Any

from marketsim.engine.agent import MarketAgent
from marketsim.markets.electricity import agents as pool


def _part(action: str | None, place: int) -> Any:
    """One half of an action such as "cover 1.05, premium cap": a number if it is one."""
    if action is None:
        return None
    words = action.rsplit(", ", 1)[place].split(" ", 1)[1]
    try:
        return float("inf" if words == "cap" else words)
    except ValueError:
        return words


class Generator(pool.Generator):
    """An owner of power stations, which sells ahead and in the balancing mechanism."""

    @property
    def markup(self) -> Any:
        """What it chose for its offers ahead."""
        return _part(self.action, 0)

    @property
    def balancing_markup(self) -> float | None:
        """It is infinite for offers at the cap."""
        return _part(self.action, 1)  # type: ignore[no-any-return]


class Supplier(MarketAgent):
    """Buys for its customers. Its properties describe the last period."""

    @property
    def share(self) -> float:
        """Of forecast demand."""
        suppliers = self.model.market.suppliers  # type: ignore[attr-defined]
        return float(suppliers.set_index("name")["share"][self.name])

    @property
    def cover(self) -> float | None:
        """The share of its forecast that it bid for."""
        return _part(self.action, 0)  # type: ignore[no-any-return]

    @property
    def premium(self) -> float | None:
        """It is infinite for a bid at the cap."""
        return _part(self.action, 1)  # type: ignore[no-any-return]

    @property
    def profit(self) -> float:
        return self.reward
