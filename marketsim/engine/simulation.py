"""One replication of a plan as it is played: its arrays, and calls of the period loop."""

from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np

from marketsim.arrays import Integers, buffer
from marketsim.engine.loop import UNROLLED, Features, draw_start, no_witness, period_loop
from marketsim.engine.lotteries import Lotteries
from marketsim.engine.market import Market, Profile
from marketsim.engine.plan import Plan
from marketsim.engine.world import CONTROL, NEVER, World
from marketsim.jit import compiled_in_place
from marketsim.learning.learners import Learners
from marketsim.learning.streams import open_stream, stream_key

CALL_SECONDS = 0.05
"""Compiled code cannot be interrupted, so a long run is cut into calls of about this length."""
_NOTHING = np.zeros(0)


class Simulation:
    """The state of play. `reset` begins a replication, and `advance` plays it."""

    def __init__(self, plan: Plan, replication: int = 0) -> None:
        self.plan, market = plan, plan.market
        names = [role.group or agent for agent, role in enumerate(market.roles)]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        self.learners = Learners(plan.rules, plan.tasks, [numbers[n] for n in names], plan.seed)
        self.memory = self.learners.memory
        self._regimes = [market.fork(), *(event.market.fork() for event in plan.events)]
        self._call_periods = 64
        self._teaching = None
        if any(any(rule.ways()) for rule in plan.rules):
            from marketsim.engine.teaching import Teaching

            self._teaching = Teaching(plan, self.learners)
        self.extra: Any = self._extra()
        parts, agents = market.starts.shape[1], len(market.roles)
        self.world = World(
            buffer(parts, np.int64),
            buffer(parts, np.int64),
            buffer(agents, np.int64),
            buffer(agents),
            buffer(len(market.outcomes)),
            buffer(1, CONTROL),
            marks=np.append(plan.marks, NEVER),
            history=np.zeros((len(plan.marks), agents + 1)),
            **self._parts_of(market),
        )
        control = self.world.control
        control["key"], control["by_episode"] = stream_key(plan.seed, ""), bool(plan.episodes)
        control["last_count"] = control["stable"] = NEVER
        control["max_steps"], control["horizon"] = (
            plan.max_steps or 0,
            market.objective.horizon or 0,
        )
        control["mark_count"] = plan.marks[0]
        self._fresh_control = control.view(np.uint8).copy()
        self._entered: Market | None = None
        self.reset(replication)

    def _extra(self) -> Any:
        return self._teaching.reflection if self._teaching else 0

    def _series(self, market: Market) -> Integers | None:
        return market.series

    def _shortfalls(self, market: Market) -> Any:
        return market.shortfalls()

    def _parts_of(self, market: Market) -> dict[str, Any]:
        series, shortfalls = self._series(market), self._shortfalls(market)
        return {
            "lotteries": market.lotteries,
            "starts": market.starts,
            "start_lottery": market.start_lottery,
            "series": np.ascontiguousarray(() if series is None else series, np.int64),
            "shortfalls": _NOTHING if shortfalls is None else shortfalls,
        }

    def features(self) -> Features:
        plan, world = self.plan, self.world
        agents, parts = len(world.actions), len(world.state)
        return Features(
            agents=agents if agents <= UNROLLED else 0,
            parts=parts if parts == 1 else 0,
            draws=not all(regime.lotteries.certain for regime in self._regimes),
            series=bool(len(world.series)),
            episodes=plan.ends or bool(plan.max_steps),
            staged=bool(plan.market.objective.horizon),
            regret=bool(len(world.shortfalls)),
            witness=self._teaching.witness(plan.market) if self._teaching else no_witness,
        )

    @cached_property
    def _play(self) -> Callable[..., int]:
        loop = period_loop(self.market.dynamics, self.learners.behaviours(), self.features())
        return loop.specialised(self.market.data, self.world, self.memory, self.extra, 0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_play"}

    def reset(self, replication: int) -> None:
        """Go back to period 0, with this replication's random numbers."""
        self.replication, self.period, self._regime = replication, 0, 0
        self.world.control.view(np.uint8)[:] = self._fresh_control
        self.learners.restart(replication)
        first = self.plan.market
        self._draw_seed = _begin(self.world, first.starts, first.start_lottery, replication)
        self._enter(0)
        self._next_plan = NEVER
        if self._teaching:
            self._teaching.restart()
            self._next_plan = self._teaching.plan(self.market, 0)

    def _enter(self, regime: int) -> None:
        events = self.plan.events
        self._regime, self.market = regime, self.drawn(regime)
        self._next_event = events[regime].period - 1 if regime < len(events) else NEVER
        if self.market is not self._entered:
            self._entered = self.market
            self.world = self.world._replace(**self._parts_of(self.market))

    def drawn(self, regime: int) -> Market:
        """This replication's market in one of the plan's regimes."""
        return self._regimes[regime].redraw(self._draw_seed)

    def finish(self, count: int | None = None, check: Callable[[], None] | None = None) -> bool:
        """Play up to this count, or the plan's end. Returns whether play was stable before that."""
        plan, control = self.plan, self.world.control
        control["last_count"] = last = count or plan.total
        try:
            if plan.stop_when_stable:
                if plan.events:
                    self.advance(plan.events[-1].period - self.period, check)
                control["stable"] = plan.stop_when_stable
            self.advance(NEVER if plan.episodes else last - self.period, check)
        finally:
            control["last_count"] = control["stable"] = NEVER
        return self.count < last

    def advance(self, periods: int, check: Callable[[], None] | None = None) -> int:
        """Play this many periods, and return how many were played.

        `check` is called about every `CALL_SECONDS`, and may raise to stop the run.
        """
        began, last = self.period, self.period + periods
        while self.period < last:
            while self.period >= self._next_event:
                self._enter(self._regime + 1)
                self.memory.clock["changed"] = self.period
                if self._teaching:
                    self._next_plan = self._teaching.begin_regime(self.period)
            wanted = min(last, self._next_event, self._next_plan) - self.period
            if wanted > self._call_periods:
                wanted, played = self._call_periods, self._timed_call()
                if check:
                    check()
            else:
                played = self._play(self.market.data, self.world, self.memory, self.extra, wanted)
            self.period += played
            if self._teaching and self.period == self._next_plan:
                self._next_plan = self._teaching.plan(self.market, self.period)
                if check:
                    check()
            if played < wanted:
                break
        return self.period - began

    def _timed_call(self) -> int:
        play, periods, started = self._play, self._call_periods, perf_counter()
        played = play(self.market.data, self.world, self.memory, self.extra, periods)
        if played == periods:
            growth = CALL_SECONDS / max(perf_counter() - started, 1e-6)
            self._call_periods = max(1, int(periods * min(growth, 16)))
        return played

    @property
    def count(self) -> int:
        """The periods or, in a run of episodes, the episodes that are over."""
        return int(self.memory.clock["count"][0])

    @property
    def final(self) -> Market:
        """This replication's market in the last regime."""
        return self.market if self._next_event == NEVER else self.drawn(-1)

    def policies(self) -> Profile:
        """What each agent would play now, with exploration off."""
        pairs = zip(self.learners.rules, self.learners.minds, strict=True)
        return Profile([rule.final_policy(mind) for rule, mind in pairs], self.world.state.copy())


@compiled_in_place
def _begin(world: World, starts: Integers, start_lottery: Lotteries, replication: int) -> int:
    control = world.control[0]
    open_stream(control, replication)
    for agent in range(len(world.actions)):
        world.actions[agent], world.rewards[agent] = 0, 0.0
    for outcome in range(len(world.outcomes)):
        world.outcomes[outcome] = 0.0
    seed: int = control.stream
    draw_start(world.state, starts, start_lottery, control)
    return seed
