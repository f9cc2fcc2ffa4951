"""Bounds on stock and orders: a first guess from the newsvendor and the economic order quantity.

They are no part of the user's problem, so the market widens any that the optimum touches.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Booleans, Integers
from marketsim.markets.distributions import expected_shortage, mean_of, quantile
from marketsim.markets.inventory.problem import Problem

UNBOUNDED = 10**9
CERTAIN = 1 - 1e-11


class Bounds(NamedTuple):
    """In lots. The *position* is stock on hand and on order, less backorders."""

    ceilings: Integers
    """By day, the highest position that an order may bring."""
    largest: Integers
    """By day, the largest order."""
    lowest: int
    """With backorders, an order must bring the position up to this."""
    floor: int
    """The lowest position. Demand passes it with a chance that rounding would lose."""


class Touches(NamedTuple):
    """Which bounds a policy meets."""

    ceilings: Booleans
    largest: Booleans
    lowest: bool

    @property
    def any(self) -> bool:
        return bool(self.ceilings.any() or self.largest.any() or self.lowest)


def first_guess(problem: Problem, horizon: int | None, *, cap_orders: bool = False) -> Bounds:
    """With `cap_orders`, one order covers only the periods until the next can arrive."""
    ceilings, largest = np.zeros((2, problem.cycle), np.int64)
    for day in np.flatnonzero(problem.ordering).tolist():
        ceilings[day] = _enough(problem, day, problem.lead_time)
        largest[day] = _enough(problem, day + problem.lead_time, 0, problem.gap(day))
    if not cap_orders:
        largest = problem.ordering * UNBOUNDED
    lowest = _lowest(problem, horizon) if problem.backorders else 0
    return fitted(problem, Bounds(ceilings, largest, lowest, 0))


def _batch(problem: Problem) -> float:
    """The economic order quantity."""
    if not problem.order_cost or not problem.mean:
        return 0.0
    twice = 2 * problem.order_cost * problem.mean
    return math.sqrt(twice / problem.holding_cost) if problem.holding_cost else UNBOUNDED


def _enough(problem: Problem, day: int, wait: int, gap: int | None = None) -> int:
    """One pack more than is worth having for the demand of `wait` periods and the gap after."""
    short, hold, life = problem.shortage_cost, problem.holding_cost, problem.shelf_life
    demand = problem.demand_over(day, wait + (gap or problem.gap(day)))
    level = quantile(demand, short / (short + hold)) + _batch(problem)
    if life:
        spoiling = problem.waste_cost + problem.unit_cost + hold * (life - 1)
        # Each lot is sold within its life or not at all.
        level = min(
            level, quantile(problem.demand_over(day, wait + life), short / (short + spoiling))
        )
    return math.ceil(min(level + problem.smallest + problem.pack - 1, UNBOUNDED))


def _lowest(problem: Problem, horizon: int | None) -> int:
    """Where one period's backorders cost more than a sound policy does."""
    if horizon:  # near the end, it may not pay to order at all
        return -quantile(problem.demand_over(problem.first_day, horizon), CERTAIN) - 1
    short, hold = problem.shortage_cost, problem.holding_cost
    demand = problem.demand_over(0, problem.lead_time + 1)
    level, mean = quantile(demand, short / (short + hold)), mean_of(demand)
    cost = hold * (level - mean + _batch(problem) + problem.smallest)
    cost += (short + hold) * float(expected_shortage(demand, level))
    return min(0, math.floor(max(mean - cost / short, -UNBOUNDED)) - 1)


def fitted(problem: Problem, bounds: Bounds) -> Bounds:
    """Within the user's capacity, and with the floor that follows from the rest."""
    ceilings = np.minimum(bounds.ceilings, problem.capacity).astype(np.int64) * problem.ordering
    if not problem.backorders:
        return Bounds(ceilings, bounds.largest, 0, 0)
    lowest = min(bounds.lowest, int(ceilings[problem.ordering].min()) - problem.smallest)
    falls = (
        quantile(problem.demand_over(day, problem.gap(day)), CERTAIN)
        for day in range(problem.cycle)
    )
    return Bounds(ceilings, bounds.largest, lowest, lowest - max(falls))


def widened(problem: Problem, bounds: Bounds, touched: Touches) -> Bounds:
    def raised(limits: Integers, days: Booleans) -> Integers:
        return limits + days * (limits // 4 + problem.pack)

    lowest = 2 * bounds.lowest - 4 * problem.smallest if touched.lowest else bounds.lowest
    ceilings = raised(bounds.ceilings, touched.ceilings)
    return fitted(problem, Bounds(ceilings, raised(bounds.largest, touched.largest), lowest, 0))


def reaching(problem: Problem, bounds: Bounds, low: int, high: int) -> Bounds:
    """With room on every day to wait until the position is `low`, and to order up to `high`."""
    ceilings = np.maximum(bounds.ceilings, high)
    return fitted(problem, bounds._replace(ceilings=ceilings, lowest=min(bounds.lowest, low)))


def covering(several: Iterable[Bounds]) -> Bounds:
    ceilings, largest, lowest, floor = zip(*several, strict=True)
    return Bounds(np.max(ceilings, axis=0), np.max(largest, axis=0), min(lowest), min(floor))
