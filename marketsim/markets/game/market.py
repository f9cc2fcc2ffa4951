"""The built game: its equilibria, textbook strategies, and the grading of learned play."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.grading import NOISE
from marketsim.engine.market import Objective, Policies
from marketsim.learning.policy import Policy, likeliest
from marketsim.markets.game.deviations import equilibrium_tests
from marketsim.markets.game.history import History, digits_of
from marketsim.markets.game.payoffs import Asker, Menus, PayoffFunction, ask
from marketsim.markets.game.repeated import MOST_ROWS, RepeatedGame, defined
from marketsim.markets.game.rule import STANDING, VIEWS

MOST_SHARES = 12
"""With more distinct actions than this, their shares are not reported."""


class GameMarket(RepeatedGame):
    """Play starts as if everyone had always played their first action."""

    remedy = "Use fewer `players` or `actions`, or a shorter `memory`."
    pay = ask

    def __init__(
        self,
        names: Sequence[str],
        menus: Menus,
        payoffs: Floats | PayoffFunction,
        history: History,
        objective: Objective,
    ) -> None:
        """`payoffs` are by profile and player, or else asked for in every period."""
        self._payoffs = payoffs
        spelled = [
            [each if isinstance(each, str) else f"{each:g}" for each in own] for own in menus
        ]
        labels = list(dict.fromkeys(label for own in spelled for label in own))
        self._labels = labels if len(labels) <= MOST_SHARES else []
        self.outcomes = [f"action_share[{label}]" for label in self._labels]
        self._shares = np.zeros((len(names), max(history.counts), len(self._labels)))
        """What each player's action adds to each action's share."""
        for column, label in enumerate(self._labels):
            having = [agent for agent, own in enumerate(spelled) if label in own]
            for agent in having:
                self._shares[agent, spelled[agent].index(label), column] = 1 / len(having)
        stage: Any
        if isinstance(payoffs, PayoffFunction):
            self._asker = Asker(self._answer, len(names), len(self.outcomes))
            stage = self._asker.question
        else:
            played = digits_of(np.arange(len(payoffs)), history.counts)
            shares = sum(own[actions] for own, actions in zip(self._shares, played, strict=True))
            stage = np.ascontiguousarray(np.hstack([payoffs, shares])[None])
        actions = [np.array(menu) for menu in menus]
        super().__init__(stage, history, names, actions, "action", objective, random_start=False)

    def _answer(self, profile: Integers) -> Floats:
        shares = self._shares[np.arange(len(profile)), profile].sum(axis=0)
        return np.append(self._payoffs(profile.tolist()), shares)  # type: ignore[operator]

    def fork(self) -> Self:
        if self.tabled:
            return self
        forked = copy(self)
        forked._asker = Asker(self._answer, len(self.roles), len(self.outcomes))
        forked.data = self.data._replace(stage=forked._asker.question)
        return forked

    def sampled_payoffs(self, profiles: Integers) -> Floats:
        if isinstance(self._payoffs, PayoffFunction):
            return np.array([self._payoffs(profile) for profile in profiles.tolist()])
        return super().sampled_payoffs(profiles)

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.game.agents import Player

        return Player

    def rules_of_thumb(self, agent: int) -> Mapping[str, Callable[..., Policy]]:
        """The first action counts as cooperating, and the last as defecting."""
        defect = self.history.counts[agent] - 1

        def defections() -> Booleans:
            """By observation, for itself and then each rival. Unseen moves count as cooperation."""
            last = self.last_moves(agent)
            order, unseen = [agent, *self.history.rivals(agent)], 0 * next(iter(last.values()))
            return np.array([last.get(player, unseen) > 0 for player in order])

        def tit_for_tat() -> Integers:
            last = self.last_moves(agent)
            worst: Integers = np.stack([last[n] for n in self.history.rivals(agent)]).max(axis=0)
            return np.minimum(worst, defect)

        return {
            "tit-for-tat": tit_for_tat,
            "grim-trigger": lambda: np.where(defections().any(axis=0), defect, 0),
            "win-stay-lose-shift": lambda: (
                defect * (defections()[0] ^ defections()[1:].any(axis=0))
            ),
            "best-response": partial(self.myopic, agent),
        }

    def _table(self, key: str, profiles: Integers) -> pd.DataFrame:
        actions = [
            [r.actions.item(n) for r, n in zip(self.roles, row, strict=True)] for row in profiles
        ]
        mixed = len({role.actions.dtype.kind for role in self.roles}) > 1
        return pd.DataFrame(
            {
                key: np.repeat(np.arange(1, len(profiles) + 1), len(self.roles)),
                "player": np.tile(self.names, len(profiles)),
                "action": [str(each) if mixed else each for row in actions for each in row],
                "profit": self.sampled_payoffs(profiles).ravel(),
            }
        )

    @cached_property
    def _solved(self) -> Findings:
        found = Findings()
        if not self.tabled:
            found.notes.append("The game has too many profiles to search them for equilibria.")
            return found
        equilibria, payoffs = self.pure_equilibria(), self.data.stage[0, :, : len(self.roles)]
        found.add(pure_equilibria=len(equilibria), cooperative_profit=payoffs.sum(axis=1).max())
        if not len(equilibria):
            found.notes.append("No pure equilibrium was found: the one-period game has none.")
            return found
        profits = self.sampled_payoffs(equilibria)
        ranked = np.argsort(-profits.sum(axis=1), kind="stable")[:MOST_ROWS]
        found.add(nash_profit=profits[ranked[0]].sum())
        found.add_each(self.names, nash_profit=profits[ranked[0]])
        found.tables["equilibria"] = self._table("equilibrium", equilibria[ranked])
        return found

    def solve(self) -> Findings:
        return Findings().absorb(self._solved)

    def _profit(self, total: float, prefix: str = "") -> dict[str, float]:
        """All players' payoff and, if cooperation beats every pure equilibrium, the profit gain."""
        nash, most = (
            self._solved.metrics.get((metric, MARKET), np.nan)
            for metric in ("nash_profit", "cooperative_profit")
        )
        found = {f"{prefix}profit": total}
        if most - nash > NOISE * max(abs(most), abs(nash)):
            found[f"{prefix}profit_gain"] = (total - nash) / (most - nash)
        return found

    def progress(self, policies: Policies) -> Findings:
        found = Findings()
        if self.tabled:
            found.add(**self._profit(self.settled(policies).rewards.sum()))
        return found

    def grade(self, policies: Policies) -> Findings:
        rewards, outcomes, play, notes = self.settled(policies)
        found = Findings(notes=notes)
        found.add(**self._profit(rewards.sum()))
        found.add_each(self.names, profit=rewards)
        found.add_each(self._labels, action_share=outcomes.values())
        if (cycle := self.cycle(play)) is not None:
            found.add(cycle_length=len(cycle) / self.history.turns)
        if deviators := self.deviators(play, found):
            found.absorb(equilibrium_tests(deviators, self.names))
        return defined(found)

    def details(self, policies: Policies) -> Findings:
        """The table `limit_cycle`: each player's action and payoff in each period."""
        play = self.settled(policies).play
        if play is None or (cycle := self.cycle(play)) is None:
            return Findings()
        places, columns = self.data.places[play.states[cycle[:MOST_ROWS], 0]], []
        for agent, (role, policy) in enumerate(zip(self.roles, policies, strict=True)):
            seen, stride = places[:, VIEWS + agent], max(self.history.strides[agent], 1)
            standing = places[:, STANDING].astype(np.int64) // stride % len(role.actions)
            columns.append(np.where(seen >= 0, likeliest(policy, role.first_pair)[seen], standing))
        return Findings(tables={"limit_cycle": self._table("period", np.column_stack(columns))})

    def review(self, replications: Sequence[Policies]) -> Findings:
        found = Findings()
        if (profits := self.cross_play(replications)) is not None:
            found.add(**self._profit(profits.sum(axis=1).mean(), "cross_play_"))
        return found
