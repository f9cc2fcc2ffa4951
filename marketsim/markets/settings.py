"""The `[market]` table of a scenario, which builds the market."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from marketsim.engine.market import Market, Objective
from marketsim.markets.presentation import Presentation
from marketsim.settings import Settings


class MarketSettings(Settings):
    """A market's settings. A subclass narrows `kind` to a literal, and overrides `build`."""

    kind: str
    """The market."""

    presentation: ClassVar[Presentation] = Presentation()
    default_rule: ClassVar[str] = "q-learning"
    learner_defaults: ClassVar[Mapping[str, Any]] = {}
    """Defaults for `[learner]` in this market. Each holds for the rules that have its key."""
    rule_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """By the name of a rule, defaults that come before those."""

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        """The market, with grids and bounds that cover all `regimes`, this one among them."""
        raise NotImplementedError

    def parts(self) -> dict[str, Self]:
        """Separate markets by name, if these settings describe several, such as many products.

        Each is run as its own scenario, and its name is the subject of its metrics.
        """
        return {}
