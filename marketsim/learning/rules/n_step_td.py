"""n-step TD, which waits for n rewards before it turns to a prediction.

V(s) ← V(s) + α (r₁ + γ r₂ + ... + γⁿ⁻¹ rₙ + γⁿ V(sₙ) − V(s))
"""

from typing import Literal

from pydantic import Field

from marketsim.learning.returns import FromReturns
from marketsim.learning.task import Task

MAX_STEPS = 10_000


class NStepTd(FromReturns):
    """Predicts a policy's value from the next few rewards and the prediction after them."""

    rule: Literal["n-step-td"] = "n-step-td"
    steps: int = Field(default=4, ge=1, le=MAX_STEPS)
    """The number of rewards in the target. With 1 it is TD(0)."""

    def ring(self, task: Task) -> int:
        return self.steps

    def equation(self, task: Task) -> str:
        discounted = "" if task.discount in (None, 1) else ", all discounted"
        return (
            f"V(s) ← V(s) + α (G − V(s)), with G = the next {self.steps} rewards + V(the state "
            f"after them){discounted}{self.spell_timing()}"
        )
