"""What the rules that predict share: they follow one policy, and learn its state values V.

An agent's part of `Memory.spare` holds its rule's own numbers, then V, the errors that wait for
the episode's end, and a logged history's rewards. Its part of `Memory.links` holds its rule's own,
then each state's updates, whether the episode has touched it, a list of those that it has, and the
logged rows and next rows.
"""

from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from marketsim.arrays import Floats, Record
from marketsim.errors import InputError
from marketsim.jit import inline, signed, unsigned
from marketsim.learning.convergence import check_bounded, judge_step_size
from marketsim.learning.following import Following, follow
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy, PolicyDescription, probabilities
from marketsim.learning.rule import Behaviour, Close, Learn, Remarks, Space
from marketsim.learning.schedules import ShareSchedule, counts_visits, knot
from marketsim.learning.task import Task
from marketsim.learning.ways import Transitions
from marketsim.learning.weights import normalised


@inline
def predicted(memory: Memory, me: Record, number: int) -> float:
    """V of a row. A lone agent's rows count from 0."""
    return memory.spare[me.predictions + number]  # type: ignore[no-any-return]


@inline
def step_size_now(memory: Memory, me: Record, number: int, now: int) -> float:
    column = knot(memory.links[me.updates + number]) if me.steps_by_visits else now
    return memory.schedules[me.step_size, column]  # type: ignore[no-any-return]


@inline
def count_update(memory: Memory, me: Record, number: int, error: float, now: int) -> float:
    """Count an update of this row, and give its step size."""
    memory.links[me.updates + number] += 1
    step_size = step_size_now(memory, me, number, now)
    me.error, me.last_step_size = error, step_size
    memory.clock[0].changed = memory.clock[0].period
    return step_size


@inline
def touch(memory: Memory, me: Record, number: int) -> None:
    if not memory.links[me.touched + number]:
        memory.links[me.touched + number] = 1
        memory.links[me.touched + me.row_count + me.touches] = signed(number)
        me.touches += unsigned(1)


@inline
def move(memory: Memory, me: Record, number: int, key: int, step_size: float, error: float) -> None:
    """Move V by an error now or, off-line, at the end of the episode."""
    if me.off_line:
        touch(memory, me, number)
        memory.spare[me.predictions + me.row_count + number] += error
    else:
        memory.spare[me.predictions + number] += step_size * error


@inline
def apply_errors(memory: Memory, me: Record, now: int) -> None:
    """Make the updates that waited for the end of the episode."""
    for place in range(me.touches):
        number = unsigned(memory.links[me.touched + me.row_count + place])
        waiting = me.predictions + me.row_count + number
        step_size = step_size_now(memory, me, number, now)
        memory.spare[me.predictions + number] += step_size * memory.spare[waiting]
        memory.spare[waiting], memory.links[me.touched + number] = 0.0, 0
    me.touches = 0


@cache
def from_history(learn: Learn, close: Close) -> Learn:
    """Learn from the next line of the log, in place of what was lived."""

    @inline
    def read_line(memory: Memory, me: Record, lived: Experience, now: int) -> None:
        line, rows = me.line, me.touched + unsigned(2) * me.row_count
        number, onward = unsigned(memory.links[rows + line]), memory.links[rows + me.lines + line]
        reward = memory.spare[me.predictions + unsigned(2) * me.row_count + line]
        next_row, weight = (unsigned(onward), me.discount) if onward >= 0 else (number, 0.0)
        learn(memory, me, Experience(number, lived.pair, reward, weight, next_row, lived.pair), now)
        me.line = (line + unsigned(1)) % me.lines
        if not me.line or onward != memory.links[rows + me.line]:
            close(memory, me, now)

    return read_line


