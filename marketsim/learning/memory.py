"""The arrays in which a market's agents keep what they have learned.

Each thing that an agent can observe is a *row*, and a row with one of its allowed actions is a
*pair*. Rows and pairs are numbered across all agents. One agent's pairs are laid out as DP's are.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers

type Fields = Mapping[str, str]
"""Fields of an agent's record, with their NumPy types. A run has those of all its rules."""

AGENT_FIELDS: Fields = {
    "agent": "u8",
    "behaviour": "u8",  # which of the run's behaviours is this agent's
    "key": "u8",
    "stream": "u8",
    "first_row": "u8",
    "row_count": "u8",
    "group": "u8",  # agents of one group face the same choices, so they can learn from each other
    "spare": "u8",  # where its part of `Memory.spare` starts
    "links": "u8",
    "discount": "f8",
    "waiting": "u8",  # whether a decision, `row` and `pair`, is yet to be learned from
    "row": "u8",
    "pair": "u8",
    "gathered": "f8",  # the discounted reward since that decision
    "weight": "f8",  # the discount on what follows
    "total": "f8",  # all reward so far
    "error": "f8",  # that of its last update, for the step log,
    "last_step_size": "f8",
    "largest": "f8",  # the size of the largest first value or reward, in rules that can diverge
}

ROW = np.dtype(
    [
        ("first", "u4"),
        ("count", "u4"),
        ("greedy", "u4"),
        ("advice", "u4"),
        ("visits", "u8"),
        ("runner_up", "f8"),  # no pair but the greedy one has a higher value
    ]
)
NO_ADVICE = 2**32 - 1

CLOCK = np.dtype(
    [
        ("period", "u8"),
        ("episode", "u8"),
        ("step", "u8"),  # periods since the episode began
        ("count", "u8"),  # finished periods or, in a run of episodes, finished episodes
        ("changed", "u8"),  # the last period in which a greedy action changed
    ]
)


class Memory(NamedTuple):
    """Everything that learning rules read and write."""

    agents: Array
    """A record for each agent. Compiled code calls its own `me`."""
    rows: Array
    values: Floats
    """For each pair. A value of -inf forbids it."""
    visits: Integers
    """For each pair, its updates. Only rules that need them count them."""
    schedules: Floats
    """By schedule and knot."""
    spare: Floats
    """Numbers that a rule asked for in `Rule.space`, such as traces. They restart at 0."""
    links: Integers
    """Whole numbers that a rule asked for. They restart at 0."""
    clock: Array
    """One record."""
    python: Integers
    """The address at which `ask_python(memory.python, agent)` reaches that agent's rule."""


class Experience(NamedTuple):
    """What a rule learns from, whether lived, watched or deduced."""

    row: int
    pair: int
    reward: float
    """The discounted sum of rewards until the next decision."""
    weight: float
    """The discount on the next decision's value. It is 0 if the episode ended."""
    next_row: int
    next_pair: int
    """The greedy pair or, for a rule that learns after choosing, the chosen one."""
