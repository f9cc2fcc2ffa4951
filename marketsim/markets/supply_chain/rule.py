"""One period of a serial chain, which follows one wave of goods from the source to the customer.

An order changes nothing until it arrives, and a learner that sees only its position cannot connect
it with a cost that comes weeks later. So each stage keeps its own calendar, ahead of its supplier's
by the time that goods take, and an order is charged the cost of the period in which it arrives.
What a stage may not know yet waits in a queue. The calendars differ, but the game is the same.

For a stage, let *cover* be all that it has ordered less all that it will have been asked for when
its latest order is due. Then, from the source down,

    net stock when the order is due = cover − the supplier's backlog

The state is what each stage sees, then each stage's cover, then the queues with their newest first.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics
from marketsim.jit import inline, unsigned

ECHELON, LOCAL, STOCK = range(3)
STAGE = np.dtype(
    [
        ("holding_cost", "f8"),
        ("shortage_cost", "f8"),
        ("transit_cost", "f8"),  # per period, of all that is on its way from this stage
        ("newest", "i8"),  # where its queue begins in the state, or 0 if it has none
        ("oldest", "i8"),
    ]
)


class Chain(NamedTuple):
    """In lots, with the stage that meets customers first."""

    stages: Array
    information: int
    shared: bool
    """Whether each stage bears an equal share of the chain's cost, instead of its own."""
    max_order: int
    floor: int
    """At or below this a stage orders `max_order`, so that backlogs are bounded."""
    ceiling: int
    """No order takes what a stage sees past this."""
    lot_size: float


@inline
def observe(chain: Chain, state: Integers, stage: int) -> int:
    return min(max(state[unsigned(stage)], chain.floor), chain.ceiling) - chain.floor


@inline
def order_of(chain: Chain, state: Integers, actions: Integers, stage: int) -> int:
    forced = state[unsigned(stage)] <= chain.floor
    return chain.max_order if forced else actions[unsigned(stage)]


@inline
def settle(
    chain: Chain,
    state: Integers,
    actions: Integers,
    demand: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    count = len(chain.stages)
    for part in range(2 * count + 1, len(state)):
        following[unsigned(part)] = state[unsigned(part - 1)]
    order, backlog, cost = order_of(chain, state, actions, count - 1), 0, 0.0
    for number in range(count - 1, -1, -1):
        stage = chain.stages[unsigned(number)]
        asked = order_of(chain, state, actions, number - 1) if number else demand
        cover = following[unsigned(count + number)] = (
            state[unsigned(count + number)] + order - asked
        )
        net = cover - backlog
        stock, backlog = max(net, 0), max(-net, 0)
        holding = stage.holding_cost * stock + stage.transit_cost
        rewards[unsigned(number)] = -holding - stage.shortage_cost * backlog
        cost += holding
        outcomes[unsigned(2 + number)] = stock * chain.lot_size
        outcomes[unsigned(2 + count + number)] = backlog * chain.lot_size

        news = (
            asked if chain.information == LOCAL else net if chain.information == STOCK else demand
        )
        if stage.newest:
            following[unsigned(stage.newest)] = news
            news = state[unsigned(stage.oldest)]
        position = state[unsigned(number)] + order - news
        following[unsigned(number)] = news if chain.information == STOCK else position
        order = asked
    cost += chain.stages[0].shortage_cost * backlog
    outcomes[0], outcomes[1] = demand * chain.lot_size, cost
    if chain.shared:
        for number in range(count):
            rewards[unsigned(number)] = -cost / count
    return GO_ON


DYNAMICS = Dynamics(observe, settle)