class Prediction(Following):
    """A rule that learns what a fixed policy is worth from each state."""

    policy: PolicyDescription | None = None
    """The policy to value: a name, a rule of thumb, a table or, in Python, a function. Left out,
    it is "uniform" or, with `observe`, the frequencies of the logged actions."""
    step_size: ShareSchedule = "n ** -0.7"
    """How far a value moves towards its target. `n` counts visits to the state."""
    initial_value: float = 0.0
    """The first prediction for every state."""
    updates: Literal["on-line", "off-line"] = "on-line"
    """Make each update in turn, or hold the values still and add up an episode's updates."""
    observe: PolicyDescription | None = None
    """A table of logged history to learn from in place of its own play: a row in each period,
    again and again."""

    learns: ClassVar[bool] = True
    fields: ClassVar[Fields] = {
        **dict.fromkeys(("step_size", "steps_by_visits", "off_line", "line", "lines"), "u8"),
        **dict.fromkeys(("predictions", "updates", "touched", "touches"), "u8"),
    }

    def learning(self) -> tuple[Learn, Close]:
        raise NotImplementedError

    def own_space(self, task: Task) -> Space:
        """What the rule needs at the start of the agent's spare numbers and links."""
        raise NotImplementedError

    def waits_for_the_end(self) -> str | None:
        """The setting, if any, for which it learns only as an episode stops."""
        return '`updates` = "off-line"' if self.updates == "off-line" else None

    def behaviour(self, task: Task) -> Behaviour:
        if not task.alone:
            raise InputError(
                f'The `rule` "{self.rule}" predicts the value of a policy, which needs a market '
                'with one agent. Use "follow" to play a policy among others.'
            )
        if task.averages:
            raise InputError(
                f'The `rule` "{self.rule}" predicts a total of rewards, and this market never '
                "ends. Give a `discount` or a `horizon`."
            )
        if (waiting := self.waits_for_the_end()) and not (task.max_steps or self.observe):
            raise InputError(
                f"With {waiting}, learning waits for the end of an episode, and this market never "
                "ends. Give `max_steps`."
            )
        if self.log_steps and self.observe is not None:
            raise InputError("`log_steps` follows the agent's own play. Leave it or `observe` out.")
        learn, close = self.learning()
        if self.observe is not None:
            return Behaviour(follow, from_history(learn, close))
        return Behaviour(follow, learn, close=close)

    def schedules(self) -> dict[str, tuple[float | str, float]]:
        return {"step_size": (self.step_size, 1.0)}

    def filled_in(self, task: Task) -> dict[str, Any]:
        return {"policy": "uniform"} if self.policy is None and self.observe is None else {}

    def history(self, task: Task) -> Transitions | None:
        if self.observe is None:
            return None
        if not isinstance(self.observe, list):
            raise InputError("`observe` takes a table of logged history.")
        return task.transitions(self.observe)

    def policy_for(self, task: Task) -> Policy:
        log = self.history(task)
        if log is not None and self.policy is None:
            counts = np.bincount(log.pairs, minlength=task.pairs)
            unseen = np.add.reduceat(counts, task.first_pair[:-1]) == 0
            return normalised(counts + unseen.repeat(task.allowed), task.first_pair)
        policy = task.named_policy("uniform" if self.policy is None else self.policy)
        if (
            log is not None
            and not (played := probabilities(policy, task.first_pair)[log.pairs]).all()
        ):
            raise InputError(
                f"Record {played.argmin() + 1} of `observe` has an action that `policy` never "
                "plays there, and a log can only value the policy that made it. Leave `policy` out."
            )
        return policy

    def space(self, task: Task) -> Space:
        own, rows, log = self.own_space(task), len(task.allowed), self.history(task)
        lines = 0 if log is None else len(log.rows)
        return Space(own.spare + 2 * rows + lines, own.links + 3 * rows + 2 * lines)

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        own, rows = self.own_space(mind.task), len(mind.rows)
        mind.write(
            step_size=mind.schedule("step_size"),
            steps_by_visits=counts_visits(self.step_size),
            largest=abs(self.initial_value),
            off_line=self.updates == "off-line",
            predictions=mind.spare_span.start + own.spare,
            updates=mind.link_span.start + own.links,
            touched=mind.link_span.start + own.links + rows,
        )
        mind.spare[own.spare :][:rows] = self.initial_value
        if (log := self.history(mind.task)) is not None:
            mind.write(lines=len(log.rows))
            mind.spare[own.spare + 2 * rows :] = log.rewards
            mind.links[own.links + 3 * rows :] = np.append(log.rows, log.next_rows)

    def predictions(self, mind: Mind) -> Floats:
        return mind.memory.spare[mind.me["predictions"] :][: len(mind.rows)].copy()

    def remarks(self, mind: Mind) -> Remarks:
        check_bounded(mind, self.predictions(mind))
        return Remarks(notes=(judge_step_size(self.step_size, mind.task.total),))

    def spell_timing(self) -> str:
        return "; an episode's updates are added up at its end" * (self.updates == "off-line")
