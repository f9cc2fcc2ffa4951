"""The temporal-difference error, and the one-step update by it.

    δ = r − ρ + γ Q(s', a') − Q(s, a)        ρ ← ρ + η α' δ        Q(s, a) ← Q(s, a) + α δ

The reward rate ρ stays at 0 in the textbook form, with a discount or in episodes. It is learned in
the differential form, for the long-run average with γ = 1, and when rewards are centred.

α' is the step size of ρ, which every update visits. So it is α unless that is a formula in `n`.
Moved by each value's own α, ρ would follow the large errors of the values that are seldom visited,
and all the others would have to chase it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

from marketsim.arrays import Record
from marketsim.errors import InputError
from marketsim.jit import inline, unsigned
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.rule import Learn
from marketsim.learning.schedules import counts_visits, knot
from marketsim.learning.task import Task
from marketsim.learning.values import Updating, ValueRule
from marketsim.settings import Positive

type Onward = Callable[[Memory, Record, Experience, int], float]
"""(memory, me, experience, now) -> the value of the next decision."""


@inline
def next_value(memory: Memory, me: Record, experience: Experience, now: int) -> float:
    return memory.values[experience.next_pair]  # type: ignore[no-any-return]


@inline
def td_error(
    memory: Memory, me: Record, experience: Experience, onward: float, step_size: float
) -> float:
    """δ, where `onward` is the next decision's value. It also moves the reward rate."""
    error: float = (
        experience.reward - me.rate + experience.weight * onward - memory.values[experience.pair]
    )
    me.error, me.last_step_size = error, step_size
    if me.rate_step:
        if me.steps_by_visits:
            me.rate_visits += unsigned(1)
            step_size = memory.schedules[me.step_size, knot(me.rate_visits)]
        me.rate += me.rate_step * step_size * error
    return error


@cache
def one_step(updating: Updating, onward: Onward) -> Learn:
    step_size_of, revalue = updating

    @inline
    def learn(memory: Memory, me: Record, experience: Experience, now: int) -> None:
        step_size = step_size_of(memory, me, experience.pair, now)
        error = td_error(memory, me, experience, onward(memory, me, experience, now), step_size)
        revalue(memory, me, experience.row, experience.pair, step_size * error)

    return learn


class TemporalDifference(ValueRule):
    """A rule that learns each value from the reward and the value that follows."""

    centre_rewards: bool = False
    """With a `discount`, take the learned reward rate off each reward, which speeds learning."""
    rate_step: Positive | None = None
    """η: how far the reward rate moves, relative to a value. Left out, it is 0.5 with a step size
    in `n`, and otherwise 3 over the number of values, within 0.001 and 0.5."""

    fields: ClassVar[Fields] = {"rate": "f8", "rate_step": "f8", "rate_visits": "u8"}

    def centres(self, task: Task) -> bool:
        """Whether it learns a reward rate."""
        if self.centre_rewards and task.episodic:
            raise InputError(
                "`centre_rewards` would change which policy is best in a problem that ends. "
                "Leave it out."
            )
        return self.centre_rewards or task.averages

    def filled_in(self, task: Task) -> dict[str, Any]:
        filled = super().filled_in(task)
        if self.centres(task):
            return filled | {"rate_step": self._rate_step(task)}
        # Uncentred values have 1 / (1 − γ) rewards to gather, so their steps stay large for longer.
        slower = 0 if task.episodic else round(1 / 3 / max(1 - (task.discount or 0), 1e-9))
        if slower > 1 and task.alone and "step_size" not in self.model_fields_set:
            return filled | {"step_size": f"(1 + (n - 1) / {slower}) ** -0.7"}
        return filled

    def _rate_step(self, task: Task) -> float:
        if counts_visits(self.step_size):
            return self.rate_step or 0.5
        # ρ is then η times the sum of the values' changes. With too small an η they must all
        # drift far, and the action that is updated most stays ahead whatever it earns.
        return self.rate_step or float(f"{min(max(3 / task.pairs, 0.001), 0.5):.2g}")

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        mind.write(rate_step=self._rate_step(mind.task) if self.centres(mind.task) else 0)

    def spell_update(self, task: Task, onward: str) -> str:
        """The one-step equation, with `onward` as the next decision's value."""
        discounted = onward if task.discount in (None, 1) else f"γ {onward}"
        if not self.centres(task):
            return f"Q(s,a) ← Q(s,a) + α δ, with δ = r + {discounted} − Q(s,a)"
        own = "α(all updates)" if counts_visits(self.step_size) else "α"
        return (
            f"Q(s,a) ← Q(s,a) + α δ and ρ ← ρ + η {own} δ, with δ = r − ρ + {discounted} − Q(s,a)"
        )
