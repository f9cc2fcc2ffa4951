"""The contract of a learning rule: its settings, and the compiled functions that carry it out."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from marketsim.arrays import Floats, Record
from marketsim.jit import inline
from marketsim.learning.memory import Experience, Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import Policy
from marketsim.learning.task import Task
from marketsim.learning.ways import Ways
from marketsim.settings import Settings

MAX_LOGGED_STEPS = 10_000

type Choose = Callable[[Memory, Record, int, int], int]
"""(memory, me, row, now) -> the pair to play, unsigned. `now` is the knot of `t`."""
type Learn = Callable[[Memory, Record, Experience, int], None]
"""(memory, me, experience, now)"""
type Close = Callable[[Memory, Record, int], None]
"""(memory, me, now), after the last experience of an episode."""


@inline
def learn_nothing(memory: Memory, me: Record, experience: Experience, now: int) -> None:
    pass


@inline
def close_nothing(memory: Memory, me: Record, now: int) -> None:
    pass


class Behaviour(NamedTuple):
    """A rule as `inline` functions. Cache factories, so that like rules share a loop."""

    choose: Choose
    learn: Learn = learn_nothing
    after_choosing: bool = False
    """Whether it learns from a decision only once it has made the next, as Sarsa does."""
    close: Close = close_nothing
    imagine: Learn = learn_nothing
    """Learns from an experience that was watched or deduced."""


class Space(NamedTuple):
    """The lengths of an agent's parts of `Memory.spare` and `Memory.links`."""

    spare: int = 0
    links: int = 0


class Remarks(NamedTuple):
    """What a rule reports about one agent's training."""

    metrics: Mapping[str, float] = {}
    notes: tuple[str, ...] = ()


class Rule(Settings):
    """How an agent chooses and learns. A rule overrides `behaviour`, and what else it needs."""

    rule: str
    """The learning rule."""
    log_steps: int = Field(default=0, ge=0, le=MAX_LOGGED_STEPS)
    """Log this many decisions of the first replication, update by update, in the table `steps`."""

    fields: ClassVar[Fields] = {}
    """What it adds to the agent's record. Fields start at 0."""
    learns: ClassVar[bool] = True

    def behaviour(self, task: Task) -> Behaviour:
        """Its compiled functions. Raise `InputError` if it makes no sense for the task."""
        raise NotImplementedError

    def equation(self, task: Task) -> str:
        """The update that runs, in plain text."""
        raise NotImplementedError

    def schedules(self) -> dict[str, tuple[float | str, float]]:
        """Its schedules by key, each with the highest value that it may take."""
        return {}

    def ways(self) -> Ways:
        return Ways()

    def space(self, task: Task) -> Space:
        return Space()

    def prepare(self, mind: Mind) -> None:
        """Write what every replication starts from: settings to the record, and first values."""

    def restart(self, mind: Mind) -> None:
        """Write what differs between replications, drawing from `mind.rng()`."""

    def answer(self, mind: Mind) -> int:
        """The reply when the behaviour calls `ask_python(memory.python, agent)`."""
        raise NotImplementedError

    def final_policy(self, mind: Mind) -> Policy:
        """What it would play with exploration off."""
        return mind.greedy()

    def exploring_policy(self, mind: Mind) -> Policy | None:
        """What it plays now, exploration included, if that differs from the final policy."""
        return None

    def action_values(self, mind: Mind) -> Floats | None:
        """For each pair, what it has learned."""
        return None

    def predictions(self, mind: Mind) -> Floats | None:
        """For a rule that predicts, each observation's estimated value under the final policy."""
        return None

    def eligibility(self, mind: Mind) -> dict[int, float]:
        """The traces of its last update, by place among its action values or predictions."""
        return {}

    def remarks(self, mind: Mind) -> Remarks:
        return Remarks()

    def filled_in(self, task: Task) -> dict[str, Any]:
        """The defaults that depend on the task, by key."""
        return {}
