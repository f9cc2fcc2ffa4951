"""The built retail market: one seller graded against DP, or two who compete."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marketsim import dp
from marketsim.arrays import Floats, Integers
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.findings import Findings
from marketsim.engine.grading import NOISE, exploitability, means
from marketsim.engine.limits import TooLargeError
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Market, Objective, Policies, Role
from marketsim.engine.observation import observed
from marketsim.engine.play import Play
from marketsim.engine.tabulation import tabulate
from marketsim.learning.policy import Policy, probabilities
from marketsim.markets.retail_pricing.rule import DYNAMICS, OUTCOMES, Shop

MOST_ROUNDS = 30
"""Of best responses, in the search for an equilibrium."""
MOST_BENCHMARK_WORK = 500_000_000
"""Periods that may be settled to find the joint optimum, and again to find an equilibrium."""


class Retail(Market):
    """What one seller and two have in common. Each starts with a full stock."""

    dynamics = DYNAMICS
    outcomes = OUTCOMES
    remedy = "Use fewer `prices`, or a lower `reorder_point`, `order_quantity` or `max_backlog`."
    data: Shop

    def __init__(
        self, shop: Shop, roles: Sequence[Role], chances: Floats, objective: Objective
    ) -> None:
        full = shop.empty + shop.sellers["reorder_point"] + shop.sellers["order_quantity"]
        super().__init__(shop, roles, full, objective, lotteries([chances]))

    def states(self) -> Integers:
        shape = (self.data.levels,) * len(self.data.sellers)
        return np.ascontiguousarray(np.indices(shape).reshape(len(shape), -1).T)

    def observations(self, agent: int) -> pd.DataFrame:
        """A stock below 0 is a backlog."""
        if self.data.sees_rival:
            return pd.DataFrame(self.states() - self.data.empty, columns=["stock", "rival_stock"])
        return pd.DataFrame({"stock": np.arange(self.data.levels) - self.data.empty})

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.retail_pricing.agents import Retailer

        return Retailer


def _trade(outcomes: Mapping[str, float], notes: list[str]) -> Findings:
    found = Findings(notes=notes)
    found.add(**outcomes)
    if (sold := outcomes["captive_sales"] + outcomes["bargain_sales"]) > 0:
        found.add(price=outcomes["revenue"] / sold)
    return found


class Monopolist(Retail, DecisionMarket):
    """One owner of all the sellers."""

    def explain(self, policy: Policy) -> Findings:
        _, outcomes, _, notes = means(self, [policy])
        return _trade(outcomes, notes)

    @cached_property
    def _best_fixed_price(self) -> dict[str, float]:
        prices, decisions = self.data.prices, len(self.optimal_policy())
        values = [self.value(np.full(decisions, place)) for place in range(len(prices))]
        best = int(np.argmax(values))
        return {
            "fixed_price": prices[best],
            "fixed_price_value": values[best],
            "fixed_price_gap": self.gap(values[best]),
        }

    def solve(self) -> Findings:
        found = super().solve()
        found.add(**self._best_fixed_price)
        if not self.objective.horizon:
            policy, prices = self.optimal_policy(), self.data.prices
            selling = self.states()[:, 0] - self.data.empty > -self.data.sellers["max_backlog"][0]
            used = policy[selling & (self.occupancy(policy) > 0)]
            if len(prices) > 1 and len(used) and (used == len(prices) - 1).all():
                found.notes.append(
                    "The optimal policy always posts the highest of `prices`. Higher ones may pay, "
                    "or no sale may be worth its cost."
                )
        return found


class Rivals(Retail):
    """Two sellers, each with its own captives, who compete for the bargain hunters."""

    def _work(self, actions: int) -> int:
        return self.data.levels**2 * actions * len(self.data.shocks)

    def _joint_profit(self) -> float | None:
        pairs = len(self.data.prices) ** 2
        if self._work(pairs) > MOST_BENCHMARK_WORK:
            return None
        owner = Role("owner", np.full(self.data.levels**2, pairs), np.arange(pairs))
        shop = self.data._replace(sees_rival=True)
        joint = Monopolist(shop, [owner], self.lotteries.probabilities, self.objective)
        return float(Play(joint, [joint.optimal_policy()]).mean_rewards[0])

    def _respond(self, policies: list[Policy], agent: int) -> Policy:
        """A best response in every state, which keeps the present price wherever that is one."""
        states = self.states()
        model = tabulate(self, states, policies, agent).model
        solution = dp.solve(model, self.objective.discount, method=self.objective.solver)
        seen = observed(self, states, agent)
        shortfalls = solution.shortfalls[model.first_pair[:-1] + policies[agent][seen]]
        kept = shortfalls <= 1e3 * NOISE * np.abs(model.rewards).max()
        response = policies[agent].copy()
        response[seen[~kept]] = solution.policy[~kept]
        return response

    def equilibrium(self) -> list[Policy] | None:
        """A Markov perfect equilibrium in pure policies, if best responses in turn reach one."""
        policies: list[Policy] = [np.zeros(self.data.levels**2, np.int64)] * 2
        tried, content = set(), 0
        for turn in range(
            min(2 * MOST_ROUNDS, MOST_BENCHMARK_WORK // self._work(len(self.data.prices)))
        ):
            agent = turn % 2
            response = self._respond(policies, agent)
            content = content + 1 if np.array_equal(response, policies[agent]) else 1
            policies[agent] = response
            if content == 2:
                return policies
            if (key := (agent, response.tobytes())) in tried:
                break
            tried.add(key)
        return None

    @cached_property
    def _solved(self) -> Findings:
        found = Findings()
        if (joint := self._joint_profit()) is None:
            found.notes.append("The joint optimum is too large to compute, and is left out.")
        else:
            found.add(monopoly_profit=joint)
        if not self.data.sees_rival:
            found.notes.append(
                "No equilibrium is sought where sellers do not see each other's stock."
            )
            return found
        try:
            policies = self.equilibrium()
        except TooLargeError:
            policies = None
        if policies is None:
            found.notes.append(
                "No pure equilibrium was found: the sellers' best responses did not settle. That "
                "is usual when each would undercut the other for the bargain hunters."
            )
        else:
            profits = Play(self, policies).mean_rewards
            found.add(nash_profit=profits.sum())
            found.add_each(self.names, nash_profit=profits)
        return found

    def solve(self) -> Findings:
        return Findings().absorb(self._solved)

    def grade(self, policies: Policies) -> Findings:
        rewards, outcomes, play, notes = means(self, policies)
        found = _trade(outcomes, notes)
        found.add(profit=rewards.sum())
        found.add_each(self.names, profit=rewards)
        return found.absorb(exploitability(play)) if play else found

    def details(self, policies: Policies) -> Findings:
        """The table `prices`: each seller's mean price at each stock from which it can sell."""
        if (play := means(self, policies).play) is None:
            return Findings()
        tables = []
        for agent, role in enumerate(self.roles):
            chances = probabilities(policies[agent], role.first_pair).reshape(-1, len(role.actions))
            prices = chances[observed(self, play.states, agent)] @ role.actions
            stocks = play.states[:, agent]
            occupancy = np.bincount(stocks, play.occupancy)
            met = np.flatnonzero(occupancy > 0)
            met = met[met - self.data.empty > -self.data.sellers["max_backlog"][agent]]
            columns = {
                "seller": role.name,
                "stock": met - self.data.empty,
                "price": np.bincount(stocks, play.occupancy * prices)[met] / occupancy[met],
                "occupancy": occupancy[met],
            }
            tables.append(pd.DataFrame(columns))
        return Findings(tables={"prices": pd.concat(tables, ignore_index=True)})
