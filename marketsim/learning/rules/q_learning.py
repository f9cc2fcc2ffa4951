"""Q-learning, which learns the values of the greedy policy whatever it plays.

Q(s, a) ← Q(s, a) + α (r + γ max Q(s', ·) − Q(s, a))
"""

from typing import Literal

from marketsim.learning.rule import Behaviour
from marketsim.learning.task import Task
from marketsim.learning.temporal_difference import TemporalDifference, one_step


class QLearning(TemporalDifference):
    """Learns the value of each action if the best is played afterwards."""

    rule: Literal["q-learning"] = "q-learning"

    def behaviour(self, task: Task) -> Behaviour:
        learn = one_step(self.updating())
        return Behaviour(self.chooser(task), learn, imagine=learn)

    def equation(self, task: Task) -> str:
        return self.spell_update(task, "max Q(s',·)")
