"""How a rule with action values tries other actions than the greedy one.

epsilon-greedy   any action with chance ε, and otherwise the greedy one
softmax          P(a) ∝ exp(Q(s, a) / τ)
ucb              the highest Q(s, a) + c √(ln n(s) / n(s, a)), and untried actions first
"""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import model_validator

from marketsim.arrays import Array, Floats, Record
from marketsim.jit import compiled_in_place, inline, signed, unsigned
from marketsim.learning.greedy import fair_greedy
from marketsim.learning.memory import NO_ADVICE, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy
from marketsim.learning.rule import Choose, Rule
from marketsim.learning.scaling import money_unit, scaled
from marketsim.learning.schedules import Schedule, ShareSchedule, counts_visits, knot
from marketsim.learning.streams import below, uniform
from marketsim.learning.task import Task
from marketsim.settings import Count

KEYS = {"epsilon-greedy": "epsilon", "softmax": "temperature", "ucb": "confidence"}
"""The setting that says how much each way explores."""
SCALED_DEFAULTS: dict[str, float | str] = {"temperature": "0.01 ** (t / T)", "confidence": 2.0}
"""In units of the spread of rewards."""


@inline
def exploration_now(schedules: Floats, me: Record, row: Record, now: int) -> float:
    """The agent's exploration setting. The row's visits include this one, if it is one."""
    column = knot(max(row.visits, unsigned(1))) if me.explores_by_visits else now
    return schedules[me.exploration, column]  # type: ignore[no-any-return]


@inline
def within_reach(me: Record, row: Record) -> tuple[int, int]:
    """The first pair that it may explore, and the one after the last."""
    low, high = signed(row.first), signed(row.first) + signed(row.count)
    if me.reach:
        low = max(low, signed(row.greedy) - me.reach)
        high = min(high, signed(row.greedy) + me.reach + 1)
    return low, high


@inline
def exploit(memory: Memory, me: Record, row: Record) -> int:
    """Behind a guard rail, an untried action that ties with the greedy one is still off limits."""
    return unsigned(row.greedy) if me.reach else fair_greedy(memory, me, row)


@inline
def epsilon_greedy(memory: Memory, me: Record, number: int, now: int) -> int:
    row = memory.rows[number]
    if uniform(me) >= exploration_now(memory.schedules, me, row, now):
        return exploit(memory, me, row)
    low, high = within_reach(me, row)
    pair = unsigned(low) + below(me, high - low)
    while memory.values[pair] == -np.inf and pair != row.greedy:
        pair = unsigned(low) + below(me, high - low)
    return pair  # type: ignore[no-any-return]


@inline
def softmax(memory: Memory, me: Record, number: int, now: int) -> int:
    """An exact draw by rejection, which needs two exponentials or so and not one for each action.

    Every other action is proposed as if it had the runner-up's weight, and is kept in proportion
    to its own. None weighs more than the greedy one, which may be advice.
    """
    row = memory.rows[number]
    temperature = me.exploration_unit * exploration_now(memory.schedules, me, row, now)
    if not temperature > 0:
        return exploit(memory, me, row)
    greedy, top = unsigned(row.greedy), memory.values[row.greedy]
    low, high = within_reach(me, row)
    ceiling = min(row.runner_up, top)
    others = (high - low - 1) * np.exp((ceiling - top) / temperature)
    while uniform(me) * (1 + others) >= 1:
        pair = unsigned(low) + below(me, high - low - 1)
        pair += unsigned(pair >= greedy)
        if uniform(me) < np.exp((memory.values[pair] - ceiling) / temperature):
            return pair  # type: ignore[no-any-return]
    return greedy  # type: ignore[no-any-return]


@inline
def upper_bound(memory: Memory, me: Record, number: int, now: int) -> int:
    """The pair with the highest bound or, among equals, any with equal chance."""
    row = memory.rows[number]
    confidence = me.exploration_unit * exploration_now(memory.schedules, me, row, now)
    width = confidence * np.sqrt(np.log(signed(row.visits)))
    chosen, top = unsigned(row.greedy), memory.values[row.greedy]
    low, high = within_reach(me, row)
    highest, ties = -np.inf, 0
    for pair in range(unsigned(low), unsigned(high)):
        if memory.values[pair] > -np.inf:
            tries = memory.visits[pair]
            bound = min(memory.values[pair], top) + width / np.sqrt(tries) if tries else np.inf
            if bound > highest:
                chosen, highest, ties = pair, bound, 1
            elif bound == highest:
                ties += 1
                if uniform(me) * ties < 1:
                    chosen = pair
    return chosen  # type: ignore[no-any-return]


