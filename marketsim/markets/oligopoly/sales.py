"""Prices, quantities and surplus in one period, from what the firms choose.

Firm i's quality a_i is what buyers would pay for its first unit, and a shock adds to every a_i.

    logit     q_i = size · exp((a_i − p_i) / μ) / (exp(a_0 / μ) + Σ_j exp((a_j − p_j) / μ))
    linear    p_i = a_i − slope · (q_i + γ Σ_{j≠i} q_j), for each firm that sells
    unit      `size` buyers each take one unit from the firm with the highest a_i − p_i ≥ 0
"""

import math
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers, buffer
from marketsim.jit import compiled, inline

LOGIT, LINEAR, UNIT = range(3)
TIE = 1e-12
"""Offers that differ by less than this share of the qualities are equal."""
OUTCOMES = ("price", "total_quantity")
"""Of the whole market. The accounts add consumer surplus, and each firm's price and quantity."""


class Curve(NamedTuple):
    """Demand, but for the firms' qualities."""

    form: int
    size: float = 1.0
    slope: float = 1.0
    """The linear slope, or the logit's μ."""
    substitutability: float = 1.0
    outside_quality: float = 0.0


class Sales(NamedTuple):
    curve: Curve
    by_quantity: bool
    qualities: Floats
    costs: Floats
    shifts: Floats
    """What the shock adds to quality, at each level."""
    grids: Floats
    """By firm and action."""
    prices: Floats
    quantities: Floats
    """Scratch space, like `prices`."""


@inline
def share_out(values: Floats, own: float, cross: float) -> None:
    """Overwrite each value v with the q ≥ 0 for which v = own · q + cross · Σq wherever q > 0."""
    level, active = 0.0, -1
    while True:  # dropping those who would buy less than nothing only raises the level
        total, count = 0.0, 0
        for firm in range(len(values)):
            if values[firm] > level:
                total, count = total + values[firm], count + 1
        if count == active or count == 0:
            break
        level, active = max(level, cross * total / (own + cross * count)), count
    for firm in range(len(values)):
        values[firm] = max(values[firm] - level, 0.0) / own


@inline
def logit_demand(curve: Curve, offers: Floats) -> float:
    top = curve.outside_quality
    for firm in range(len(offers)):
        top = max(top, offers[firm])
    total = math.exp((curve.outside_quality - top) / curve.slope)
    for firm in range(len(offers)):
        offers[firm] = math.exp((offers[firm] - top) / curve.slope)
        total += offers[firm]
    for firm in range(len(offers)):
        offers[firm] *= curve.size / total
    return curve.size * (top - curve.outside_quality + curve.slope * math.log(total))


@inline
def one_good_demand(curve: Curve, offers: Floats, tie: float) -> float:
    top, winners = -np.inf, 0
    for firm in range(len(offers)):
        top = max(top, offers[firm])
    for firm in range(len(offers)):
        winners += offers[firm] >= top - tie
    sold = max(top, 0.0) / curve.slope if curve.form == LINEAR else curve.size * (top >= -tie)
    for firm in range(len(offers)):
        offers[firm] = sold / winners if offers[firm] >= top - tie else 0.0
    return sold * max(top, 0.0) * (0.5 if curve.form == LINEAR else 1.0)


@inline
def demand(sales: Sales, shift: float) -> float:
    """Write the quantities that `prices` sell, and return consumer surplus."""
    curve, prices, quantities, scale = sales.curve, sales.prices, sales.quantities, abs(shift)
    for firm in range(len(prices)):
        quantities[firm] = sales.qualities[firm] + shift - prices[firm]
        scale = max(scale, abs(sales.qualities[firm]))
    if curve.form == LOGIT:
        return logit_demand(curve, quantities)
    if curve.substitutability == 1:
        return one_good_demand(curve, quantities, TIE * scale)
    cross = curve.slope * curve.substitutability
    share_out(quantities, curve.slope - cross, cross)
    surplus = 0.0
    for firm in range(len(prices)):
        surplus += (sales.qualities[firm] + shift - prices[firm]) * quantities[firm] / 2
    return surplus


