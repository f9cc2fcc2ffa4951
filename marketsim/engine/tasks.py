"""A market, as one of its agents' rules sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.logs import read_transitions
from marketsim.engine.market import Market
from marketsim.engine.policy_tables import policy_from_function, policy_from_rows
from marketsim.errors import InputError, suggestion
from marketsim.learning.policy import Policy, is_certain
from marketsim.learning.task import Task
from marketsim.learning.ways import Transitions


@dataclass(eq=False)
class MarketTask(Task):
    """With a `horizon`, its observations are the market's, once for each stage."""

    market: Market
    agent: int

    def _staged(self, values: Array) -> Array:
        return np.tile(values, self.market.objective.horizon or 1)

    @cached_property
    def actions(self) -> Array:
        return self._staged(self.market.roles[self.agent].pair_actions)

    def named_policy(self, description: Any) -> Policy:
        if isinstance(description, np.ndarray):
            return self._checked(description)
        if isinstance(description, list):
            return policy_from_rows(self.market, self.agent, description)
        if callable(description):
            return policy_from_function(self.market, self.agent, description)
        if description == "uniform":
            return np.repeat(1 / self.allowed, self.allowed)
        if description == "optimal":
            return self.market.optimal_policy(self.agent)
        known = self.market.rules_of_thumb(self.agent)
        if isinstance(description, dict):
            name = next(iter(description), "")
            if len(description) == 1 and name in known:
                return self._rule_of_thumb(name, description[name])
            if description.keys() == {"action"}:
                return self.always(description["action"], "action")
            hint = suggestion(name, [*known, "action", "file", "results", "model"])
            raise InputError(f"There is no policy {description!r} in this market. {hint}")
        if description in known:
            return self._rule_of_thumb(description)
        if isinstance(description, str) and description not in self.actions.astype(str):
            hint = suggestion(description, ["uniform", "optimal", *known])
            raise InputError(f"There is no policy {description!r} in this market. {hint}")
        return self.always(description, "policy")

    def _rule_of_thumb(self, name: str, *given: Any) -> Policy:
        try:
            return self._staged(self.market.rules_of_thumb(self.agent)[name](*given))
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            shown = repr(given[0]) if given else "no value"
            raise InputError(f"The rule of thumb `{name}` cannot take {shown}: {error}") from error

    def _checked(self, policy: Policy) -> Policy:
        right: bool | np.bool_
        if is_certain(policy):
            right = (
                policy.shape == self.allowed.shape
                and ((policy >= 0) & (policy < self.allowed)).all()
            )
        else:
            right = policy.shape == (self.pairs,) and policy.min() >= 0
            right = right and np.allclose(np.add.reduceat(policy, self.first_pair[:-1]), 1)
        if not right:
            raise InputError(
                f"A policy for {self.name} is {len(self.allowed):,} integers, each the position of "
                f"an allowed action, or {self.pairs:,} probabilities that sum to 1 in each state."
            )
        return policy

    def initial_values(self, name: str) -> Floats:
        known = self.market.initial_values(self.agent)
        if name not in known:
            hint = suggestion(name, known) if known else "Give a number or a distribution."
            raise InputError(f"This market has no `initial_value` {name!r}. {hint}")
        return self._staged(known[name]())

    def transitions(self, rows: Sequence[Mapping[str, Any]]) -> Transitions:
        return read_transitions(self.market, self.agent, rows)

    @property
    def shocks_are_common(self) -> bool:
        return self.alone and (self.market.separable or len(self.market.lotteries.first) == 2)

    def reward_scale(self) -> float:
        return self.market.reward_scale(self.agent)

    def dominated(self) -> Integers:
        endless = not self.market.objective.horizon
        return self.market.dominated(self.agent) if endless else np.zeros(0, np.int64)
