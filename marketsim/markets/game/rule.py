"""One period of a repeated game.

A *profile* numbers one action of each player. A *level* is the state of nature that shifts the
payoffs. The state is one number, and all that follows from it is looked up in `Rounds.places`.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics
from marketsim.jit import inline, unsigned

LEVEL, MOVER, STANDING, CARRIED, VIEWS = range(5)
"""The columns of `Rounds.places`: the level if it is seen; whose turn it is; the profile of the
actions that stand; the next state but for this period's moves and shock; and, from `VIEWS` on,
what each player sees."""


class Rounds(NamedTuple):
    stage: Any
    """What `pay` reads."""
    places: Integers
    """A row for each state."""
    strides: Integers
    """What one step in each player's action adds to the profile."""
    alternating: bool
    remembers: bool
    level_stride: int
    """What one level adds to the state. It is 0 if the level is drawn after the players act."""


@inline
def observe(rounds: Rounds, state: Integers, agent: int) -> int:
    return rounds.places[unsigned(state[0]), unsigned(VIEWS + agent)]  # type: ignore[no-any-return]


@inline
def lottery(rounds: Rounds, state: Integers, actions: Integers) -> int:
    return rounds.places[unsigned(state[0]), LEVEL]  # type: ignore[no-any-return]


@inline
def look_up(
    table: Floats, actions: Integers, profile: int, level: int, rewards: Floats, outcomes: Floats
) -> None:
    """A `pay` whose table holds the rewards and then the outcomes, by level and profile."""
    layer, row = unsigned(level), unsigned(profile)
    if len(rewards) == len(outcomes) == 2:  # a duopoly's loops would cost more than their work
        rewards[0], rewards[1] = table[layer, row, 0], table[layer, row, 1]
        outcomes[0], outcomes[1] = table[layer, row, 2], table[layer, row, 3]
        return
    for agent in range(len(rewards)):
        rewards[agent] = table[layer, row, agent]
    for outcome in range(len(outcomes)):
        outcomes[outcome] = table[layer, row, unsigned(len(rewards) + outcome)]


@cache
def repeated(pay: Callable[..., None]) -> Dynamics:
    """The rule of a game whose stage is `pay`. With turns, `pay` must go by the profile."""

    @inline
    def settle(
        rounds: Rounds,
        state: Integers,
        actions: Integers,
        shock: int,
        following: Integers,
        rewards: Floats,
        outcomes: Floats,
    ) -> int:
        places, here = rounds.places, unsigned(state[0])
        if rounds.alternating:
            mover = unsigned(places[here, MOVER])
            moves = actions[mover]
            profile = places[here, STANDING] + moves * rounds.strides[mover]
        else:
            profile = 0
            if len(actions) == 2:
                profile = actions[0] * rounds.strides[0] + actions[1]
            else:
                for agent in range(len(actions)):
                    profile += actions[agent] * rounds.strides[agent]
            moves = profile if rounds.remembers else 0
        following[0] = places[here, CARRIED] + shock * rounds.level_stride + moves
        level = places[here, LEVEL] if rounds.level_stride else shock
        pay(rounds.stage, actions, profile, level, rewards, outcomes)
        return GO_ON

    return Dynamics(observe, settle, lottery)
