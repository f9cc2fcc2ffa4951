"""Eligibility traces, which pass each error back to the decisions that led to it.

    e ← γ λ e        e(s, a) ← e(s, a) + 1, or 1 if traces are replaced        Q ← Q + α δ e

Only live traces are kept, in a list, so a step's cost does not depend on the size of the table. An
entry is a trace and its step size in `Memory.spare`, and its key and row in `Memory.links`. The key
is a pair, or a row for a rule that predicts.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import ClassVar, Literal

from pydantic import Field

from marketsim.arrays import Record
from marketsim.errors import InputError
from marketsim.jit import inline, signed, unsigned
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.rule import Rule, Space
from marketsim.learning.task import Task
from marketsim.settings import Share

type Move = Callable[[Memory, Record, int, int, float, float], None]
"""(memory, me, row, key, step size, error) moves one value."""
type Spread = Callable[[Memory, Record, Experience, int, float, float], None]
"""(memory, me, experience, key, step size, error) moves every value that has a trace."""


@cache
def spreader(move: Move) -> Spread:
    @inline
    def keep(memory: Memory, me: Record, key: int, number: int, trace: float, own: float) -> None:
        spare, links = me.spare + unsigned(2) * me.live, me.links + unsigned(2) * me.live
        memory.spare[spare], memory.spare[spare + unsigned(1)] = trace, own
        memory.links[links], memory.links[links + unsigned(1)] = signed(key), signed(number)
        me.live += unsigned(1)

    @inline
    def spread(
        memory: Memory, me: Record, experience: Experience, key: int, step_size: float, error: float
    ) -> None:
        live, me.live, newest = me.live, 0, 1.0
        for entry in range(unsigned(0), unsigned(2) * live, unsigned(2)):
            spare, links = me.spare + unsigned(entry), me.links + unsigned(entry)
            other, trace = unsigned(memory.links[links]), me.fading * memory.spare[spare]
            if other == key:
                newest += me.accumulates * trace
            elif trace > me.trace_cutoff:
                number = unsigned(memory.links[links + unsigned(1)])
                own = memory.spare[spare + unsigned(1)] if me.steps_by_visits else step_size
                keep(memory, me, other, number, trace, own)
                move(memory, me, number, other, own, error * trace)
        keep(memory, me, key, experience.row, newest, step_size)
        move(memory, me, experience.row, key, step_size, error * newest)
        me.fading = experience.weight * me.trace_decay
        me.largest = max(me.largest, abs(experience.reward))

    return spread


@inline
def drop_traces(memory: Memory, me: Record, now: int) -> None:
    me.live = 0


class Tracing(Rule):
    """The settings of traces."""

    trace_decay: Share = 0.0
    """λ: the share of an error that passes back to each earlier decision. At 0 none does."""
    traces: Literal["accumulating", "replacing"] = "accumulating"
    """Whether a visit adds 1 to its trace, or sets it to 1, which is steadier."""
    trace_cutoff: float = Field(default=1e-6, ge=1e-100, lt=1)
    """A trace is dropped once it has faded to this."""

    fields: ClassVar[Fields] = {
        "live": "u8",
        "fading": "f8",  # what the traces are yet to be multiplied by
        "trace_decay": "f8",
        "trace_cutoff": "f8",
        "accumulates": "f8",
    }

    def trace_space(self, task: Task, keys: int) -> Space:
        """Room for the most traces that can be live at once, among this many keys."""
        if self.trace_decay == 1 and task.averages:
            raise InputError(
                "With `trace_decay` = 1 and no `discount`, traces would never fade in a market "
                "that never ends. Lower it."
            )
        fading = self.trace_decay * (1 if task.discount is None else task.discount)
        if fading < 1:
            lifetime = math.log(self.trace_cutoff * (1 - fading), fading) if fading else 0
            keys = min(keys, math.ceil(lifetime) + 1)
        return Space(2 * keys, 2 * keys)

    def prepare_traces(self, mind: Mind) -> None:
        mind.write(
            trace_decay=self.trace_decay,
            trace_cutoff=self.trace_cutoff,
            accumulates=self.traces == "accumulating",
        )

    def live_traces(self, mind: Mind, first_key: int) -> dict[int, float]:
        """The traces that the last update used, by key counted from `first_key`."""
        entries = slice(0, 2 * int(mind.me["live"]), 2)
        keys = mind.links[entries] - first_key
        return dict(zip(keys.tolist(), mind.spare[entries].tolist(), strict=True))

    def spell_traces(self, task: Task, visited: str) -> str:
        fading = "λ" if task.discount in (None, 1) else "γ λ"
        visit = f"e({visited}) + 1" if self.traces == "accumulating" else "1"
        return f"e ← {fading} e, then e({visited}) ← {visit}"
