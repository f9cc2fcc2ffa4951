"""A policy that the user gives."""

from typing import Literal

from marketsim.learning.following import Following
from marketsim.learning.policy import Policy, PolicyDescription
from marketsim.learning.task import Task


class Follow(Following):
    """Plays a given policy, so that it is graded like a learned one."""

    rule: Literal["follow"] = "follow"
    policy: PolicyDescription = "uniform"
    """A name, a rule of thumb, a table, `{ results = folder }` or, in Python, a function."""

    def policy_for(self, task: Task) -> Policy:
        return task.named_policy(self.policy)

    def equation(self, task: Task) -> str:
        return "a = the action of the given policy"
