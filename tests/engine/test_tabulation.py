"""The engine's exact routes against enumeration in plain Python, on random two-agent markets."""

import itertools
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marketsim import dp
from marketsim.engine import limits
from marketsim.engine.dynamics import GO_ON, Dynamics, first_part
from marketsim.engine.grading import grade_play
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Market, Objective, Profile, Role
from marketsim.engine.play import Play
from marketsim.engine.tabulation import tabulate
from marketsim.jit import inline

ACTIONS, SHOCKS, DISCOUNT = 2, 3, 0.9


class Tables(NamedTuple):
    following: np.ndarray  # by state, first action, second action and shock
    rewards: np.ndarray  # the same, and by agent


@inline
def lottery(data, state, actions):
    return actions[0]


@inline
def settle(data, state, actions, shock, following, rewards, outcomes):
    following[0] = data.following[state[0], actions[0], actions[1], shock]
    for agent in range(2):
        rewards[agent] = data.rewards[state[0], actions[0], actions[1], shock, agent]
    outcomes[0] = shock
    return GO_ON


class RandomGame(Market):
    dynamics = Dynamics(first_part, settle, lottery)
    outcomes = ("shock",)

    def __init__(self, seed, states):
        rng = np.random.default_rng(seed)
        shape = states, ACTIONS, ACTIONS, SHOCKS
        tables = Tables(rng.integers(states, size=shape), rng.uniform(1, 2, (*shape, 2)))
        self.chances = rng.dirichlet(np.ones(SHOCKS), ACTIONS)
        roles = [Role(name, np.full(states, ACTIONS), np.arange(ACTIONS)) for name in "AB"]
        super().__init__(tables, roles, [0], Objective(DISCOUNT), lotteries(self.chances))
        self.mixed = [rng.dirichlet(np.ones(ACTIONS), states) for _ in roles]

    def chain(self, first, second):
        """Transitions, rewards by agent and mean shock, from probabilities by state and action."""
        states = len(first)
        moves, rewards, shocks = np.zeros((states, states)), np.zeros((states, 2)), np.zeros(states)
        for place in np.ndindex(self.data.following.shape):
            state, one, other, shock = place
            chance = first[state, one] * second[state, other] * self.chances[one, shock]
            moves[state, self.data.following[place]] += chance
            rewards[state] += chance * self.data.rewards[place]
            shocks[state] += chance * shock
        return moves, rewards, shocks

    def values(self, first, second):
        moves, rewards, _ = self.chain(first, second)
        return np.linalg.solve(np.eye(len(moves)) - DISCOUNT * moves, rewards)

    def occupancy(self, start=0):
        moves = self.chain(*self.mixed)[0]
        lazy = (moves + np.eye(len(moves))) / 2
        for _ in range(40):
            lazy = lazy @ lazy
            lazy /= lazy.sum(axis=1, keepdims=True)
        return lazy[start]

    @property
    def policies(self):
        return [policy.ravel() for policy in self.mixed]


games = st.builds(RandomGame, st.integers(0, 10_000), st.integers(1, 5))


@given(games)
def test_play_has_the_means_and_values_of_the_enumerated_chain(game):
    play = Play(game, game.policies)
    _, rewards, shocks = game.chain(*game.mixed)
    np.testing.assert_allclose(play.mean_rewards, game.occupancy() @ rewards, rtol=1e-7)
    assert play.mean_outcomes["shock"] == pytest.approx(game.occupancy() @ shocks)
    np.testing.assert_allclose(play.values(1), game.values(*game.mixed)[play.states[:, 0], 1])


@given(games)
def test_exploitability_is_the_gain_of_the_best_of_all_pure_policies(game):
    weights, (first, second) = game.occupancy(), game.mixed
    pure = itertools.product(np.eye(ACTIONS), repeat=len(first))
    best = max(weights @ game.values(np.array(policy), second)[:, 0] for policy in pure)
    value = weights @ game.values(first, second)[:, 0]
    found = grade_play(game, game.policies).metrics
    assert found["exploitability", "A"] == pytest.approx((best - value) / value, abs=1e-6)


def test_play_goes_on_from_the_state_in_which_learning_ended():
    game = RandomGame(0, 2)
    game.data.following[:] = np.arange(2).reshape(2, 1, 1, 1)
    rewards = game.chain(*game.mixed)[1]
    for state in range(2):
        play = Play(game, Profile(game.policies, np.array([state])))
        np.testing.assert_allclose(play.mean_rewards, rewards[state])


def test_a_table_that_outgrows_its_first_room_loses_nothing():
    game = RandomGame(1, 700)
    model, states, _ = tabulate(game, game.starts, game.policies, free=1)
    assert len(states) > 512
    values = dp.evaluate(model, game.mixed[1][states[:, 0]].ravel(), DISCOUNT)
    np.testing.assert_allclose(values, game.values(*game.mixed)[states[:, 0], 1], rtol=1e-7)


def test_play_too_large_to_compute_is_simulated_and_says_so(monkeypatch):
    game = RandomGame(1, 700)
    exact = grade_play(game, game.policies)
    monkeypatch.setattr(limits, "MAX_GRADING_STATES", 100)
    simulated = grade_play(game, game.policies)
    assert not exact.notes
    assert "simulated" in simulated.notes[0]
    assert simulated.metrics["profit", "A"] == pytest.approx(exact.metrics["profit", "A"], rel=0.01)
