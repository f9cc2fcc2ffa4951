"""The balancing mechanism, and the settlement of suppliers' imbalances."""

from typing import NamedTuple

from marketsim.arrays import Array
from marketsim.jit import inline, unsigned
from marketsim.markets.bilateral.accounts import Ledger, Terms
from marketsim.markets.electricity.auction import Load, add, meets, output_of, strike, tied
from marketsim.markets.electricity.fleet import RESIDUE
from marketsim.markets.electricity.offers import offer_price, on_tick
from marketsim.markets.electricity.supply import available, cost_of, offer_line


class Balanced(NamedTuple):
    """An hour of one period."""

    demand: float
    unserved: float
    moved: float
    """The MW by which the operator raised output. It is negative if the system was long."""
    money: float
    """What the operator paid for that."""


@inline
def _enter(
    book: Array, count: int, need: Load, price: float, cost: float, room: float, unit: int, by: int
) -> int:
    """As `add`, but the book keeps few offers past those that meet the need."""
    last = book[unsigned(count)]
    if price > last.price and meets(need, last.reached, price):
        return count
    count = add(book, count, price, cost, room, unit, by)
    while meets(need, book[unsigned(count - 1)].reached, price) and not tied(
        book[unsigned(count - 1)], book[unsigned(count)]
    ):
        count -= 1
    return count


@inline
def _fill_book(terms: Terms, ledger: Ledger, situation: int, need: Load, short: bool) -> int:
    """Offers to run more or, with price and cost negated, bids to run less."""
    supply, count, units = terms.supply, 0, len(ledger.sold)
    for rank in range(units):
        number = unsigned(supply.merit[unsigned(rank if short else units - 1 - rank)])
        unit, sold = supply.units[number], ledger.sold[number]
        room = available(supply, situation, unit) - sold if short else sold
        if room > 0:
            cost, markup = cost_of(supply, situation, number), ledger.markups[unit.owner]
            if short:
                floor, slope = offer_line(supply, situation, unit.owner, cost)
                price = offer_price(floor, slope, markup, supply.cap)
            else:
                saved = min(cost, terms.expected[situation])
                price, cost = -on_tick(min(saved, saved / (1 + markup))), -cost
            count = _enter(ledger.balancing, count, need, price, cost, room, number, unit.owner)
    return count


@inline
def balance(terms: Terms, ledger: Ledger, situation: int) -> Balanced:
    """Move output from what was sold ahead to what is used, and finish the owners' accounts."""
    demand = contracted = 0.0
    for supplier in range(len(ledger.suppliers)):
        demand += terms.outturn[situation, supplier]
        contracted += ledger.suppliers[supplier].ahead
    for owner in range(len(ledger.owners)):
        account = ledger.owners[owner]
        account.late, account.late_money, account.profit = 0.0, 0.0, account.ahead_profit
    need, short = Load(abs(demand - contracted), 0.0, 0.0, 0.0), demand > contracted
    residue = 10 * RESIDUE * max(demand, contracted)  # above what trade ahead may leave unfilled
    if need.level <= residue:
        return Balanced(demand, 0.0, 0.0, 0.0)
    book, sign = ledger.balancing, 1.0 if short else -1.0
    struck = strike(book, _fill_book(terms, ledger, situation, need, short), need, terms.supply.cap)
    money = 0.0
    for place in range(1, struck.last):
        offer, moved = book[unsigned(place)], output_of(book, place, struck)
        account = ledger.owners[offer.owner]
        account.late += sign * moved
        account.late_money += moved * offer.price
        account.profit += moved * (offer.price - offer.cost)
        money += moved * offer.price
    unserved = struck.unserved if short and struck.unserved > residue else 0.0
    return Balanced(demand, unserved, sign * struck.served, money)


@inline
def cash_out(
    terms: Terms, ledger: Ledger, situation: int, balanced: Balanced
) -> tuple[float, float, float]:
    """Finish the suppliers' accounts. Returns the mean price ahead, and the buy and sell prices."""
    contracted = paid = 0.0
    for supplier in range(len(ledger.suppliers)):
        contracted += ledger.suppliers[supplier].ahead
        paid += ledger.suppliers[supplier].ahead_money
    ahead = paid / contracted if contracted > 0 else terms.expected[situation]
    main = balanced.money / balanced.moved if balanced.moved else ahead
    buy = sell = terms.supply.cap if balanced.unserved else main
    if terms.dual:
        short = balanced.moved > 0 or balanced.unserved > 0
        buy, sell = (max(buy, ahead), ahead) if short else (ahead, min(sell, ahead))
    served = 1 - balanced.unserved / balanced.demand if balanced.unserved else 1.0
    for supplier in range(len(ledger.suppliers)):
        account, used = ledger.suppliers[supplier], served * terms.outturn[situation, supplier]
        account.late = used - account.ahead
        account.late_money = account.late * (buy if account.late > 0 else sell)
        account.profit = used * terms.tariff[situation] - account.ahead_money - account.late_money
    return ahead, buy, sell
