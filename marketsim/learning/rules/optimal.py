"""The policy that dynamic programming finds."""

from typing import Literal

from marketsim.learning.following import Following
from marketsim.learning.policy import Policy
from marketsim.learning.task import Task


class Optimal(Following):
    """Plays the optimal policy of the known model."""

    rule: Literal["optimal"] = "optimal"

    def policy_for(self, task: Task) -> Policy:
        return task.named_policy("optimal")

    def equation(self, task: Task) -> str:
        return "a = the action that dynamic programming finds best"
