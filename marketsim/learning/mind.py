"""One agent's part of the memory, as Python sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from marketsim.arrays import Array, Floats, Integers, Record
from marketsim.learning.memory import Memory
from marketsim.learning.task import Task


@dataclass(eq=False)
class Mind:
    """Views on one agent's record, rows and pairs. Writing to them changes the agent."""

    memory: Memory
    agent: int
    task: Task
    row_span: slice
    pair_span: slice
    spare_span: slice
    link_span: slice
    schedule: Callable[[str], int]
    """The row of `Memory.schedules` that holds the rule's setting of this name."""
    own: Any = None
    """What a rule in plain Python keeps for this agent."""

    @property
    def me(self) -> Record:
        return self.memory.agents[self.agent]

    @property
    def rows(self) -> Array:
        return self.memory.rows[self.row_span]

    @property
    def values(self) -> Floats:
        return self.memory.values[self.pair_span]

    @property
    def visits(self) -> Integers:
        return self.memory.visits[self.pair_span]

    @property
    def spare(self) -> Floats:
        return self.memory.spare[self.spare_span]

    @property
    def links(self) -> Integers:
        return self.memory.links[self.link_span]

    def greedy(self) -> Integers:
        """The position of each observation's greedy action."""
        rows = self.rows
        return np.subtract(rows["greedy"], rows["first"]).view(np.int32)  # type: ignore[no-any-return]

    def rng(self) -> np.random.Generator:
        """A generator that depends on the seed, the replication and the agent alone."""
        return np.random.default_rng(int(self.me["stream"]))

    def write(self, **fields: float) -> None:
        """Set fields of the agent's record."""
        me = self.me
        for name, value in fields.items():
            me[name] = value
