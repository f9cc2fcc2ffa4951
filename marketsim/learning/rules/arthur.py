"""Arthur's learning automaton: add the reward to the action played, then scale to a set total.

    q(s, a) ← q(s, a) + R        q(s, ·) ← q(s, ·) C / Σ q(s, ·)

A constant C can lock in an action that is not the best. One that grows as n does cannot.
"""

from typing import Any, ClassVar, Literal

import numpy as np

from marketsim.arrays import Floats, Record
from marketsim.errors import InputError
from marketsim.jit import inline
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.propensities import (
    Reinforcing,
    in_proportion,
    reinforced,
    reinforcement,
    rescale,
    total_of,
)
from marketsim.learning.rule import Behaviour, Space
from marketsim.learning.scaling import money_unit, scaled
from marketsim.learning.schedules import Schedule, counts_visits, knot
from marketsim.learning.task import Task

DEFAULT_STRENGTH = "30 * n ** 0.25"
"""In units of the spread of rewards."""


@inline
def strengthen(memory: Memory, me: Record, experience: Experience, now: int) -> None:
    before = memory.values[experience.pair]
    after = reinforced(before, reinforcement(me, experience.reward))
    memory.values[experience.pair] = after
    total = memory.spare[total_of(me, experience.row)] + (after - before)
    updates = me.links + experience.row - me.first_row
    memory.links[updates] += 1
    column = knot(memory.links[updates]) if me.strength_by_visits else now
    wanted = me.strength_unit * memory.schedules[me.strength, column]
    rescale(memory, me, experience.row, wanted / total)


class Arthur(Reinforcing):
    """Plays each action in proportion to its strength, and holds the total to a schedule."""

    rule: Literal["arthur"] = "arthur"
    strength: Schedule | None = None
    """C: the total strength of a state's actions, in money. The larger, the slower it learns. `n`
    counts decisions in the state. Left out, it is the spread of rewards times 30 * n ** 0.25."""

    fields: ClassVar[Fields] = {"strength": "u8", "strength_unit": "f8", "strength_by_visits": "u8"}

    @property
    def _schedule(self) -> float | str:
        return DEFAULT_STRENGTH if self.strength is None else self.strength

    def behaviour(self, task: Task) -> Behaviour:
        return Behaviour(in_proportion, strengthen, imagine=strengthen)

    def schedules(self) -> dict[str, tuple[float | str, float]]:
        return {"strength": (self._schedule, np.inf)}

    def space(self, task: Task) -> Space:
        return super().space(task)._replace(links=len(task.allowed))

    def filled_in(self, task: Task) -> dict[str, Any]:
        return {"strength": scaled(DEFAULT_STRENGTH, task)} if self.strength is None else {}

    def prepare(self, mind: Mind) -> None:
        if not mind.memory.schedules[mind.schedule("strength")].min() > 0:
            raise InputError(f"`strength` = {self.strength!r} reaches 0. Keep it above 0.")
        mind.write(
            strength=mind.schedule("strength"),
            strength_unit=money_unit(mind.task) if self.strength is None else 1,
            strength_by_visits=counts_visits(self._schedule),
        )
        super().prepare(mind)

    def first_propensities(self, mind: Mind) -> Floats:
        total = mind.me["strength_unit"] * mind.memory.schedules[mind.schedule("strength"), 0]
        return np.repeat(total / mind.task.allowed, mind.task.allowed)

    def equation(self, task: Task) -> str:
        return (
            "q(s,a) ← q(s,a) + R, then q(s,·) is scaled to sum to C, with "
            f"{self.spell_reinforcement()}"
        )
