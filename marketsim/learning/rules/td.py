"""TD(0) and TD(λ), which learn each prediction from the next.

    δ = r + γ V(s') − V(s)        e ← γ λ e        e(s) ← e(s) + 1        V ← V + α δ e

Off-line, an episode's updates add up to those towards its λ-returns.
"""

from typing import Literal

from marketsim.arrays import Record
from marketsim.jit import inline
from marketsim.learning.memory import Experience, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.prediction import Prediction, apply_errors, count_update, move, predicted
from marketsim.learning.rule import Close, Learn, Space
from marketsim.learning.task import Task
from marketsim.learning.traces import Tracing, drop_traces, spreader

spread = spreader(move)


@inline
def learn(memory: Memory, me: Record, experience: Experience, now: int) -> None:
    onward = experience.weight * predicted(memory, me, experience.next_row)
    error = experience.reward + onward - predicted(memory, me, experience.row)
    step_size = count_update(memory, me, experience.row, error, now)
    spread(memory, me, experience, experience.row, step_size, error)


@inline
def close(memory: Memory, me: Record, now: int) -> None:
    drop_traces(memory, me, now)
    apply_errors(memory, me, now)


class Td(Tracing, Prediction):
    """Predicts a policy's value from each state, by the change between successive predictions."""

    rule: Literal["td"] = "td"

    def learning(self) -> tuple[Learn, Close]:
        return learn, close

    def own_space(self, task: Task) -> Space:
        return self.trace_space(task, len(task.allowed))

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        self.prepare_traces(mind)

    def eligibility(self, mind: Mind) -> dict[int, float]:
        return self.live_traces(mind, 0)

    def equation(self, task: Task) -> str:
        update = "V(s) ← V(s) + α δ"
        if self.trace_decay:
            update = f"{self.spell_traces(task, 's')}, then V ← V + α δ e"
        onward = "V(s')" if task.discount in (None, 1) else "γ V(s')"
        return f"{update}, with δ = r + {onward} − V(s){self.spell_timing()}"
