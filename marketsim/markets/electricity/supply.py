"""From owners' actions to a book of offers in merit order, by one of two routes.

Where an offer's price never changes, every possible offer is sorted once into a *ladder*. A period
marks the rungs that owners chose and climbs until demand is met. Where prices move with fuel or
with a forecast, each period sorts its offers, through bins of price.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers, Record, buffer
from marketsim.jit import inline, signed, unsigned
from marketsim.markets.electricity.auction import OFFER, Load, add, empty_book, meets, tied, write
from marketsim.markets.electricity.offers import markup_slope, offer_price

UNIT = np.dtype(
    [
        ("capacity", "f8"),
        ("owner", "u4"),
        ("profile", "u4"),
        ("choices", "u4"),  # where its entries in `levels`, `offered` and `rungs` start
        ("agent", "u4"),  # whose action it follows; a price taker's is beyond the last agent
    ]
)
ENTRANT = np.dtype([("choices", "u4"), ("agent", "u4")])
RUNG = np.dtype(
    [
        ("price", "f8"),
        ("cost", "f8"),
        ("capacity", "f8"),
        ("profile", "u4"),
        ("unit", "u4"),
        ("owner", "u4"),
    ],
    align=True,
)
BINS_PER_UNIT = 2
_DE_BRUIJN = 0x03F79D71B4CB0A89
_BIT_NUMBERS = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)]).astype(np.uint8)


class Supply(NamedTuple):
    """The units, and all that they may offer."""

    units: Array
    merit: Integers
    """The units in order of mean cost."""
    availability: Floats
    costs: Floats
    cost_row: Integers
    reference: Floats
    """By situation and owner, the least competitive offer. An axis of length 1 holds for all."""
    levels: Floats
    """By unit and action, the markup or price."""
    offered: Floats
    """Likewise, the share that is not withheld."""
    rungs: Integers
    """Likewise, the place on the ladder."""
    ladder: Array
    """It is empty if prices move."""
    entrants: Array
    """The units in order of their lowest rung."""
    entered: Integers
    """For each 64 rungs, a number of `entrants` that holds all with a rung among or below them."""
    naming_prices: int
    """The owners before this one name a price, and not a markup."""
    base: float
    cap: float


class Desk(NamedTuple):
    """One thread's scratch space."""

    book: Array
    chosen: Integers
    """For each agent its action, and then a 0 for the price takers."""
    marks: Array
    """A bit for each rung."""
    unsorted: Array
    bins: Integers
    """For each bin of price, its first unit, or -1."""
    links: Integers
    """For each unit, the next in its bin."""


def clean_desk(supply: Supply) -> Desk:
    units = len(supply.units)
    return Desk(
        empty_book(units),
        buffer(int(supply.units["agent"].max()) + 1, np.uint32),
        buffer(-(-len(supply.ladder) // 64), np.uint64),
        buffer(units, OFFER),
        buffer(BINS_PER_UNIT * units, np.int32),
        buffer(units, np.int32),
    )


@inline
def cost_of(supply: Supply, situation: int, number: int) -> float:
    return supply.costs[unsigned(supply.cost_row[situation]), unsigned(number)]  # type: ignore[no-any-return]


@inline
def available(supply: Supply, situation: int, unit: Record) -> float:
    return unit.capacity * supply.availability[situation, unit.profile]  # type: ignore[no-any-return]


@inline
def offer_line(supply: Supply, situation: int, owner: int, cost: float) -> tuple[float, float]:
    """The floor and slope of a unit's offer."""
    if owner < supply.naming_prices:
        return 0.0, 1.0
    rows, columns = supply.reference.shape
    row, column = min(signed(situation), rows - 1), min(signed(owner), columns - 1)
    floor = max(cost, supply.reference[unsigned(row), unsigned(column)])
    return floor, markup_slope(floor, supply.base)


@inline
def climb(supply: Supply, desk: Desk, situation: int, load: Load) -> int:
    """Fill the book from the ladder until demand is met. Returns the number of offers."""
    book, marks = desk.book, desk.marks
    for word in range(len(marks)):
        marks[word] = 0
    count, reached, met, marked = 0, 0.0, False, unsigned(0)
    for word in range(len(marks)):
        while marked < unsigned(supply.entered[word]):  # dearer units may never be looked at
            entrant = supply.entrants[marked]
            choice = unsigned(entrant.choices) + unsigned(desk.chosen[entrant.agent])
            place, marked = unsigned(supply.rungs[choice]), marked + unsigned(1)
            marks[place >> unsigned(6)] |= unsigned(1) << (place & unsigned(63))
        bits = marks[word]
        while bits:
            rest = bits & (bits - unsigned(1))
            bit = _BIT_NUMBERS[((bits ^ rest) * unsigned(_DE_BRUIJN)) >> unsigned(58)]
            rung, bits = supply.ladder[unsigned(64 * word + bit)], rest
            if met and not tied(rung, book[unsigned(count)]):
                return count
            quantity = available(supply, situation, rung)
            count, reached = count + 1, reached + quantity
            offer = book[unsigned(count)]
            write(offer, rung.price, rung.cost, quantity, reached, rung.unit, rung.owner)
            met = meets(load, reached, rung.price)
    return count


@inline
def sort_offers(supply: Supply, desk: Desk, situation: int, load: Load) -> int:
    """As `climb`, for prices that move."""
    book, bins, units = desk.book, desk.bins, len(supply.units)
    lowest, total = np.inf, 0.0
    for number in range(units):
        unit, cost = supply.units[number], cost_of(supply, situation, number)
        choice = unsigned(unit.choices) + unsigned(desk.chosen[unit.agent])
        floor, slope = offer_line(supply, situation, unit.owner, cost)
        price = offer_price(floor, slope, supply.levels[choice], supply.cap)
        quantity = unit.capacity * supply.offered[choice]
        quantity *= supply.availability[situation, unit.profile]
        write(desk.unsorted[number], price, cost, quantity, 0.0, number, unit.owner)
        lowest, total = min(lowest, price), total + abs(floor)
    for place in range(len(bins)):
        bins[place] = -1
    # Bins widen with the price, so that a few offers at the cap do not crowd the rest into one.
    typical, last = total / units + 1e-3 * supply.cap, len(bins) - 1
    for rank in range(units):
        number = supply.merit[unsigned(units - 1 - rank)]
        above = desk.unsorted[unsigned(number)].price - lowest
        place = last - signed(last * typical / (above + typical) * 0.999)
        desk.links[unsigned(number)], bins[unsigned(place)] = bins[unsigned(place)], number
    count = 0
    for place in range(len(bins)):
        number = signed(bins[place])
        if number >= 0:
            while number >= 0:
                new = desk.unsorted[unsigned(number)]
                count = add(book, count, new.price, new.cost, new.quantity, new.unit, new.owner)
                number = signed(desk.links[unsigned(number)])
            if meets(load, book[unsigned(count)].reached, book[unsigned(count)].price):
                break
    return count


@inline
def fill_book(supply: Supply, desk: Desk, situation: int, load: Load) -> int:
    """The chosen offers in merit order, at least until they meet `load`. Returns their number."""
    if len(supply.ladder):
        return climb(supply, desk, situation, load)
    return sort_offers(supply, desk, situation, load)
