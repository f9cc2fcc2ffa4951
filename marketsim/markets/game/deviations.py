"""What one player would gain, and set off, by leaving the play that the policies settle in.

Everything is exact. Against the others' policies the player faces a decision process, whose
first states are the settled ones. A deviation is a pair of that process, played once.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marketsim import dp
from marketsim.arrays import Booleans, Floats, Integers, positions
from marketsim.engine.findings import Findings
from marketsim.engine.grading import NOISE, relative_gains
from marketsim.engine.play import Play
from marketsim.engine.tabulation import tabulate
from marketsim.learning.policy import is_certain, likeliest, probabilities
from marketsim.markets.game.history import History
from marketsim.markets.game.rule import VIEWS

LONGEST_PUNISHMENT = 1_000
"""Play that is not back within this many periods counts as never coming back."""


class Moves(NamedTuple):
    """Transitions from some sources to the states of a process."""

    sources: Integers
    targets: Integers
    chances: Floats

    def expect(self, values: Floats) -> Floats:
        """For each source, the mean of the next state's value."""
        return np.bincount(self.sources, self.chances * values[self.targets])

    def push(self, weights: Floats, states: int) -> Floats:
        """The next period's distribution over states."""
        return np.bincount(self.targets, self.chances * weights[self.sources], states)


class Forced(NamedTuple):
    """Deviations, each in another settled state."""

    states: Integers
    actions: Integers
    weights: Floats
    """The share of periods in each of the states."""

    def where(self, kept: Booleans) -> Forced:
        return Forced(self.states[kept], self.actions[kept], self.weights[kept])


class Deviator:
    """One player's options. Raises `TooLargeError` past the limits."""

    def __init__(self, play: Play, history: History, agent: int) -> None:
        market, self.history, self.agent = play.market, history, agent
        self.objective = market.objective
        settled = np.flatnonzero(play.occupancy)
        self.weights = play.occupancy[settled]
        self.model, states, _ = tabulate(market, play.states[settled], play.policies, agent)
        self.states = states[:, 0]
        """The market's state behind each of the process's."""
        self._first = self.model.first_pair[:-1]
        seen, policy = market.data.places[self.states, VIEWS + agent], play.policies[agent]
        self._counts = np.diff(self.model.first_pair)
        if is_certain(policy):
            self._policy = np.where(seen >= 0, policy[seen], 0)
        else:
            rows = np.repeat(seen, self._counts)
            own = policy.reshape(-1, history.counts[agent])[rows, positions(self._counts)]
            self._policy = np.where(rows >= 0, own, 1.0)
        self._chances = probabilities(self._policy, self.model.first_pair)
        deciding = np.flatnonzero(seen[: len(settled)] >= 0)
        usual = likeliest(self._policy, self.model.first_pair)[deciding]
        self.usual = Forced(deciding, usual, self.weights[deciding])
        """Its own likeliest action, in each settled state in which it moves."""
        self._options = self._first[deciding, None] + np.arange(history.counts[agent])
        self._noise = NOISE * np.abs(self.model.rewards).max()

    def _on_policy(self, by_pair: Floats) -> Floats:
        return np.add.reduceat(self._chances * by_pair, self._first)

    def _moves(self, pairs: Integers, sources: Integers, weights: Floats) -> Moves:
        model = self.model
        first = model.first_entry[model.rows[pairs]]
        counts = model.first_entry[model.rows[pairs] + 1] - first
        entries = np.repeat(first, counts) + positions(counts)
        return Moves(
            np.repeat(sources, counts),
            model.successors[entries] + np.repeat(model.shifts[pairs], counts),
            model.probabilities[entries] * np.repeat(weights, counts),
        )

    @cached_property
    def chain(self) -> Moves:
        """Play when nobody deviates."""
        pairs = np.flatnonzero(self._chances)
        states = np.searchsorted(self._first, pairs, side="right") - 1
        return self._moves(pairs, states, self._chances[pairs])

    def after(self, forced: Forced) -> Moves:
        """Where each deviation leads."""
        pairs = self._first[forced.states] + forced.actions
        return self._moves(pairs, np.arange(len(pairs)), np.ones(len(pairs)))

    @cached_property
    def tempted(self) -> Forced:
        """The best response for this period alone, wherever it earns more than the policy."""
        rewards = self.model.rewards[self._options]
        usual = self._on_policy(self.model.rewards)[self.usual.states]
        best = self.usual._replace(actions=rewards.argmax(axis=1))
        return best.where(rewards.max(axis=1) > usual + self._noise)

    @property
    def discounts(self) -> bool:
        return self.objective.discount not in (None, 1)

    @cached_property
    def values(self) -> Floats:
        """Of the policy, in each state."""
        if self.discounts:
            return self._on_policy(self._action_values)
        return dp.evaluate(self.model, self._policy, self.objective.discount)

    @cached_property
    def _action_values(self) -> Floats:
        return dp.action_values(self.model, self._policy, self.objective.discount)

    @cached_property
    def _advantages(self) -> Floats:
        """For each pair of a settled state, what playing it once adds to all future rewards."""
        settled = len(self.weights)
        pairs = np.arange(self.model.first_pair[settled])
        states = np.repeat(np.arange(settled), self._counts[:settled])
        gains = self._action_values[pairs] - self._on_policy(self._action_values)[states]
        if not self.discounts:  # a lasting change outweighs any passing one
            landing = self._moves(pairs, pairs, np.ones(len(pairs))).expect(self.values)
            lasting = landing - self.values[states]
            gains = np.where(np.abs(lasting) > self._noise, np.copysign(np.inf, lasting), gains)
        rounding = self._noise + NOISE * np.abs(self._action_values).max()
        return np.where(np.abs(gains) > rounding, gains, 0.0)

    def gains(self, forced: Forced) -> Floats:
        """What each deviation adds to the player's discounted or total rewards."""
        return self._advantages[self._first[forced.states] + forced.actions]  # type: ignore[no-any-return]

    @property
    def content(self) -> bool:
        """Whether no deviation for one period pays."""
        return bool(self._advantages.max() <= 0)

    @property
    def value(self) -> float:
        """Of the policy, from the settled states. What is only rounding counts as 0."""
        value = float(self.weights @ self.values[: len(self.weights)])
        return value if abs(value) > 1e-3 * self._noise else 0.0

    def best_value(self) -> float:
        """What the best of all policies would get from the settled states."""
        best = dp.solve(self.model, self.objective.discount, method=self.objective.solver)
        return float(self.weights @ best.values[: len(self.weights)])

    @cached_property
    def _returns(self) -> tuple[Floats, Floats]:
        """From each state, the chance of reaching a settled one, and the periods times that."""
        settled = len(self.weights)
        arriving = (np.arange(len(self.states)) < settled).astype(float)
        chance, time = arriving.copy(), np.zeros(len(arriving))
        for period in range(1, LONGEST_PUNISHMENT + self.history.lag):
            arriving = self.chain.expect(arriving)
            arriving[:settled] = 0
            if arriving.max() < NOISE:
                break
            chance += arriving
            time += max(period - self.history.lag, 0) * arriving
        return chance, time

    def aftermath(self, forced: Forced) -> tuple[Floats, Floats]:
        """For each deviation, the chance that play comes back, and the periods until it does."""
        chance, time = map(self.after(forced).expect, self._returns)
        return chance, np.divide(time, chance, out=np.zeros(len(time)), where=chance > 0)


