"""How rivals answer a forced price cut, and a forced rise as a placebo.

High prices are collusion if they rest on a threat: a cut is answered by lower prices, so that it
loses money. If a rise is answered in the same way, rivals react to any surprise. Where firms set
quantities, a cut is more output and a rise is less.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from marketsim.arrays import Floats
from marketsim.engine.findings import Findings
from marketsim.engine.grading import NOISE
from marketsim.engine.market import Policies
from marketsim.markets.game.deviations import Deviator, Forced, pooled
from marketsim.markets.game.repeated import RepeatedGame
from marketsim.markets.game.rule import VIEWS

DEVIATIONS = ("cut", "rise")
FOLLOWED_PERIODS = 15


class Trial:
    """One firm's forced deviations from the states that play settles in."""

    def __init__(self, market: RepeatedGame, policies: Policies, deviator: Deviator) -> None:
        self.deviator, self.role = deviator, market.roles[deviator.agent]
        self.softer = 1 if self.role.action_name == "price" else -1
        """The direction on the grid in which a firm competes less."""
        self.actions = market.mean_actions(policies, deviator.states)
        self.rivals = np.arange(len(market.roles)) != deviator.agent
        self._moving = (market.data.places[deviator.states, VIEWS:] >= 0) & self.rivals

    @cached_property
    def forced(self) -> dict[str, Forced]:
        """A cut to the best response of the period, and a rise by one step of the grid."""
        usual, tempted = self.deviator.usual, self.deviator.tempted
        own = self.actions[tempted.states, self.deviator.agent]
        cuts = tempted.where(self.softer * (self.role.actions[tempted.actions] - own) < 0)
        higher = usual.actions + self.softer
        rises = usual._replace(actions=higher)
        return {"cut": cuts, "rise": rises.where((higher >= 0) & (higher < len(self.role.actions)))}

    @cached_property
    def _next_moves(self) -> Floats:
        """From each state on, the mean of the rivals' next choices."""
        total = ahead = (self.actions * self._moving).sum(axis=1) / self.rivals.sum()
        for _ in range(self.deviator.history.turns - 2):
            ahead = self.deviator.chain.expect(ahead)
            total = total + ahead
        return total  # type: ignore[no-any-return]

    def answers(self, deviation: str) -> tuple[Floats, Floats]:
        """The rivals' next choice after each deviation, and what it would have been without."""
        forced, deviator = self.forced[deviation], self.deviator
        undisturbed = deviator.chain.expect(self._next_moves)[forced.states]
        return deviator.after(forced).expect(self._next_moves), undisturbed

    def path(self, deviation: str) -> Floats:
        """By period, the firm's and the rivals' mean choice, summed over deviations by weight.

        Period 0 is play without the deviation, and period 1 is the deviation.
        """
        forced, deviator = self.forced[deviation], self.deviator
        own, rivals = self.actions[:, deviator.agent], self.actions[:, self.rivals].mean(axis=1)
        choices = np.column_stack([own, rivals])
        before = forced.weights @ choices[forced.states]
        rows = [before, [forced.weights @ self.role.actions[forced.actions], before[1]]]
        weights = deviator.after(forced).push(forced.weights, len(own))
        for _ in range(FOLLOWED_PERIODS * deviator.history.turns - 1):
            rows.append(weights @ choices)
            weights = deviator.chain.push(weights, len(own))
        return np.array(rows)


def response_tests(trials: Sequence[Trial]) -> Findings:
    """How often and how far the rivals compete harder after each kind of deviation."""
    found, softer = Findings(), trials[0].softer
    for deviation in DEVIATIONS:
        weights = [trial.forced[deviation].weights for trial in trials]
        answers = [trial.answers(deviation) for trial in trials]
        harder = [softer * (after - usual) < -NOISE * np.abs(usual) for after, usual in answers]
        after, usual = (pooled(each, weights) for each in zip(*answers, strict=True))
        found.add(**{f"{deviation}_punished": pooled(harder, weights)})
        found.add(**{f"{deviation}_response": after / usual - 1 if usual else np.nan})
    rises = [trial.forced["rise"] for trial in trials]
    chances, lengths = zip(*(t.deviator.aftermath(t.forced["rise"]) for t in trials), strict=True)
    returning = [rise.weights * chance for rise, chance in zip(rises, chances, strict=True)]
    found.add(rise_punishment_length=pooled(lengths, returning))
    return found


def response_tables(replications: Iterable[Sequence[Trial]]) -> dict[str, pd.DataFrame]:
    """The mean course of play over replications, with the middle 80% of the rivals' courses."""
    paths: dict[str, list[Floats]] = {}
    for trials, deviation in ((each, kind) for each in replications for kind in DEVIATIONS):
        if weight := sum(trial.forced[deviation].weights.sum() for trial in trials):
            total = np.sum([trial.path(deviation) for trial in trials], axis=0)
            paths.setdefault(deviation, []).append(total / weight)
    tables = {}
    for deviation, courses in paths.items():
        own, rivals = np.array(courses).transpose(2, 0, 1)
        low, high = np.quantile(rivals, [0.1, 0.9], axis=0)
        tables[f"response_to_{deviation}"] = pd.DataFrame(
            {
                "period": np.arange(own.shape[1]),
                "deviator": own.mean(axis=0),
                "rivals": rivals.mean(axis=0),
                "rivals_low": low,
                "rivals_high": high,
                "replications": len(courses),
            }
        )
    return tables
