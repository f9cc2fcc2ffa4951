"""The class that a user's own market extends."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from marketsim.engine.market import Market, Objective
from marketsim.markets.mdp.presentation import PRESENTATION
from marketsim.markets.own.market import built
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings


class OwnMarket(MarketSettings):
    """Subclass it with your settings as fields, and override `start`, `actions` and `settle`.

    A state is anything hashable, and the fields of a named tuple become columns of the results.
    `settle` is called once for each state and choice of actions that play can reach. Learning and
    grading then run on that list, in compiled code.
    """

    kind: str = "own"

    presentation: ClassVar[Presentation] = PRESENTATION

    def agents(self) -> Sequence[str]:
        """Their names."""
        return ["agent"]

    def start(self) -> Hashable | Mapping[Any, float]:
        """The first state, or a dictionary of weights by state."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `start`.")

    def actions(self, state: Any, agent: str) -> Iterable[float | str]:
        """The numbers or words that the agent may choose from. With none it sits the period out."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `actions`.")

    def observe(self, state: Any, agent: str) -> Hashable:
        """What the agent sees. It must tell which actions it has."""
        return state  # type: ignore[no-any-return]

    def settle(self, state: Any, *actions: Any) -> Iterable[tuple[float, Any, Any]]:
        """(probability, next state, reward) for each thing that may follow the agents' actions.

        A next state of None ends the episode. With several agents, the reward has one for each. An
        agent that sits out has the action None.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method `settle`.")

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        return built(self, regimes, objective)
