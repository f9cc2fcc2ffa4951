"""The built option: its tree, and a policy told as an exercise boundary."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, positions
from marketsim.engine.agent import MarketAgent
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.findings import Findings
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Objective, Policies, Role
from marketsim.learning.policy import Policy, probabilities
from marketsim.markets.option.rule import DYNAMICS, EXERCISE, HOLD, Tree

if TYPE_CHECKING:
    from marketsim.markets.option.settings import Option

RARE = 1e-4
"""A learned boundary leaves out nodes that the policy reaches with a lower chance than this."""


class OptionHolder(MarketAgent):
    """Its properties describe the node at which it decides next."""

    def _now(self, column: str) -> float:
        return float(self.model.market.observations(0)[column].iloc[self.model.state[0]])

    @property
    def price(self) -> float:
        """Of the stock or the futures contract."""
        return self._now("price")

    @property
    def years_left(self) -> float:
        return self._now("years_left")

    @property
    def intrinsic_value(self) -> float:
        """What exercise would pay."""
        return self._now("intrinsic_value")


class OptionMarket(DecisionMarket):
    """Rewards are discounted to today, so an episode's total is the option's value."""

    dynamics = DYNAMICS
    episodic = True
    remedy = "Use fewer `steps`."
    data: Tree

    def __init__(self, terms: Option, objective: Objective) -> None:
        self.terms, length = terms, terms.years / terms.steps
        move, widths = terms.volatility * np.sqrt(length), np.arange(1, terms.steps + 2)
        steps = np.repeat(widths - 1, widths)
        self.years = steps * length
        self.prices = terms.spot * np.exp(move * (2 * positions(widths) - steps))
        self.sign = 1 if terms.right == "call" else -1
        self.intrinsic = np.maximum(self.sign * (self.prices - terms.strike), 0)
        self.chooses = (self.intrinsic > 0) & (steps < terms.steps)
        """For each node, whether there is anything to decide."""
        allowed = 1 + self.chooses.astype(np.int64)
        words = positions(allowed)
        words[-widths[-1] :] = np.where(self.intrinsic[-widths[-1] :] > 0, EXERCISE, 2)
        actions = np.array(["hold", "exercise", "expire"], object)[words]
        rise = (np.exp(terms.growth * length) - np.exp(-move)) / (2 * np.sinh(move))
        super().__init__(
            Tree(steps, self.intrinsic * np.exp(-terms.interest_rate * self.years), terms.steps),
            [Role("Holder", allowed, actions, by_pair=True, action_name="decision")],
            [0],
            objective,
            lotteries([[1 - rise, rise]]),
        )

    def agent_class(self, agent: int) -> type[Any]:
        return OptionHolder

    @cached_property
    def _nodes(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "step": self.data.steps,
                "years_left": np.maximum(self.terms.years - self.years, 0).round(12),
                "price": self.prices,
                "intrinsic_value": self.intrinsic,
            }
        )

    def observations(self, agent: int) -> pd.DataFrame:
        return self._nodes.copy(deep=False)

    def rules_of_thumb(self, agent: int) -> dict[str, Any]:
        return {"european": self.european, "exercise_at": self.exercise_at}

    def european(self) -> Policy:
        """Hold until expiry."""
        return np.full(len(self.prices), HOLD)

    def exercise_at(self, price: float) -> Policy:
        """Exercise once the price is at or past this one, and in the money."""
        exercised = self.chooses & (self.sign * (self.prices - price) >= 0)
        return np.asarray(exercised, np.int64)

    def _reach(self, policy: Policy) -> Floats:
        """For each node, the chance that the option is still held on getting there."""
        shares = self.occupancy(policy)
        return shares / shares[0]  # type: ignore[no-any-return]

    def _early(self, policy: Policy) -> Floats:
        """For each node, the policy's chance of exercising before expiry."""
        first = self.roles[0].first_pair
        return probabilities(policy, first)[first[1:] - 1] * self.chooses  # type: ignore[no-any-return]

    def explain(self, policy: Policy) -> Findings:
        found, reach, last = Findings(), self._reach(policy), self.data.steps == self.data.expiry
        early = reach * self._early(policy)
        found.add(
            early_exercise_probability=early.sum(),
            exercise_probability=early.sum() + reach[last & (self.intrinsic > 0)].sum(),
            years_held=(early + reach * last) @ self.years,
        )
        return found

    def _boundary(self, exercised: Any) -> pd.DataFrame:
        """At each step with any of these nodes, the one whose price is nearest to the strike."""
        by_step = self._nodes[exercised].groupby("step", as_index=False)
        nearest = by_step.first() if self.sign > 0 else by_step.last()
        return nearest[["step", "years_left", "price"]]  # type: ignore[no-any-return]

    def solve(self) -> Findings:
        found, european = super().solve(), self.value(self.european())
        values = self.solution.values
        found.add(
            european_value=european,
            early_exercise_premium=max(self.optimal_value - european, 0),
            delta=np.exp(self.terms.interest_rate * self.years[1])
            * (values[2] - values[1])
            / (self.prices[2] - self.prices[1]),
        )
        found.tables["optimal_boundary"] = self._boundary(self.optimal_policy() == EXERCISE)
        return found

    def details(self, policies: Policies) -> Findings:
        found = super().details(policies)
        chances = self._reach(policies[0]) * self._early(policies[0])
        found.tables["learned_boundary"] = self._boundary(chances >= RARE)
        return found
