"""Playing a given policy."""

from typing import ClassVar

import numpy as np

from marketsim.arrays import Record
from marketsim.jit import inline, unsigned
from marketsim.learning.memory import Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy, is_certain, probabilities
from marketsim.learning.rule import Behaviour, Rule
from marketsim.learning.streams import uniform
from marketsim.learning.task import Task


@inline
def follow(memory: Memory, me: Record, number: int, now: int) -> int:
    """Choose by the probabilities that stand in `memory.values`."""
    row = memory.rows[number]
    if row.runner_up > 0:
        chance = uniform(me)
        for pair in range(unsigned(row.first), unsigned(row.first) + unsigned(row.count)):
            chance -= memory.values[pair]
            if chance < 0:
                return pair
    return unsigned(row.greedy)  # type: ignore[no-any-return]


class Following(Rule):
    """A rule that plays one policy throughout."""

    fields: ClassVar[Fields] = {"randomises": "u8"}
    learns: ClassVar[bool] = False

    def policy_for(self, task: Task) -> Policy:
        raise NotImplementedError

    def behaviour(self, task: Task) -> Behaviour:
        return Behaviour(follow)

    def prepare(self, mind: Mind) -> None:
        adopt(mind, self.policy_for(mind.task))

    def final_policy(self, mind: Mind) -> Policy:
        return mind.values.copy() if mind.me["randomises"] else mind.greedy()


def adopt(mind: Mind, policy: Policy) -> None:
    """Give a `Following` agent this policy. It takes effect once its rows are settled."""
    mind.values[:] = probabilities(policy, mind.task.first_pair)
    mind.write(randomises=not is_certain(policy) and bool(np.any(policy % 1)))
