"""A quicker tabulation for stock that keeps.

What demand does depends only on the day and the stock that meets it. So the rule is followed
through every demand once for each of those, and through a single one for each other pair.
"""

import numpy as np

from marketsim import dp
from marketsim.arrays import Floats, Integers
from marketsim.jit import compiled_in_place, inline, signed, unsigned
from marketsim.markets.inventory.layout import Layout
from marketsim.markets.inventory.rule import Shop, period, shelf_of, size_of

EMPTYING = 2**40
"""A demand that leaves nothing, and so leads to the lowest number that a pair can reach."""


def tabulate_shared(layout: Layout, shop: Shop, first_pair: Integers) -> dp.Model:
    masses, pairs = np.array(layout.problem.masses, order="C"), int(first_pair[-1])
    most_rows = len(masses) * (layout.span + 1)
    room = dp.Model(
        first_pair.astype(np.int64, copy=False),
        np.empty(pairs),
        np.empty(pairs, np.uint32),
        np.empty(pairs, np.int32),
        np.zeros(most_rows + 1, np.int64),
        np.empty(layout.shared_entries, np.uint32),
        np.empty(layout.shared_entries),
        np.zeros(most_rows),
    )
    known = np.full((len(masses), layout.span + 1), -1)
    rows = _fill(shop, masses, room, known, np.empty(most_rows))
    entries = room.first_entry[rows]
    return room._replace(
        first_entry=room.first_entry[: rows + 1],
        successors=room.successors[:entries],
        probabilities=room.probabilities[:entries],
        ending=room.ending[:rows],
    )


@inline
def _lowest_successor(shop: Shop, number: int, action: int) -> int:
    _, flow = period(shop, number, action, EMPTYING)
    return flow[0]


@inline
def _add_row(
    shop: Shop, masses: Floats, model: dp.Model, row: int, number: int, action: int
) -> float:
    """Returns the expected cost, but for that of the order."""
    day, start = shop.places[number].day, model.first_entry[row]
    shift, entry, total = _lowest_successor(shop, number, action), start, 0.0
    for demand in range(masses.shape[1]):
        chance = masses[day, demand]
        if chance > 0:
            cost, flow = period(shop, number, action, demand)
            total += chance * (cost - shop.prices[size_of(shop, number, action)])
            if entry == start or model.successors[entry - 1] != flow[0] - shift:
                model.successors[entry], model.probabilities[entry] = flow[0] - shift, 0.0
                entry += 1
            model.probabilities[entry - 1] += chance
    model.first_entry[row + 1] = entry
    return total


@compiled_in_place
def _fill(shop: Shop, masses: Floats, model: dp.Model, known: Integers, costs: Floats) -> int:
    rows = 0
    for number in range(len(shop.places)):
        place, first = shop.places[number], model.first_pair[number]
        for action in range(model.first_pair[number + 1] - first):
            size, level = unsigned(size_of(shop, number, action)), shelf_of(shop, number, action)
            if shop.backorders:
                level = signed(place.stock) + shop.sizes[size] - shop.floor
            row = known[unsigned(place.day), unsigned(level)]
            if row < 0:
                row = known[place.day, level] = rows
                costs[row] = _add_row(shop, masses, model, row, number, action)
                rows += 1
            pair = unsigned(first + action)
            model.rows[pair], model.rewards[pair] = row, -costs[unsigned(row)] - shop.prices[size]
            model.shifts[pair] = _lowest_successor(shop, number, action)
    return rows
