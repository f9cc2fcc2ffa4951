"""Sarsa, which learns the values of the policy that it plays, exploration included.

Q(s, a) ← Q(s, a) + α (r + γ Q(s', a') − Q(s, a))
"""

from typing import Literal

from marketsim.learning.control import Control
from marketsim.learning.rule import Behaviour
from marketsim.learning.schedules import ShareSchedule
from marketsim.learning.task import Task

FADING_EPSILON = "0.2 * 0.05 ** (t / T)"


class Sarsa(Control):
    """Learns the value of each action if play goes on as now, exploration included."""

    rule: Literal["sarsa"] = "sarsa"
    epsilon: ShareSchedule = FADING_EPSILON
    """The chance of a random action. It fades, since Sarsa fits its policy to its exploration."""

    def behaviour(self, task: Task) -> Behaviour:
        return self.assemble(self.chooser(task), after_choosing=True)

    def learns_its_exploration(self) -> bool:
        return True

    def equation(self, task: Task) -> str:
        return self.spell_update(task, "Q(s',a')")
