"""What the players of a repeated game remember, and how that is numbered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from marketsim.arrays import Integers
from marketsim.engine.dynamics import IDLE
from marketsim.errors import InputError
from marketsim.learning.learners import check_pairs
from marketsim.markets.game.rule import CARRIED, LEVEL, MOVER, STANDING, VIEWS, Rounds

MAX_PLAYERS = 1_000
MAX_MEMORY = 30
MAX_PLACES = 100_000_000
"""Numbers in the table of states."""


class Move(NamedTuple):
    """A past action."""

    player: int
    age: int
    """1 for that player's latest."""


def number(digits: Sequence[Any], radices: Sequence[int]) -> Any:
    """Digits as one number, in which the first counts most."""
    total = 0
    for digit, radix in zip(digits, radices, strict=True):
        total = total * radix + digit
    return total


def digits_of(numbers: Any, radices: Sequence[int]) -> list[Any]:
    """The inverse of `number`."""
    digits = []
    for radix in reversed(radices):
        numbers, digit = np.divmod(numbers, radix)
        digits.append(digit)
    return digits[::-1]


@dataclass(frozen=True)
class History:
    """A state is the level if it is seen, then whose turn it is, then the moves, oldest first.

    Each player sees them with itself first, so that like players can share what they learn.
    """

    counts: tuple[int, ...]
    """Each player's number of actions."""
    memory: int
    alternating: bool = False
    levels: int = 1
    """How many levels the players can tell apart before they act."""
    kinds: tuple[int, ...] = ()
    """Players of one kind are alike. Left out, they all differ."""

    @property
    def players(self) -> int:
        return len(self.counts)

    @property
    def turns(self) -> int:
        """The periods in which everyone moves once."""
        return self.players if self.alternating else 1

    @property
    def lag(self) -> int:
        """For how many periods a move stays in the state."""
        return max(self.memory, 1) + self.players - 2 if self.alternating else self.memory

    def rivals(self, agent: int) -> list[int]:
        """In the order in which the agent sees them."""
        if self.alternating:
            return [(agent + step) % self.players for step in range(1, self.players)]
        kinds = self.kinds or range(self.players)
        return sorted(set(range(self.players)) - {agent}, key=lambda rival: (kinds[rival], rival))

    def _kept(self, turn: int) -> list[Move]:
        players = self.players
        if self.alternating:
            backwards = range(self.lag, 0, -1)
            return [Move((turn - back) % players, (back - 1) // players + 1) for back in backwards]
        return [Move(player, age) for age in range(self.memory, 0, -1) for player in range(players)]

    def seen(self, agent: int) -> list[Move]:
        """The moves that make up the agent's observation, after the level."""
        if not self.memory:
            return []
        if self.alternating:
            return self._kept(agent)
        order = [agent, *self.rivals(agent)]
        return [Move(player, age) for age in range(1, self.memory + 1) for player in order]

    def radices(self, moves: Sequence[Move]) -> list[int]:
        return [self.counts[move.player] for move in moves]

    def observations(self, agent: int) -> int:
        return self.levels * math.prod(self.radices(self.seen(agent)))

    def recalled(self, agent: int) -> tuple[Integers, dict[Move, Integers]]:
        """For each of the agent's observations, the level and the position of each move."""
        moves = self.seen(agent)
        radices = [self.levels, *self.radices(moves)]
        level, *digits = digits_of(np.arange(math.prod(radices)), radices)
        return level, dict(zip(moves, digits, strict=True))

    @cached_property
    def _firsts(self) -> list[int]:
        """Within a level, the first state of each turn, and last the number of states."""
        firsts = [0]
        for turn in range(self.turns):
            firsts.append(firsts[-1] + math.prod(self.radices(self._kept(turn))))
        return firsts

    @property
    def states(self) -> int:
        return self.levels * self._firsts[-1]

    def check_size(self, remedy: str) -> None:
        """Refuse a history whose tables would not fit, before any is allocated."""
        if sum(map(math.log10, self.radices(self._kept(0)))) > 100:
            raise InputError(f"The agents would each have over 1e100 states. {remedy}")
        pairs = sum(self.observations(agent) * count for agent, count in enumerate(self.counts))
        check_pairs(float(pairs), remedy)
        if self.states * (VIEWS + self.players) > MAX_PLACES:
            raise InputError(
                f"The market would have {float(self.states):.3g} states, and the limit for "
                f"{self.players} agents is {MAX_PLACES // (VIEWS + self.players):,}. {remedy}"
            )

    @cached_property
    def strides(self) -> Integers:
        """All 0 if profiles are too many to number, which only a game without memory allows."""
        if math.prod(self.counts) >= 2**62:
            return np.zeros(self.players, np.int64)
        return np.array([math.prod(self.counts[agent + 1 :]) for agent in range(self.players)])

    def rounds(self, stage: Any) -> Rounds:
        """The rule's data."""
        places = np.zeros((self.levels, self._firsts[-1], VIEWS + self.players), np.int32)
        places[..., LEVEL] = np.arange(self.levels)[:, None]
        for turn in range(self.turns):
            self._fill(turn, places[:, self._firsts[turn] : self._firsts[turn + 1]])
        return Rounds(
            stage,
            places.reshape(self.states, -1),
            self.strides,
            self.alternating,
            self.memory > 0,
            self._firsts[-1] if self.levels > 1 else 0,
        )

    def _fill(self, turn: int, places: Integers) -> None:
        kept = self._kept(turn)
        radices = self.radices(kept)
        digits = digits_of(np.arange(places.shape[1], dtype=np.int32), radices)
        played = dict(zip(kept, digits, strict=True))
        movers = [turn] if self.alternating else range(self.players)
        places[..., MOVER], places[..., VIEWS:] = turn, IDLE
        for agent in movers:
            seen = self.seen(agent)
            places[..., VIEWS + agent] = number(
                [places[..., LEVEL], *(played[move] for move in seen)],
                [self.levels, *self.radices(seen)],
            )
        if self.alternating:
            places[..., STANDING] = sum(
                played[Move(rival, 1)] * self.strides[rival] for rival in self.rivals(turn)
            )
        if kept:
            older = number(digits[len(movers) :], radices[len(movers) :])
            room = math.prod(self.counts[agent] for agent in movers)
            places[..., CARRIED] = self._firsts[(turn + 1) % self.turns] + older * room

    def first_turn(self) -> Integers:
        """The states in which the first player moves, with a row for each level."""
        return np.arange(self.levels)[:, None] * self._firsts[-1] + np.arange(self._firsts[1])
