"""What the human-like rules share: they play each action in proportion to its propensity.

    P(a) = q(s, a) / Σ q(s, ·)

Propensities stand in `Memory.values`, and the greedy action is the likeliest.
"""

from typing import ClassVar, Literal

from marketsim.arrays import Floats, Record
from marketsim.jit import inline, unsigned
from marketsim.learning.greedy import crown, rescan
from marketsim.learning.memory import Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy
from marketsim.learning.rule import Rule, Space
from marketsim.learning.streams import uniform
from marketsim.learning.task import Task
from marketsim.learning.weights import normalised

LEAST = 1e-200
"""No propensity fades below this, since arithmetic on the smallest floats is very slow."""
LEAST_KEPT = 0.01
"""The share of a propensity that is left when a subtracted loss would wipe it out."""
SHIFT, IGNORE, SUBTRACT = 0, 1, 2


@inline
def total_of(me: Record, number: int) -> int:
    """Where in `Memory.spare` the sum of a row's propensities is kept."""
    return me.spare + number - me.first_row  # type: ignore[no-any-return]


@inline
def in_proportion(memory: Memory, me: Record, number: int, now: int) -> int:
    row = memory.rows[number]
    chance = uniform(me) * memory.spare[total_of(me, number)]
    for pair in range(unsigned(row.first), unsigned(row.first) + unsigned(row.count)):
        chance -= memory.values[pair]
        if chance < 0:
            return pair
    return unsigned(row.greedy)  # type: ignore[no-any-return]


@inline
def reinforcement(me: Record, reward: float) -> float:
    """What a reward counts for. It is negative only if losses are subtracted."""
    if me.losses == SUBTRACT:
        return reward
    if me.losses == IGNORE:
        return max(reward, 0.0)
    me.lowest = min(me.lowest, reward)
    return reward - me.lowest  # type: ignore[no-any-return]


@inline
def reinforced(propensity: float, gain: float) -> float:
    return max(propensity + gain, LEAST_KEPT * propensity, LEAST)


@inline
def rescale(memory: Memory, me: Record, number: int, factor: float) -> None:
    """Multiply a row's propensities, and renew their sum and the likeliest action."""
    row, total = memory.rows[number], 0.0
    for pair in range(unsigned(row.first), unsigned(row.first) + unsigned(row.count)):
        memory.values[pair] = max(memory.values[pair] * factor, LEAST)
        total += memory.values[pair]
    memory.spare[total_of(me, number)] = total
    crown(memory, row, rescan(memory, row))


class Reinforcing(Rule):
    """A rule that plays more often what has paid, and does not look ahead."""

    losses: Literal["shift", "ignore", "subtract"] = "shift"
    """How a loss counts. "shift" measures every reward from the worst loss so far, "ignore" counts
    a loss as 0, and "subtract" takes it off the propensity, of which at least 1% is left."""

    fields: ClassVar[Fields] = {"losses": "u8", "lowest": "f8"}

    def first_propensities(self, mind: Mind) -> Floats | float:
        raise NotImplementedError

    def space(self, task: Task) -> Space:
        return Space(spare=len(task.allowed))

    def prepare(self, mind: Mind) -> None:
        mind.write(losses={"shift": SHIFT, "ignore": IGNORE, "subtract": SUBTRACT}[self.losses])
        mind.values[:] = self.first_propensities(mind)
        mind.spare[:] = mind.values[mind.task.first_pair[:-1]] * mind.task.allowed

    def final_policy(self, mind: Mind) -> Policy:
        return normalised(mind.values, mind.task.first_pair)

    def action_values(self, mind: Mind) -> Floats:
        return mind.values.copy()

    def spell_reinforcement(self) -> str:
        forms = {"shift": "r − min(0, lowest r so far)", "ignore": "max(0, r)", "subtract": "r"}
        return f"R = {forms[self.losses]}"
