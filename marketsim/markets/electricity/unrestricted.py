"""An owner's best markup in one period, among all numbers and not only those on its menu.

As the markup rises, profit follows a line or a parabola until some offer passes another or the
cap. So the best markup is at the end of such a piece or at its peak, and each piece is visited.
"""

import numpy as np

from marketsim.jit import inline, signed, unsigned
from marketsim.markets.electricity.auction import Strike, price_for
from marketsim.markets.electricity.offers import offer_price
from marketsim.markets.electricity.residual import Bench, Residual, try_offers
from marketsim.markets.electricity.rule import Exchange

NUDGE = 1e-9
"""To pass or undercut an offer is to differ from it by this share of the cap."""
START, END, MIDDLE = range(3)
"""The points at which a piece is tried. Peaks of parabolas through three of them follow."""
REFINEMENTS = 8
"""Contracts that settle against the mean of bids bend a piece, so one parabola only comes near."""


@inline
def peak(
    low: float, inner: float, high: float, at_low: float, at_inner: float, at_high: float
) -> float:
    """The top of the parabola through three points, or infinity if it has none."""
    rise, fall = (at_inner - at_low) / (inner - low), (at_high - at_inner) / (high - inner)
    return (low + inner + (high - low) * rise / (rise - fall)) / 2 if rise > fall else np.inf


@inline
def next_barrier(exchange: Exchange, bench: Bench, residual: Residual, struck: Strike) -> float:
    """The next price at which something changes, as the owner's marginal offer rises."""
    book, load, barrier = exchange.desk.book, residual.load, exchange.supply.cap
    for place in range(residual.start, residual.stop):
        rival = book[unsigned(place)]
        if rival.price >= struck.price and signed(rival.owner) != residual.owner:
            barrier = rival.price
            break
    if load.slope > 0:
        below = bench.trial[unsigned(struck.first - 1)].reached
        for bend in range(3):  # where the offer stops running, and where the curve goes flat
            price = price_for(
                load, below if bend == 0 else load.level + (3 - 2 * bend) * load.swing
            )
            if price > struck.price:
                barrier = min(barrier, price)
    return barrier


@inline
def piece_end(
    exchange: Exchange, bench: Bench, residual: Residual, struck: Strike, level: float
) -> tuple[float, float, bool]:
    """Where the piece ends, a nudge in the level there, and whether the owner sets the price."""
    trial, cap, marginal = bench.trial, exchange.supply.cap, -1
    for place in range(struck.first, struck.last):
        if signed(trial[unsigned(place)].owner) == residual.owner:
            marginal = signed(trial[unsigned(place)].unit)
    barrier = struck.price if marginal < 0 else next_barrier(exchange, bench, residual, struck)
    end, slope = np.inf, 1.0
    for place in range(1, struck.last):
        offer = trial[unsigned(place)]
        if signed(offer.owner) == residual.owner and offer.price < cap:
            own = bench.own[offer.unit]
            if barrier - own.floor < end * own.slope:
                end, slope = (barrier - own.floor) / own.slope, own.slope
    # A unit without a positive cost rises on another line than the rest, so their order can change.
    for number in range(residual.units if marginal >= 0 else 0):
        own, setter = bench.own[number], bench.own[unsigned(marginal)]
        if min(own.floor, setter.floor) <= 0 and own.slope != setter.slope:
            crossing = (setter.floor - own.floor) / (own.slope - setter.slope)
            if level <= crossing < end:
                end, slope = crossing, abs(own.slope - setter.slope)
    return max(end, level), NUDGE * max(cap, 10.0) / slope, marginal >= 0


@inline
def best_level(
    exchange: Exchange, bench: Bench, residual: Residual, lowest: float, best: float, price: float
) -> tuple[float, float]:
    """The highest profit at any level from `lowest`, if it beats `best`, and the spot price."""
    sold = 0.0
    if len(exchange.contracts.quantity):
        sold = exchange.contracts.quantity[residual.situation, residual.owner]
    # If offers cover costs, a higher level only sheds output that paid, which bounds its profit.
    bounded = lowest >= 0 and residual.owner >= exchange.supply.naming_prices and sold == 0
    point, level, low, high, onward = START, lowest, 0.0, 0.0, 0.0
    inner = at_low = at_inner = at_high = 0.0
    last_point = MIDDLE + (REFINEMENTS if sold > 0 and exchange.pays_as_bid else 1)
    while level < np.inf:
        for number in range(residual.units):
            own = bench.own[number]
            own.price = offer_price(own.floor, own.slope, level, exchange.supply.cap)
            own.quantity = own.available
        tried = try_offers(exchange, bench, residual)
        if tried.profit > best + NUDGE * abs(best):
            best, price = tried.profit, tried.price
        if point == START:
            if bounded and tried.output * residual.top - tried.cost <= best:
                break
            end, nudge, sets_price = piece_end(exchange, bench, residual, tried.struck, level)
            low, high, onward, at_low = level, end - nudge, end + nudge, tried.profit
            if (sets_price or exchange.pays_as_bid) and low < high < np.inf:
                point, level = END, high
                continue
        elif point == END and residual.load.slope > 0:
            point, level, at_high = MIDDLE, (low + high) / 2, tried.profit
            continue
        elif MIDDLE <= point < last_point:
            if point > MIDDLE:  # keep the better inner point, and make the other an end
                other, at_other = level, tried.profit
                if at_other > at_inner:
                    inner, at_inner, other, at_other = other, at_other, inner, at_inner
                if other < inner:
                    low, at_low = other, at_other
                else:
                    high, at_high = other, at_other
            else:
                inner, at_inner = level, tried.profit
            level = peak(low, inner, high, at_low, at_inner, at_high)
            if low < level < high and level != inner:
                point += 1
                continue
        point, level = START, onward
    return best, price
