"""A policy on real prices in their order, and what perfect foresight would have made of them."""

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.jit import compiled
from marketsim.markets.storage.rule import OUTCOMES, Plant, trade

COLUMNS = len(OUTCOMES) + 1


@compiled
def follow(
    plant: Plant, targets: Integers, path: Integers, prices: Floats, impact: float
) -> Floats:
    """Each period's outcomes and then its reward, from an empty store.

    `targets` is the level to go to, by price state and level.
    """
    table, level = np.empty((len(path), COLUMNS)), 0
    for period in range(len(path)):
        target = targets[path[period], level]
        table[period, -1] = trade(plant, level, target, prices[period], impact, table[period])
        level = target
    return table


@compiled
def foresee(plant: Plant, prices: Floats, impact: float) -> float:
    """The most that an empty store could gain per period, knowing every price in advance."""
    values, earlier, outcomes = np.zeros(plant.levels), np.empty(plant.levels), np.empty(COLUMNS)
    for price in prices[::-1]:
        for level in range(plant.levels):
            best = -np.inf
            for target in range(
                max(level - plant.discharge, 0), min(level + plant.charge + 1, plant.levels)
            ):
                best = max(
                    best, trade(plant, level, target, price, impact, outcomes) + values[target]
                )
            earlier[level] = best
        values, earlier = earlier, values
    return values[0] / len(prices)  # type: ignore[no-any-return]
