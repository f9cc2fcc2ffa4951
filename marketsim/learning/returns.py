"""Learning from the rewards that follow a visit: those of n steps, or of the rest of the episode.

Visits wait in a ring until their return is known. An entry is a reward and a weight in
`Memory.spare`, and a row in `Memory.links`.
"""

from typing import ClassVar

from marketsim.arrays import Record
from marketsim.errors import InputError
from marketsim.jit import inline, signed, unsigned
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.prediction import (
    Prediction,
    apply_errors,
    count_update,
    move,
    predicted,
    touch,
)
from marketsim.learning.rule import Close, Learn, Space
from marketsim.learning.task import Task

MAX_WAITING = 10_000_000


@inline
def slot(me: Record, age: int) -> int:
    """The place in the ring of the visit that came this long after the oldest."""
    place = me.oldest + unsigned(age)
    return place - me.ring if place >= me.ring else place  # type: ignore[no-any-return]


@inline
def sum_returns(memory: Memory, me: Record, keep: bool) -> float:
    """The oldest visit's return. With `keep`, each visit's takes the place of its reward."""
    total = predicted(memory, me, me.arrived)
    for age in range(signed(me.held) - 1, -1, -1):
        entry = me.spare + unsigned(2) * slot(me, age)
        total = memory.spare[entry] + memory.spare[entry + unsigned(1)] * total
        if keep:
            memory.spare[entry] = total
    return total


@inline
def learn_oldest(memory: Memory, me: Record, target: float, now: int) -> None:
    number = unsigned(memory.links[me.links + me.oldest])
    me.oldest, me.held = slot(me, 1), me.held - unsigned(1)
    if me.first_visits:
        if memory.links[me.touched + number]:
            return
        touch(memory, me, number)
    error = target - predicted(memory, me, number)
    move(memory, me, number, number, count_update(memory, me, number, error, now), error)


@inline
def hold(memory: Memory, me: Record, experience: Experience, now: int) -> None:
    place = slot(me, me.held)
    entry = me.spare + unsigned(2) * place
    memory.spare[entry], memory.spare[entry + unsigned(1)] = experience.reward, experience.weight
    memory.links[me.links + place] = signed(experience.row)
    me.held, me.arrived = me.held + unsigned(1), experience.next_row
    me.largest = max(me.largest, abs(experience.reward))
    if me.held == me.ring:
        learn_oldest(memory, me, sum_returns(memory, me, False), now)


@inline
def release(memory: Memory, me: Record, now: int) -> None:
    sum_returns(memory, me, True)
    while me.held:
        learn_oldest(memory, me, memory.spare[me.spare + unsigned(2) * me.oldest], now)
    apply_errors(memory, me, now)


class FromReturns(Prediction):
    """A rule that moves a state's value towards a sum of the rewards that followed it."""

    fields: ClassVar[Fields] = dict.fromkeys(
        ("ring", "oldest", "held", "arrived", "first_visits"), "u8"
    )

    def ring(self, task: Task) -> int:
        """The number of visits that can wait."""
        raise NotImplementedError

    def learning(self) -> tuple[Learn, Close]:
        return hold, release

    def own_space(self, task: Task) -> Space:
        if (ring := self.ring(task)) > MAX_WAITING + 1:
            raise InputError(
                f'"{self.rule}" would hold {ring - 1:,} steps, and the limit is {MAX_WAITING:,}. '
                "Lower `max_steps`."
            )
        return Space(2 * ring, ring)

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        mind.write(ring=self.ring(mind.task))
