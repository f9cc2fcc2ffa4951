"""One tick of a machine in continuous time, uniformised so that ticks come at one constant rate.

The state is each class's number of jobs, and last the machine's mode: the class that it is set for,
plus the number of classes while the set-up lasts. A shock is an arrival of one class, the end of
the present job or set-up, or nothing. Rewards are per unit of time.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics
from marketsim.jit import inline, unsigned

CLASS = np.dtype(
    [(name, "f8") for name in ("holding_cost", "setup_cost", "rejection_cost")]
    + [("takes_setup", "i8"), ("limit", "i8"), ("stride", "i8")]
)


class Shop(NamedTuple):
    classes: Array
    mode_stride: int
    """It is 0 if changing class is free, so that the mode does not matter."""
    tick_rate: float


@inline
def observe(shop: Shop, state: Integers, agent: int) -> int:
    number = state[unsigned(len(shop.classes))] * shop.mode_stride
    for kind in range(len(shop.classes)):
        number += state[unsigned(kind)] * shop.classes[unsigned(kind)].stride
    return number  # type: ignore[no-any-return]


@inline
def lottery(shop: Shop, state: Integers, actions: Integers) -> int:
    """The machine's mode once it has chosen."""
    count, chosen = len(shop.classes), actions[0]
    ready = state[unsigned(count)] == chosen or not shop.classes[unsigned(chosen)].takes_setup
    return chosen if ready else chosen + count  # type: ignore[no-any-return]


@inline
def settle(
    shop: Shop,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    count, chosen, cost, lost = len(shop.classes), actions[0], 0.0, False
    before, mode = state[unsigned(count)], lottery(shop, state, actions)
    for kind in range(count):
        jobs, own = state[unsigned(kind)], shop.classes[unsigned(kind)]
        cost += own.holding_cost * jobs
        if shock == kind and jobs == own.limit:
            cost, lost = cost + shop.tick_rate * own.rejection_cost, True
        done = (shock == count) & (mode == kind) & (jobs > 0)
        following[unsigned(kind)] = min(jobs + (shock == kind), own.limit) - done
        outcomes[unsigned(3 + kind)] = jobs
    changes = (before != chosen) & (before != chosen + count) & (shop.mode_stride > 0)
    rewards[0] = -cost - changes * shop.tick_rate * shop.classes[unsigned(chosen)].setup_cost
    following[unsigned(count)] = (chosen if shock == count else mode) if shop.mode_stride else 0
    outcomes[0], outcomes[1], outcomes[2] = (
        lost * shop.tick_rate,
        changes * shop.tick_rate,
        mode >= count,
    )
    return GO_ON


DYNAMICS = Dynamics(observe, settle, lottery)
