"""What an agent sees in given states."""

from functools import cache
from typing import Any

import numpy as np

from marketsim.arrays import Integers
from marketsim.engine.dynamics import Dynamics
from marketsim.engine.market import Market
from marketsim.jit import Compiled, compiled_in_place


def observed(market: Market, states: Integers, agent: int) -> Integers:
    """What the agent sees in each of the states."""
    seen, state = np.empty(len(states), np.int64), np.empty(states.shape[1], np.int64)
    _observer(market.dynamics)(market.data, np.ascontiguousarray(states), agent, state, seen)
    return seen


@cache
def _observer(dynamics: Dynamics) -> Compiled[[Any, Integers, int, Integers, Integers], None]:
    observe = dynamics.observe

    def observe_all(
        data: Any, states: Integers, agent: int, state: Integers, seen: Integers
    ) -> None:
        for number in range(len(states)):
            for part in range(len(state)):
                state[part] = states[number, part]
            seen[number] = observe(data, state, agent)

    return compiled_in_place(observe_all)
