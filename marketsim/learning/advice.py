"""Being told: follow advice in each state until the evidence says otherwise.

An advised row's greedy action is the advice, until both it and a better valued action have had
`evidence` updates. So the advice holds in play, in targets and in the final policy alike.
"""

import numpy as np

from marketsim.arrays import Record
from marketsim.jit import inline, unsigned
from marketsim.learning.greedy import crown, revalue, revalue_tried
from marketsim.learning.memory import NO_ADVICE, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy, likeliest, probabilities


@inline
def revalue_advised(memory: Memory, me: Record, number: int, pair: int, change: float) -> None:
    row = memory.rows[number]
    if row.advice == NO_ADVICE:
        if me.reach:
            revalue_tried(memory, me, number, pair, change)
        else:
            revalue(memory, me, number, pair, change)
        return
    memory.values[pair] += change
    best = unsigned(row.advice)
    if memory.visits[best] >= me.evidence:
        for other in range(unsigned(row.first), unsigned(row.first) + unsigned(row.count)):
            if memory.visits[other] >= me.evidence and memory.values[other] > memory.values[best]:
                best = other
    crown(memory, row, best)


def advise(mind: Mind, policy: Policy) -> None:
    """Advise the policy's likeliest actions, but not a forbidden one, nor where it has no view."""
    task = mind.task
    pairs = task.first_pair[:-1] + likeliest(policy, task.first_pair)
    decided = probabilities(policy, task.first_pair)[pairs] * task.allowed > 1 + 1e-9
    given = decided & np.isfinite(mind.values[pairs])
    mind.rows["advice"] = np.where(given, mind.pair_span.start + pairs, NO_ADVICE)
