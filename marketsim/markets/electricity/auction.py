"""The auction: offers in merit order against a demand curve.

A *book* is an array of `OFFER` records. Entry 0 stands below every offer, so they count from 1.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Record, buffer
from marketsim.jit import inline, unsigned
from marketsim.markets.electricity.fleet import RESIDUE

OFFER = np.dtype(
    [
        ("price", "f8"),
        ("cost", "f8"),
        ("quantity", "f8"),
        ("reached", "f8"),  # the MW of this offer and all before it
        ("unit", "u4"),
        ("owner", "u4"),
    ]
)


class Load(NamedTuple):
    """One period's demand curve, in MW."""

    level: float
    slope: float
    """The MW that go for each unit by which the price passes `anchor`."""
    anchor: float
    swing: float
    """The furthest that demand moves from `level`."""


class Strike(NamedTuple):
    """How an auction cleared. Offers before `first` run in full, and those from `last` do not."""

    price: float
    first: int
    last: int
    share: float
    """Of each marginal offer, the part that runs."""
    served: float
    unserved: float


def empty_book(offers: int) -> Array:
    book = buffer(offers + 1, OFFER)
    book["price"][0] = -np.inf
    return book


@inline
def demand_at(load: Load, price: float) -> float:
    return load.level - min(max(load.slope * (price - load.anchor), -load.swing), load.swing)


@inline
def price_for(load: Load, quantity: float) -> float:
    """The price at which the sloping part of the curve wants this much."""
    return load.anchor + (load.level - quantity) / load.slope


@inline
def meets(load: Load, quantity: float, price: float) -> bool:
    """Whether this much is all that is wanted at the price, but for rounding."""
    return quantity >= demand_at(load, price) - RESIDUE * load.level


@inline
def tied(one: Record, other: Record) -> bool:
    return one.price == other.price and one.cost == other.cost  # type: ignore[no-any-return]


@inline
def write(
    offer: Record, price: float, cost: float, quantity: float, reached: float, unit: int, owner: int
) -> None:
    offer.price, offer.cost, offer.quantity, offer.reached = price, cost, quantity, reached
    offer.unit, offer.owner = unit, owner


@inline
def add(
    book: Array, count: int, price: float, cost: float, quantity: float, unit: int, owner: int
) -> int:
    """Put an offer in its place, by price and then cost, and return the new count.

    It is fast when offers come nearly in order.
    """
    place = count
    below = book[unsigned(place)]
    while below.price > price or (below.price == price and below.cost > cost):
        above, reached = book[unsigned(place + 1)], below.reached + quantity
        write(above, below.price, below.cost, below.quantity, reached, below.unit, below.owner)
        place -= 1
        below = book[unsigned(place)]
    write(book[unsigned(place + 1)], price, cost, quantity, below.reached + quantity, unit, owner)
    return count + 1


@inline
def strike(book: Array, count: int, load: Load, cap: float) -> Strike:
    """Clear a book that holds every offer up to the marginal ones, at least."""
    first = count + 1
    while first > 1 and meets(
        load, book[unsigned(first - 1)].reached, book[unsigned(first - 1)].price
    ):
        first -= 1
    price, last = cap, first
    if first <= count:
        marginal = book[unsigned(first)]
        price = marginal.price
        while last <= count and tied(book[unsigned(last)], marginal):
            last += 1
        while tied(book[unsigned(first - 1)], marginal):
            first -= 1
    below, wanted = book[unsigned(first - 1)].reached, demand_at(load, price)
    if load.slope > 0 and meets(load, below, price):  # demand sets a price between two offers
        return Strike(min(price_for(load, below), price), first, first, 0.0, below, 0.0)
    if first > count:
        return Strike(cap, first, first, 0.0, below, max(wanted - below, 0.0))
    offered = book[unsigned(last - 1)].reached - below
    share = min((wanted - below) / offered, 1.0) if offered > 0 else 0.0
    return Strike(price, first, last, share, wanted, 0.0)


@inline
def output_of(book: Array, place: int, struck: Strike) -> float:
    """The MW that run of an offer before `struck.last`."""
    quantity: float = book[unsigned(place)].quantity
    return quantity if place < struck.first else quantity * struck.share
