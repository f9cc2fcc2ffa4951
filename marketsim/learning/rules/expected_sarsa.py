"""Expected Sarsa: Sarsa with the luck of the next choice averaged out.

Q(s, a) ← Q(s, a) + α (r + γ Σ π(a' | s') Q(s', a') − Q(s, a))
"""

from typing import Literal

import numpy as np

from marketsim.arrays import Record
from marketsim.errors import InputError
from marketsim.jit import inline, unsigned
from marketsim.learning.control import Control
from marketsim.learning.exploration import exploration_now, within_reach
from marketsim.learning.memory import Experience, Memory
from marketsim.learning.rule import Behaviour
from marketsim.learning.rules.sarsa import FADING_EPSILON
from marketsim.learning.schedules import ShareSchedule
from marketsim.learning.task import Task


@inline
def epsilon_greedy_value(memory: Memory, me: Record, experience: Experience, now: int) -> float:
    row, total, count = memory.rows[experience.next_row], 0.0, 0
    low, high = within_reach(me, row)
    for pair in range(unsigned(low), unsigned(high)):
        if memory.values[pair] != -np.inf:
            total, count = total + memory.values[pair], count + 1
    epsilon, top = exploration_now(memory.schedules, me, row, now), memory.values[row.greedy]
    return top + epsilon * (total / count - top)  # type: ignore[no-any-return]


@inline
def softmax_value(memory: Memory, me: Record, experience: Experience, now: int) -> float:
    row = memory.rows[experience.next_row]
    temperature = me.exploration_unit * exploration_now(memory.schedules, me, row, now)
    top: float = memory.values[row.greedy]
    if not temperature > 0:
        return top
    (low, high), total, weights = within_reach(me, row), 0.0, 0.0
    for pair in range(unsigned(low), unsigned(high)):
        if memory.values[pair] != -np.inf:
            weight = np.exp(min(memory.values[pair] - top, 0.0) / temperature)
            total, weights = total + weight * memory.values[pair], weights + weight
    return total / weights


class ExpectedSarsa(Control):
    """Learns what Sarsa learns, from the mean value of the next choice in place of a sample."""

    rule: Literal["expected-sarsa"] = "expected-sarsa"
    epsilon: ShareSchedule = FADING_EPSILON
    """The chance of a random action. It fades, since the rule fits its policy to its exploring."""

    def behaviour(self, task: Task) -> Behaviour:
        if self.explore == "ucb":
            raise InputError(
                '"expected-sarsa" averages over the chances of the next action, and `explore` = '
                '"ucb" has none. Use "sarsa", or explore in another way.'
            )
        onward = softmax_value if self.explore == "softmax" else epsilon_greedy_value
        return self.assemble(self.chooser(task), onward)

    def learns_its_exploration(self) -> bool:
        return True

    def equation(self, task: Task) -> str:
        return self.spell_update(task, "Σ π(a'|s') Q(s',a')")
