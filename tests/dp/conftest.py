"""Random models, and slow dense answers that share no code with the solvers."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

from marketsim import dp


@dataclass
class Dense:
    transitions: np.ndarray
    rewards: np.ndarray

    @classmethod
    def random(cls, seed, *, states=None, actions=None, width=None, ends=False):
        """Few successors and round rewards give periods, several classes, idle loops and ties."""
        rng = np.random.default_rng(seed)
        states, actions = states or rng.integers(1, 6), actions or rng.integers(1, 4)
        width = width or rng.integers(1, 4)
        weights = np.zeros((states, actions, states + 1))
        for pair in np.ndindex(states, actions):
            weights[pair][rng.integers(states + ends, size=width)] = rng.integers(1, 5, width)
        weights[0, -1, -1] += ends
        rewards = rng.choice([-2.0, -1, -1, 0, 0, 0, 1], (states, actions))
        if rng.random() < 0.3:
            rewards *= rng.random(rewards.shape)
        return cls((weights / weights.sum(axis=2, keepdims=True))[..., :-1], rewards)

    @property
    def model(self):
        ending = 1 - self.transitions.sum(axis=2)
        ending[ending < 1e-12] = 0
        return dp.from_arrays(self.transitions, self.rewards, ending=ending).model

    def policies(self):
        states, actions = self.rewards.shape
        return map(np.array, itertools.product(range(actions), repeat=states))

    def chain(self, policy):
        states, actions = self.rewards.shape
        mix = np.eye(actions)[policy] if policy.dtype.kind == "i" else policy.reshape(states, -1)
        return np.einsum("sa,sat->st", mix, self.transitions), (mix * self.rewards).sum(axis=1)

    def limit(self, policy):
        """The Cesàro limit of the chain's powers, by squaring its lazy version."""
        moves = np.pad(self.chain(policy)[0], (0, 1))
        moves[:, -1] = (1 - moves.sum(axis=1)).round(12)
        power = (moves + np.eye(len(moves))) / 2
        for _ in range(40):
            power = power @ power
            power /= power.sum(axis=1, keepdims=True)
        return power[:-1, :-1]

    def discounted(self, policy, discount):
        moves, rewards = self.chain(policy)
        return np.linalg.solve(np.eye(len(moves)) - discount * moves, rewards)

    def gains(self, policy):
        return self.limit(policy) @ self.chain(policy)[1]

    def biases(self, policy):
        (moves, rewards), limit = self.chain(policy), self.limit(policy)
        return np.linalg.solve(np.eye(len(moves)) - moves + limit, rewards - limit @ rewards)

    def totals(self, policy):
        """NaN wherever play may meet rewards for ever."""
        endless = self.limit(policy) @ np.abs(self.chain(policy)[1]) > 1e-12
        return np.where(endless, np.nan, self.biases(policy))


@pytest.fixture(scope="session")
def dense():
    return Dense


@pytest.fixture(scope="session")
def table():
    """Build a model from rows of (state, action, next state, probability, reward, ends)."""
    return lambda *rows: dp.from_transitions(*zip(*rows, strict=True)).model
