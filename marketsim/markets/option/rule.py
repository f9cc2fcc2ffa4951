"""One step of a Cox-Ross-Rubinstein tree.

Nodes are numbered step by step, and within a step from the lowest price up. So the two that follow
a node at step k are k + 1 and k + 2 places further on.
"""

from typing import NamedTuple

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import ENDED, GO_ON, Dynamics, first_part
from marketsim.jit import inline, unsigned

HOLD, EXERCISE = 0, 1
"""Positions of the actions. At expiry there is only one, which takes whatever the option pays."""


class Tree(NamedTuple):
    steps: Integers
    """For each node."""
    payoffs: Floats
    """For each node, what exercise pays, discounted to today."""
    expiry: int


@inline
def settle(
    tree: Tree,
    state: Integers,
    actions: Integers,
    rises: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    node = state[0]
    step = tree.steps[unsigned(node)]
    if actions[0] == EXERCISE or step == tree.expiry:
        following[0], rewards[0] = node, tree.payoffs[unsigned(node)]
        return ENDED
    following[0], rewards[0] = node + step + 1 + rises, 0.0
    return GO_ON


DYNAMICS = Dynamics(first_part, settle)