class Exploring(Rule):
    """The settings of exploration."""

    explore: Literal["epsilon-greedy", "softmax", "ucb"] = "epsilon-greedy"
    """How it explores. Left out, a `temperature` means softmax and a `confidence` means UCB."""
    epsilon: ShareSchedule = 0.2
    """The chance of a random action, with epsilon-greedy exploration."""
    temperature: Schedule | None = None
    """τ of softmax, in money. Left out, it falls from the spread of rewards to 1% of that."""
    confidence: Schedule | None = None
    """c of UCB, in money. Left out, it is twice the spread of rewards."""
    explore_within: Count | None = None
    """A guard rail: explore only actions at most this many places from the greedy one."""

    fields: ClassVar[Fields] = {
        "exploration": "u8",
        "exploration_unit": "f8",
        "explores_by_visits": "u8",
        "reach": "i8",
    }

    @model_validator(mode="before")
    @classmethod
    def _explore_as_the_keys_imply(cls, given: Any) -> Any:
        if isinstance(given, dict) and "explore" not in given:
            for way in ("softmax", "ucb"):
                if given.get(KEYS[way]) is not None:
                    return given | {"explore": way}
        return given

    @property
    def exploration(self) -> float | str:
        """The schedule of the way in which it explores."""
        key = KEYS[self.explore]
        given: float | str | None = getattr(self, key)
        return SCALED_DEFAULTS[key] if given is None else given

    def chooser(self, task: Task) -> Choose:
        ways = {"epsilon-greedy": epsilon_greedy, "softmax": softmax, "ucb": upper_bound}
        return ways[self.explore]

    def needs_visits(self) -> bool:
        """Whether `Memory.visits` must be counted."""
        return self.explore == "ucb"

    def schedules(self) -> dict[str, tuple[float | str, float]]:
        key = KEYS[self.explore]
        return {key: (self.exploration, 1.0 if key == "epsilon" else np.inf)}

    def filled_in(self, task: Task) -> dict[str, Any]:
        key = KEYS[self.explore]
        return {key: scaled(self.exploration, task)} if getattr(self, key) is None else {}

    def prepare(self, mind: Mind) -> None:
        key = KEYS[self.explore]
        mind.write(
            exploration=mind.schedule(key),
            exploration_unit=money_unit(mind.task) if getattr(self, key) is None else 1,
            explores_by_visits=counts_visits(self.exploration),
            reach=self.explore_within or 0,
        )

    def exploring_policy(self, mind: Mind) -> Policy | None:
        if self.explore == "ucb":
            return None  # its choice turns on counts that every step changes
        chances, memory = np.zeros(mind.task.pairs), mind.memory
        # Numba finds the types of plain arrays far faster than those of a named tuple.
        parts = memory.agents, memory.rows, memory.values, memory.schedules, memory.clock
        _write_chances(*parts, mind.agent, self.explore == "softmax", chances)
        return chances


@compiled_in_place
def _write_chances(
    agents: Array,
    rows: Array,
    values: Floats,
    schedules: Floats,
    clock: Array,
    agent: int,
    soft: bool,
    chances: Floats,
) -> None:
    """Each of the agent's pairs gets the chance that `epsilon_greedy` or `softmax` gives it now."""
    me, now = agents[agent], knot(max(clock[0].count, unsigned(1)))
    first = signed(rows[me.first_row].first)
    for number in range(me.first_row, me.first_row + me.row_count):
        row = rows[number]
        amount, top = (
            me.exploration_unit * exploration_now(schedules, me, row, now),
            values[row.greedy],
        )
        exploring = (1.0 if amount > 0 else 0.0) if soft else amount
        (low, high), total = within_reach(me, row), 0.0
        for pair in range(low, high):
            if exploring and values[pair] > -np.inf:
                weight = np.exp(min(values[pair] - top, 0.0) / amount) if soft else 1.0
                chances[pair - first], total = weight, total + weight
        for pair in range(low, high):
            chances[pair - first] *= exploring / max(total, 1.0)
        if me.reach or row.advice != NO_ADVICE:
            low, high = signed(row.greedy), signed(row.greedy) + 1
        ties = 0
        for pair in range(low, high):
            ties += values[pair] == top
        for pair in range(low, high):
            chances[pair - first] += (1 - exploring) * (values[pair] == top) / ties
