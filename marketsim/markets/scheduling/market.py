"""The built machine: its queues, and the priority rules that a policy is compared with."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Integers
from marketsim.engine.agent import MarketAgent
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.findings import MARKET, Findings
from marketsim.engine.limits import check_size
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Objective, Role
from marketsim.learning.policy import Policy
from marketsim.markets.scheduling.rule import CLASS, DYNAMICS, Shop

NOTABLE_LOSS = 1e-3


class Machine(MarketAgent):
    """Its `action` is the class that it last chose to work on, or to set up for."""

    @property
    def queues(self) -> dict[str, int]:
        """The jobs of each class, waiting or in work."""
        names = self.model.market.roles[0].actions
        return dict(zip(names.tolist(), self.model.state[:-1].tolist(), strict=True))

    @property
    def setting_up(self) -> bool:
        return bool(self.model.state[-1] >= len(self.model.state) - 1)


class SchedulingMarket(DecisionMarket):
    """The action is a class. Choosing one that has no jobs is waiting, set up for it."""

    dynamics = DYNAMICS
    costs = True
    remedy = "Use fewer `classes`, or give each a `queue_limit`."
    data: Shop

    def __init__(self, classes: pd.DataFrame, limits: Integers, objective: Objective) -> None:
        self.classes, self.kinds, count = classes, list(classes["name"]), len(classes)
        self.outcomes = ["lost_jobs", "setups", "setup_share", *(f"jobs[{n}]" for n in self.kinds)]
        timed, charged = (classes[key].to_numpy() > 0 for key in ("setup_time", "setup_cost"))
        modes = 2 * count if timed.any() else count if charged.any() else 1
        self.shape = (modes, *(limits + 1).tolist())
        states = float(np.prod(self.shape, dtype=np.float64))
        check_size(states, self.remedy, states * count, states * count * (count + 2))
        arrivals = classes["arrival_rate"].to_numpy()
        setup_rates = (1 / classes["setup_time"].where(timed)).fillna(0)
        finishes = np.append(classes["service_rate"], setup_rates)
        records, strides = np.zeros(count, CLASS), np.cumprod([1, *self.shape[:0:-1]])[::-1]
        for key in ("holding_cost", "setup_cost", "rejection_cost"):
            records[key] = classes[key]
        records["takes_setup"], records["limit"], records["stride"] = timed, limits, strides[1:]
        shop = Shop(records, int(strides[0]) * (modes > 1), float(arrivals.sum() + finishes.max()))
        super().__init__(
            shop,
            [
                Role(
                    "Machine",
                    np.full(int(states), count),
                    np.array(self.kinds),
                    action_name="work_on",
                )
            ],
            np.zeros(count + 1),
            objective,
            lotteries([[*arrivals, rate, finishes.max() - rate] for rate in finishes]),
        )

    def agent_class(self, agent: int) -> type[Any]:
        return Machine

    def states(self) -> Integers:
        return np.roll(np.indices(self.shape).reshape(len(self.shape), -1).T, -1, axis=1)

    def observations(self, agent: int) -> pd.DataFrame:
        states, count = self.states(), len(self.kinds)
        table = pd.DataFrame(states[:, :-1], columns=list(self.outcomes[3:]))
        if self.data.mode_stride:
            table["set_for"] = np.array(self.kinds, object)[states[:, -1] % count]
            table["ready"] = states[:, -1] < count
        return table

    def rules_of_thumb(self, agent: int) -> Mapping[str, Callable[..., Policy]]:
        return {"c_mu": self.c_mu, "exhaustive": self.exhaustive}

    def c_mu(self) -> Policy:
        """Work on the waiting class with the highest holding cost times service rate."""
        states = self.states()
        index = (self.classes["holding_cost"] * self.classes["service_rate"]).to_numpy()
        best = np.where(states[:, :-1] > 0, index, -1).argmax(axis=1)
        return np.where(states[:, :-1].any(axis=1), best, states[:, -1] % len(index))

    def exhaustive(self) -> Policy:
        """Finish the present class, and then choose as the cμ rule does."""
        states = self.states()
        present = states[:, -1] % len(self.kinds)
        return np.where(states[np.arange(len(states)), present] > 0, present, self.c_mu())

    def dominated(self, agent: int) -> Integers:
        """Standing idle while a queue is full, or while any job waits if changing is free."""
        queues = self.states()[:, :-1]
        pressing = queues >= (self.data.classes["limit"] if self.data.mode_stride else 1)
        return np.flatnonzero((queues == 0) & pressing.any(axis=1, keepdims=True))

    def explain(self, policy: Policy) -> Findings:
        found = super().explain(policy)
        jobs = [found.metrics.pop((name, MARKET)) for name in self.outcomes[3:]]
        lost = found.metrics.pop(("lost_jobs", MARKET)) / self.classes["arrival_rate"].sum()
        found.add(jobs=sum(jobs), lost_share=lost)
        found.add_each(self.kinds, jobs=jobs)
        if not self.data.mode_stride:
            del found.metrics["setups", MARKET], found.metrics["setup_share", MARKET]
        if lost > NOTABLE_LOSS and self.classes["queue_limit"].isna().all():
            found.notes.append(
                "A policy lets queues reach the bounds of the model, where jobs are turned away. "
                "With unbounded queues it could cost more."
            )
        return found

    def solve(self) -> Findings:
        found = super().solve()
        rules = {"c_mu_cost": self.c_mu()}
        if self.data.mode_stride:
            rules["exhaustive_cost"] = self.exhaustive()
        for metric, policy in rules.items():
            found.add(**{metric: -self.value(np.tile(policy, self.objective.horizon or 1))})
        found.add_each(self.kinds, queue_limit=self.data.classes["limit"])
        return found
