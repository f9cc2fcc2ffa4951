"""The arrays in which a market's state lives while it is played."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.lotteries import Lotteries

CONTROL = np.dtype(
    [
        ("key", "u8"),
        ("stream", "u8"),
        ("shock", "i8"),
        ("status", "i8"),  # what `settle` last returned, or CUT at a step limit
        ("by_episode", "u8"),  # whether the clock's count is of episodes
        ("last_count", "u8"),  # the run stops at this count,
        ("stable", "u8"),  # or when no greedy action has changed for this many periods
        ("max_steps", "u8"),
        ("horizon", "u8"),
        ("cuts", "u8"),  # episodes that met the step limit
        ("mark", "u8"),  # the next row of the history,
        ("mark_count", "u8"),  # and the count at which it is written
        ("regret", "f8"),
        ("stretch", "f8"),  # the regret when this stretch began
        ("worst_stretch", "f8"),
    ]
)
CUT = 2
STRETCH = 32
"""The periods in a stretch of losses."""
NEVER = 2**62


class Log(NamedTuple):
    """Every period of a replay. The state and observations are those before acting."""

    states: Integers
    observations: Integers
    actions: Integers
    shocks: Integers
    rewards: Floats
    outcomes: Floats
    episodes: Integers


class World(NamedTuple):
    """What the period loop reads and writes, besides the market's data and the agents' memory."""

    state: Integers
    following: Integers
    actions: Integers
    rewards: Floats
    """The last period's, as the agents got them."""
    outcomes: Floats
    control: Array
    """One record."""
    lotteries: Lotteries
    starts: Integers
    start_lottery: Lotteries
    series: Integers
    shortfalls: Floats
    marks: Integers
    """The counts at which a block of history ends, and then `NEVER`."""
    history: Floats
    """At each mark: each agent's total reward, and then the regret."""
