"""The exact course of a market in which every agent's policy is fixed."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from marketsim import dp
from marketsim.arrays import Floats, Integers
from marketsim.engine.market import Market, Policies, resting_state
from marketsim.engine.tabulation import tabulate


class Response(NamedTuple):
    """An agent's value from the states that play settles in, and the best that it could get."""

    value: float
    best_value: float
    policy: Integers
    """For each of `states`, the position of the best action."""
    states: Integers


class Play:
    """The Markov chain of the states that play reaches. Raises `TooLargeError` past the limits."""

    def __init__(self, market: Market, policies: Policies, start: Integers | None = None) -> None:
        """Play begins in `start`, or where learning left it, or as the market does."""
        start = resting_state(market, policies) if start is None else start
        self.market, self.policies = market, policies
        starts = market.starts if start is None else np.atleast_2d(start)
        self.model, self.states, details = tabulate(market, starts, policies)
        self.start = np.zeros(len(self.states))
        """For each state, the probability that play begins there."""
        self.start[: len(starts)] = market.start_lottery.probabilities if start is None else 1
        self.rewards: Floats = details[:, : len(market.roles)]
        """Expected, by state and agent."""
        self.outcomes: Floats = details[:, len(market.roles) :]
        """Expected, by state and outcome."""
        self._only_action = np.zeros(len(self.states), np.int64)

    @cached_property
    def occupancy(self) -> Floats:
        """The long-run share of periods in each state; or of an episode's, if play ends."""
        return dp.occupancy(self.model, self._only_action, self.start)

    @cached_property
    def mean_rewards(self) -> Floats:
        """Each agent's reward per period."""
        return self.occupancy @ self.rewards

    @cached_property
    def mean_outcomes(self) -> dict[str, float]:
        """Each outcome per period."""
        means = self.occupancy @ self.outcomes
        return dict(zip(self.market.outcomes, means.tolist(), strict=True))

    def values(self, agent: int) -> Floats:
        """The agent's value in each state, by the market's objective."""
        model = self.model._replace(rewards=np.ascontiguousarray(self.rewards[:, agent]))
        return dp.evaluate(model, self._only_action, self.market.objective.discount)

    def best_response(self, agent: int) -> Response:
        """The best that the agent could do against the others' policies, if it saw the state."""
        weights = self.start if self.market.episodic else self.occupancy
        settled = np.flatnonzero(weights)
        model, states, _ = tabulate(self.market, self.states[settled], self.policies, agent)
        objective = self.market.objective
        best = dp.solve(model, objective.discount, method=objective.solver)
        value = float(weights[settled] @ self.values(agent)[settled])
        best_value = float(weights[settled] @ best.values[: len(settled)])
        return Response(value, max(value, best_value), best.policy, states)
