"""One period of retail trade: prices are posted, a customer may come, and orders may arrive.

The state is each seller's stock, counted up from the deepest backlog.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics
from marketsim.jit import inline, unsigned

OUTCOMES = ("revenue", "captive_sales", "bargain_sales", "lost_customers", "stock", "backlog")
NOBODY, CAPTIVE, HUNTER = range(3)

SELLER = np.dtype(
    [(name, "f8") for name in ("unit_cost", "order_cost", "holding_cost", "backorder_cost")]
    + [(name, "i8") for name in ("reorder_point", "order_quantity", "max_backlog")]
)
SHOCK = np.dtype([(name, "i8") for name in ("customer", "seller", "accepted", "deliveries")])
"""Who comes; to which seller first; how many of the prices, from the lowest, they would pay; and a
bit for each seller whose order, if it has one, arrives."""


class Shop(NamedTuple):
    sellers: Array
    shocks: Array
    prices: Floats
    empty: int
    """The place in the state of a stock of 0."""
    levels: int
    """How many stocks there are."""
    sees_rival: bool
    bundle: int
    pays_for: float


@inline
def observe(shop: Shop, state: Integers, agent: int) -> int:
    if shop.sees_rival:
        return state[agent] * shop.levels + state[1 - agent]  # type: ignore[no-any-return]
    return state[agent]  # type: ignore[no-any-return]


@inline
def posted(shop: Shop, actions: Integers, seller: int) -> int:
    """The position of a seller's price. One owner of both sellers picks a pair of prices."""
    if len(actions) == len(shop.sellers):
        return actions[seller]  # type: ignore[no-any-return]
    return actions[0] % len(shop.prices) if seller else actions[0] // len(shop.prices)  # type: ignore[no-any-return]


@inline
def cheapest(shop: Shop, state: Integers, actions: Integers, first: int) -> int:
    """Of the sellers who have a bundle in stock, the cheapest, and at a tie the `first`; or -1."""
    chosen = first if state[first] - shop.empty >= shop.bundle else -1
    for seller in range(len(state)):
        if state[seller] - shop.empty >= shop.bundle and (
            chosen < 0 or posted(shop, actions, seller) < posted(shop, actions, chosen)
        ):
            chosen = seller
    return chosen


@inline
def settle(
    shop: Shop,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    event = shop.shocks[unsigned(shock)]
    vendor, units, paid = event.seller, 0, 0.0
    if event.customer == HUNTER:
        vendor, units, paid = cheapest(shop, state, actions, vendor), shop.bundle, shop.pays_for
    elif event.customer == CAPTIVE:
        units, paid = 1, 1.0
        if state[vendor] - shop.empty <= -shop.sellers[vendor].max_backlog:
            vendor = -1
    price = posted(shop, actions, max(vendor, 0))
    if vendor < 0 or price >= event.accepted:
        units, paid = 0, 0.0
    revenue, held, owed = paid * shop.prices[price], 0, 0
    rewards[0] = 0.0
    for number in range(len(state)):
        seller, stock = shop.sellers[number], state[number] - shop.empty
        delivered = stock <= seller.reorder_point and (event.deliveries >> number) & 1 == 1
        profit = -seller.order_cost if delivered else 0.0
        if number == vendor:
            stock, profit = stock - units, profit + revenue - seller.unit_cost * units
        profit -= seller.holding_cost * max(stock, 0) + seller.backorder_cost * max(-stock, 0)
        held, owed = held + max(stock, 0), owed + max(-stock, 0)
        following[number] = shop.empty + stock + delivered * seller.order_quantity
        if len(rewards) == len(state):
            rewards[number] = profit
        else:
            rewards[0] += profit
    outcomes[0] = revenue
    outcomes[1], outcomes[2] = (
        units * (event.customer == CAPTIVE),
        units * (event.customer == HUNTER),
    )
    outcomes[3], outcomes[4], outcomes[5] = vendor < 0, held, owed
    return GO_ON


DYNAMICS = Dynamics(observe, settle)
