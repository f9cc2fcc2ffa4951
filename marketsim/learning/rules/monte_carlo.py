"""Monte Carlo, which learns each prediction from the outcome.

    V(s) ← V(s) + α (G − V(s))

G is the discounted sum of the episode's remaining rewards. An episode that is cut short has not
ended, so G then includes the prediction for the state in which it stopped.
"""

from typing import Literal

from marketsim.learning.mind import Mind
from marketsim.learning.returns import FromReturns
from marketsim.learning.schedules import ShareSchedule
from marketsim.learning.task import Task


class MonteCarlo(FromReturns):
    """Predicts a policy's value from what whole episodes paid."""

    rule: Literal["monte-carlo"] = "monte-carlo"
    step_size: ShareSchedule = "1 / n"
    """How far a value moves towards the outcome. The default makes it the mean of all outcomes."""
    visits: Literal["every", "first"] = "every"
    """Learn from every visit to a state in an episode, or only from the first."""

    def waits_for_the_end(self) -> str:
        return 'the `rule` "monte-carlo"'

    def ring(self, task: Task) -> int:
        log = self.history(task)
        return 1 + ((task.max_steps or 0) if log is None else len(log.rows))

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        mind.write(first_visits=self.visits == "first")

    def equation(self, task: Task) -> str:
        discounted = "" if task.discount in (None, 1) else "discounted "
        return (
            f"V(s) ← V(s) + α (G − V(s)) for {'every' if self.visits == 'every' else 'the first'} "
            f"visit, with G = the {discounted}rewards to the episode's end{self.spell_timing()}"
        )
