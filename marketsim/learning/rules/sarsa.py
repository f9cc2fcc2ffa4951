"""Sarsa, which learns the values of the policy that it plays, exploration included.

Q(s, a) ← Q(s, a) + α (r + γ Q(s', a') − Q(s, a))
"""

from typing import Literal

from marketsim.learning.rule import Behaviour
from marketsim.learning.schedules import ShareSchedule
from marketsim.learning.task import Task
from marketsim.learning.temporal_difference import TemporalDifference, one_step


class Sarsa(TemporalDifference):
    """Learns the value of each action if play goes on as now, exploration included."""

    rule: Literal["sarsa"] = "sarsa"
    epsilon: ShareSchedule = "0.2 * 0.05 ** (t / T)"
    """The chance of a random action. It fades, since Sarsa fits its policy to its exploration."""

    def behaviour(self, task: Task) -> Behaviour:
        learn = one_step(self.updating())
        return Behaviour(self.chooser(task), learn, after_choosing=True, imagine=learn)

    def equation(self, task: Task) -> str:
        return self.spell_update(task, "Q(s',a')")
