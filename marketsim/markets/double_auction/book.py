"""Clearing a book of bids and asks, as a call auction does.

The highest bid meets the lowest ask, and so on while the bid is at least the ask. Equal quotes on
one side share pro rata. Quantities are whole numbers of `LOT`, so that no residue sets a price.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Floats, Integers, buffer
from marketsim.jit import inline

LOT = 1e-6
"""In MW."""


class Book(NamedTuple):
    """Orders, with the buyers' first. The caller writes `quotes` and `lots`."""

    buyers: int
    quotes: Floats
    lots: Integers
    queue: Integers
    """The buyers' orders from the highest bid, then the sellers' from the lowest ask."""
    traded: Floats
    """In MW."""
    money: Floats
    """What each order pays or is paid."""


def empty_book(buyers: int, sellers: int) -> Book:
    size = buyers + sellers
    lots, queue = buffer(size, np.int64), buffer(size, np.int64)
    return Book(buyers, buffer(size), lots, queue, buffer(size), buffer(size))


def to_lots(quantities: ArrayLike) -> Integers:
    lots: Integers = np.rint(np.asarray(quantities) / LOT).astype(np.int64)
    return lots


def to_ticks(prices: ArrayLike) -> Floats:
    """Prices without the rounding that would keep a bid of 0.3 from an ask of 0.1 + 0.2."""
    return np.round(np.asarray(prices, np.float64), 9)


@inline
def _line_up(book: Book, first: int, end: int, sign: float) -> None:
    for order in range(first, end):
        place, key = order, sign * book.quotes[order]
        while place > first and sign * book.quotes[book.queue[place - 1]] > key:
            book.queue[place] = book.queue[place - 1]
            place -= 1
        book.queue[place] = order


@inline
def _level(book: Book, place: int, end: int) -> tuple[int, int, float]:
    """The next run of equal quotes that holds any lots: where it ends, its lots and its quote."""
    lots, quote = 0, 0.0
    while place < end and (lots == 0 or book.quotes[book.queue[place]] == quote):
        lots, quote = lots + book.lots[book.queue[place]], book.quotes[book.queue[place]]
        place += 1
    return place, lots, quote


@inline
def _fill(book: Book, first: int, end: int, share: float, price: float) -> None:
    for place in range(first, end):
        order = book.queue[place]
        quantity = share * book.lots[order] * LOT
        book.traded[order] += quantity
        book.money[order] += quantity * price


@inline
def clear(book: Book, uniform: bool) -> float:
    """Match the orders, each pair at its midpoint or, if `uniform`, all at the returned price.

    That is the middle of the range of prices that clear the book. It is NaN if a side is empty.
    """
    size = len(book.quotes)
    for order in range(size):
        book.traded[order], book.money[order] = 0.0, 0.0
    _line_up(book, 0, book.buyers, -1.0)
    _line_up(book, book.buyers, size, 1.0)
    buyer, seller, low, high = 0, book.buyers, -np.inf, np.inf
    next_buyer, demand, bid = _level(book, buyer, book.buyers)
    next_seller, supply, ask = _level(book, seller, size)
    wanted, offered = demand, supply
    while wanted and offered and bid >= ask:
        lots, low, high = min(wanted, offered), ask, bid
        _fill(book, buyer, next_buyer, lots / demand, (bid + ask) / 2)
        _fill(book, seller, next_seller, lots / supply, (bid + ask) / 2)
        wanted, offered = wanted - lots, offered - lots
        if not wanted:
            buyer = next_buyer
            next_buyer, demand, bid = _level(book, buyer, book.buyers)
            wanted = demand
        if not offered:
            seller = next_seller
            next_seller, supply, ask = _level(book, seller, size)
            offered = supply
    low, high = max(low, bid) if wanted else low, min(high, ask) if offered else high
    price = (low + high) / 2 if high - low < np.inf else np.nan
    if uniform and price == price:
        for order in range(size):
            book.money[order] = book.traded[order] * price
    return price
