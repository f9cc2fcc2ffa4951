"""The built portfolio: its myopic benchmark, and a policy told as a no-trade region."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marketsim import dp
from marketsim.arrays import Floats, Integers
from marketsim.engine.agent import MarketAgent
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.lotteries import Lotteries
from marketsim.engine.market import Objective, Policies, Role
from marketsim.learning.policy import Policy, likeliest
from marketsim.markets.portfolio.rule import DYNAMICS, OUTCOMES, Book


class Investor(MarketAgent):
    """Its properties describe the period in which it decides next."""

    @property
    def regime(self) -> str:
        market: Any = self.model.market
        return str(market.regimes[self.model.state[0]])

    @property
    def weights(self) -> dict[str, float]:
        """Each risky asset's share of its wealth. The rest is cash."""
        market: Any = self.model.market
        return dict(
            zip(market.assets, market.data.weights[self.model.state[1]].tolist(), strict=True)
        )


class PortfolioMarket(DecisionMarket):
    """It starts in the first regime, all in cash."""

    dynamics = DYNAMICS
    outcomes = OUTCOMES
    remedy = "Raise `weight_step`, or use fewer assets."
    data: Book

    def __init__(
        self,
        regimes: Sequence[str],
        assets: Sequence[str],
        book: Book,
        shocks: Lotteries,
        objective: Objective,
    ) -> None:
        self.regimes, self.assets, count = regimes, assets, len(book.weights)
        spelled = ["/".join(f"{weight:g}" for weight in mix) for mix in book.weights]
        targets = book.weights[:, 0] if len(assets) == 1 else np.array(spelled, object)
        role = Role("Investor", np.full(len(regimes) * count, count), targets, action_name="target")
        super().__init__(book, [role], [0, 0], objective, shocks)

    def agent_class(self, agent: int) -> type[Any]:
        return Investor

    def states(self) -> Integers:
        return np.column_stack(np.divmod(np.arange(len(self.data.means)), len(self.data.weights)))

    @cached_property
    def model(self) -> dp.Model:
        """What follows a trade depends only on the holding that it makes, so each is one row."""
        book, count, holdings = self.data, len(self.data.weights), len(self.data.means)
        turnover = sum(np.abs(weight - weight[:, None]) for weight in book.weights.T)
        rows = np.arange(holdings, dtype=np.uint32).reshape(-1, 1, count).repeat(count, axis=1)
        return dp.Model(
            self.roles[0].first_pair.astype(np.int64),
            (self._worth[:, None] - book.transaction_cost * turnover).ravel(),
            rows.ravel(),
            np.zeros(rows.size, np.int32),
            book.first_move.astype(np.int64),
            (book.moves @ [count, 1]).astype(np.uint32),
            self.lotteries.probabilities,
            np.zeros(holdings),
        )

    def observations(self, agent: int) -> pd.DataFrame:
        regimes, mixes = self.states().T
        columns = [f"weight[{asset}]" for asset in self.assets]
        table = pd.DataFrame(self.data.weights[mixes], columns=columns)
        table.insert(0, "regime", np.array(self.regimes, object)[regimes])
        return table

    def rules_of_thumb(self, agent: int) -> Mapping[str, Callable[..., Policy]]:
        return {"myopic": self.myopic}

    @cached_property
    def _worth(self) -> Floats:
        """By regime and mix, a period's reward before costs."""
        worth = self.data.means - self.data.risk_aversion / 2 * self.data.variances
        return worth.reshape(len(self.regimes), -1)

    @cached_property
    def _myopic_mixes(self) -> Integers:
        return self._worth.argmax(axis=1)

    def myopic(self) -> Policy:
        """Always trade to the mix that would be best in this regime if trading were free."""
        return np.repeat(self._myopic_mixes, len(self.data.weights))

    def explain(self, policy: Policy) -> Findings:
        found = super().explain(policy)
        found.add(volatility=np.sqrt(found.metrics.pop(("variance", MARKET))))
        return found

    def _trades(self, policy: Policy) -> pd.DataFrame:
        """For each state (of the first stage), whether it trades, and each weight afterwards."""
        first = self.roles[0].first_pair
        chosen = likeliest(policy[: len(policy) // (self.objective.horizon or 1)], first)
        table = self.observations(0).assign(trades=chosen != self.states()[:, 1])
        table[[f"target[{asset}]" for asset in self.assets]] = self.data.weights[chosen]
        return table

    def solve(self) -> Findings:
        found, trades = super().solve(), self._trades(self.optimal_policy())
        found.add(myopic_value=self.value(np.tile(self.myopic(), self.objective.horizon or 1)))
        for regime, mix in zip(self.regimes, self._myopic_mixes, strict=True):
            targets = trades[trades["regime"] == regime]
            for asset, weight in zip(self.assets, self.data.weights[mix], strict=True):
                kept = targets[f"target[{asset}]"]
                subject = f"{asset} in {regime}" if len(self.regimes) > 1 else asset
                found.add(
                    subject, myopic_weight=weight, no_trade_low=kept.min(), no_trade_high=kept.max()
                )
        found.tables["optimal_trades"] = trades
        return found

    def details(self, policies: Policies) -> Findings:
        found, trades = super().details(policies), self._trades(policies[0])
        occupancy = self.occupancy(policies[0])[: len(trades)]
        found.tables["learned_trades"] = trades.assign(occupancy=occupancy)
        return found
