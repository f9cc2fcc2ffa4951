"""The states within the bounds, and their numbers.

A state is a day and some *parts*, whose lots sum to at most the highest ceiling:

    stock that keeps      the orders on their way, soonest first; then the stock
    perishable stock      what is left of each delivery, oldest first; then today's delivery and
                          the orders on their way
    backorders            the position, less the floor

A part that is an order holds its place among the possible sizes. States are the leaves of a tree
with a level for each part, so `node = children[node] + part`, from the day, ends at the number.
The part that comes last is the one that lets the solver share most rows of probabilities.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers, offsets, positions
from marketsim.markets.inventory.bounds import Bounds
from marketsim.markets.inventory.problem import Problem


class Level(NamedTuple):
    lots: Integers
    """What each value of the part stands for."""
    most: Integers
    """By day, the most lots that it can be."""


class Size(NamedTuple):
    states: float
    pairs: float
    work: float
    """The calls of the rule that it takes to tabulate the model."""


class Layout:
    """Only `size` may be asked of one that is too large to hold."""

    def __init__(self, problem: Problem, bounds: Bounds) -> None:
        self.problem, self.bounds = problem, bounds
        self.span = int(bounds.ceilings.max()) - bounds.floor
        self.largest = np.minimum(bounds.largest, bounds.ceilings - bounds.floor) * problem.ordering
        self.separable = problem.lead_time > 0 and not problem.backorders

    @cached_property
    def sizes(self) -> Integers:
        return self.problem.sizes(int(self.largest.max()))

    @cached_property
    def levels(self) -> list[Level]:
        problem, lots = self.problem, np.arange(self.span + 1)
        lead, life, days = problem.lead_time, problem.shelf_life, np.arange(problem.cycle)

        def placed(ago: int) -> Integers:
            return self.largest[(days - ago) % problem.cycle]

        stock = Level(lots, np.full(problem.cycle, self.span))
        if problem.backorders:
            return [stock]
        orders = [Level(self.sizes, placed(ago)) for ago in range(lead, 0, -1)]
        if not life:
            return [*orders[1:], stock]
        return [*(Level(lots, placed(lead + age)) for age in range(life - 1, 0, -1)), *orders]

    @cached_property
    def size(self) -> Size:
        totals, states, pairs = np.arange(self.span + 1) + self.bounds.floor, 0.0, 0.0
        for day in range(self.problem.cycle):
            ways = np.zeros(self.span + 1)
            ways[0] = 1
            for level in self.levels:
                ways = np.minimum(_spread(ways, level.lots[level.lots <= level.most[day]]), 1e290)
            allowed = self._menu(day, totals)[1]
            states, pairs = states + ways.sum(), pairs + float(ways @ allowed)
        shocks = self.problem.masses.shape[1]
        if not self.problem.shelf_life:
            return Size(states, max(pairs, self.shared_entries), states * shocks)
        return Size(states, pairs, (states if self.separable else pairs) * shocks)

    @property
    def shared_entries(self) -> int:
        """The most probabilities in the model of stock that keeps."""
        return (
            self.problem.cycle * (self.span + 1) * min(self.problem.masses.shape[1], self.span + 1)
        )

    def _menu(self, day: int | Integers, position: Integers) -> tuple[Integers, Integers]:
        """The place of the smallest allowed order, and how many are allowed."""
        room = np.minimum(self.bounds.ceilings[day] - position, self.largest[day])
        least = self.sizes.searchsorted(self.bounds.lowest - position) * self.problem.ordering[day]
        return least, np.maximum(self.sizes.searchsorted(room, "right") - least, 1)

    @cached_property
    def tree(self) -> Tree:
        days = np.arange(self.problem.cycle)
        totals, parts = np.zeros(len(days), np.int64), np.zeros((len(days), 0), np.int32)
        children: list[Integers] = [np.zeros(0, np.int64)]
        nodes = 0
        for depth, level in enumerate(self.levels, 1):
            room = np.minimum(self.span - totals, level.most[days])
            counts = level.lots.searchsorted(room, "right")
            nodes += len(days)
            children.append(offsets(counts)[:-1] + (nodes if depth < len(self.levels) else 0))
            values = positions(counts)
            days, totals = days.repeat(counts), totals.repeat(counts) + level.lots[values]
            earlier, parts = parts, np.empty((len(days), depth), np.int32)
            parts[:, :-1], parts[:, -1] = earlier.repeat(counts, axis=0), values
        position = totals + self.bounds.floor
        flat = np.concatenate(children).astype(np.int32)
        return Tree(flat, days, parts, position, *self._menu(days, position))

    def lots(self, depth: int) -> Integers:
        """For each state, the lots in one of its parts."""
        return self.levels[depth].lots[self.tree.parts[:, depth]] + self.bounds.floor

    def empty(self, day: int) -> int:
        """The number of the state with nothing in stock, on order or owed."""
        return int(self.tree.days.searchsorted(day)) - self.bounds.floor


class Tree(NamedTuple):
    """All but `children` are by state."""

    children: Integers
    days: Integers
    parts: Integers
    positions: Integers
    least: Integers
    """The place among the sizes of the smallest allowed order."""
    allowed: Integers


def _spread(ways: Floats, lots: Integers) -> Floats:
    """The ways to make each total with one more part: 0, or one of the evenly spaced other lots."""
    if len(lots) == 1:
        return ways
    first, last, count = int(lots[1]), int(lots[-1]), len(ways)
    step = int(lots[2]) - first if len(lots) > 2 else 1
    padded = np.concatenate((ways, np.zeros(-count % step)))
    running = padded.reshape(-1, step).cumsum(axis=0).ravel()
    result = ways.copy()
    result[first:] += running[: count - first]
    result[last + step :] -= running[: max(count - last - step, 0)]
    return np.maximum(result, ways)
