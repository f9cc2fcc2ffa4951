"""How a rule with action values tries other actions than the greedy one."""

from typing import ClassVar, Literal

import numpy as np

from marketsim.arrays import Record
from marketsim.jit import inline, signed, unsigned
from marketsim.learning.greedy import fair_greedy
from marketsim.learning.memory import Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy, probabilities
from marketsim.learning.rule import Choose, Rule
from marketsim.learning.schedules import KNOTS, ShareSchedule, counts_visits, knot
from marketsim.learning.streams import below, uniform
from marketsim.learning.task import Task
from marketsim.settings import Count


@inline
def exploration_now(memory: Memory, me: Record, row: Record, now: int) -> float:
    """The agent's exploration setting. The row's visits include this one."""
    column = knot(row.visits) if me.explores_by_visits else now
    return memory.schedules[me.exploration, column]  # type: ignore[no-any-return]


@inline
def epsilon_greedy(memory: Memory, me: Record, number: int, now: int) -> int:
    row = memory.rows[number]
    if uniform(me) >= exploration_now(memory, me, row, now):
        return fair_greedy(memory, me, row)
    low, high = signed(row.first), signed(row.first) + signed(row.count)
    if me.reach:
        low = max(low, signed(row.greedy) - me.reach)
        high = min(high, signed(row.greedy) + me.reach + 1)
    pair = unsigned(low) + below(me, high - low)
    while memory.values[pair] == -np.inf and pair != row.greedy:
        pair = unsigned(low) + below(me, high - low)
    return pair  # type: ignore[no-any-return]


class Exploring(Rule):
    """The settings of exploration."""

    explore: Literal["epsilon-greedy"] = "epsilon-greedy"
    """How it explores."""
    epsilon: ShareSchedule = 0.2
    """The chance of a random action."""
    explore_within: Count | None = None
    """A guard rail: explore only actions at most this many places from the greedy one."""

    fields: ClassVar[Fields] = {"exploration": "u8", "explores_by_visits": "u8", "reach": "i8"}

    def chooser(self, task: Task) -> Choose:
        return epsilon_greedy

    def schedules(self) -> dict[str, tuple[float | str, float]]:
        return {"epsilon": (self.epsilon, 1.0)}

    def prepare(self, mind: Mind) -> None:
        mind.write(
            exploration=mind.schedule("epsilon"),
            explores_by_visits=counts_visits(self.epsilon),
            reach=self.explore_within or 0,
        )

    def exploring_policy(self, mind: Mind) -> Policy | None:
        task, me = mind.task, mind.me
        counts = mind.rows["visits"] if me["explores_by_visits"] else mind.memory.clock["count"]
        columns = np.searchsorted(KNOTS, np.maximum(counts, 1), side="right") - 1
        epsilon = np.broadcast_to(mind.memory.schedules[me["exploration"], columns], len(mind.rows))
        greedy = mind.greedy()
        tried = np.isfinite(mind.values)
        if self.explore_within:
            centres = np.repeat(task.first_pair[:-1] + greedy, task.allowed)
            tried &= np.abs(np.arange(task.pairs) - centres) <= self.explore_within
        each = epsilon / np.add.reduceat(tried, task.first_pair[:-1], dtype=np.int64)
        kept = np.repeat(1 - epsilon, task.allowed) * probabilities(greedy, task.first_pair)
        return kept + tried * np.repeat(each, task.allowed)  # type: ignore[no-any-return]
