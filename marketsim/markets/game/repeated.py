"""What every repeated game has: a history, a limit cycle, equilibria and cross-play."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.dynamics import Dynamics
from marketsim.engine.findings import Findings
from marketsim.engine.grading import NOISE, SIMULATED_PERIODS, WARM_UP, Means
from marketsim.engine.limits import TooLargeError
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Market, Objective, Policies, Role
from marketsim.engine.play import Play
from marketsim.engine.replay import roll_out
from marketsim.errors import InputError
from marketsim.learning.policy import is_certain
from marketsim.markets.game.deviations import Deviator
from marketsim.markets.game.history import History, digits_of
from marketsim.markets.game.rule import STANDING, VIEWS, look_up, repeated

MOST_MIXED_PROFILES = 2_000_000
"""Random policies that reach more profiles than this, over all states, are simulated."""
MOST_SIMULATED_MOVES = 2_000_000
MOST_ROWS = 1_000
"""Periods in the table of a limit cycle, and equilibria in theirs."""
REVIEWED_STATES = 500_000
"""A review covers as many replications as have this many states in all, and at least eight."""
CERTAIN = np.ones(1)


def defined(found: Findings) -> Findings:
    """Without the metrics that have no meaning here, which are NaN."""
    found.metrics = {key: value for key, value in found.metrics.items() if not np.isnan(value)}
    return found


class RepeatedGame(Market):
    """Players who meet in one stage game, period after period.

    `stage` is a table of rewards and outcomes by level and profile. A subclass whose stage is too
    large for one gives its own `pay` and `sampled_payoffs`.
    """

    pay: Callable[..., None]

    def __init__(
        self,
        stage: Any,
        history: History,
        names: Sequence[str],
        actions: Sequence[Array],
        action_name: str,
        objective: Objective,
        *,
        chances: Floats = CERTAIN,
        persistence: float = 0,
        random_start: bool = True,
    ) -> None:
        """`chances` are the levels'. `persistence` is the chance that a seen level stays."""
        self.history, self.chances = history, chances
        self.tabled = isinstance(stage, np.ndarray)
        kinds = history.kinds or range(len(names))
        roles = [
            Role(
                name,
                np.full(history.observations(agent), len(own)),
                own,
                group=f"like {names[kinds[agent]]}",
                action_name=action_name,
            )
            for agent, (name, own) in enumerate(zip(names, actions, strict=True))
        ]
        starts = history.first_turn()[:, : None if random_start else 1]
        seen = chances if history.levels > 1 else CERTAIN
        onward = persistence * np.eye(history.levels, len(chances)) + (1 - persistence) * chances
        super().__init__(
            history.rounds(stage),
            roles,
            starts.reshape(-1, 1),
            objective,
            lotteries(list(onward)),
            np.repeat(seen, starts.shape[1]),
        )

    @property
    def dynamics(self) -> Dynamics:
        return repeated(look_up if self.tabled else type(self).pay)

    def observations(self, agent: int) -> pd.DataFrame:
        """Columns such as `own_price`, `rival_price` or `rival_2_price`, and `own_price_2_ago`."""
        rivals, noun = self.history.rivals(agent), self.roles[agent].action_name
        who = {agent: "own"} | {
            rival: "rival" if len(rivals) == 1 else f"rival_{place}"
            for place, rival in enumerate(rivals, 1)
        }
        level, moves = self.history.recalled(agent)
        columns = {
            f"{who[player]}_{noun}{f'_{age}_ago' * (age > 1)}": self.roles[player].actions[played]
            for (player, age), played in moves.items()
        }
        return pd.DataFrame(self._level_columns(level) | columns or {"state": np.zeros(1, int)})

    def _level_columns(self, level: Integers) -> dict[str, Array]:
        return {}

    def sampled_payoffs(self, profiles: Integers) -> Floats:
        """Each player's mean payoff over the levels, for each row of actions."""
        rows = self.data.stage[:, profiles @ self.history.strides, : len(self.roles)]
        return np.tensordot(self.chances, rows, 1)

    def pure_equilibria(self) -> Integers:
        """The profiles, one in each row, from which nobody gains in one period at mean payoffs."""
        counts = self.history.counts
        payoffs = np.tensordot(self.chances, self.data.stage[..., : len(counts)], 1)
        stable, noise = np.ones(len(payoffs), bool), NOISE * np.abs(payoffs).max()
        for agent, stride in enumerate(self.history.strides):
            own = payoffs[:, agent].reshape(-1, counts[agent], stride)
            stable &= (own >= own.max(axis=1, keepdims=True) - noise).ravel()
        return np.column_stack(digits_of(np.flatnonzero(stable), counts))

    @cached_property
    def _against_random(self) -> list[Floats]:
        """By player, the mean payoff of each action if rivals play at random."""
        counts = self.history.counts
        if self.tabled:
            profiles = np.column_stack(digits_of(np.arange(self.data.stage.shape[1]), counts))
        else:
            draws = max(MOST_SIMULATED_MOVES // len(counts), max(counts))
            evenly = np.arange(draws)[:, None] % counts
            profiles = np.random.default_rng(0).permuted(evenly, axis=0)
        payoffs = self.sampled_payoffs(profiles)
        return [
            np.bincount(actions, own) / np.bincount(actions)
            for actions, own in zip(profiles.T, payoffs.T, strict=True)
        ]

    def initial_values(self, agent: int) -> Mapping[str, Callable[[], Floats]]:
        def random_rivals() -> Floats:
            discount = self.objective.discount
            periods = 1 if discount is None or discount == 1 else 1 / (1 - discount)
            return np.tile(self._against_random[agent] * periods, len(self.roles[agent].allowed))

        return {"random-rivals": random_rivals}

    def last_moves(self, agent: int) -> dict[int, Integers]:
        """For each observation, the latest action of each player that the agent sees."""
        _, moves = self.history.recalled(agent)
        if not moves or len(self.roles) == 1:
            raise InputError(
                f"The policy of {self.names[agent]} answers a rival's last action, so it needs a "
                "rival and a `memory` of 1 or more."
            )
        return {move.player: played for move, played in moves.items() if move.age == 1}

    def myopic(self, agent: int) -> Integers:
        """The best response, at mean payoffs, to the rivals' last actions."""
        last, count = self.last_moves(agent), self.history.counts[agent]
        rows = len(self.roles[agent].allowed)
        profiles = np.column_stack(
            [last.get(n, np.zeros(rows, int)) for n in range(len(self.roles))]
        )
        payoffs = np.empty((count, rows))
        for action in range(count):
            profiles[:, agent] = action
            payoffs[action] = self.sampled_payoffs(profiles)[:, agent]
        return payoffs.argmax(axis=0)

    def mean_actions(self, policies: Policies, states: Integers) -> Floats:
        """By state and player, the mean of the numeric action that it plays or that stands."""
        places, means = self.data.places[states], np.empty((len(states), len(self.roles)))
        for agent, (role, policy) in enumerate(zip(self.roles, policies, strict=True)):
            seen, actions = places[:, VIEWS + agent], role.actions
            if is_certain(policy):
                means[:, agent] = actions[policy[seen]]
            else:
                means[:, agent] = policy.reshape(-1, len(actions))[seen] @ actions
            if self.history.alternating:
                standing = places[:, STANDING] // self.history.strides[agent] % len(actions)
                means[seen < 0, agent] = actions[standing[seen < 0]]
        return means

    def _mixed_profiles(self, policies: Policies) -> float:
        """About how many profiles random policies reach in a period, over all states."""
        supports = [
            1 if is_certain(policy) else np.count_nonzero(policy) / len(role.allowed)
            for role, policy in zip(self.roles, policies, strict=True)
        ]
        if max(supports) == 1:
            return 1
        width = (
            max(supports) if self.history.alternating else np.exp(min(np.log(supports).sum(), 99))
        )
        return float(self.history.states * width)

    def settled(self, policies: Policies, *, simulate: bool = True) -> Means:
        """Long-run means: exact, or else simulated. Without `simulate`, raises `TooLargeError`."""
        try:
            if self._mixed_profiles(policies) > MOST_MIXED_PROFILES:
                raise TooLargeError(f"Random policies reach too many profiles. {self.remedy}")
            play = Play(self, policies, getattr(policies, "state", None))
            return Means(play.mean_rewards, play.mean_outcomes, play, [])
        except TooLargeError:
            if not simulate:
                raise
        periods = min(SIMULATED_PERIODS, MOST_SIMULATED_MOVES // len(self.roles))
        log = roll_out(self, policies, WARM_UP + periods)
        outcomes = dict(zip(self.outcomes, log.outcomes[WARM_UP:].mean(axis=0), strict=True))
        note = (
            f"The final policies reach too many outcomes for exact grading. Averages are simulated "
            f"over {periods:,} periods, and the tests of deviations are left out."
        )
        return Means(log.rewards[WARM_UP:].mean(axis=0), outcomes, None, [note])

    def deviators(self, play: Play | None, found: Findings) -> list[Deviator]:
        """One for each player, or none with a note in `found`."""
        try:
            return [Deviator(play, self.history, n) for n in range(len(self.roles))] if play else []
        except TooLargeError:
            found.notes.append(
                "Best responses are too large to compute, so their tests are left out."
            )
            return []

    def cycle(self, play: Play | None) -> Integers | None:
        """The limit cycle, as places in `play.states` in their order, unless play stays random."""
        if play is None:
            return None
        settled = np.flatnonzero(play.occupancy)
        model = play.model
        if (np.diff(model.first_entry)[model.rows[settled]] > 1).any():
            return None
        for agent, policy in enumerate(play.policies):
            seen = self.data.places[play.states[settled, 0], VIEWS + agent]
            if not is_certain(policy):
                chances = policy.reshape(-1, self.history.counts[agent])[seen[seen >= 0]]
                if (chances.max(axis=1) < 1).any():
                    return None
        return settled

    def reviewed(self, replications: Sequence[Policies]) -> Sequence[Policies]:
        return replications[: max(8, REVIEWED_STATES // self.history.states)]

    def cross_play(self, replications: Sequence[Policies]) -> Floats | None:
        """Each player's payoff when all come from different replications, in a row for each team.

        Play starts as a new run does, which favours no player's own history.
        """
        players, count = len(self.roles), len(replications)
        if not 1 < players <= count:
            return None
        teams = [
            [replications[(first + agent) % count][agent] for agent in range(players)]
            for first in range(len(self.reviewed(replications)))
        ]
        try:
            return np.array([self.settled(team, simulate=False).rewards for team in teams])
        except TooLargeError:
            return None
