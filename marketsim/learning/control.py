"""What Q-learning and the Sarsas share: an update by one step or, with `trace_decay`, by traces."""

from functools import cache

import numpy as np

from marketsim.arrays import Record
from marketsim.jit import inline
from marketsim.learning.convergence import check_bounded
from marketsim.learning.memory import Experience, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.rule import Behaviour, Choose, Learn, Remarks, Space
from marketsim.learning.task import Task
from marketsim.learning.temporal_difference import (
    Onward,
    TemporalDifference,
    next_value,
    one_step,
    td_error,
)
from marketsim.learning.traces import Tracing, drop_traces, spreader
from marketsim.learning.values import Updating


@cache
def with_traces(updating: Updating, onward: Onward) -> Learn:
    step_size_of, revalue = updating

    @inline
    def move(
        memory: Memory, me: Record, number: int, pair: int, step_size: float, error: float
    ) -> None:
        revalue(memory, me, number, pair, step_size * error)

    spread = spreader(move)

    @inline
    def learn(memory: Memory, me: Record, experience: Experience, now: int) -> None:
        step_size = step_size_of(memory, me, experience.pair, now)
        error = td_error(memory, me, experience, onward(memory, me, experience, now), step_size)
        spread(memory, me, experience, experience.pair, step_size, error)

    return learn


class Control(Tracing, TemporalDifference):
    """A rule that learns action values from temporal differences."""

    def assemble(
        self, choose: Choose, onward: Onward = next_value, *, after_choosing: bool = False
    ) -> Behaviour:
        """What it watches or deduces is no part of its own path, and so leaves no trace."""
        step = one_step(self.updating(), onward)
        if not self.trace_decay:
            return Behaviour(choose, step, after_choosing, imagine=step)
        learn = with_traces(self.updating(), onward)
        return Behaviour(choose, learn, after_choosing, drop_traces, step)

    def space(self, task: Task) -> Space:
        return self.trace_space(task, task.pairs) if self.trace_decay else Space()

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        self.prepare_traces(mind)

    def restart(self, mind: Mind) -> None:
        super().restart(mind)
        if self.trace_decay:
            mind.write(largest=np.abs(mind.values[mind.values != -np.inf]).max())

    def remarks(self, mind: Mind) -> Remarks:
        if self.trace_decay and not any(self.ways()):
            check_bounded(mind, mind.values)
        return super().remarks(mind)

    def eligibility(self, mind: Mind) -> dict[int, float]:
        return self.live_traces(mind, mind.pair_span.start)

    def spell_update(self, task: Task, onward: str) -> str:
        equation = super().spell_update(task, onward)
        if not self.trace_decay:
            return equation
        for_all = equation.replace("Q(s,a) ← Q(s,a) + α δ", "Q ← Q + α δ e")
        return f"{self.spell_traces(task, 's,a')}, then {for_all}"
