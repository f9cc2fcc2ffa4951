"""What the rule reads, and the accounts that one thread keeps of a period."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, buffer
from marketsim.markets.electricity.auction import empty_book
from marketsim.markets.electricity.course import Course
from marketsim.markets.electricity.supply import Desk, Supply, clean_desk

ACCOUNT = np.dtype(
    [
        ("ahead", "f8"),
        ("ahead_money", "f8"),
        ("ahead_profit", "f8"),
        ("late", "f8"),  # an owner's move in the balancing mechanism, or a supplier's shortfall
        ("late_money", "f8"),
        ("profit", "f8"),
    ]
)
"""MW and money for an hour: what an owner sells and gets, or what a supplier buys and pays."""


class Terms(NamedTuple):
    """The fleet, the suppliers, and what they all choose from."""

    supply: Supply
    """The offers ahead, as in a pool that pays as bid."""
    learners: int
    """The number of owners that learn."""
    balancing_markups: Floats
    covers: Floats
    premiums: Floats
    forecast: Floats
    """By situation and supplier, in MW."""
    outturn: Floats
    expected: Floats
    """For each situation, the price that suppliers expect."""
    tariff: Floats
    """For each situation, the price at which suppliers sell on."""
    dual: bool
    hours: float
    course: Course


class Ledger(NamedTuple):
    """One thread's scratch space."""

    desk: Desk
    """Its book holds the offers ahead."""
    balancing: Array
    """The book of the balancing mechanism."""
    markups: Floats
    """For each owner, in the balancing mechanism. A price taker's stays 0."""
    wanted: Floats
    """For each supplier, the MW that it bids for."""
    bids: Floats
    sold: Floats
    """For each unit, the MW sold ahead."""
    owners: Array
    suppliers: Array


class Venue(NamedTuple):
    """The rule's data."""

    terms: Terms
    ledger: Ledger


def open_venue(terms: Terms) -> Venue:
    """With a ledger of its own, so that one thread may clear it."""
    desk, units = clean_desk(terms.supply), terms.supply.units
    owners, suppliers = int(units["owner"].max()) + 1, terms.forecast.shape[1]
    ledger = Ledger(
        desk,
        empty_book(len(units)),
        buffer(owners),
        buffer(suppliers),
        buffer(suppliers),
        buffer(len(units)),
        buffer(owners, ACCOUNT),
        buffer(suppliers, ACCOUNT),
    )
    return Venue(terms, ledger)
