"""What each margin earns against mixed policies, without listing the joint actions.

Take a buyer with capacity c who bids b. Let S(p) be the capacity asked at p or less, and let the
bids equal to b fill the places from s to e in the buyers' queue. Then it buys

    q(p) = c (min(S(p), e) − min(S(p), s)) / (e − s)

from asks up to p, and q(b) in all. It pays b q(b), less a rebate of half the integral, over p < b,
of q(p) at midpoint prices, or of c [S(p) ≥ c + D(p)] + c [S(p) > c + D(p)] at a uniform price,
where D(p) is the capacity that the other buyers bid above p.

S, D, s and e are sums over independent traders, so their distributions are convolutions. A seller
is a buyer with every price negated.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.jit import compiled
from marketsim.markets.double_auction.book import LOT

MAX_WORK = 2e8
"""Steps of convolution for one side: about a tenth of a second."""
MAX_TOTALS = 512


class Side(NamedTuple):
    """The buyers or the sellers."""

    lots: Integers
    totals: Integers
    """Every sum of some of their capacities, ascending."""
    raised: Integers
    """By trader and total, the number of the total once the trader's capacity is added."""


def side_of(lots: Integers, actions: int, traders: int) -> Side | None:
    """None if the capacities have too many distinct sums. `traders` counts both sides."""
    totals = np.zeros(1, np.int64)
    for each in lots:
        totals = np.union1d(totals, totals + each)
        if len(totals) > MAX_TOTALS:
            return None
    if len(lots) ** 2 * actions * len(totals) * max(len(totals) / 2, traders) > MAX_WORK:
        return None
    raised = np.searchsorted(totals, totals + lots[:, None]).clip(max=len(totals) - 1)
    return Side(lots, totals, raised)


@compiled
def _total_chances(side: Side, present: Floats, absent: int) -> Floats:
    """By price and total: the chance of that total, if each trader counts with chance `present`."""
    chances = np.zeros((present.shape[1], len(side.totals)))
    for price in range(len(chances)):
        chances[price, 0] = 1.0
        for trader in range(len(present)):
            for total in range(len(side.totals) - 1, -1, -1):
                if trader != absent:
                    moved = chances[price, total] * present[trader, price]
                    chances[price, total] -= moved
                    chances[price, side.raised[trader, total]] += moved
    return chances


@compiled
def _place_weights(side: Side, above: Floats, equal: Floats, me: int) -> Floats:
    """By bid and total, weights w with E[c (f(e) − f(s)) / (e − s)] = w · f for any f."""
    count = len(side.totals)
    weights, joint = np.zeros((above.shape[1], count)), np.zeros((count, count))
    for bid in range(len(weights)):
        joint[0, side.raised[me, 0]] = 1.0
        for trader in range(len(above)):
            for end in range(count - 1 if trader != me else 0, 0, -1):
                for start in range(end):
                    chance, later = joint[start, end], side.raised[trader, end]
                    if chance > 0:
                        joint[start, end] -= chance * (above[trader, bid] + equal[trader, bid])
                        joint[side.raised[trader, start], later] += chance * above[trader, bid]
                        joint[start, later] += chance * equal[trader, bid]
        for end in range(count):
            for start in range(end):
                weight = joint[start, end] * side.lots[me] / (side.totals[end] - side.totals[start])
                weights[bid, end] += weight
                weights[bid, start] -= weight
                joint[start, end] = 0.0
    return weights


def _chances_by_price(prices: Floats, quotes: Floats, policies: Floats) -> Floats:
    places = np.searchsorted(prices, quotes)
    return np.array(
        [np.bincount(*each, len(prices)) for each in zip(places, policies, strict=True)]
    )


def _integral(prices: Floats, steps: Floats) -> Floats:
    """Of a step function, from the lowest price up to each."""
    areas = (steps[:-1].T * np.diff(prices)).T
    return np.concatenate([np.zeros_like(steps[:1]), areas.cumsum(axis=0)])


def expected_purchases(
    buyers: Side,
    bids: Floats,
    bidding: Floats,
    sellers: Side,
    asks: Floats,
    asking: Floats,
    *,
    uniform: bool,
) -> tuple[Floats, Floats]:
    """By buyer and action, what it would buy and pay. `bidding` and `asking` are probabilities."""
    prices = np.union1d(bids, asks)
    equal = _chances_by_price(prices, bids, bidding)
    above = equal[:, ::-1].cumsum(axis=1)[:, ::-1] - equal
    supply = _total_chances(sellers, _chances_by_price(prices, asks, asking).cumsum(axis=1), -1)
    met = supply @ (LOT * np.minimum.outer(sellers.totals, buyers.totals))
    met_below = _integral(prices, met)
    bought, rebates = np.empty_like(bids), np.empty_like(bids)
    for buyer, places in enumerate(np.searchsorted(prices, bids)):
        weights = _place_weights(buyers, above.take(places, 1), equal.take(places, 1), buyer)
        bought[buyer] = (weights * met[places]).sum(axis=1)
        if uniform:
            excess = np.subtract.outer(sellers.totals, buyers.totals + buyers.lots[buyer])
            ends = (supply @ (np.sign(excess) + 1.0)) * _total_chances(buyers, above, buyer)
            rebates[buyer] = LOT * buyers.lots[buyer] * _integral(prices, ends.sum(axis=1))[places]
        else:
            rebates[buyer] = (weights * met_below[places]).sum(axis=1)
    return bought, bids * bought - rebates / 2
