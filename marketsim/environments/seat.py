"""One agent's spaces, and the way between its policies and those of outside libraries."""

from functools import cached_property
from operator import index
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from gymnasium import spaces

from marketsim.arrays import Array, positions
from marketsim.engine.policy_tables import layout
from marketsim.engine.tasks import MarketTask
from marketsim.errors import InputError, suggestion
from marketsim.learning.policy import Policy

Observation = Literal["number", "features"]


class Seat:
    """An agent's place in an environment.

    An action is a position among those allowed. Where the agent may have to wait, one more
    observation follows the market's, so that `IDLE`, which is -1, indexes it.
    """

    def __init__(self, task: MarketTask, observation: Observation, *, waits: bool) -> None:
        if observation not in (known := get_args(Observation)):
            raise InputError(
                f"There is no `observation` {observation!r}. {suggestion(observation, known)}"
            )
        self.task, self.name, self._waits = task, task.name, waits
        self.width, self.rows = int(task.allowed.max()), len(task.allowed) + waits
        self.action_space: spaces.Space[Any] = spaces.Discrete(self.width)
        self._allowed = np.append(task.allowed, 1)
        self._edge = np.repeat(np.array([1, 0], np.int8), self.width)
        self._features = self._encode() if observation == "features" else None
        self.observation_space: spaces.Space[Any] = (
            spaces.Discrete(self.rows)
            if self._features is None
            else spaces.Box(0.0, 1.0, self._features.shape[1:], np.float32)
        )

    @cached_property
    def observations(self) -> pd.DataFrame:
        """What each observation's number stands for."""
        return layout(self.task.market, self.task.agent)[0]

    def _encode(self) -> Array:
        """Numbers are scaled to [0, 1], and each word gets a column of its own."""
        table = pd.get_dummies(self.observations).to_numpy(np.float64)
        table = np.nan_to_num(table, nan=0.0, posinf=0.0, neginf=0.0)
        spans = np.ptp(table, axis=0)
        scaled = (table - table.min(axis=0)) / np.where(spans > 0, spans, 1)
        if self._waits:
            scaled = np.pad(scaled, (0, 1))
            scaled[-1, -1] = 1
        return scaled.astype(np.float32)  # type: ignore[no-any-return]

    def show(self, seen: int) -> Any:
        """The observation with this number, as a member of the observation space."""
        if self._features is None:
            return np.int64(seen % self.rows)
        return self._features[seen].copy()

    def mask(self, seen: int) -> Array:
        """1 for each action that is allowed, and 0 for the rest."""
        start = self.width - self._allowed.item(seen)
        return self._edge[start : start + self.width].copy()

    def position(self, action: Any) -> int:
        """The action as a plain number, if it is in the action space."""
        try:
            if 0 <= (position := index(action)) < self.width:
                return position
        except TypeError:
            pass
        raise InputError(
            f"{self.name} cannot play {action!r}. An action is a position, a whole number from 0 "
            f"to {self.width - 1}; `actions` tells what each stands for."
        )

    def actions(self, seen: int) -> list[Any]:
        """What each position stands for at this observation."""
        first = self.task.first_pair
        if not 0 <= seen < self.rows:
            raise InputError(f"{self.name} has observations 0 to {self.rows - 1}, not {seen}.")
        return self.task.actions[first[seen] : first[min(seen + 1, len(first) - 1)]].tolist()  # type: ignore[no-any-return]

    def policy(self, given: Any) -> Policy:
        """From a function of the observation, an array, a table, or a name such as "uniform"."""
        rows = len(self.task.allowed)
        if callable(given):
            given = np.array([given(self.show(seen)) for seen in range(rows)])
        if isinstance(given, pd.DataFrame):
            return self.task.named_policy(given.to_dict("records"))
        if isinstance(given, list) and not any(isinstance(row, dict) for row in given[:1]):
            given = np.array(given)
        if not isinstance(given, np.ndarray):
            return self.task.named_policy(given)
        if given.shape in ((rows,), (self.rows,)) and given.dtype.kind in "iu":
            self.position(int(given.min()))
            self.position(int(given.max()))
            return np.minimum(given[:rows].astype(np.int64), self.task.allowed - 1)
        if given.shape in ((rows, self.width), (self.rows, self.width)):
            return self._from_chances(given[:rows].astype(np.float64))
        raise InputError(
            f"A policy for {self.name} gives, for each of {rows:,} observations, a whole number or "
            f"{self.width:,} probabilities. This has shape {given.shape} and type {given.dtype}."
        )

    def _from_chances(self, chances: Array) -> Policy:
        totals, allowed = chances.sum(axis=1), self.task.allowed
        if not (chances.min() >= 0 and np.allclose(totals, 1, atol=1e-4)):
            raise InputError(
                f"The policy for {self.name} has rows that are not probabilities summing to 1. "
                "For a table of action values, hand back `values.argmax(axis=1)`."
            )
        # As in a step, a position that is not allowed stands for the last that is.
        starts = np.repeat(np.arange(len(allowed)) * self.width, allowed) + positions(allowed)
        return np.add.reduceat(chances.ravel(), starts) / np.repeat(totals, allowed)  # type: ignore[no-any-return]
