"""What the rules that learn action values share: step sizes, first values and guard rails."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from marketsim.arrays import Floats, Record
from marketsim.errors import InputError
from marketsim.jit import inline
from marketsim.learning.advice import advise, revalue_advised
from marketsim.learning.convergence import judge_exploration, judge_step_size
from marketsim.learning.exploration import Exploring
from marketsim.learning.greedy import Revalue, revalue
from marketsim.learning.memory import Fields, Memory
from marketsim.learning.mind import Mind
from marketsim.learning.policy import PolicyDescription
from marketsim.learning.rule import Remarks
from marketsim.learning.schedules import ShareSchedule, counts_visits, knot
from marketsim.learning.task import Task
from marketsim.learning.ways import Ways
from marketsim.settings import Count, NonNegative, Settings

type StepSize = Callable[[Memory, Record, int, int], float]
"""(memory, me, pair, now) -> the step size of this update, which it counts if it needs to."""


@inline
def step_size_by_time(memory: Memory, me: Record, pair: int, now: int) -> float:
    return memory.schedules[me.step_size, now]  # type: ignore[no-any-return]


@inline
def step_size_counting(memory: Memory, me: Record, pair: int, now: int) -> float:
    memory.visits[pair] += 1
    column = knot(memory.visits[pair]) if me.steps_by_visits else now
    return memory.schedules[me.step_size, column]  # type: ignore[no-any-return]


class Updating(NamedTuple):
    """The functions from which a rule's update is built."""

    step_size: StepSize
    revalue: Revalue


class RandomValues(Settings):
    """First values that are drawn for each state and action."""

    distribution: Literal["uniform", "normal"]
    """Uniform takes `low` and `high`; normal takes `mean` and `std`."""
    low: float | None = None
    """The lowest value."""
    high: float | None = None
    """The highest value."""
    mean: float | None = None
    """The mean."""
    std: NonNegative | None = None
    """The standard deviation."""

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        wanted = ("low", "high") if self.distribution == "uniform" else ("mean", "std")
        if tuple(self.model_dump(exclude_none=True))[1:] != wanted:
            raise ValueError(f"a {self.distribution} distribution takes {' and '.join(wanted)}")
        if (self.low or 0) > (self.high or 0):
            raise ValueError("give `high` above `low`")
        return self

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        if self.distribution == "uniform":
            return rng.uniform(self.low or 0, self.high or 0, count)
        return rng.normal(self.mean or 0, self.std or 0, count)


class ValueRule(Exploring):
    """A rule that moves each action's value towards a target, and prefers the best valued."""

    step_size: ShareSchedule = "n ** -0.7"
    """How far a value moves towards its target. For a lone agent that looks ahead in a market with
    no end, with a `discount` γ and no centring, the default falls 1 / (3 − 3γ) times as slowly."""
    initial_value: float | str | RandomValues = 0.0
    """The first value of every action: a number, a distribution, or a name that the market has."""
    forbidden: tuple[float | str, ...] = ()
    """A guard rail: actions that it never plays."""

    advice: PolicyDescription | None = None
    """Being told: a policy to follow until the evidence says otherwise. A rule of thumb, a table,
    `{ results = folder }`, or `{ model = changes }` for the optimum of an approximate model."""
    evidence: Count = 30
    """The updates that the advice and a better valued action each need before it is dropped."""
    observe: bool | PolicyDescription = False
    """Watching: `true` to learn from comparable agents, or a table of logged history."""
    deduce: Literal["actions", "states"] | None = None
    """Deduction: also learn what the other actions, or all states and actions, would have given."""
    induce: Literal["model"] | None = None
    """Induction: estimate shocks and rivals' play, and take the values from DP on that."""

    fields: ClassVar[Fields] = {"step_size": "u8", "steps_by_visits": "u8", "evidence": "i8"}

    def ways(self) -> Ways:
        log = self.observe if isinstance(self.observe, list) else None
        if log is None and not isinstance(self.observe, bool):
            raise InputError("`observe` takes true, or a table of logged history.")
        deduce = None if self.induce else self.deduce
        return Ways(deduce, self.observe is True, log, bool(self.induce))

    def filled_in(self, task: Task) -> dict[str, Any]:
        # Trying things teaches nothing that each shock does not already tell.
        informed = task.shocks_are_common and (self.induce or self.deduce == "states")
        unset = "epsilon" not in self.model_fields_set and self.explore == "epsilon-greedy"
        return super().filled_in(task) | ({"epsilon": 0.0} if informed and unset else {})

    @property
    def _held_back(self) -> bool:
        """Whether the best valued action may have to wait to become the greedy one."""
        return self.advice is not None or bool(self.explore_within)

    def needs_visits(self) -> bool:
        """Whether `Memory.visits` must be counted."""
        return super().needs_visits() or counts_visits(self.step_size) or self._held_back

    def updating(self) -> Updating:
        return Updating(
            step_size_counting if self.needs_visits() else step_size_by_time,
            revalue_advised if self._held_back else revalue,
        )

    def schedules(self) -> dict[str, tuple[float | str, float]]:
        return super().schedules() | {"step_size": (self.step_size, 1.0)}

    def prepare(self, mind: Mind) -> None:
        super().prepare(mind)
        task, values = mind.task, mind.values
        mind.write(
            step_size=mind.schedule("step_size"), steps_by_visits=counts_visits(self.step_size)
        )
        if isinstance(self.initial_value, str):
            values[:] = task.initial_values(self.initial_value)
        elif not isinstance(self.initial_value, RandomValues):
            values[:] = self.initial_value
        self._rule_out(task, values)
        if self.advice is not None:
            mind.write(evidence=self.evidence)
            advise(mind, task.named_policy(self.advice))

    def _rule_out(self, task: Task, values: Floats) -> None:
        for action in self.forbidden:
            values[task.pairs_of(action, "forbidden")] = -np.inf
        starts = task.first_pair[:-1]
        if not np.isfinite(np.maximum.reduceat(values, starts)).all():
            raise InputError(
                f"`forbidden` leaves {task.name} without any action in some states. Allow more."
            )
        if len(dominated := task.dominated()):
            narrowed = values.copy()
            narrowed[dominated] = -np.inf
            has_others = np.isfinite(np.maximum.reduceat(narrowed, starts))
            np.copyto(values, narrowed, where=np.repeat(has_others, task.allowed))

    def restart(self, mind: Mind) -> None:
        if isinstance(self.initial_value, RandomValues):
            mind.values[:] += self.initial_value.draw(mind.rng(), mind.task.pairs)

    def learns_its_exploration(self) -> bool:
        """Whether its values are those of the policy that it plays, exploration included."""
        return False

    def remarks(self, mind: Mind) -> Remarks:
        task, ways = mind.task, self.ways()
        if ways.induce:
            return Remarks()
        said = [judge_step_size(self.step_size, task.total)]
        if self.explore_within and not ways.deduce:
            said.append("Exploration stays near the greedy action, so it may miss a better one.")
        elif not ways.deduce:
            on_policy = self.learns_its_exploration()
            said.append(judge_exploration(self.explore, self.exploration, task.total, on_policy))
        if not task.alone:
            said = [" ".join([*said, "No conditions assure convergence if rivals learn too."])]
        return Remarks(notes=tuple(said))

    def action_values(self, mind: Mind) -> Floats:
        return mind.values.copy()
