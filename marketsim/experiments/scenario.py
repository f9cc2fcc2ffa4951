"""The top of a scenario, and where one comes from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, InstanceOf, PlainValidator

from marketsim.dp import Method
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.experiments.changes import apply, split_key, unpack
from marketsim.experiments.files import find_scenario
from marketsim.experiments.spelling import fold_scenario
from marketsim.experiments.syntax import read_toml
from marketsim.experiments.validation import located
from marketsim.learning.rule import Rule
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Count, Settings

MAX_REPLICATIONS = 1_000_000
MAX_EVENTS = 1_000


def _keep_table(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError(f"give a table of keys, not {given!r}")
    return given


KeptTable = Annotated[dict[str, Any], PlainValidator(_keep_table)]
"""A table that is checked later, by the class that its `kind` or `rule` names."""


class Event(Settings):
    """A change of the market's parameters midway. The learners carry on."""

    period: Count
    """The first period in which it holds, counting from 1."""
    set: dict[str, Any] = Field(min_length=1)
    """The new values by dotted key, such as `{ "market.marginal_cost" = 1.5 }`."""


class Scenario(Settings):
    """A market, how its agents learn, and what to compare."""

    title: str = ""
    """The heading of the results."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The same seed gives the same numbers, on any number of workers."""
    replications: int = Field(default=8, ge=1, le=MAX_REPLICATIONS)
    """How many times learning is repeated, each with its own random numbers."""
    periods: Count | None = None
    """How long to learn. By default a million, in a market that never ends."""
    episodes: Count | None = None
    """How many episodes to learn for. By default 100,000, in a market that ends."""
    max_steps: Count | None = None
    """The most periods in an episode."""
    stop_when_stable: Count | None = None
    """Stop once no greedy action has changed for this many periods."""
    discount: float | None = Field(default=None, ge=0, le=1)
    """For learners and solver alike. Left out: long-run average reward, or an episode's total."""
    horizon: Count | None = None
    """A finite number of stages."""
    solver: Method | None = None
    """The method of dynamic programming. By default it is picked to suit the model."""
    market: InstanceOf[MarketSettings] | KeptTable
    """`kind` and that market's settings."""
    learner: InstanceOf[Rule] | KeptTable = Field(default={})
    """How every agent learns: `rule` and its settings."""
    agents: dict[str, InstanceOf[Rule] | KeptTable] = Field(default={})
    """Agents' own learners by name. Without `rule`, one changes only the keys that it gives."""
    events: tuple[Event, ...] = Field(default=(), max_length=MAX_EVENTS)
    """Changes of the market midway. Grading uses the last regime."""
    sweep: dict[str, Any] = Field(default={})
    """Dotted keys with lists of values. Every combination runs."""
    cases: dict[str, dict[str, Any]] = Field(default={})
    """Named sets of changes, each compared with the scenario as it stands."""

    @property
    def objective(self) -> Objective:
        return Objective(self.discount, self.horizon, self.solver)


type Given = str | os.PathLike[str] | Scenario | Mapping[str, Any]
"""A file, a shipped scenario's name, a `Scenario`, or its keys in a dictionary."""


@dataclass(frozen=True)
class Source:
    """A scenario as the user gave it, not yet checked."""

    data: Mapping[str, Any]
    folder: Path
    """What its paths are relative to."""
    file: Path | None = None

    @property
    def name(self) -> str:
        """What its results are called. A results folder's own scenario takes that name."""
        if self.file and self.file.stem == "scenario" and (self.folder / "manifest.json").exists():
            return self.folder.name
        return self.file.stem if self.file else "scenario"

    @property
    def place(self) -> str:
        """What messages call it."""
        return self.file.name if self.file else ""

    def changed(self, changes: Mapping[str, Any]) -> Self:
        with located(self.place):
            listed = [(split_key(key), value) for key, value in changes.items()]
            return replace(self, data=apply(self.data, listed))


def open_source(given: Given | Source, changes: Mapping[str, Any] | None = None) -> Source:
    """The scenario with `changes` made, which are values by dotted key."""
    if isinstance(given, str | os.PathLike):
        file = find_scenario(given)
        with located(file.name):
            given = Source(fold_scenario(read_toml(file)), file.resolve().parent, file)
    elif isinstance(given, Scenario | Mapping):
        given = Source(dict(unpack(given)), Path.cwd())
    elif not isinstance(given, Source):
        raise InputError(f"A scenario is a file, a name, a Scenario or a dict, not {given!r}.")
    return given.changed(changes or {})
