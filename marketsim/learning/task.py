"""What a rule is told about the problem that its agent faces."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from marketsim.arrays import Array, Floats, Integers, offsets
from marketsim.errors import InputError, suggestion
from marketsim.learning.policy import Policy, likeliest
from marketsim.learning.ways import Transitions


@dataclass(eq=False)
class Task(ABC):
    """One agent's problem. The engine makes it from a market."""

    name: str
    allowed: Integers
    """For each observation, the number of allowed actions."""
    discount: float | None
    episodic: bool
    alone: bool
    """Whether it is the only agent."""
    total: int
    """The `T` of schedules."""
    max_steps: int | None
    """The longest episode."""

    @cached_property
    def first_pair(self) -> Integers:
        return offsets(self.allowed)

    @property
    def pairs(self) -> int:
        return int(self.first_pair[-1])

    @property
    def averages(self) -> bool:
        """Whether the aim is the long-run average reward."""
        return self.discount is None and not self.episodic

    @property
    @abstractmethod
    def actions(self) -> Array:
        """For each pair, its action as users name it: a number or a word."""

    @abstractmethod
    def named_policy(self, description: Any) -> Policy:
        """The policy that a user described.

        A description is "uniform", "optimal", an action's value, one of the market's rules of
        thumb such as `{ base_stock = 19 }`, a table, `{ results = folder }`, a function of the
        observation's columns, or a `Policy` array.
        """

    @abstractmethod
    def initial_values(self, name: str) -> Floats:
        """For each pair, the value that the market offers under this name."""

    @abstractmethod
    def transitions(self, rows: Sequence[Mapping[str, Any]]) -> Transitions:
        """A logged history, from rows in the user's terms."""

    @property
    @abstractmethod
    def shocks_are_common(self) -> bool:
        """Whether the agent is alone, and what it does has no bearing on the shocks it meets."""

    @abstractmethod
    def reward_scale(self) -> float:
        """The usual size of a difference between rewards, for defaults that fit any currency."""

    @abstractmethod
    def dominated(self) -> Integers:
        """The pairs that the market knows to be no part of any sensible policy."""

    def pairs_of(self, action: float | str, key: str) -> Integers:
        """The pairs whose action is `action`, which the user gave as `key`."""
        actions = self.actions
        if actions.dtype.kind in "iuf" and not isinstance(action, str):
            found = np.flatnonzero(np.isclose(actions, action, rtol=1e-6, atol=1e-12))
        else:
            spelled = action if isinstance(action, str) else f"{action:g}"
            found = np.flatnonzero(np.char.lower(actions.astype(str)) == spelled.lower())
        if not len(found):
            known = np.unique(actions)
            if known.dtype.kind in "iuf" and not isinstance(action, str):
                nearest = np.sort(known[np.argsort(np.abs(known - action))[:2]])
                hint = f"The nearest are {' and '.join(f'{value:.7g}' for value in nearest)}."
            else:
                hint = suggestion(action, known)
            raise InputError(f"`{key}`: {self.name} has no action {action!r}. {hint}")
        return found

    def always(self, action: float | str, key: str) -> Policy:
        """The policy that plays `action` or, where that is not allowed, the nearest action."""
        wanted = self.actions[self.pairs_of(action, key)[0]]
        numeric = self.actions.dtype.kind in "iuf"
        distances = np.abs(self.actions - wanted) if numeric else self.actions != wanted
        return likeliest(-distances.astype(np.float64), self.first_pair)
