"""The one period loop, compiled for the market, rules and features in use."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from marketsim.arrays import Integers, Record
from marketsim.engine.dynamics import ENDED, Dynamics
from marketsim.engine.lotteries import Lotteries, draw
from marketsim.engine.world import CUT, STRETCH, Log, World
from marketsim.jit import Compiled, compiled_in_place, inline, signed, unsigned
from marketsim.learning.acting import conduct, credit
from marketsim.learning.memory import Memory
from marketsim.learning.rule import Behaviour
from marketsim.learning.schedules import knot

UNROLLED = 4
"""Loops over at most this many agents, or parts of the state, are compiled for their length."""


@inline
def no_witness(data: Any, world: World, memory: Memory, extra: Any, now: int) -> None:
    pass


class Features(NamedTuple):
    """What a run uses. The rest is left out of its loop."""

    agents: int
    """Their number, or 0 to read it at run time."""
    parts: int
    """The state's length, or 0 likewise."""
    draws: bool
    series: bool
    episodes: bool
    staged: bool
    """Whether agents also see the stage of a finite horizon."""
    regret: bool
    perceived: bool = True
    """Whether rewards pass through the market's `perceive`."""
    witness: Callable[..., None] = no_witness
    """(data, world, memory, extra, now) is called once a period has settled, before the state moves
    on. `extra` is the last array that the loop was given."""


@inline
def draw_start(state: Integers, starts: Integers, lottery: Lotteries, control: Record) -> None:
    start = draw(lottery, 0, control) if len(starts) > 1 else 0
    for part in range(len(state)):
        state[part] = starts[start, part]


@inline
def record_history(world: World, memory: Memory, control: Record) -> None:
    for agent in range(len(memory.agents)):
        world.history[control.mark, agent] = memory.agents[agent].total
    world.history[control.mark, len(memory.agents)] = control.regret
    control.mark += unsigned(1)
    control.mark_count = world.marks[control.mark]


@inline
def close_stretch(control: Record) -> None:
    control.worst_stretch = max(control.worst_stretch, control.regret - control.stretch)
    control.stretch = control.regret


@cache
def logger(dynamics: Dynamics) -> Callable[..., None]:
    """A witness that writes each period to a `Log`."""
    observe = dynamics.observe

    @inline
    def write(data: Any, world: World, memory: Memory, log: Log, now: int) -> None:
        line = memory.clock[0].period
        log.shocks[line], log.episodes[line] = world.control[0].shock, memory.clock[0].episode
        for part in range(len(world.state)):
            log.states[line, part] = world.state[part]
        for agent in range(len(world.actions)):
            log.observations[line, agent] = observe(data, world.state, agent)
            log.actions[line, agent] = world.actions[agent]
            log.rewards[line, agent] = world.rewards[agent]
        for outcome in range(len(world.outcomes)):
            log.outcomes[line, outcome] = world.outcomes[outcome]

    return write


@cache
def period_loop(
    dynamics: Dynamics, behaviours: tuple[Behaviour, ...], features: Features
) -> Compiled[[Any, World, Memory, Any, int], int]:
    """A function that plays at most `periods` periods, and returns how many it played."""
    observe, settle, lottery, perceive, _ = dynamics
    act, finish, _ = conduct(behaviours)
    fixed_agents, fixed_parts, draws, series, episodes, staged, regret, perceived, witness = (
        features
    )

    @inline
    def row_of(data: Any, world: World, memory: Memory, agent: int) -> int:
        seen, me = signed(observe(data, world.state, agent)), memory.agents[unsigned(agent)]
        if seen < 0:
            return -1
        if staged:
            seen += signed(memory.clock[0].step * (me.row_count // world.control[0].horizon))
        return signed(me.first_row) + seen  # type: ignore[no-any-return]

    @inline
    def end_episode(data: Any, world: World, memory: Memory, ended: bool, now: int) -> None:
        clock, control = memory.clock[0], world.control[0]
        for agent in range(len(world.actions)):
            onward = -1 if ended else row_of(data, world, memory, agent)
            finish(memory, memory.agents[agent], onward, now)
        control.status = ENDED if ended else CUT
        control.cuts += unsigned(not ended)
        clock.step = 0
        clock.episode += unsigned(1)
        draw_start(world.state, world.starts, world.start_lottery, control)

    def play(data: Any, world: World, memory: Memory, extra: Any, periods: int) -> int:
        clock, control = memory.clock[0], world.control[0]
        state, actions, rewards = world.state, world.actions, world.rewards
        agents = fixed_agents if fixed_agents else len(actions)
        for played in range(periods):
            if clock.count >= control.last_count or clock.period - clock.changed >= control.stable:
                return played
            now = knot(clock.count + unsigned(1))
            for agent in range(agents):
                row = row_of(data, world, memory, agent)
                if row >= 0:
                    pair = act(memory, memory.agents[unsigned(agent)], unsigned(row), now)
                    actions[unsigned(agent)] = pair - unsigned(memory.rows[unsigned(row)].first)
                    if regret:
                        control.regret += world.shortfalls[pair]
            shock = 0
            if series:
                shock = world.series[clock.period % unsigned(len(world.series))]
            elif draws:
                shock = draw(world.lotteries, lottery(data, state, actions), control)
            status = settle(data, state, actions, shock, world.following, rewards, world.outcomes)
            control.shock, control.status = shock, status
            for agent in range(agents):
                memory.agents[unsigned(agent)].total += rewards[unsigned(agent)]
            if perceived:
                perceive(data, state, actions, shock, rewards, control)
            for agent in range(agents):
                credit(memory.agents[unsigned(agent)], rewards[unsigned(agent)])
            witness(data, world, memory, extra, now)
            for part in range(fixed_parts if fixed_parts else len(state)):
                state[unsigned(part)] = world.following[unsigned(part)]
            clock.period += unsigned(1)
            if regret and clock.period % unsigned(STRETCH) == 0:
                close_stretch(control)
            if episodes:
                clock.step += unsigned(1)
                ended = status == ENDED or clock.step == control.horizon
                if ended or clock.step == control.max_steps:
                    end_episode(data, world, memory, ended, now)
                elif control.by_episode:
                    continue
            clock.count += unsigned(1)
            if clock.count == control.mark_count:
                record_history(world, memory, control)
        return periods

    return compiled_in_place(play)
