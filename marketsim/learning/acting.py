"""When an agent learns: as it next acts, or as the episode ends."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from marketsim.arrays import Record
from marketsim.jit import inline, unsigned
from marketsim.learning.memory import Experience, Memory
from marketsim.learning.rule import Behaviour, Learn


class Conduct(NamedTuple):
    """What the period loop calls for any agent, whatever its rule."""

    act: Callable[[Memory, Record, int, int], int]
    """(memory, me, row, now) -> the pair that it plays."""
    finish: Callable[[Memory, Record, int, int], None]
    """(memory, me, row, now) as an episode stops. The row is -1 if nothing follows."""
    imagine: Learn


@inline
def credit(me: Record, reward: float) -> None:
    """Add a period's reward to what the agent's last decision has gathered."""
    me.gathered += me.weight * reward
    me.weight *= me.discount


@cache
def conduct(behaviours: tuple[Behaviour, ...], number: int = 0) -> Conduct:
    """Branch on `me.behaviour` over these behaviours. With only one there is no branch."""
    own = _conduct_of(behaviours[number])
    if number == len(behaviours) - 1:
        return own
    others = conduct(behaviours, number + 1)
    return Conduct(*(_branch(number, *pair) for pair in zip(own, others, strict=True)))


def _branch(number: int, own: Any, others: Any) -> Any:
    @inline
    def either(memory: Memory, me: Record, subject: Any, now: int) -> Any:
        if me.behaviour == number:
            return own(memory, me, subject, now)
        return others(memory, me, subject, now)

    return either


def _conduct_of(behaviour: Behaviour) -> Conduct:
    choose, learn, after_choosing, close, imagine = behaviour

    @inline
    def act(memory: Memory, me: Record, number: int, now: int) -> int:
        row = memory.rows[number]
        row.visits += unsigned(1)
        if not after_choosing and me.waiting:
            greedy = unsigned(row.greedy)
            learn(
                memory, me, Experience(me.row, me.pair, me.gathered, me.weight, number, greedy), now
            )
        pair = choose(memory, me, number, now)
        if after_choosing and me.waiting:
            learn(
                memory, me, Experience(me.row, me.pair, me.gathered, me.weight, number, pair), now
            )
        me.row, me.pair, me.waiting, me.gathered, me.weight = number, pair, 1, 0.0, 1.0
        return pair

    @inline
    def finish(memory: Memory, me: Record, onward: int, now: int) -> None:
        if me.waiting:
            number, pair, weight = me.row, me.pair, 0.0
            if onward >= 0:  # a step limit is not a terminal state
                number, weight = unsigned(onward), me.weight
                pair = unsigned(memory.rows[number].greedy)
                if after_choosing:
                    memory.rows[number].visits += unsigned(1)
                    pair = choose(memory, me, number, now)
            learn(memory, me, Experience(me.row, me.pair, me.gathered, weight, number, pair), now)
        me.waiting = 0
        close(memory, me, now)

    return Conduct(act, finish, imagine)
