"""The built supply chain: its base-stock benchmarks, and the grading of learned orders."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats, Integers, positions
from marketsim.engine.findings import Findings
from marketsim.engine.limits import TooLargeError
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Market, Objective, Policies, Role
from marketsim.engine.play import Play
from marketsim.engine.policy_tables import policy_table
from marketsim.engine.replay import REPLAYED_PERIODS, roll_out
from marketsim.errors import InputError
from marketsim.learning.policy import Policy, is_certain, probabilities
from marketsim.markets.supply_chain.agents import Stage
from marketsim.markets.supply_chain.base_stocks import stock_and_backlog
from marketsim.markets.supply_chain.design import Design
from marketsim.markets.supply_chain.rule import DYNAMICS, ECHELON, LOCAL, STAGE, STOCK, Chain

EXACT_WORK = 3_000_000
"""Play is computed exactly if it would take about this many calls of the rule, or fewer."""
SIMULATED_PERIODS, PROGRESS_PERIODS, WARM_UP = 100_000, 10_000, 500
SHOWN_PERIODS = 60
SEEN = "echelon_position", "inventory_position", "net_stock"
"""By `information`, the name of what a stage sees."""


class LongRun(NamedTuple):
    """Means per period under some policies, by stage and in lots."""

    cost: float
    stock: Floats
    backlog: Floats
    seen: Floats
    """By stage and observation, the share of periods."""
    demand_variance: float
    exact: bool


def _layout(design: Design) -> tuple[Array, Integers]:
    """The stages' records, and a start in which the mean demand flows with no stock to spare."""
    count, echelon = len(design.names), design.information == ECHELON
    lengths = (design.reaches if echelon else design.waits) - 1
    # With customers' demand shared, all stages read one queue.
    newest = 2 * count + (0 if echelon else np.cumsum(lengths) - lengths)
    stages = np.zeros(count, STAGE)
    stages["holding_cost"], stages["shortage_cost"] = design.holding_costs, design.shortage_costs
    stages["transit_cost"] = design.transit_costs
    stages["newest"], stages["oldest"] = newest * (lengths > 0), newest + lengths - 1
    flow = 0 if design.information == STOCK else round(design.mean)
    queues = np.full(lengths.max() if echelon else lengths.sum(), flow)
    return stages, np.concatenate([flow * lengths, np.zeros(count, np.int64), queues])