@inline
def inverse_demand(sales: Sales, shift: float) -> None:
    """Write the prices at which `quantities` sell. None is below 0."""
    curve, quantities, total = sales.curve, sales.quantities, 0.0
    for firm in range(len(quantities)):
        total += quantities[firm]
    for firm in range(len(quantities)):
        own, price = quantities[firm], sales.qualities[firm] + shift
        if curve.form == LINEAR:
            price -= curve.slope * (own + curve.substitutability * (total - own))
        elif total < curve.size:
            price -= curve.outside_quality + curve.slope * math.log(own / (curve.size - total))
        else:
            price = 0.0
        sales.prices[firm] = max(price, 0.0)


@inline
def trade(sales: Sales, shift: float, profits: Floats, outcomes: Floats) -> None:
    """From the choices in `prices` or `quantities`. Longer `outcomes` get the whole accounts."""
    prices, quantities, firms = sales.prices, sales.quantities, len(profits)
    surplus = 0.0
    if sales.by_quantity:
        inverse_demand(sales, shift)
    else:
        surplus = demand(sales, shift)
    revenue, total, lowest = 0.0, 0.0, np.inf
    for firm in range(firms):
        profits[firm] = (prices[firm] - sales.costs[firm]) * quantities[firm] + 0.0
        revenue, total = revenue + prices[firm] * quantities[firm], total + quantities[firm]
        lowest = min(lowest, prices[firm])
    outcomes[0], outcomes[1] = revenue / total if total > 0 else lowest, total
    if len(outcomes) > 2:
        for firm in range(firms):
            outcomes[3 + firm], outcomes[3 + firms + firm] = prices[firm], quantities[firm]
        outcomes[2] = demand(sales, shift) if sales.by_quantity else surplus


@inline
def compute(
    sales: Sales, actions: Integers, profile: int, level: int, rewards: Floats, outcomes: Floats
) -> None:
    """The `pay` of a market with too many profiles for a table."""
    for firm in range(len(actions)):
        sales.prices[firm] = sales.quantities[firm] = sales.grids[firm, actions[firm]]
    trade(sales, sales.shifts[level], rewards, outcomes)


@compiled
def _accounts(sales: Sales, choices: Floats) -> Floats:
    rows, firms = choices.shape
    table = np.empty((len(sales.shifts), rows, 3 * firms + 3))
    for level in range(len(sales.shifts)):
        for row in range(rows):
            for firm in range(firms):
                sales.prices[firm] = sales.quantities[firm] = choices[row, firm]
            trade(sales, sales.shifts[level], table[level, row, :firms], table[level, row, firms:])
    return table


def with_own_scratch(sales: Sales) -> Sales:
    return sales._replace(prices=buffer(len(sales.costs)), quantities=buffer(len(sales.costs)))


def accounts(sales: Sales, choices: Floats) -> Floats:
    """By level and row of choices, the numbers that `Accounts.of` names."""
    return _accounts(with_own_scratch(sales), np.ascontiguousarray(choices, np.float64))


class Accounts(NamedTuple):
    """Means per period."""

    profits: Floats
    consumer_surplus: float
    prices: Floats
    quantities: Floats

    @classmethod
    def of(cls, row: Floats) -> Accounts:
        firms = len(row) // 3 - 1
        return cls(row[:firms], row[firms + 2], row[firms + 3 : -firms], row[-firms:])

    @property
    def total_surplus(self) -> float:
        return float(self.consumer_surplus + self.profits.sum())

    def price(self, costs: Floats) -> float:
        """What buyers pay per unit. If nothing is sold, the lowest price asked."""
        sold = self.quantities.sum()
        revenue = self.profits.sum() + costs @ self.quantities
        # Twelve digits drop the rounding that taking costs off and adding them back leaves.
        return float(f"{revenue / sold if sold > 0 else self.prices.min():.12g}")
