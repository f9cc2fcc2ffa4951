"""Copy whoever earned most in the last period, oneself included."""

from typing import ClassVar, Literal

import numpy as np

from marketsim.arrays import Record
from marketsim.jit import inline, unsigned
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy
from marketsim.learning.rule import Behaviour, Rule
from marketsim.learning.schedules import ShareSchedule, counts_visits, knot
from marketsim.learning.streams import below, uniform
from marketsim.learning.task import Task
from marketsim.learning.ways import Ways


@inline
def watch(memory: Memory, me: Record, experience: Experience, now: int) -> None:
    """Remember the best that it saw this period. Among equals it keeps its own action."""
    if me.waiting and not me.watched:
        me.copied, me.copied_reward = me.pair - unsigned(memory.rows[me.row].first), me.gathered
    if experience.reward > me.copied_reward:
        me.copied = experience.pair - unsigned(memory.rows[experience.row].first)
        me.copied_reward = experience.reward
    me.watched = 1


@inline
def imitate(memory: Memory, me: Record, number: int, now: int) -> int:
    row = memory.rows[number]
    column = knot(row.visits) if me.mutates_by_visits else now
    position = min(me.copied, unsigned(row.count) - unsigned(1))
    if uniform(me) < memory.schedules[me.mutation, column] or not me.watched:
        position = below(me, row.count)
    elif position != me.habit:
        me.habit, memory.clock[0].changed = position, memory.clock[0].period
    me.watched = 0
    return unsigned(row.first) + position  # type: ignore[no-any-return]


class ImitateBest(Rule):
    """Plays the last action of the comparable agent that earned most."""

    rule: Literal["imitate-best"] = "imitate-best"
    epsilon: ShareSchedule = 0.01
    """The chance of a random action."""

    fields: ClassVar[Fields] = {
        "mutation": "u8",
        "mutates_by_visits": "u8",
        "watched": "u8",
        "copied": "u8",
        "copied_reward": "f8",
        "habit": "u8",
    }

    def behaviour(self, task: Task) -> Behaviour:
        return Behaviour(imitate, imagine=watch)

    def ways(self) -> Ways:
        return Ways(watch=True)

    def equation(self, task: Task) -> str:
        return "a = the last action of whoever earned most"

    def schedules(self) -> dict[str, tuple[float | str, float]]:
        return {"epsilon": (self.epsilon, 1.0)}

    def prepare(self, mind: Mind) -> None:
        mind.write(mutation=mind.schedule("epsilon"), mutates_by_visits=counts_visits(self.epsilon))

    def final_policy(self, mind: Mind) -> Policy:
        return np.minimum(int(mind.me["copied"]), mind.task.allowed - 1)
