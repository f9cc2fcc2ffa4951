"""What one owner would earn with other offers, against its rivals' supply curve in one period.

Only the rivals' offers near the margin can be moved by the owner. So the auction is held again on
those and its own, above one block for all the cheaper ones, which run whatever it does.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers, buffer
from marketsim.jit import inline, signed, unsigned
from marketsim.markets.electricity.auction import (
    Load,
    Strike,
    add,
    empty_book,
    meets,
    output_of,
    strike,
    tied,
)
from marketsim.markets.electricity.rule import Exchange, hedge, spot_price
from marketsim.markets.electricity.supply import Supply, available, cost_of, offer_line

OWN = np.dtype(
    [
        ("floor", "f8"),
        ("slope", "f8"),
        ("cost", "f8"),
        ("available", "f8"),
        ("choices", "u8"),
        ("price", "f8"),  # this and `quantity` are the offer that is being tried
        ("quantity", "f8"),
    ]
)


class Bench(NamedTuple):
    """The units by owner, and one thread's scratch space."""

    first_unit: Integers
    by_cost: Integers
    """The units, by owner and then mean cost."""
    own: Array
    trial: Array
    """The book in which offers are tried."""
    places: Integers
    """For each unit, its place in the period's whole book."""
    bids: Floats
    """For each place in that book, price times quantity of all offers up to it."""


class Residual(NamedTuple):
    """The market that one owner faces in one period."""

    owner: int
    situation: int
    load: Load
    units: int
    """How many of its own are available."""
    start: int
    stop: int
    """The rivals' offers that it can move lie from `start` to before this place."""
    top: float
    """No offer of its own takes the price above this."""
    bids: float
    """Price times quantity of the rivals' offers before `start`."""


class Trial(NamedTuple):
    """What some offers would give their owner in an hour."""

    profit: float
    price: float
    """The spot price."""
    output: float
    cost: float
    struck: Strike


def clean_bench(supply: Supply) -> Bench:
    owner, units = supply.units["owner"], len(supply.units)
    return Bench(
        np.searchsorted(owner, np.arange(owner.max() + 2)),
        supply.merit[np.argsort(owner[supply.merit], kind="stable")],
        buffer(units, OWN),
        empty_book(units),
        buffer(units, np.int64),
        buffer(units + 1),
    )


@inline
def index_book(book: Array, bench: Bench) -> None:
    """Prepare for `face`, once the book has every unit's offer."""
    for place in range(1, len(book)):
        offer = book[place]
        bench.places[offer.unit] = place
        bench.bids[place] = bench.bids[place - 1] + offer.price * offer.quantity


@inline
def face(
    exchange: Exchange, bench: Bench, situation: int, load: Load, margin: int, owner: int
) -> Residual:
    """Load the bench with an owner's units. `margin` is the first offer that runs only in part."""
    supply, book = exchange.supply, exchange.desk.book
    units, capacity = 0, 0.0
    rivals, bids = book[unsigned(margin - 1)].reached, bench.bids[unsigned(margin - 1)]
    for rank in range(bench.first_unit[owner], bench.first_unit[owner + 1]):
        number = unsigned(bench.by_cost[unsigned(rank)])
        unit, own = supply.units[number], bench.own[unsigned(units)]
        own.available = available(supply, situation, unit)
        if own.available > 0:
            own.cost, own.choices = cost_of(supply, situation, number), unit.choices
            own.floor, own.slope = offer_line(supply, situation, owner, own.cost)
            units, capacity = units + 1, capacity + own.available
            if bench.places[number] < margin:
                offer = book[unsigned(bench.places[number])]
                rivals, bids = rivals - offer.quantity, bids - offer.price * offer.quantity
    stop, reached, top = margin, rivals, supply.cap
    met = False
    while stop < len(book) and (not met or tied(book[unsigned(stop)], book[unsigned(stop - 1)])):
        offer = book[unsigned(stop)]
        reached += offer.quantity if signed(offer.owner) != owner else 0.0
        stop, met = stop + 1, meets(load, reached, offer.price)
        top = offer.price if met else supply.cap
    start = margin
    while start > 1:
        offer = book[unsigned(start - 1)]
        shares = start < margin and tied(offer, book[unsigned(start)])
        if not (shares or meets(load, rivals + capacity, offer.price)):
            break
        start -= 1
        if signed(offer.owner) != owner:
            rivals, bids = rivals - offer.quantity, bids - offer.price * offer.quantity
    bench.trial[0].reached = rivals
    return Residual(owner, situation, load, units, start, stop, top, bids)


@inline
def try_offers(exchange: Exchange, bench: Bench, residual: Residual) -> Trial:
    """Hold the auction with the prices and quantities in `bench.own`."""
    book, trial, owner = exchange.desk.book, bench.trial, residual.owner
    count, place = 0, residual.start
    for number in range(residual.units + 1):
        last = number == residual.units
        own = bench.own[unsigned(0 if last else number)]
        if last or own.price <= residual.top:
            while place < residual.stop and (last or book[unsigned(place)].price < own.price):
                rival = book[unsigned(place)]
                if signed(rival.owner) != owner:
                    price, quantity = rival.price, rival.quantity
                    count = add(trial, count, price, rival.cost, quantity, 0, rival.owner)
                place += 1
            if not last:
                count = add(trial, count, own.price, own.cost, own.quantity, number, owner)
    struck = strike(trial, count, residual.load, exchange.supply.cap)
    paid, profit, produced, cost = residual.bids, 0.0, 0.0, 0.0
    for place in range(1, struck.last):
        offer, output = trial[unsigned(place)], output_of(trial, place, struck)
        paid += output * offer.price
        if signed(offer.owner) == owner:
            earned = offer.price if exchange.pays_as_bid else struck.price
            profit += output * (earned - offer.cost)
            produced, cost = produced + output, cost + output * offer.cost
    price = spot_price(exchange, struck, paid)
    if len(exchange.contracts.quantity):
        profit += hedge(exchange.contracts, residual.situation, owner, price)
    return Trial(profit, price, produced, cost, struck)
