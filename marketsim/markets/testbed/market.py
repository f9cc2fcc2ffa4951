"""The built testbed. With one state, its exact values need no solver."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats, Integers, Record
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.dynamics import GO_ON, Dynamics, first_part
from marketsim.engine.findings import Findings
from marketsim.engine.market import Objective, Policies, Role
from marketsim.errors import InputError
from marketsim.jit import compiled_in_place, inline, unsigned
from marketsim.learning.policy import Policy, is_certain
from marketsim.learning.streams import normal, scramble, uniform
from marketsim.learning.values import RandomValues

STREAM = np.dtype([("stream", "u8")])


class Arms(NamedTuple):
    means: Floats
    shortfalls: Floats
    """The best mean less each arm's. The period loop reads it for the regret."""
    noise: float
    drift: float


@inline
def settle(
    arms: Arms,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    rewards[0], following[0] = arms.means[unsigned(actions[0])], 0
    return GO_ON


@inline
def perceive(
    arms: Arms, state: Integers, actions: Integers, shock: int, rewards: Floats, chance: Record
) -> None:
    """Add the noise, and let the means drift. Only play does either: grading holds them still."""
    rewards[0] += arms.noise * normal(chance)
    if arms.drift:
        best = -np.inf
        for arm in range(len(arms.means)):
            arms.means[arm] += arms.drift * normal(chance)
            best = max(best, arms.means[arm])
        for arm in range(len(arms.means)):
            arms.shortfalls[arm] = best - arms.means[arm]


@compiled_in_place
def _draw(streams: Array, even: bool, base: float, width: float, means: Floats) -> None:
    """Making a NumPy generator would take as long as a thousand pulls."""
    own = streams[0]
    own.stream = scramble(own.stream)  # the noise goes on from the seed itself
    for arm in range(len(means)):
        means[arm] = base + width * (uniform(own) if even else normal(own))


def expected_best(means: RandomValues, count: int) -> float:
    """The mean of the highest of `count` draws."""
    if means.distribution == "uniform":
        return (means.low or 0) + ((means.high or 0) - (means.low or 0)) * count / (count + 1)
    from scipy.special import ndtr

    points = np.linspace(-10, 10, 4001)
    density = count * np.exp(-(points**2) / 2) / np.sqrt(2 * np.pi) * ndtr(points) ** (count - 1)
    return (means.mean or 0) + (means.std or 0) * float(np.trapezoid(points * density, points))


class TestbedMarket(DecisionMarket):
    """Each replication has its own means, and is graded against them as they stand at its end."""

    dynamics = Dynamics(first_part, settle, perceive=perceive)
    hidden = "In the testbed it sees only what the arm that it pulled has paid."
    reachable = np.ones(1, np.bool_)
    data: Arms

    def __init__(
        self,
        means: RandomValues | tuple[float, ...],
        count: int,
        noise: float,
        drift: float,
        objective: Objective,
    ) -> None:
        self._means, self._count, self._drawn = means, count, False
        self._worth = 1 / (1 - (objective.discount or 0))
        role = Role("agent", np.array([count]), np.arange(1, count + 1), action_name="arm")
        super().__init__(self._arms(0, noise, drift), [role], [0], objective)

    def _arms(self, seed: int, noise: float, drift: float) -> Arms:
        if isinstance(given := self._means, RandomValues):
            means, even = np.empty(self._count), given.distribution == "uniform"
            width = given.std or (given.high or 0) - (given.low or 0)
            _draw(
                np.array([seed], STREAM), even, given.mean or given.low or 0.0, float(width), means
            )
        else:
            means = np.array(given)
        return Arms(means, means[means.argmax()] - means, noise, drift)

    def redraw(self, seed: int) -> Self:
        drawn = copy(self)
        drawn.data, drawn._drawn = self._arms(seed, self.data.noise, self.data.drift), True
        return drawn

    @property
    def _unknown(self) -> bool:
        """Whether it stands for all replications, whose means differ."""
        return not self._drawn and isinstance(self._means, RandomValues)

    @property
    def optimal_value(self) -> float:
        return self._worth * float(self.data.means[self.data.means.argmax()])

    def optimal_policy(self, agent: int = 0) -> Policy:
        if self._unknown or (self.data.drift and not self._drawn):
            raise InputError(
                "No one arm is the best when the means are drawn or drift. List the `means`, and "
                "leave out `drift`."
            )
        best: Policy = np.argmax(self.data.means, keepdims=True)
        return best

    def shortfalls(self) -> Floats:
        return self.data.shortfalls

    def _mean(self, of_arms: Floats, policy: Policy) -> float:
        return float(of_arms[policy[0]] if is_certain(policy) else of_arms @ policy)

    def value(self, policy: Policy) -> float:
        return self._worth * self._mean(self.data.means, policy)

    def state_values(self, policy: Policy) -> Floats:
        return np.array([self.value(policy)])

    def reward_scale(self, agent: int) -> float:
        if not isinstance(means := self._means, RandomValues):
            spread = float(np.std(means))
        else:
            spread = means.std or ((means.high or 0) - (means.low or 0)) / 12**0.5
        return float(np.hypot(spread, self.data.noise)) or 1.0

    def solve(self) -> Findings:
        found = Findings()
        if self._unknown and isinstance(self._means, RandomValues):
            found.add(optimal_value=self._worth * expected_best(self._means, self._count))
        else:
            found.add(optimal_value=self.optimal_value)
        return found

    def benchmarks(self) -> Findings:
        return self.solve()

    def grade(self, policies: Policies) -> Findings:
        found = self.progress(policies)
        best = self._mean(self.data.shortfalls == 0, policies[0])
        found.add(optimal_value=self.optimal_value, best_arm_share=best)
        return found

    def details(self, policies: Policies) -> Findings:
        """The table `arms`: each one's true mean."""
        table = pd.DataFrame({"arm": self.roles[0].actions, "mean": self.data.means})
        return Findings(tables={"arms": table})
