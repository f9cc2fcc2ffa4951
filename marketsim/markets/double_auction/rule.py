"""One round of the double auction."""

from typing import NamedTuple

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics, first_part
from marketsim.jit import inline
from marketsim.markets.double_auction.book import Book, clear

OUTCOMES = ("volume", "turnover", "buyer_profit", "seller_profit")


class Auction(NamedTuple):
    """The traders, buyers first."""

    values: Floats
    """A buyer's value or a seller's marginal cost."""
    quotes: Floats
    """By trader and action."""
    uniform: bool
    book: Book


@inline
def settle(
    auction: Auction,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    book = auction.book
    for trader in range(len(actions)):
        book.quotes[trader] = auction.quotes[trader, actions[trader]]
    clear(book, auction.uniform)
    volume = turnover = buyer_profit = seller_profit = 0.0
    for trader in range(book.buyers):
        rewards[trader] = auction.values[trader] * book.traded[trader] - book.money[trader]
        volume += book.traded[trader]
        turnover += book.money[trader]
        buyer_profit += rewards[trader]
    for trader in range(book.buyers, len(actions)):
        rewards[trader] = book.money[trader] - auction.values[trader] * book.traded[trader]
        seller_profit += rewards[trader]
    outcomes[0], outcomes[1] = volume, turnover
    outcomes[2], outcomes[3] = buyer_profit, seller_profit
    following[0] = 0
    return GO_ON


DYNAMICS = Dynamics(first_part, settle)
