"""Every move of a user's own market, found by following its rule from the start."""

import math
from array import array
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from marketsim.dp.policies import SUM_TOLERANCE
from marketsim.errors import InputError
from marketsim.markets.mdp.market import END
from marketsim.markets.mdp.process import MAX_TRANSITIONS

if TYPE_CHECKING:
    from marketsim.markets.own.settings import OwnMarket

MAX_STATES = 1_000_000
REMEDY = "Bound the state, use fewer actions, or write the rule as compiled `Dynamics`."


class Listing:
    """A *choice* is a state with one action for each agent, and has a move for each shock."""

    def __init__(self, market: OwnMarket, regimes: Sequence[OwnMarket]) -> None:
        """States are found under all `regimes`, so that each numbers them alike."""
        self.title, self.names = type(market).__name__, list(market.agents())
        if not self.names or len({*self.names, "market"}) <= len(self.names):
            raise InputError(f"{self.title}.agents must give distinct names, other than 'market'.")
        self.states: list[Any] = []
        self.options: list[list[tuple[Any, ...]]] = []
        """By state and agent."""
        self.distributions: dict[tuple[float, ...], int] = {}
        self.first_choice, self.lotteries, self.first_move = array("q"), array("q"), array("q")
        self.successors, self.rewards = array("q"), array("d")
        self._numbers: dict[Any, int] = {None: END}
        start = regimes[0].start()
        weights = start if isinstance(start, Mapping) else {start: 1.0}
        self.start = [weight for weight in weights.values() if weight]
        if None in weights or not self.start or not all(0 < w < math.inf for w in self.start):
            raise InputError(f"{self.title}.start must give a state, or positive weights by state.")
        for state in filter(weights.get, weights):
            self._number(state)
        for state in self.states:
            self._add(state, market, regimes)

    def _number(self, state: Any) -> int:
        try:
            number = self._numbers.setdefault(state, len(self.states))
        except TypeError:
            raise InputError(
                f"{self.title} has the state {state!r}, which is not hashable. Use a tuple."
            ) from None
        if number == len(self.states):
            self.states.append(state)
            if number >= MAX_STATES:
                raise InputError(
                    f"{self.title} reaches over {MAX_STATES:,} states, such as {state!r}. {REMEDY}"
                )
        return number

    def _add(self, state: Any, market: OwnMarket, regimes: Sequence[OwnMarket]) -> None:
        options = [tuple(market.actions(state, name)) for name in self.names]
        if not any(options):
            raise InputError(
                f"{self.title}.actions gives no action in the state {state!r}. To end an episode, "
                "let `settle` give None as the next state."
            )
        if len(self.successors) + math.prod(len(each) or 1 for each in options) > MAX_TRANSITIONS:
            raise InputError(f"{self.title} has over {MAX_TRANSITIONS:,} moves. {REMEDY}")
        self.options.append(options)
        self.first_choice.append(len(self.lotteries))
        for actions in product(*(each or (None,) for each in options)):
            listed = [self._moves(regime, state, actions) for regime in regimes]
            chances, successors, rewards = zip(*listed[regimes.index(market)], strict=True)
            self.lotteries.append(self.distributions.setdefault(chances, len(self.distributions)))
            self.first_move.append(len(self.successors))
            self.successors.extend(successors)
            self.rewards.extend(reward for each in rewards for reward in each)

    def _moves(self, market: OwnMarket, state: Any, actions: tuple[Any, ...]) -> list[Any]:
        def fault(problem: str) -> InputError:
            return InputError(f"{self.title}.settle{(state, *actions)!r} {problem}.")

        moves = []
        for move in market.settle(state, *actions):
            try:
                chance, following, reward = move
                rewards = tuple(reward) if hasattr(reward, "__iter__") else (reward,)
                right = chance >= 0 and all(map(math.isfinite, rewards))
            except TypeError, ValueError:
                right = False
            if not right or len(rewards) != len(actions):
                raise fault(
                    f"gives {move!r}. Yield a probability, a next state, and a finite reward for "
                    "each agent"
                )
            if chance:
                moves.append((chance, self._number(following), rewards))
        if not abs((total := sum(move[0] for move in moves)) - 1) <= SUM_TOLERANCE:
            raise fault(f"gives probabilities that sum to {total:.9g}. They must sum to 1")
        return moves
