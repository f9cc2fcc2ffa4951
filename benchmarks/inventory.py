"""The inventory against a Gymnasium loop and QuantEcon. Run this file to see the figures.

QuantEcon's model is built with NumPy and SciPy, and its solver gets the accuracy that we reach and
its fastest number of sweeps. Running the file also times many products and a million states.
"""

import random
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
from quantecon.markov import DiscreteDP
from scipy import sparse, stats
from timing import best_time

import marketsim
from marketsim.engine.market import Objective
from marketsim.markets.inventory import Inventory

MEAN, HOLDING_COST, SHORTAGE_COST, DISCOUNT = 5, 1, 9, 0.99
LOST_SALES = {
    "kind": "inventory",
    "demand": {"distribution": "poisson", "mean": MEAN},
    "holding_cost": HOLDING_COST,
    "shortage_cost": SHORTAGE_COST,
}


class LostSales(gymnasium.Env):
    """Lead time 2, with at most `bound` in stock and on order."""

    def __init__(self, bound: int) -> None:
        self.bound = bound
        self.observation_space = gymnasium.spaces.MultiDiscrete([bound + 1, bound + 1])
        self.action_space = gymnasium.spaces.Discrete(bound + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.due = 0
        return (0, 0), {}

    def step(self, order):
        demand = int(self.np_random.poisson(MEAN))
        left, lost = max(self.stock - demand, 0), max(demand - self.stock, 0)
        self.stock, self.due = left + self.due, order
        return (self.stock, self.due), -HOLDING_COST * left - SHORTAGE_COST * lost, False, False, {}


def gymnasium_loop(bound: int, periods: int) -> None:
    """Differential Q-learning with our default step size and exploration, with no wrappers."""
    env, rng, rate = LostSales(bound), random.Random(0), 0.0
    values, visits = np.zeros((2, bound + 1, bound + 1, bound + 1))
    state, _ = env.reset(seed=0)
    for _ in range(periods):
        row, allowed = values[state], bound + 1 - sum(state)
        order = rng.randrange(allowed) if rng.random() < 0.2 else int(row[:allowed].argmax())
        following, reward, *_ = env.step(order)
        error = reward - rate + values[following][: bound + 1 - sum(following)].max() - row[order]
        visits[state][order] += 1
        step = visits[state][order] ** -0.7
        row[order] += step * error
        rate += 0.001 * step * error
        state = following


def learning() -> dict[str, object]:
    model = marketsim.model({"periods": 10**8, "market": LOST_SALES | {"lead_time": 2}})
    bound, periods = int(model.market.layout.bounds.ceilings[0]), 50_000
    return {
        "work": "One period of Q-learning, lost sales at lead time 2",
        "peer": "A Gymnasium environment and a NumPy table",
        "ours_seconds": best_time(partial(model.run_for, 40 * periods), 5) / (40 * periods),
        "peer_seconds": best_time(partial(gymnasium_loop, bound, periods), 3) / periods,
        "target_ratio": 100.0,
    }


def counting(counts: np.ndarray) -> np.ndarray:
    return np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)


def quantecon_model(lead_time: int, bound: int) -> DiscreteDP:
    """A state is the orders on their way and then the stock, so its successors lie side by side."""
    states = np.zeros((1, 0), np.int32)
    for _ in range(lead_time):
        room = bound + 1 - states.sum(axis=1)
        states = np.column_stack((np.repeat(states, room, axis=0), counting(room)))
    numbers = np.zeros((bound + 1,) * lead_time, np.int32)
    numbers[tuple(states.T)] = np.arange(len(states))
    allowed = bound + 1 - states.sum(axis=1)
    owners, orders = np.repeat(np.arange(len(states)), allowed), counting(allowed)
    arriving, *later, stock = states[owners].T
    demand, levels = stats.poisson(MEAN), np.arange(bound + 1)
    chances = demand.pmf(levels[:, None] - levels)  # by stock and what is left of it
    chances[:, 0] = demand.sf(levels - 1)
    costs = (HOLDING_COST + SHORTAGE_COST) * (chances @ levels) + SHORTAGE_COST * (MEAN - levels)
    matrix = sparse.csr_matrix(chances)[stock]
    matrix.indices += np.repeat(numbers[(*later, orders, arriving)], np.diff(matrix.indptr))
    matrix.resize(len(orders), len(states))
    return DiscreteDP(-costs[stock], matrix, DISCOUNT, owners, orders)


def solving(lead_time: int = 4, bound: int = 32) -> dict[str, object]:
    def ours():
        settings = Inventory(**LOST_SALES, lead_time=lead_time, capacity=bound)
        return settings.build(Objective(DISCOUNT), [settings]).solution

    def peer(sweeps: int):
        return quantecon_model(lead_time, bound).solve("mpi", epsilon=accuracy, k=sweeps)

    accuracy = 2 * ours().error_bound
    np.testing.assert_allclose(peer(20).v, ours().values, rtol=1e-7)
    return {
        "work": f"Build and solve lost sales at lead time 4, {len(ours().values):,} states",
        "peer": "QuantEcon, modified policy iteration",
        "ours_seconds": best_time(ours, 5),
        "peer_seconds": min(best_time(partial(peer, sweeps), 3) for sweeps in (5, 10, 20, 50)),
        "target_ratio": 2.0,
    }


def measure() -> list[dict[str, object]]:
    return [learning(), solving()]


def write_export(path: Path, products: int) -> None:
    """Two years of daily rows for each product."""
    rng, dates = np.random.default_rng(0), pd.date_range("2024-01-01", periods=730)
    units = rng.poisson(rng.uniform(1, 8, products), (len(dates), products))
    sales = pd.DataFrame(units, dates.rename("date"), [f"P{n}" for n in range(products)])
    sales.rename_axis(columns="product").stack().rename("units").to_csv(path)


def report_scale() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_export(export := Path(folder) / "sales.csv", 1_000)
        terms = {"lead_time": 1, "order_cost": 5, "holding_cost": 0.2, "stock": 5}
        solve = partial(marketsim.solve, {"market": LOST_SALES | terms | {"demand": export}})
        print(f"1,000 products, read, solved and back-tested: {best_time(solve, 2):.3g} s")
    start = time.process_time()
    results = marketsim.solve({"market": LOST_SALES | {"lead_time": 6}})
    print(
        f"Lead time 6, {len(results.policies):,} states: {time.process_time() - start:.3g} s, with "
        f"the process's peak at {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"
    )


if __name__ == "__main__":
    for row in measure():
        print(row)
    report_scale()
