"""An inventory within given bounds: its states in the user's terms, and what a policy does."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marketsim import dp
from marketsim.arrays import Array, Integers, positions
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.dynamics import Dynamics
from marketsim.engine.findings import Findings
from marketsim.engine.grading import means
from marketsim.engine.limits import check_size
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Objective, Role
from marketsim.learning.policy import Policy, is_certain
from marketsim.markets.inventory import playing
from marketsim.markets.inventory.bounds import Touches
from marketsim.markets.inventory.layout import Layout
from marketsim.markets.inventory.rule import CENSORED, DYNAMICS, OUTCOMES, Shop, shop_of
from marketsim.markets.inventory.sharing import tabulate_shared
from marketsim.markets.inventory.weekdays import WEEKDAYS

REMEDY = (
    "Shorten `lead_time` or `shelf_life`, raise `lot_size`, or set a `capacity`. With "
    '`unmet_demand = "backordered"`, any lead time is small.'
)


class InventoryModel(DecisionMarket):
    """One problem within given bounds."""

    costs = True
    outcomes = OUTCOMES
    remedy = REMEDY
    data: Shop
    sees_lost_demand = True

    def __init__(self, layout: Layout, objective: Objective) -> None:
        check_size(layout.size.states, REMEDY, layout.size.pairs, layout.size.work)
        self.layout, self.problem, self.separable = layout, layout.problem, layout.separable
        problem, tree = layout.problem, layout.tree
        orders = problem.in_units(layout.sizes)
        if problem.backorders:
            orders = orders[tree.least.repeat(tree.allowed) + positions(tree.allowed)]
        role = Role("manager", tree.allowed, orders, problem.backorders, action_name="order")
        start = [layout.empty(problem.first_day)]
        super().__init__(shop_of(layout), [role], start, objective, lotteries(list(problem.masses)))

    @property
    def dynamics(self) -> Dynamics:
        return DYNAMICS if self.sees_lost_demand else CENSORED

    @cached_property
    def start_numbers(self) -> Integers:
        return self.starts[:, 0]

    @cached_property
    def model(self) -> dp.Model:
        if self.problem.shelf_life:
            return super().model
        return tabulate_shared(self.layout, self.data, self.roles[0].first_pair)

    def agent_class(self, agent: int) -> type[Any]:
        from marketsim.markets.inventory.agents import InventoryManager

        return InventoryManager

    def columns(self) -> dict[str, Any]:
        """The columns of `observations`."""
        problem, layout, tree = self.problem, self.layout, self.layout.tree
        lead, life = problem.lead_time, problem.shelf_life
        days: dict[str, Any] = {}
        if problem.weekly:
            days["weekday"] = pd.Categorical.from_codes(tree.days, pd.Index(WEEKDAYS))
        elif problem.cycle > 1:
            days["periods_since_review"] = tree.days
        if problem.backorders:
            return days | {"position": problem.in_units(tree.positions)}
        due = [f"due_in_{periods}" for periods in range(1, lead)]
        aged = [f"stock_life_{left}" for left in range(1, life + (lead > 0))]
        names = [*aged, *due] if life else [*due, "stock"]
        lots = {name: layout.lots(depth) for depth, name in enumerate(names)}
        lots = {"stock": self.data.places["stock"]} | lots
        if due:
            lots["position"] = tree.positions
        return days | {name: problem.in_units(values) for name, values in lots.items()}

    def observations(self, agent: int = 0) -> pd.DataFrame:
        return pd.DataFrame(self.columns(), copy=False)

    def orders(self, policy: Integers) -> Integers:
        """For each state, the lots that the policy orders; by stage, with a `horizon`."""
        stages = policy.reshape(-1, len(self.layout.tree.least))
        lots: Integers = self.layout.sizes[stages + self.layout.tree.least]
        return lots.squeeze(0 if len(stages) == 1 else ())

    def solve(self) -> Findings:
        if self.objective.horizon:
            return super().solve()
        # A table that is made in one go spares a quarter of the time of a small product.
        found, solution = Findings(), self.solution
        found.add(
            **self.valued("optimal", self.optimal_value),
            states=self.model.states,
            error_bound=solution.error_bound,
        )
        columns = self.columns() | {
            "order": self.problem.in_units(self.orders(solution.policy)),
            "cost": 0.0 - solution.values,
            "occupancy": self.occupancy(solution.policy),
        }
        found.tables["optimal_policy"] = pd.DataFrame(columns, copy=False)
        return found.absorb(self.explain(solution.policy))

    def visited(self, policy: Integers, also: int | None = None) -> Integers:
        """The states that the policy reaches from the start, and from `also`."""
        starts = self.start_numbers if also is None else np.append(self.start_numbers, also)
        any_stage = self.objective.horizon is not None
        return np.flatnonzero(dp.reachable(self.model, None if any_stage else policy, starts))

    def _limited(self, policy: Integers, states: Integers) -> tuple[Any, Any, Any]:
        """Where the ceiling, the largest order and the lowest position hold the policy back."""
        problem, bounds, tree = self.problem, self.layout.bounds, self.layout.tree
        days, orders = tree.days[states], np.atleast_2d(self.orders(policy))[:, states]
        after = tree.positions[states] + orders
        could = (orders > 0) & (after + problem.pack <= problem.capacity)
        forced = problem.backorders and not self.objective.horizon and problem.mean > 0
        return (
            (could & (after + problem.pack > bounds.ceilings[days])).any(axis=0),
            (could & (orders + problem.pack > bounds.largest[days])).any(axis=0),
            (forced & problem.ordering[days] & (after <= bounds.lowest)).any(axis=0),
        )

    def at_bounds(self, policy: Integers, states: Integers) -> Array:
        return np.logical_or.reduce(self._limited(policy, states))  # type: ignore[no-any-return]

    def touches(self, policy: Integers, states: Integers) -> Touches:
        """The bounds that the policy meets in any of these states."""
        *above, below = self._limited(policy, states)
        days, cycle = self.layout.tree.days[states], self.problem.cycle
        ceilings, largest = (np.bincount(days[met], minlength=cycle) > 0 for met in above)
        return Touches(ceilings, largest, bool(below.any()))

    def averages(self, policy: Policy) -> Findings:
        """The policy's long-run flows, per period."""
        rewards, flows, _, notes = means(self, [policy])
        found, problem = Findings(notes=notes), self.problem
        shortage = problem.shortage_cost * flows["short"] / problem.lot_size
        found.add(
            fill_rate=min(flows["sales"] / flows["demand"], 1) if flows["demand"] else np.nan,
            mean_stock=flows["held"],
            order_frequency=flows["orders"],
            cost_without_shortage=max(-rewards[0] - shortage, 0),
        )
        if problem.shelf_life:
            found.add(waste=flows["waste"])
        return found

    def explain(self, policy: Policy) -> Findings:
        found = self.averages(policy)
        if is_certain(policy) and not self.objective.horizon:
            found.add(**self._reorder_form(policy))
        return found

    def _reorder_form(self, policy: Integers) -> dict[str, float]:
        """Its s and S, if it is an (s, S) rule in every state that it reaches."""
        tree, states = self.layout.tree, self.visited(policy)
        states = states[self.problem.ordering[tree.days[states]]]
        position, orders = tree.positions[states], self.orders(policy)[states]
        if not orders.any():
            return {}
        point, targets = position[orders > 0].max(), (position + orders)[orders > 0]
        if np.ptp(targets) or ((position <= point) & (orders == 0)).any():
            return {}
        units = self.problem.in_units(np.array([point, targets[0]]))
        return {"reorder_point": units[0], "order_up_to": units[1]}

    def rules_of_thumb(self, agent: int = 0) -> Mapping[str, Callable[..., Policy]]:
        def base_stock(level: float | None = None) -> Policy:
            if level is not None:
                return min_max([None, level])
            best = playing.RuleSearch(self.layout, self.data).base_stock()
            return playing.rule_policy(self.layout, best - 1, best)

        def min_max(levels: Any = None) -> Policy:
            if levels is None:
                rule = playing.RuleSearch(self.layout, self.data).reorder_rule()
            elif isinstance(levels, dict):
                rule = self.problem.in_lots(**levels)
            elif isinstance(levels, list | tuple) and len(levels) == 2:
                rule = self.problem.in_lots(*levels)
            else:
                raise ValueError("give [reorder point, level to order up to]")
            return playing.rule_policy(self.layout, *rule)

        def constant_order(units: float | None = None) -> Policy:
            lots = self.problem.mean if units is None else units / self.problem.lot_size
            size, tree = np.abs(self.layout.sizes - lots).argmin(), self.layout.tree
            actions: Integers = np.clip(size - tree.least, 0, tree.allowed - 1)
            return actions

        return {"base_stock": base_stock, "min_max": min_max, "constant_order": constant_order}

    def dominated(self, agent: int = 0) -> Integers:
        """Orders too small to repay their fixed cost, and not ordering when there is nothing.

        The second holds only for a product that is worth stocking, which the optimum tells.
        """
        problem, tree, first = self.problem, self.layout.tree, self.roles[0].first_pair
        if problem.backorders:
            return np.zeros(0, np.int64)
        stopping = first[:-1][(tree.positions == 0) & (self.optimal_policy() > 0)]
        sizes = self.layout.sizes * problem.shortage_cost
        futile = np.flatnonzero((sizes < self.data.prices)[positions(tree.allowed)])
        return np.concatenate((stopping, futile))
