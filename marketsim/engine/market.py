"""The contract of a market: its rule, its agents' roles, and what it can tell about play."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marketsim.arrays import Array, Floats, Integers, offsets, positions
from marketsim.dp import Method
from marketsim.engine.dynamics import Dynamics
from marketsim.engine.findings import Findings
from marketsim.engine.lotteries import Lotteries, lotteries
from marketsim.errors import InputError
from marketsim.learning.policy import Policy

type Policies = Sequence[Policy]
"""One policy for each role, in their order."""


class Profile(list[Policy]):
    """Policies with the state in which learning left play, which picks among their limit cycles."""

    def __init__(self, policies: Policies = (), state: Integers | None = None) -> None:
        super().__init__(policies)
        self.state = state


def resting_state(market: Market, policies: Policies) -> Integers | None:
    """Where several agents' endless play goes on from. None stands for the market's own start."""
    goes_on = isinstance(policies, Profile) and len(policies) > 1 and not market.episodic
    return policies.state if goes_on else None  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Objective:
    """What agents and solver maximise, from the top of the scenario."""

    discount: float | None = None
    horizon: int | None = None
    solver: Method | None = None


@dataclass(frozen=True, eq=False)
class Role:
    """One agent's place in a market."""

    name: str
    allowed: Integers
    """For each observation, the number of allowed actions: at least 1."""
    actions: Array
    """The action at each position as users name it, a number or a word; or each pair's action."""
    by_pair: bool = False
    """Whether `actions` has an entry for each pair."""
    group: str | None = None
    """Agents of one group have the same observations and actions, and can learn from each other."""
    action_name: str = "action"
    """The action's column in tables, such as "order" or "markup"."""

    @cached_property
    def first_pair(self) -> Integers:
        return offsets(self.allowed)

    @cached_property
    def pair_actions(self) -> Array:
        """For each pair, its action."""
        return self.actions if self.by_pair else self.actions[positions(self.allowed)]

    def label(self, observations: Any, chosen: Any) -> Any:
        """The actions at these positions."""
        return self.actions[self.first_pair[observations] + chosen if self.by_pair else chosen]


class Market:
    """A built market. Threads share it, so nothing changes it but `settle` on a `fork`.

    A subclass has `dynamics`, as a class attribute or a property so that the market pickles. Every
    method has a default that is derived from the rule. Override one to add metrics, or where the
    market's structure offers a faster route.
    """

    outcomes: Sequence[str] = ()
    """The names of the numbers that `settle` writes to `outcomes`."""
    episodic = False
    """Whether `settle` can return `ENDED`."""
    series: Integers | None = None
    """Shocks that training meets in this order, again and again, instead of drawing them."""
    hidden: str | None = None
    """If agents cannot see rivals' actions and the shock: why, and the setting that shows them."""
    remedy = "Use fewer states or actions."
    """What would shrink a model that is too large."""
    listed = False
    """Whether it has one agent, whose observation tells the whole state. See `DecisionMarket`."""
    separable = False
    """A promise that speeds tabulation of a `listed` market that never ends: no action picks
    the lottery, and each moves the next state's number and the reward alike for every shock."""

    def __init__(
        self,
        data: Any,
        roles: Sequence[Role],
        start: ArrayLike,
        objective: Objective,
        shocks: Lotteries | None = None,
        start_weights: ArrayLike | None = None,
    ) -> None:
        """`start` is one state, or several to draw from: evenly, or by `start_weights`."""
        self.data, self.roles, self.objective = data, tuple(roles), objective
        self.starts = np.ascontiguousarray(np.atleast_2d(start), np.int64)
        even = np.ones(len(self.starts))
        self.start_lottery = lotteries([even if start_weights is None else start_weights])
        self.lotteries = lotteries() if shocks is None else shocks

    @property
    def dynamics(self) -> Dynamics:
        raise NotImplementedError

    @property
    def names(self) -> list[str]:
        return [role.name for role in self.roles]

    def fork(self) -> Self:
        """A copy for one thread, if `settle` writes to scratch space in `data`."""
        return self

    def redraw(self, seed: int) -> Self:
        """The market of one replication, if each draws its own parameters."""
        return self

    def agent_class(self, agent: int) -> type[Any]:
        """The `MarketAgent` subclass that shows this agent in the market's own words."""
        from marketsim.engine.agent import MarketAgent

        return MarketAgent

    def observations(self, agent: int) -> pd.DataFrame:
        """A row for each of the agent's observations, in the user's terms."""
        return pd.DataFrame({"state": np.arange(len(self.roles[agent].allowed))})

    def solve(self) -> Findings:
        """The known-model answers."""
        return Findings()

    def benchmarks(self) -> Findings:
        """The known-model answers as a run shows them, under names that `grade` does not use.

        It is called once, before threads share the market.
        """
        return self.solve()

    def grade(self, policies: Policies) -> Findings:
        """The metrics of one replication's final policies."""
        from marketsim.engine.grading import grade_play

        return grade_play(self, policies)

    def progress(self, policies: Policies) -> Findings:
        """A few cheap metrics, which the first replications record as they learn."""
        return Findings()

    def details(self, policies: Policies) -> Findings:
        """Tables for figures and notebooks, which the first replications record."""
        return Findings()

    def review(self, replications: Sequence[Policies]) -> Findings:
        """What only several replications together can show, such as cross-play."""
        return Findings()

    def replay(self, policies: Policies, seed: int, periods: int | None = None) -> pd.DataFrame:
        """The policies played period by period, with a row for each."""
        from marketsim.engine.replay import replay_table

        return replay_table(self, policies, seed, periods)

    def anticipate(self, play: Policies, shocks: Lotteries, periods: int) -> list[Floats] | None:
        """A faster route for induction: each agent's action values, or NaN where it has no idea.

        `play` and `shocks` were estimated from this many periods. Each row of values may be off by
        a constant.
        """
        return None

    def optimal_policy(self, agent: int) -> Policy:
        raise InputError(
            "This market has no optimal policy, because what is best for one agent depends on the "
            'others. Use a rule that learns, or "fixed".'
        )

    def shortfalls(self) -> Floats | None:
        """For each pair of a lone agent, what playing it loses against the optimum."""
        return None

    def rules_of_thumb(self, agent: int) -> Mapping[str, Callable[..., Policy]]:
        """Policies by name. `{ name = x }` calls one with `x`, and a bare name with nothing."""
        return {}

    def initial_values(self, agent: int) -> Mapping[str, Callable[[], Floats]]:
        """Values for each pair, by the name that `initial_value` can give."""
        return {}

    def dominated(self, agent: int) -> Integers:
        """Pairs that common sense rules out, without knowledge of the shocks' distribution."""
        return np.zeros(0, np.int64)

    def reward_scale(self, agent: int) -> float:
        """The standard deviation of the agent's reward when all play at random."""
        return float(self._random_spread[agent]) or 1.0

    @cached_property
    def _random_spread(self) -> Floats:
        from marketsim.engine.replay import random_rewards

        return random_rewards(self).std(axis=0)
