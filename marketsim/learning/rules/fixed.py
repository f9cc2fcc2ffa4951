"""Always the same action."""

from typing import Literal

from marketsim.learning.following import Following
from marketsim.learning.policy import Policy
from marketsim.learning.task import Task


class Fixed(Following):
    """Always plays one action."""

    rule: Literal["fixed"] = "fixed"
    action: float | str
    """The action's value, not its index. Where it is not allowed, the nearest that is."""

    def policy_for(self, task: Task) -> Policy:
        return task.always(self.action, "action")

    def equation(self, task: Task) -> str:
        return f"a = {self.action}"
