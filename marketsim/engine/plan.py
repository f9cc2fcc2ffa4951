"""Everything that decides a run's numbers, but the replication."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Integers
from marketsim.engine.market import Market
from marketsim.engine.tasks import MarketTask
from marketsim.errors import InputError
from marketsim.learning.learners import check_pairs
from marketsim.learning.rule import Rule
from marketsim.learning.schedules import MAX_COUNT

DEFAULT_PERIODS = 1_000_000
DEFAULT_EPISODES = 100_000
DEFAULT_MAX_STEPS = 10_000
HISTORY_BLOCKS = 40
MAX_AGENTS = 10_000


class Event(NamedTuple):
    """A change of regime. `market` holds from this period on, counting from 1."""

    period: int
    market: Market


@dataclass(eq=False)
class Plan:
    """A market, its agents' rules, and how long they learn."""

    market: Market
    """As it is at the start."""
    rules: Sequence[Rule]
    """One for each role."""
    seed: int = 0
    periods: int | None = None
    episodes: int | None = None
    max_steps: int | None = None
    stop_when_stable: int | None = None
    events: Sequence[Event] = ()

    def __post_init__(self) -> None:
        market, horizon = self.market, self.market.objective.horizon
        if len(market.roles) > MAX_AGENTS:
            raise InputError(
                f"The market has {len(market.roles):,} agents. The limit is {MAX_AGENTS:,}."
            )
        if horizon and len(market.roles) > 1:
            raise InputError("`horizon` needs a market with one agent. Leave it out.")
        check_pairs(
            sum(int(role.allowed.sum()) for role in market.roles) * (horizon or 1), market.remedy
        )
        self._settle_length()
        self.events = sorted(self.events, key=lambda event: event.period)
        for event in self.events:
            self._check(event)
        pairs = zip(self.rules, self.tasks, strict=True)
        self.rules = [rule.model_copy(update=rule.filled_in(task)) for rule, task in pairs]

    def _settle_length(self) -> None:
        if self.periods and self.episodes:
            raise InputError("Give `periods` or `episodes`, not both.")
        if self.episodes and not (self.ends or self.max_steps):
            raise InputError(
                "This market never ends. Give `periods`, or `episodes` with `max_steps`."
            )
        if not (self.periods or self.episodes):
            self.episodes, self.periods = (
                (DEFAULT_EPISODES, None) if self.ends else (None, DEFAULT_PERIODS)
            )
        if self.total >= MAX_COUNT:
            raise InputError(f"A run can have {MAX_COUNT - 1:,} `periods` or `episodes` at most.")
        if self.market.episodic and not self.market.objective.horizon:
            self.max_steps = self.max_steps or DEFAULT_MAX_STEPS

    def _check(self, event: Event) -> None:
        if self.periods and event.period > self.periods:
            raise InputError(
                f"The event at `period` {event.period:,} comes after the run's last, "
                f"{self.periods:,}. Move it earlier, or raise `periods`."
            )
        before, after = self.market, event.market
        same = before.dynamics == after.dynamics and before.names == after.names
        if not same or not all(
            np.array_equal(old.allowed, new.allowed) and np.array_equal(old.actions, new.actions)
            for old, new in zip(before.roles, after.roles, strict=True)
        ):
            raise InputError(
                f"The event at `period` {event.period:,} changes who acts, what they see or what "
                "they can do, so they could not carry on. Compare such settings with `[cases]`."
            )

    @property
    def ends(self) -> bool:
        """Whether episodes end of themselves."""
        return self.market.episodic or bool(self.market.objective.horizon)

    @property
    def total(self) -> int:
        """The periods or episodes of a whole run."""
        return self.episodes or self.periods or 0

    @property
    def unit(self) -> str:
        """What `total` counts."""
        return "episode" if self.episodes else "period"

    @property
    def final(self) -> Market:
        """The last regime, which grading uses."""
        return self.events[-1].market if self.events else self.market

    @cached_property
    def tasks(self) -> list[MarketTask]:
        market = self.market
        stages = market.objective.horizon or 1
        return [
            MarketTask(
                name=role.name,
                allowed=np.tile(role.allowed, stages),
                discount=market.objective.discount,
                episodic=self.ends,
                alone=len(market.roles) == 1,
                total=self.total,
                max_steps=market.objective.horizon or self.max_steps,
                market=market,
                agent=agent,
            )
            for agent, role in enumerate(market.roles)
        ]

    @cached_property
    def marks(self) -> Integers:
        """The counts at which a block of history ends: evenly spaced, and on a log scale."""
        even = np.linspace(0, self.total, HISTORY_BLOCKS + 1)[1:]
        decades = 10 ** (np.arange(4 * 13) / 4)
        events = [event.period - 1 for event in self.events if self.periods and event.period > 1]
        return np.unique(np.ceil([*even, *decades[decades < self.total], *events])).astype(np.int64)

    def equations(self) -> dict[str, str]:
        """The update that each agent runs, by its name."""
        pairs = zip(self.rules, self.tasks, strict=True)
        planned = "Q = the optimal action values of the estimated model"
        return {
            task.name: planned if rule.ways().induce else rule.equation(task)
            for rule, task in pairs
        }
