"""Agents whose actions come from outside, played through the one period loop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from marketsim.arrays import Integers, Record
from marketsim.engine.dynamics import ENDED, Dynamics
from marketsim.engine.loop import draw_start
from marketsim.engine.market import Market
from marketsim.engine.plan import Plan
from marketsim.engine.simulation import Simulation
from marketsim.engine.world import World
from marketsim.errors import InputError
from marketsim.jit import Compiled, compiled_in_place, inline, unsigned
from marketsim.learning.memory import Fields, Memory
from marketsim.learning.rule import Behaviour, Rule
from marketsim.learning.task import Task

DEFAULT_MAX_STEPS = 1_000
"""The length of an episode in a market that never ends."""


@inline
def obey(memory: Memory, me: Record, number: int, now: int) -> int:
    row = memory.rows[number]
    return unsigned(row.first) + min(me.wanted, unsigned(row.count - 1))  # type: ignore[no-any-return]


class Outside(Rule):
    """Plays the position that was written to its record, or else the last that is allowed."""

    rule: Literal["outside"] = "outside"
    fields: ClassVar[Fields] = {"wanted": "u8"}
    learns: ClassVar[bool] = False

    def behaviour(self, task: Task) -> Behaviour:
        return Behaviour(obey)

    def equation(self, task: Task) -> str:
        return "a is chosen outside"


class OpenSimulation(Simulation):
    """Write to `wanted`, call `play`, and read `seen` and `world.rewards`."""

    def __init__(self, plan: Plan, outside: Sequence[int], max_steps: int | None = None) -> None:
        """The agents numbered in `outside` are played from outside. The rest keep their rules."""
        if max_steps is not None and max_steps < 1:
            raise InputError(f"`max_steps` is {max_steps}. Give a number of periods, from 1.")
        rules = [Outside() if agent in outside else rule for agent, rule in enumerate(plan.rules)]
        limit = max_steps or plan.max_steps or (None if plan.ends else DEFAULT_MAX_STEPS)
        super().__init__(replace(plan, rules=rules, max_steps=limit))
        self.seen: Integers = np.zeros(len(rules), np.int64)
        """What each agent sees, or `IDLE`. It stays as it was when the market ends an episode."""
        self._rows = np.array([len(role.allowed) for role in plan.market.roles])
        self._staged, self._stage = bool(plan.market.objective.horizon), 0

    def _shortfalls(self, market: Market) -> None:
        """No regret is kept, so that a model too large to solve can still be played."""

    # Views are made again after a copy, in which they would no longer share memory.
    @cached_property
    def wanted(self) -> Integers:
        return self.memory.agents["wanted"]

    @cached_property
    def _status(self) -> Integers:
        return self.world.control["status"]

    @cached_property
    def _step(self) -> Integers:
        return self.memory.clock["step"]

    @cached_property
    def _look(self) -> Callable[..., None]:
        look = _looker(self.market.dynamics)
        return look.specialised(self.market.data, self.world.state, self.seen)

    def __getstate__(self) -> dict[str, Any]:
        made = "wanted", "_status", "_step", "_look"
        return {name: value for name, value in super().__getstate__().items() if name not in made}

    def begin(self, replication: int | None = None) -> None:
        """Start an episode. With a replication's number, all begins afresh, learning included."""
        if replication is not None:
            self.reset(replication)
        elif self._step[0]:  # otherwise the loop has just begun one
            self.memory.agents["waiting"] = self._step[0] = 0
            _abandon(self.world)
        self._stage = 0
        self._look(self.market.data, self.world.state, self.seen)

    def play(self) -> int:
        """Play one period. Returns `GO_ON`, `ENDED`, or `CUT` at the step limit."""
        self.advance(1)
        status: int = self._status.item()
        if status != ENDED:
            # After a cut the loop has begun the next episode, but `following` is still this one's.
            self._look(self.market.data, self.world.following, self.seen)
            if self._staged:
                self._stage += 1
                self.seen += self._stage * self._rows
        return status

    def outcomes(self) -> dict[str, float]:
        return dict(zip(self.market.outcomes, self.world.outcomes.tolist(), strict=True))


@compiled_in_place
def _abandon(world: World) -> None:
    draw_start(world.state, world.starts, world.start_lottery, world.control[0])


@cache
def _looker(dynamics: Dynamics) -> Compiled[[Any, Integers, Integers], None]:
    observe = dynamics.observe

    def look(data: Any, state: Integers, seen: Integers) -> None:
        for agent in range(len(seen)):
            seen[agent] = observe(data, state, agent)

    return compiled_in_place(look)
