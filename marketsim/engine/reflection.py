"""Experiences that an agent did not live: those it watched, deduced, or read in a log.

Deduction calls the market's rule with only what the agent saw of the shock, and only for states
and actions whose result that is enough to tell. So nothing hidden reaches an update.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers, Record
from marketsim.engine.dynamics import ENDED, Dynamics
from marketsim.engine.world import World
from marketsim.jit import Compiled, compiled_in_place, inline, signed, unsigned
from marketsim.learning.acting import conduct
from marketsim.learning.memory import Experience, Memory
from marketsim.learning.rule import Behaviour
from marketsim.learning.ways import Transitions

ACTIONS, STATES = 1, 2


class Reflection(NamedTuple):
    """Who reflects in which way, the counts that induction needs, and scratch space."""

    deduces: Integers
    watches: Integers
    states: Integers
    """All of them, if an agent deduces for every state."""
    exact: Floats
    """For each shock of each lottery, how often it was seen."""
    at_least: Floats
    plays: Floats
    """For each pair of each agent, how often it was played."""
    state: Integers
    following: Integers
    actions: Integers
    rewards: Floats
    outcomes: Floats


@inline
def stage_start(world: World, memory: Memory, me: Record, ahead: int) -> int:
    """The agent's first row, `ahead` periods from now; or -1 past the horizon."""
    horizon, step = signed(world.control[0].horizon), signed(memory.clock[0].step) + ahead
    if not horizon:
        return signed(me.first_row)  # type: ignore[no-any-return]
    return signed(me.first_row) + step * (signed(me.row_count) // horizon) if step < horizon else -1


@inline
def ruled_out(memory: Memory, pair: int) -> bool:
    """Whether the agent never plays the pair, and so has no value of it to update."""
    return memory.values[pair] == -np.inf  # type: ignore[no-any-return]


@cache
def reflector(
    dynamics: Dynamics,
    behaviours: tuple[Behaviour, ...],
    deduces: bool,
    watches: bool,
    counts: bool,
) -> Callable[..., None]:
    """The period loop's witness for these ways of learning."""
    observe, settle, lottery, perceive, sight = dynamics
    imagine = conduct(behaviours).imagine

    @inline
    def suppose(
        world: World,
        memory: Memory,
        me: Record,
        number: int,
        position: int,
        reward: float,
        onward: int,
        now: int,
    ) -> None:
        """Learn from an action in a row, which led to the observation `onward`, or -1 to an end."""
        pair = unsigned(memory.rows[number].first + position)
        if ruled_out(memory, pair):
            return
        start = stage_start(world, memory, me, 1)
        next_row, next_pair, weight = unsigned(number), pair, 0.0
        if onward >= 0 and start >= 0:
            next_row, weight = unsigned(start + onward), me.discount
            next_pair = unsigned(memory.rows[next_row].greedy)
        imagine(
            memory, me, Experience(unsigned(number), pair, reward, weight, next_row, next_pair), now
        )

    @inline
    def deduce_row(
        data: Any, world: World, memory: Memory, mine: Reflection, agent: int, number: int, now: int
    ) -> None:
        me, state, actions = memory.agents[agent], mine.state, mine.actions
        drawn = lottery(data, world.state, world.actions)
        limit = sight(data, world.state, world.actions)
        shock, first = min(world.control[0].shock, limit), signed(memory.rows[number].first)
        for position in range(signed(memory.rows[number].count)):
            actions[agent] = position
            if first + position == signed(me.pair) or ruled_out(memory, first + position):
                continue
            # Asking instead whether this shock was seen in full would favour low shocks.
            if lottery(data, state, actions) != drawn or sight(data, state, actions) > limit:
                continue
            status = settle(
                data, state, actions, shock, mine.following, mine.rewards, mine.outcomes
            )
            perceive(data, state, actions, shock, mine.rewards, me)
            onward = -1 if status == ENDED else signed(observe(data, mine.following, agent))
            if status == ENDED or onward >= 0:
                suppose(world, memory, me, number, position, mine.rewards[agent], onward, now)

    @inline
    def deduce(
        data: Any, world: World, memory: Memory, mine: Reflection, agent: int, now: int
    ) -> None:
        me, everywhere = memory.agents[agent], mine.deduces[agent] == STATES
        for other in range(len(world.actions)):
            mine.actions[other] = world.actions[other]
        for seen in range(len(mine.states) if everywhere else 1):
            for part in range(len(mine.state)):
                mine.state[part] = mine.states[seen, part] if everywhere else world.state[part]
            number = stage_start(world, memory, me, 0) + seen if everywhere else signed(me.row)
            deduce_row(data, world, memory, mine, agent, number, now)

    @inline
    def watch(data: Any, world: World, memory: Memory, agent: int, now: int) -> None:
        me, ended = memory.agents[agent], world.control[0].status == ENDED
        for other in range(len(world.actions)):
            if other != agent and memory.agents[other].group == me.group:
                seen = signed(observe(data, world.state, other))
                onward = -1 if ended else signed(observe(data, world.following, other))
                if seen >= 0 and (ended or onward >= 0):
                    number, action = signed(me.first_row) + seen, world.actions[other]
                    suppose(world, memory, me, number, action, world.rewards[other], onward, now)

    @inline
    def count(data: Any, world: World, mine: Reflection) -> None:
        first = world.lotteries.first[lottery(data, world.state, world.actions)]
        shock, limit = world.control[0].shock, sight(data, world.state, world.actions)
        if shock < limit:
            mine.exact[first + shock] += 1
        else:
            mine.at_least[first + limit] += 1

    @inline
    def reflect(data: Any, world: World, memory: Memory, mine: Reflection, now: int) -> None:
        if counts:
            count(data, world, mine)
        for agent in range(len(world.actions)):
            acted = observe(data, world.state, agent) >= 0
            if counts and acted:
                mine.plays[memory.agents[agent].pair] += 1
            if deduces and acted and mine.deduces[agent]:
                deduce(data, world, memory, mine, agent, now)
            if watches and mine.watches[agent]:
                watch(data, world, memory, agent, now)

    return reflect


@cache
def reader(behaviours: tuple[Behaviour, ...]) -> Compiled[[Memory, int, Transitions], None]:
    """A function that has an agent learn from each logged transition in turn."""
    imagine = conduct(behaviours).imagine

    def read(memory: Memory, agent: int, log: Transitions) -> None:
        me = memory.agents[agent]
        for line in range(len(log.rows)):
            number = me.first_row + unsigned(log.rows[line])
            pair = unsigned(memory.rows[me.first_row].first + log.pairs[line])
            if ruled_out(memory, pair):
                continue
            next_row, next_pair, weight = number, pair, 0.0
            if log.next_rows[line] >= 0:
                next_row, weight = me.first_row + unsigned(log.next_rows[line]), me.discount
                next_pair = unsigned(memory.rows[next_row].greedy)
            experience = Experience(number, pair, log.rewards[line], weight, next_row, next_pair)
            imagine(memory, me, experience, unsigned(0))

    return compiled_in_place(read)
