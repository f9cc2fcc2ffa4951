"""An inventory problem as the model counts it: in lots, over a repeating cycle of periods."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.markets.distributions import mean_of, total_of


@dataclass(frozen=True, eq=False)
class Problem:
    """Quantities are in lots and costs per lot. A *day* is a period's place in the cycle."""

    masses: Floats
    """By day, the probability of a demand of 0, 1, 2, ... lots."""
    ordering: Booleans
    """By day, whether an order may be placed."""
    weekly: bool
    """Whether the cycle is the week, from Monday."""
    first_day: int
    lot_size: float
    lead_time: int
    backorders: bool
    shelf_life: int
    """It is 0 for stock that keeps."""
    newest_first: bool
    holding_cost: float
    shortage_cost: float
    waste_cost: float
    unit_cost: float
    order_cost: float
    pack: int
    smallest: int
    """The smallest order: a whole number of packs."""
    capacity: float
    """It may be infinite."""

    @property
    def cycle(self) -> int:
        return len(self.ordering)

    @cached_property
    def mean(self) -> float:
        """Demand per period."""
        return mean_of(self.masses.mean(axis=0))

    @cached_property
    def deviation(self) -> float:
        """The standard deviation of a period's demand, given its day."""
        lots = np.arange(self.masses.shape[1])
        return float(np.sqrt(np.abs(self.masses @ lots**2 - (self.masses @ lots) ** 2).mean()))

    def demand_over(self, day: int, periods: int) -> Floats:
        """The distribution of all demand in so many periods, from this day."""
        return total_of(self.masses[(day + ahead) % self.cycle] for ahead in range(periods))

    def gap(self, day: int) -> int:
        """The periods from this day until the next on which an order may be placed."""
        return next(n for n in range(1, self.cycle + 1) if self.ordering[(day + n) % self.cycle])

    def sizes(self, largest: int) -> Integers:
        """The possible orders up to `largest`, from 0."""
        return np.concatenate(([0], np.arange(self.smallest, largest + 1, self.pack)))

    def in_units(self, lots: Integers) -> Integers | Floats:
        """They stay whole numbers if a lot is one."""
        if self.lot_size % 1:
            return np.round(lots * self.lot_size, 9)
        return lots.astype(np.int64) * int(self.lot_size)

    def in_lots(self, reorder_point: float | None, order_up_to: float) -> tuple[int, int]:
        """An (s, S) rule from units. Without a reorder point it is a base stock."""
        top = round(min(order_up_to / self.lot_size, 1e9))
        if reorder_point is None:
            return top - 1, top
        if not reorder_point < order_up_to:
            raise ValueError("give the reorder point first, and a higher level to order up to")
        return min(math.floor(max(reorder_point / self.lot_size, -1e9) + 1e-9), top - 1), top
