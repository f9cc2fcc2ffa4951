"""The pool cleared in each of a list of cases, with the sums that its metrics need."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers
from marketsim.jit import compiled_in_place, inline, unsigned
from marketsim.markets.electricity.assembly import with_own_desk
from marketsim.markets.electricity.auction import output_of
from marketsim.markets.electricity.cases import Cases
from marketsim.markets.electricity.rule import Exchange, clear
from marketsim.markets.electricity.supply import available, cost_of

PERIOD = np.dtype([(name, "f8") for name in ("price", "served", "unserved", "cost")])
ACCOUNT = np.dtype(
    [
        ("profit", "f8"),
        ("output", "f8"),
        ("revenue", "f8"),
        ("fair_revenue", "f8"),  # the same output at the competitive price
        ("level", "f8"),  # output times the markup or price at which it was offered
        ("gap", "f8"),
    ]
)
OFFERS_PER_CALL = 5_000_000
"""Python gets control this often, so that Ctrl-C is heard."""


class Tally(NamedTuple):
    """Power and money are for an hour."""

    periods: Array
    """A `PERIOD` for each case."""
    accounts: Array
    """An `ACCOUNT` for each band and owner: sums over cases, times their probabilities."""
    outputs: Floats
    """By case and unit, if that was asked for."""


def tally(
    exchange: Exchange,
    cases: Cases,
    band: Integers,
    fair_prices: Floats | None = None,
    *,
    by_unit: bool = False,
) -> Tally:
    """`band` and the competitive `fair_prices` are by situation. Only with those is there a gap."""
    count, units = len(cases.row), len(exchange.supply.units)
    sums = Tally(
        np.zeros(count, PERIOD),
        np.zeros((band.max() + 1, len(exchange.profits)), ACCOUNT),
        np.zeros((count if by_unit else 0, units)),
    )
    exchange, step = with_own_desk(exchange), OFFERS_PER_CALL // units + 1
    fair_prices = np.zeros(0) if fair_prices is None else np.ascontiguousarray(fair_prices)
    for start in range(0, count, step):
        _add_up(exchange, cases, band, fair_prices, sums, start, min(start + step, count))
    return sums


@inline
def choose(exchange: Exchange, cases: Cases, case: int) -> int:
    """Put the case's actions on the desk, and return its situation."""
    for agent in range(cases.actions.shape[1]):
        exchange.desk.chosen[agent] = cases.actions[cases.row[case], agent]
    return unsigned(cases.situation[case])  # type: ignore[no-any-return]


@compiled_in_place
def _add_up(
    exchange: Exchange,
    cases: Cases,
    bands: Integers,
    fair_prices: Floats,
    sums: Tally,
    start: int,
    stop: int,
) -> None:
    supply, desk = exchange.supply, exchange.desk
    for case in range(start, stop):
        situation = choose(exchange, cases, case)
        struck, price, cost = clear(exchange, situation)
        period, band, weight = sums.periods[case], unsigned(bands[situation]), cases.weight[case]
        period.price, period.cost = price, cost
        period.served, period.unserved = struck.served, struck.unserved
        for owner in range(len(exchange.profits)):
            sums.accounts[band, owner].profit += weight * exchange.profits[owner]
        fair = fair_prices[situation] if len(fair_prices) else price
        for place in range(1, struck.last):
            offer, output = desk.book[unsigned(place)], output_of(desk.book, place, struck)
            if len(sums.outputs):
                sums.outputs[case, offer.unit] = output
            account, unit = sums.accounts[band, offer.owner], supply.units[offer.unit]
            output *= weight
            account.output += output
            account.revenue += output * (offer.price if exchange.pays_as_bid else price)
            account.fair_revenue += output * fair
            account.level += output * supply.levels[unit.choices + desk.chosen[unit.agent]]
            if offer.cost < struck.price:
                account.gap -= output
        for number in range(len(supply.units) if len(fair_prices) else 0):
            if cost_of(supply, situation, number) < struck.price:
                unit = supply.units[number]
                sums.accounts[band, unit.owner].gap += weight * available(supply, situation, unit)
