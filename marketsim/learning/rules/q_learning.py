"""Q-learning, which learns the values of the greedy policy whatever it plays.

    Q(s, a) ← Q(s, a) + α (r + γ max Q(s', ·) − Q(s, a))

With traces it is Q(λ). What follows an exploring action says little about the greedy policy, so
Watkins's form drops all traces there. The other form keeps them: it is quicker, and biased for as
long as exploration lasts.
"""

from functools import cache
from typing import ClassVar, Literal

from marketsim.arrays import Record
from marketsim.jit import inline
from marketsim.learning.control import Control
from marketsim.learning.memory import Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.rule import Behaviour, Choose
from marketsim.learning.task import Task


@cache
def cutting_traces(choose: Choose) -> Choose:
    @inline
    def choose_and_cut(memory: Memory, me: Record, number: int, now: int) -> int:
        pair = choose(memory, me, number, now)
        if me.cuts_traces and memory.values[pair] != memory.values[memory.rows[number].greedy]:
            me.live = 0
        return pair

    return choose_and_cut


class QLearning(Control):
    """Learns the value of each action if the best is played afterwards."""

    rule: Literal["q-learning"] = "q-learning"
    cut_traces: bool = True
    """With `trace_decay`: drop the traces when it explores, as Watkins does, or keep them."""

    fields: ClassVar[Fields] = {"cuts_traces": "u8"}

    def behaviour(self, task: Task) -> Behaviour:
        choose = self.chooser(task)
        return self.assemble(cutting_traces(choose) if self.trace_decay else choose)

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        mind.write(cuts_traces=self.cut_traces)

    def learns_its_exploration(self) -> bool:
        return self.trace_decay > 0 and not self.cut_traces

    def equation(self, task: Task) -> str:
        cut = "; e ← 0 when it explores" if self.trace_decay and self.cut_traces else ""
        return self.spell_update(task, "max Q(s',·)") + cut