def pooled(values: Sequence[Floats | Booleans], weights: Sequence[Floats]) -> float:
    """The weighted mean over all players' deviations, or NaN if there are none."""
    weight = np.concatenate(weights)
    return float(np.dot(np.concatenate(values), weight) / weight.sum()) if weight.sum() else np.nan


def equilibrium_tests(deviators: Sequence[Deviator], names: Sequence[str]) -> Findings:
    """Whether deviating pays: once to the best response of the period, once at all, or for good."""
    found, history = Findings(), deviators[0].history
    weights = [each.tempted.weights for each in deviators]
    gains = [each.gains(each.tempted) for each in deviators]
    chances, lengths = zip(*(each.aftermath(each.tempted) for each in deviators), strict=True)
    found.add(
        one_period_nash=all(each.content for each in deviators),
        deviation_unprofitable=pooled([gain < 0 for gain in gains], weights),
        cycle_regained=pooled(chances, weights),
        punishment_length=pooled(lengths, list(map(np.multiply, weights, chances, strict=True))),
    )
    values = np.array([each.value for each in deviators])
    if deviators[0].discounts:
        sizes = [np.abs(each.values[each.tempted.states]) for each in deviators]
        if (size := pooled(sizes, weights)) > 0:
            found.add(deviation_gain=pooled(gains, weights) / size)
    best = np.array([each.best_value() for each in deviators])
    blind = history.alternating and not history.memory
    metric = "exploitability_bound" if blind else "exploitability"
    found.absorb(relative_gains(metric, names, values, np.maximum(best - values, 0)))
    found.add(best_response_nash=found.metrics[metric, "market"] == 0)
    return found
