"""The n-armed bandit: a separate one for each observation.

Q(s, a) ← Q(s, a) + α (r − Q(s, a))
"""

from functools import cache
from typing import Literal

from marketsim.arrays import Record
from marketsim.jit import inline
from marketsim.learning.memory import Experience, Memory
from marketsim.learning.rule import Behaviour, Learn
from marketsim.learning.task import Task
from marketsim.learning.values import Updating, ValueRule


@cache
def average_rewards(updating: Updating) -> Learn:
    step_size_of, revalue = updating

    @inline
    def learn(memory: Memory, me: Record, experience: Experience, now: int) -> None:
        step_size = step_size_of(memory, me, experience.pair, now)
        error = experience.reward - memory.values[experience.pair]
        me.error, me.last_step_size = error, step_size
        revalue(memory, me, experience.row, experience.pair, step_size * error)

    return learn


class Bandit(ValueRule):
    """Learns what each action earns at once, and ignores what it leads to."""

    rule: Literal["bandit"] = "bandit"

    def behaviour(self, task: Task) -> Behaviour:
        learn = average_rewards(self.updating())
        return Behaviour(self.chooser(task), learn, imagine=learn)

    def equation(self, task: Task) -> str:
        return "Q(s,a) ← Q(s,a) + α (r − Q(s,a))"
