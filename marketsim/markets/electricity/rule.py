"""One period of the pool."""

from typing import NamedTuple

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics, first_part
from marketsim.jit import inline, unsigned
from marketsim.markets.electricity.auction import Load, Strike, output_of, strike
from marketsim.markets.electricity.contracts import Contracts
from marketsim.markets.electricity.course import Course, move_on, situation_in
from marketsim.markets.electricity.supply import Desk, Supply, fill_book

OUTCOMES = ("price", "served_energy", "unserved_energy", "production_cost")


class Exchange(NamedTuple):
    """All that the rule reads."""

    supply: Supply
    demand: Floats
    """For each situation, in MW."""
    response: Load
    """The demand curve for each MW of `demand`."""
    pays_as_bid: bool
    hours: float
    contracts: Contracts
    course: Course
    desk: Desk
    profits: Floats
    """Scratch space: each owner's profit in an hour of the period that was cleared last."""


@inline
def load_in(exchange: Exchange, situation: int) -> Load:
    demand, curve = exchange.demand[situation], exchange.response
    return Load(demand, demand * curve.slope, curve.anchor, demand * curve.swing)


@inline
def spot_price(exchange: Exchange, struck: Strike, bids_paid: float) -> float:
    """What load pays for each unit served, given the sum of all accepted offers."""
    return bids_paid / struck.served if exchange.pays_as_bid and struck.served > 0 else struck.price


@inline
def hedge(contracts: Contracts, situation: int, owner: int, price: float) -> float:
    """What an owner's contracts pay it in an hour."""
    sold: float = contracts.quantity[situation, owner]
    return contracts.value[situation, owner] - sold * price  # type: ignore[no-any-return]


@inline
def clear(exchange: Exchange, situation: int) -> tuple[Strike, float, float]:
    """Hold the auction for the desk's chosen actions, and write each owner's profit in an hour.

    Returns how it cleared, the spot price, and the cost of an hour's production.
    """
    supply, book, profits = exchange.supply, exchange.desk.book, exchange.profits
    load = load_in(exchange, situation)
    struck = strike(book, fill_book(supply, exchange.desk, situation, load), load, supply.cap)
    for owner in range(len(profits)):
        profits[owner] = 0.0
    paid = cost = 0.0
    for place in range(1, struck.last):
        offer, output = book[unsigned(place)], output_of(book, place, struck)
        earned = offer.price if exchange.pays_as_bid else struck.price
        profits[offer.owner] += output * (earned - offer.cost)
        paid += output * earned
        cost += output * offer.cost
    price = spot_price(exchange, struck, paid)
    if len(exchange.contracts.quantity):
        for owner in range(len(profits)):
            profits[owner] += hedge(exchange.contracts, situation, owner, price)
    return struck, price, cost


@inline
def settle(
    exchange: Exchange,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    situation, hours = situation_in(exchange.course, state), exchange.hours
    for agent in range(len(actions)):
        exchange.desk.chosen[agent] = actions[agent]
    struck, price, cost = clear(exchange, situation)
    for agent in range(len(actions)):
        rewards[agent] = exchange.profits[agent] * hours
    outcomes[0], outcomes[1] = price, struck.served * hours
    outcomes[2], outcomes[3] = struck.unserved * hours, cost * hours
    move_on(exchange.course, situation, shock, price, following)
    return GO_ON


DYNAMICS = Dynamics(first_part, settle)
