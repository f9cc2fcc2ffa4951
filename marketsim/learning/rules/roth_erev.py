"""Roth and Erev's reinforcement, with recency φ and experimentation ε, among K actions.

    the action played      q ← (1 − φ) q + (1 − ε) R
    the others, original   q ← (1 − φ) q + ε R / (K − 1)
    the others, modified   q ← (1 − φ) q + ε q / (K − 1)

The modified form learns from a reward of 0 too, which is what a trader who is priced out gets.
"""

from typing import Any, ClassVar, Literal

from marketsim.arrays import Record
from marketsim.jit import inline, signed, unsigned
from marketsim.learning.greedy import crown, rescan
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
from marketsim.learning.rule import Behaviour, Remarks
from marketsim.learning.scaling import money_unit
from marketsim.learning.task import Task
from marketsim.settings import Positive, Share

FADED, SWOLLEN = 1e-90, 1e90
"""Sums of propensities are kept within these. Out there only ratios count, and those are kept."""


@inline
def reinforce(memory: Memory, me: Record, experience: Experience, now: int) -> None:
    row, gain = memory.rows[experience.row], reinforcement(me, experience.reward)
    kept, spread = 1 - me.recency, me.experimentation / max(signed(row.count) - 1, 1)
    played = reinforced(kept * memory.values[experience.pair], (1 - me.experimentation) * gain)
    kept, spilled = (kept + spread, 0.0) if me.modified else (kept, spread * gain)
    total = 0.0
    for pair in range(unsigned(row.first), unsigned(row.first) + unsigned(row.count)):
        other = reinforced(kept * memory.values[pair], spilled)
        memory.values[pair] = played if pair == experience.pair else other
        total += memory.values[pair]
    if FADED <= total <= SWOLLEN:
        memory.spare[total_of(me, experience.row)] = total
        crown(memory, row, rescan(memory, row))
    else:
        rescale(memory, me, experience.row, min(max(total, FADED), SWOLLEN) / total)


class RothErev(Reinforcing):
    """Plays each action in proportion to what it has earned, with the past fading."""

    rule: Literal["roth-erev"] = "roth-erev"
    variant: Literal["original", "modified"] = "modified"
    """Whether actions not played gain a share of the reward, or of their own propensity."""
    recency: Share = 0.1
    """φ: the share of every propensity that is forgotten at each decision."""
    experimentation: Share | None = None
    """ε: the share that goes to the actions not played. Left out, it is 0.2, or less where so few
    actions would make the modified form's propensities grow without any reward."""
    initial_value: Positive | None = None
    """Every action's first propensity, in money. Left out, it is 10 times the spread of rewards."""

    fields: ClassVar[Fields] = {"recency": "f8", "experimentation": "f8", "modified": "u8"}

    def behaviour(self, task: Task) -> Behaviour:
        return Behaviour(in_proportion, reinforce, imagine=reinforce)

    def filled_in(self, task: Task) -> dict[str, Any]:
        filled: dict[str, float] = {}
        if self.experimentation is None:
            most = self.recency * _fewest_others(task) / 2 if self.variant == "modified" else 1
            filled["experimentation"] = min(0.2, most)
        if self.initial_value is None:
            filled["initial_value"] = 10 * money_unit(task)
        return filled

    def first_propensities(self, mind: Mind) -> float:
        return self.initial_value or float(self.filled_in(mind.task)["initial_value"])

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        given = self.experimentation
        mind.write(
            recency=self.recency,
            experimentation=self.filled_in(mind.task)["experimentation"]
            if given is None
            else given,
            modified=self.variant == "modified",
        )

    def remarks(self, mind: Mind) -> Remarks:
        if self.variant == "modified" and self.experimentation:
            limit = self.recency * _fewest_others(mind.task)
            if self.experimentation > limit:
                note = (
                    "In the modified Roth-Erev rule, actions that are not played gain more than "
                    "they forget, so rewards count for less and less. Keep `experimentation` below "
                    f"`recency` × (actions − 1) = {limit:g}."
                )
                return Remarks(notes=(note,))
        return Remarks()

    def equation(self, task: Task) -> str:
        others = "q(s,b)" if self.variant == "modified" else "R"
        return (
            f"q(s,a) ← (1 − φ) q(s,a) + (1 − ε) R, and for each other action q(s,b) ← (1 − φ) "
            f"q(s,b) + ε {others} / (K − 1), with {self.spell_reinforcement()}"
        )


def _fewest_others(task: Task) -> int:
    """K − 1, in the state that has the narrowest choice."""
    choices = task.allowed[task.allowed > 1]
    return int(choices.min()) - 1 if len(choices) else 1
