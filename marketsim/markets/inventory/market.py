"""One product as the user described it, with its history, its current rule and today's stock."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Integers
from marketsim.engine.findings import Findings
from marketsim.engine.market import Policies
from marketsim.engine.replay import REPLAYED_PERIODS, roll_out
from marketsim.learning.policy import Policy, is_certain, likeliest
from marketsim.markets.inventory import playing
from marketsim.markets.inventory.back_test import METRIC_OF, back_test
from marketsim.markets.inventory.demand import Observed
from marketsim.markets.inventory.fitting import Fitting
from marketsim.markets.inventory.layout import Layout
from marketsim.markets.inventory.model import InventoryModel
from marketsim.markets.inventory.playing import COST, Ledger
from marketsim.markets.inventory.today import day_today, note_today, position_today, state_today
from marketsim.markets.inventory.weekdays import WEEKDAYS

ORDERS = pd.Index(
    (
        *("stock", "on_order", "order_today", "reorder_point", "order_up_to", "mean_demand"),
        *("fill_rate", "optimal_cost", "current_cost", *METRIC_OF.values(), "lot_size"),
    )
)
OFTEN = 0.05
"""A note says so when a policy spends this share of periods at a bound that the market chose."""


class InventoryMarket(InventoryModel):
    """With `brief`, as one of many products, it keeps no table with a row for each period."""

    def __init__(self, layout: Layout, fitting: Fitting, *, brief: bool = False) -> None:
        super().__init__(layout, fitting.objective)
        self.fitting, self.terms, self.demand = fitting, fitting.terms, fitting.demand
        self.sees_lost_demand, self.brief = self.terms.sees_lost_demand, brief
        if self.terms.in_order and self.paths is not None:
            self.series = _in_whole_cycles(self.paths[0], self.problem.cycle)

    @cached_property
    def paths(self) -> Integers | None:
        """The history's demands. There are several rows if stock-outs leave them open."""
        replayable = isinstance(self.demand, Observed) and not self.objective.horizon
        return self.demand.paths(self.problem.lot_size) if replayable else None  # type: ignore[union-attr]

    @cached_property
    def current_policy(self) -> Integers | None:
        if (rule := self.terms.current_rule) is None:
            return None
        levels = self.problem.in_lots(rule.reorder_point, rule.order_up_to)
        return playing.rule_policy(self.layout, *levels)

    def rules_of_thumb(self, agent: int = 0) -> Mapping[str, Callable[..., Policy]]:
        rules, current = dict(super().rules_of_thumb(agent)), self.current_policy
        return rules if current is None else rules | {"current_rule": lambda: current}

    def ledger(self, policy: Policy, demands: Integers, seed: int = 0) -> Ledger:
        """The policy played on these demands, from empty stock."""
        if is_certain(policy):
            return playing.live(self.layout, self.data, policy, demands)
        actions = roll_out(self, [policy], len(demands), seed, series=demands).actions[:, 0]
        return playing.live(self.layout, self.data, actions, demands, by_period=True)

    def order_today(self, policy: Policy) -> float:
        """In units, for the stock that the user gave."""
        state = state_today(self.terms, self.demand, self.layout)
        day = day_today(self.terms, self.demand, self.problem)
        if position_today(self.terms, self.problem) >= self.layout.bounds.ceilings[day]:
            return 0
        first = self.roles[0].first_pair
        chosen = policy if is_certain(policy) else likeliest(policy[: first[-1]], first)
        order = float(self.roles[0].label(state, chosen[state]))
        # Stock is rounded to lots for the model, but the capacity is the real one.
        room = (
            (self.terms.capacity or np.inf) - sum(self.terms.stock or ()) - sum(self.terms.on_order)
        )
        if order > room + 1e-9:
            order -= self.problem.pack * self.problem.lot_size
        return order if order >= self.terms.minimum_order - 1e-9 else 0

    def explain(self, policy: Policy) -> Findings:
        found = super().explain(policy)
        if self.paths is not None:
            costs = [self.ledger(policy, path).flows[:, COST].mean() for path in self.paths]
            found.add(replayed_cost=float(np.mean(costs)))
        return found

    def solve(self) -> Findings:
        found, problem = Findings(), self.problem
        if self.paths is not None and self.terms.back_test:
            found = back_test(self.fitting, problem.lot_size, by_period=not self.brief)
        found.absorb(super().solve())
        found.add(mean_demand=problem.mean * problem.lot_size, lot_size=problem.lot_size)
        if self.terms.stock is not None:
            found.add(order_today=self.order_today(self.optimal_policy()))
        if self.current_policy is not None:
            staged = np.tile(self.current_policy, self.objective.horizon or 1)
            found.add(**self.valued("current", self.value(staged)))
        if self.terms.fill_rate:
            found.add(implied_shortage_cost=problem.shortage_cost / problem.lot_size)
        found.notes = [*self.demand.notes(problem.lot_size), *self._notes(), *found.notes]
        if not (self.brief or self.objective.horizon):
            found.tables["optimal_replay"] = self.replay([self.optimal_policy()], 0)
        if self.brief or self.terms.stock is not None:
            found.tables["orders"] = self._summary_row(found)
        return found

    def _summary_row(self, found: Findings) -> pd.DataFrame:
        """Today's order and the main figures, in one row for a spreadsheet."""
        row = {metric: value for (metric, _), value in found.metrics.items()}
        if self.terms.stock is not None:
            row |= {"stock": sum(self.terms.stock), "on_order": sum(self.terms.on_order)}
        values = np.array([[row.get(name, np.nan) for name in ORDERS]], float)
        return pd.DataFrame(values, columns=ORDERS)

    def _notes(self) -> list[str]:
        problem, terms = self.problem, self.terms
        notes = [*note_today(terms, self.demand, problem), *self.fitting.notes]
        shut = np.flatnonzero(problem.masses[:, 0] == 1)
        if problem.weekly and not terms.order_days and 0 < len(shut) < problem.cycle:
            notes.append(
                f"There is no demand on {' or '.join(WEEKDAYS[day] for day in shut)}, but orders "
                "may be placed then. If they cannot, give `order_days`."
            )
        if problem.lot_size != 1:
            notes.append(
                f"Demand, stock and orders are counted in lots of {problem.lot_size:g} units. "
                "`lot_size` sets that."
            )
            if 0 < problem.deviation < 1.5 and problem.lot_size > 1:
                notes.append(
                    "A lot is large beside the spread of demand, so the costs are rough. Lower "
                    "`lot_size`, with a shorter `lead_time` or `shelf_life` if the model is large."
                )
        if terms.fill_rate:
            notes.append(
                "The policy is the optimum at the lowest shortage cost that reaches `fill_rate`. "
                "Its cost includes that price; the back-test and `cost_without_shortage` do not."
            )
        if problem.backorders and problem.lead_time:
            notes.append(
                "An order is charged the expected cost of the period in which it arrives, so a "
                "learner's rewards already reflect the distribution of demand over the lead time."
            )
        if problem.mean and not self.orders(self.optimal_policy()).any():
            notes.append("It never pays to order: a sale saves less than it costs to supply.")
        if not problem.backorders and len(terms.on_order) == 1 < problem.lead_time - 1:
            notes.append("All that is on order was taken to have been ordered in the last period.")
        return notes

    def grade(self, policies: Policies) -> Findings:
        found, policy = super().grade(policies), policies[0]
        if self.terms.stock is not None:
            found.add(policy_order_today=self.order_today(policy))
        if is_certain(policy) and not self.objective.horizon:
            usual = np.flatnonzero(self.occupancy(policy) > 0)
            if self.occupancy(policy)[usual] @ self.at_bounds(policy, usual) > OFTEN:
                found.notes.append(
                    "Some final policies often meet the model's own bounds on stock or backorders, "
                    "and are held to them. To grade a rule in full, give it as `current_rule`."
                )
        return found

    def details(self, policies: Policies) -> Findings:
        found = super().details(policies)
        if not (self.brief or self.objective.horizon):
            found.tables["replay"] = self.replay(policies, 0)
        return found

    def replay(self, policies: Policies, seed: int, periods: int | None = None) -> pd.DataFrame:
        """Through the history in its order, if there is one."""
        if self.objective.horizon:
            return super().replay(policies, seed, periods)
        problem, sales = self.problem, self.demand.sales
        if self.paths is None:
            demands = self._drawn(periods or REPLAYED_PERIODS, seed)
        else:
            cycles = _in_whole_cycles(self.paths[0], problem.cycle)
            demands = np.resize(cycles, periods or self.paths.shape[1])
        ledger = self.ledger(policies[0], demands, seed)
        columns: dict[str, Any] = {"period": np.arange(1, len(demands) + 1)}
        if sales and sales.dates is not None and len(demands) <= len(sales):
            columns["date"] = sales.dates[: len(demands)]
        columns |= {name: values[ledger.states] for name, values in self.columns().items()}
        cost, order, *rest = ledger.flows.T
        columns |= {"order": problem.in_units(order), "demand": problem.in_units(demands)}
        names = "sales", "held", "short", "waste"
        columns |= {name: problem.in_units(lots) for name, lots in zip(names, rest, strict=True)}
        return pd.DataFrame(columns | {"cost": cost})

    def _drawn(self, periods: int, seed: int) -> Integers:
        chances, problem = np.random.default_rng(seed).random(periods), self.problem
        demands = np.empty(periods, np.int64)
        for ahead in range(problem.cycle):
            running = np.cumsum(problem.masses[(problem.first_day + ahead) % problem.cycle])
            own = slice(ahead, None, problem.cycle)
            demands[own] = running[:-1].searchsorted(chances[own], "right")
        return demands


def _in_whole_cycles(demands: Integers, cycle: int) -> Integers:
    """Filled up from the cycle before, so that a repeat keeps every demand on its own day."""
    lacking = np.arange(len(demands), len(demands) + -len(demands) % cycle)
    return np.concatenate((demands, demands[(lacking - cycle) % len(demands)]))