class SupplyChainMarket(Market):
    """Stages that each pick an order, in lots from 0 to `max_order`."""

    dynamics = DYNAMICS
    remedy = "Raise `lot_size`."
    hidden = "A stage does not see the other stages' stock and orders."
    data: Chain

    def __init__(self, design: Design, max_order: int, ceiling: int, objective: Objective) -> None:
        # Net stock swings with all that is on order, and a position with one period's demand.
        floor = -max_order - (ceiling if design.information == STOCK else 1)
        self.design = design
        self.levels = np.arange(floor, ceiling + 1)
        """For each observation, what the stage sees."""
        self.outcomes = ["demand", "cost"]
        self.outcomes += [
            f"{part}[{name}]" for part in ("stock", "backlog") for name in design.names
        ]
        allowed = np.append(1, np.minimum(max_order, ceiling - self.levels[1:]) + 1)
        if (pairs := int(allowed.sum()) * len(design.names)) > 100_000_000:
            raise TooLargeError(f"The stages have {pairs:,} choices to learn. {self.remedy}")
        self.orders = np.append(max_order, positions(allowed[1:]))
        """For each pair."""
        units = self._units(self.orders)
        roles = [Role(name, allowed, units, True, action_name="order") for name in design.names]
        stages, start = _layout(design)
        chain = Chain(
            stages, design.information, design.shared, max_order, floor, ceiling, design.lot_size
        )
        super().__init__(chain, roles, start, objective, lotteries([design.demand]))

    def _units(self, lots: Any) -> Any:
        size = self.design.lot_size
        return lots * (int(size) if size % 1 == 0 else size)

    def agent_class(self, agent: int) -> type[Any]:
        return Stage

    def observations(self, agent: int) -> pd.DataFrame:
        return pd.DataFrame({SEEN[self.design.information]: self._units(self.levels)})

    def _nearest(self, orders: Any) -> Policy:
        return np.array(np.clip(np.rint(orders), 0, self.roles[0].allowed - 1), np.int64)

    def _base_stock(self, units: float) -> Policy:
        if not 0 <= units / self.design.lot_size <= self.data.ceiling:
            most = self._units(self.data.ceiling)
            raise InputError(f"`base_stock` is {units:g}. In this chain give from 0 to {most:g}.")
        return self._nearest(units / self.design.lot_size - self.levels)

    @cached_property
    def _optimal_levels(self) -> Integers:
        stocks = self.design.optimal_stocks
        return np.cumsum(stocks) if self.design.information == ECHELON else stocks

    def _adjustment(self, agent: int, share: float = 1.0) -> Policy:
        """Order the mean demand, and this share of the way to what the optimum sees on average."""
        design = self.design
        target = self._optimal_levels[agent] - design.mean
        if design.information == STOCK:
            stock, backlog = stock_and_backlog(design.exposures, design.optimal_stocks)
            target = stock[agent] - backlog[agent]
        return self._nearest(design.mean + share * (target - self.levels))

    def rules_of_thumb(self, agent: int) -> Mapping[str, Callable[..., Policy]]:
        return {"base_stock": self._base_stock, "adjustment": partial(self._adjustment, agent)}

    def optimal_policy(self, agent: int) -> Policy:
        if self.design.information == STOCK:
            raise InputError(
                'The optimal policy needs to know what is on order. Set information = "local".'
            )
        return self._nearest(self._optimal_levels[agent] - self.levels)

    @cached_property
    def optimal_cost(self) -> float:
        design = self.design
        return design.chain_cost(*stock_and_backlog(design.exposures, design.optimal_stocks))

    def solve(self) -> Findings:
        found, design = Findings(), self.design
        stock, backlog = stock_and_backlog(design.exposures, design.optimal_stocks)
        found.add(optimal_cost=self.optimal_cost)
        found.add_each(
            self.names,
            echelon_base_stock=self._units(np.cumsum(design.optimal_stocks)),
            local_base_stock=self._units(design.optimal_stocks),
            optimal_stock=self._units(stock),
            optimal_backlog=self._units(backlog),
            optimal_own_cost=design.own_costs(stock, backlog),
        )
        if not design.shared:
            selfish = stock_and_backlog(design.exposures, design.selfish_stocks)
            found.add(selfish_cost=design.chain_cost(*selfish))
            found.add_each(self.names, selfish_base_stock=self._units(design.selfish_stocks))
        if design.information == STOCK:
            found.notes.append("The benchmarks are for stages that know what they have on order.")
        if self.objective.discount is not None:
            found.notes.append("Stages learn with the discount, but costs are long-run averages.")
        found.tables["stages"] = pd.DataFrame({"stage": self.names, "wait": design.waits})
        return found

    def _is_small(self, policies: Policies) -> bool:
        """Each stage's position and each place in a queue takes about as many values as demand."""
        parts = self.starts.shape[1] - len(self.roles)
        work = (parts + 1) * np.log(np.count_nonzero(self.design.demand) + 1)
        certain = all(map(is_certain, policies)) and self.design.information != STOCK
        return certain and bool(work <= np.log(EXACT_WORK))

    def _long_run(self, policies: Policies, periods: int) -> LongRun:
        count, variance = len(self.roles), self.design.variance
        play = self._exact_play(policies) if periods == SIMULATED_PERIODS else None
        if play:
            states, weights, means = play.states, play.occupancy, play.occupancy @ play.outcomes
            cost = means[1]
        else:
            log = roll_out(self, policies, WARM_UP + periods)
            states, weights = log.states[WARM_UP:], np.full(periods, 1 / periods)
            means, variance = log.outcomes[WARM_UP:].mean(axis=0), log.shocks[WARM_UP:].var()
            cost = means[1] - self._luck[WARM_UP : WARM_UP + periods].mean()
        observations = np.clip(states[:, :count], self.data.floor, self.data.ceiling)
        seen = [
            np.bincount(own, weights, len(self.levels)) for own in observations.T - self.data.floor
        ]
        stock, backlog = means[2:].reshape(2, count) / self.design.lot_size
        return LongRun(cost, stock, backlog, np.array(seen), variance, play is not None)

    def _exact_play(self, policies: Policies) -> Play | None:
        try:
            return Play(self, policies) if self._is_small(policies) else None
        except TooLargeError:
            return None

    @cached_property
    def _luck(self) -> Floats:
        """What the simulated demands add to the optimum's cost, by period: a control variate."""
        if self.design.information == STOCK:
            return np.zeros(WARM_UP + SIMULATED_PERIODS)
        optimum = [self.optimal_policy(stage) for stage in range(len(self.roles))]
        costs = roll_out(self, optimum, WARM_UP + SIMULATED_PERIODS).outcomes[:, 1]
        return costs - self.optimal_cost

    def _gap(self, cost: float) -> Findings:
        found, optimum = Findings(), self.optimal_cost
        gap = 0.0 if abs(cost - optimum) <= 1e-9 * optimum else np.nan
        found.add(policy_cost=cost, optimality_gap=cost / optimum - 1 if optimum and gap else gap)
        return found

    def progress(self, policies: Policies) -> Findings:
        return self._gap(self._long_run(policies, PROGRESS_PERIODS).cost)

    def grade(self, policies: Policies) -> Findings:
        run, role = self._long_run(policies, SIMULATED_PERIODS), self.roles[0]
        found = self._gap(run.cost)
        shares = np.repeat(run.seen, role.allowed, axis=1)
        shares *= [probabilities(policy, role.first_pair) for policy in policies]
        variances = (shares * (self.orders - (shares @ self.orders)[:, None]) ** 2).sum(axis=1)
        found.add_each(
            self.names,
            stock=self._units(run.stock),
            backlog=self._units(run.backlog),
            own_cost=self.design.own_costs(run.stock, run.backlog),
        )
        if run.demand_variance > 0:
            found.add(bullwhip_ratio=variances[-1] / run.demand_variance)
            found.add_each(self.names, bullwhip_ratio=variances / run.demand_variance)
        if not run.exact:
            found.notes.append(
                f"The final policies' results are simulated over {SIMULATED_PERIODS:,} periods, "
                "because play has too many states. The optimum is exact."
            )
        for name, seen in zip(self.names, run.seen, strict=True):
            if seen[0] > 0.01:
                found.notes.append(
                    f"{name} often lets its backlog reach the point at which it is made to order, "
                    "so that bound is part of its policy."
                )
        return found

    def details(self, policies: Policies) -> Findings:
        """The tables `comparison`, of learned and optimal orders, and `sample`, a short replay."""
        tables, seen = [], self._long_run(policies, SIMULATED_PERIODS).seen
        first = self.roles[0].first_pair
        for stage, (name, policy) in enumerate(zip(self.names, policies, strict=True)):
            means = np.add.reduceat(probabilities(policy, first) * self.orders, first[:-1])
            table = self.observations(stage).assign(learned_order=self._units(means))
            if self.design.information != STOCK:
                optimal = policy_table(self, stage, self.optimal_policy(stage))
                table["optimal_order"] = optimal["order"]
            if self.design.information == LOCAL and not self.design.shared:
                selfish = self._nearest(self.design.selfish_stocks[stage] - self.levels)
                table["selfish_order"] = policy_table(self, stage, selfish)["order"]
            table.insert(0, "stage", name)
            tables.append(table.assign(occupancy=seen[stage]))
        sample = self.replay(policies, 0, WARM_UP + SHOWN_PERIODS).tail(SHOWN_PERIODS)
        sample = sample.assign(period=sample["period"] - WARM_UP).reset_index(drop=True)
        return Findings(
            tables={"comparison": pd.concat(tables, ignore_index=True), "sample": sample}
        )

    def replay(self, policies: Policies, seed: int, periods: int | None = None) -> pd.DataFrame:
        """On one calendar: demand, and each stage's order, and its stock and backlog at the end."""
        periods, design, count = periods or REPLAYED_PERIODS, self.design, len(self.roles)
        placed, due = design.calendars, design.calendars + design.waits
        log = roll_out(self, policies, periods + int(due.max() - placed.min()), seed)

        def dated(values: Array, ahead: int) -> Array:
            return values[due.max() - ahead :][:periods]

        columns = {"period": np.arange(1, periods + 1), "demand": dated(log.outcomes[:, 0], due[0])}
        for stage, role in enumerate(self.roles):
            orders = role.label(log.observations[:, stage], log.actions[:, stage])
            columns[f"order[{role.name}]"] = dated(orders, placed[stage])
            for outcome in (2 + stage, 2 + count + stage):
                columns[self.outcomes[outcome]] = dated(log.outcomes[:, outcome], due[stage])
        return pd.DataFrame(columns)
