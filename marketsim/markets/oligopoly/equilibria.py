"""The competitive, Nash and joint-monopoly outcomes of one period, with no grid.

First-order conditions give each of them. Where those are not enough, because firms choose before
a shock or a firm is priced out, they only start a search by exact best responses.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from marketsim.arrays import Floats
from marketsim.markets.oligopoly.demand import DemandShocks
from marketsim.markets.oligopoly.sales import (
    LINEAR,
    LOGIT,
    TIE,
    Accounts,
    Curve,
    Sales,
    accounts,
    share_out,
)

Conduct = Literal["competitive", "nash", "monopoly"]
MOST_RESPONSES = 5_000
MOST_SEARCHED = 200_000
"""A search gives up after this many best responses, or that many times firms times levels."""
SAME_PLACE = 1e-6
"""Best responses go in circles if they come back to within this share of their last step."""
SMALLEST_SHARE = 1e-12


@dataclass(frozen=True)
class Industry:
    """The firms and their demand in one regime."""

    curve: Curve
    by_quantity: bool
    qualities: tuple[float, ...]
    costs: tuple[float, ...]
    shocks: DemandShocks

    @property
    def one_good(self) -> bool:
        return self.curve.substitutability == 1

    def sales(self, grids: Floats | None = None) -> Sales:
        qualities, costs, shifts = map(np.array, (self.qualities, self.costs, self.shocks.values))
        grids = np.zeros((0, 0)) if grids is None else grids
        scratch = np.zeros((2, len(costs)))
        return Sales(self.curve, self.by_quantity, qualities, costs, shifts, grids, *scratch)


class Benchmark(NamedTuple):
    accounts: Accounts
    choices: Floats
    """The firms' prices or quantities, with a row for each level that they can tell apart."""


@lru_cache(maxsize=4096)
def benchmark(industry: Industry, conduct: Conduct) -> Benchmark | None:
    """None if the search found nothing."""
    sales, chances = industry.sales(), industry.shocks.chances
    if conduct == "competitive":
        table = accounts(sales._replace(by_quantity=False), sales.costs[None])[:, 0]
        levels = [Accounts.of(row) for row in table]
        chosen = [level.quantities if sales.by_quantity else level.prices for level in levels]
        return Benchmark(Accounts.of(chances @ table), np.array(chosen))
    cases = [(sales, chances)]
    if industry.shocks.observed:
        cases = [(sales._replace(shifts=np.array([shift])), np.ones(1)) for shift in sales.shifts]
    rows, found = [], []
    for case in cases:
        if (choices := _Stage(*case, joint=conduct == "monopoly").solve()) is None:
            return None
        found.append(choices)
        rows.append(case[1] @ accounts(case[0], choices[None])[:, 0])
    mean = chances @ np.array(rows) if industry.shocks.observed else rows[0]
    return Benchmark(Accounts.of(mean), np.array(found))


def peak(function: Callable[[Floats], Floats], low: float, high: float) -> float:
    """Where a function of one number is highest, by scanning ever narrower ranges."""
    points = np.linspace(low, high, 257)
    for _ in range(7):
        best = int(function(points).argmax())
        found = float(points[best])
        points = np.linspace(points[max(best - 1, 0)], points[min(best + 1, len(points) - 1)], 65)
    return found


def _root(rising: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """By bisection, for each element."""
    for _ in range(64):
        middle = (low + high) / 2
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return (low + high) / 2


def _omega(level: Floats) -> Floats:
    """The x > 0 with x + ln x = level."""
    logs = np.where(level > 1, np.log(np.maximum(level, 1)), level)
    for _ in range(12):
        logs = logs - (np.exp(logs) + logs - level) / (np.exp(logs) + 1)
    return np.exp(logs)


def _logit_bertrand_margins(values: Floats) -> Floats:
    """Margins m over μ with m (1 − share) = 1. `values` are quality less cost and a₀, over μ."""

    def excess(log_total: Floats) -> Floats:
        """x = m − 1, for which share = x / (1 + x) = exp(value − m) / total."""
        level = values - 1 - log_total
        logs = np.where(level > 1, np.log(np.maximum(level, 1) + 1), level + 1)
        for _ in range(12):
            slope = np.exp(logs) + 1 / (1 + np.exp(logs))
            logs = logs - (np.exp(logs) + logs - np.logaddexp(0, logs) - level) / slope
        return np.exp(logs)

    def unshared(log_total: Floats) -> Floats:
        extra = excess(log_total)
        return 1 - np.exp(-log_total) - (extra / (1 + extra)).sum()  # type: ignore[no-any-return]

    most = np.logaddexp.reduce(np.append(values, 0.0))
    return 1 + excess(_root(unshared, np.zeros(1), np.array([most])))


class _Stage:
    """Firms that choose before one of the levels is drawn: each for itself, or jointly."""

    def __init__(self, sales: Sales, chances: Floats, *, joint: bool) -> None:
        self.sales, self.chances, self.curve = sales, chances, sales.curve
        self.firms = len(sales.costs)
        self.joint = joint or self.firms == 1
        self.values = sales.qualities + chances @ sales.shifts - sales.costs
        """What the first unit of each good adds to surplus, at the mean level."""
        self.certain = len(chances) == 1

    def profits(self, choices: Floats) -> Floats:
        table = accounts(self.sales, choices)[..., : self.firms]
        return np.tensordot(self.chances, table, 1)

    def solve(self) -> Floats | None:
        if self.curve.substitutability == 1 and not self.sales.by_quantity:
            return self._one_good_prices()
        choices, exact = self._logit() if self.curve.form == LOGIT else self._linear()
        return choices if exact and self.certain else self._search(choices)

    def _one_good_prices(self) -> Floats:
        """The best placed firms take the market, and the others stay just out of it."""
        sales, values = self.sales, self.values
        tie = TIE * np.abs([*sales.qualities, *sales.shifts]).max()
        leading = values >= values.max() - tie

        def prices(margins: Floats, undercut: bool = False) -> Floats:
            matching = 0 if undercut else np.maximum(values - values.max() + margins[:, None], 0)
            return sales.costs + np.where(leading, margins[:, None], matching + 8 * tie)

        most = values.max() + np.ptp(sales.shifts)
        if not self.joint:
            most = min(most, values.max() - np.sort(values)[-2])
        if self.certain:
            margin = float(min(most, values.max() / (2 if self.curve.form == LINEAR else 1)))
        else:
            margin = peak(lambda tried: self.profits(prices(tried)).sum(axis=1), 0, max(most, 0))
        return prices(np.array([max(margin, 0.0)]), not self.joint)[0]  # type: ignore[no-any-return]

    def _logit(self) -> tuple[Floats, bool]:
        scale = self.curve.slope
        values = (self.values - self.curve.outside_quality) / scale
        if self.joint:
            margins = np.full(self.firms, 1 + _omega(np.logaddexp.reduce(values) - 1))
        elif self.sales.by_quantity:
            margins = 1 + _omega(values - 1)
        else:
            margins = _logit_bertrand_margins(values)
        if not self.sales.by_quantity:
            return self.sales.costs + scale * margins, True
        shares = np.exp(values - margins - np.logaddexp.reduce(np.append(values - margins, 0.0)))
        return self.curve.size * np.maximum(shares, SMALLEST_SHARE), True

    def _linear(self) -> tuple[Floats, bool]:
        slope, alike = self.curve.slope, self.curve.substitutability
        values, quantities = self.values, self.values.copy()
        if self.joint and not self.sales.by_quantity:
            return self.sales.costs + np.maximum(values, 0) / 2, True
        if self.joint and alike == 1:
            leading = values >= values.max() - TIE * abs(values.max())
            return leading * max(values.max(), 0) / (2 * slope * leading.sum()), True
        if self.joint:
            share_out(quantities, 2 * slope * (1 - alike), 2 * slope * alike)
            return quantities, True
        if self.sales.by_quantity:
            share_out(quantities, slope * (2 - alike), slope * alike)
            return quantities, True
        rivals = self.firms - 1
        steepness = slope * (1 - alike) * (1 + alike * rivals) / (1 + alike * (rivals - 1))
        share_out(quantities, slope * (1 - alike) + steepness, slope * alike)
        return self.sales.costs + steepness * quantities, bool(quantities.all())

    def _range(self, firm: int) -> tuple[float, float]:
        sales, curve = self.sales, self.curve
        top = max(sales.qualities[firm] + sales.shifts.max() - curve.outside_quality, 0)
        if not sales.by_quantity:
            tail = 4 * curve.slope * (1 + np.log(self.firms)) if curve.form == LOGIT else 0
            return sales.costs[firm], max(top, sales.costs[firm]) + tail
        if curve.form == LOGIT:
            return SMALLEST_SHARE * curve.size, curve.size
        return 0, top / curve.slope

    def _respond(self, choices: Floats, firm: int) -> bool:
        """Move the firm to its best choice. Returns whether that gained anything."""

        def payoffs(tried: Floats) -> Floats:
            rows = np.tile(choices, (len(tried), 1))
            rows[:, firm] = tried
            profits = self.profits(rows)
            return profits.sum(axis=1) if self.joint else profits[:, firm]

        best = peak(payoffs, *self._range(firm))
        before, after = payoffs(np.array([choices[firm], best]))
        if gains := bool(after - before > 1e-13 * abs(after)):
            choices[firm] = best
        return gains

    def _search(self, choices: Floats) -> Floats | None:
        """Best responses in turn, until no firm has a better choice or they go in circles."""
        sales, content, visited = self.sales, set[tuple[float, ...]](), choices[None].copy()
        work = self.firms * len(self.chances)
        responses = min(MOST_RESPONSES, max(MOST_SEARCHED // work, 2))
        while responses > 0:
            moved = False
            for firm in range(self.firms):
                # A firm that is like a content one, and does the same, needs no check of its own.
                if (
                    key := (sales.qualities[firm], sales.costs[firm], choices[firm])
                ) not in content:
                    responses -= 1
                    if self._respond(choices, firm):
                        moved = True
                        content.clear()
                    else:
                        content.add(key)
            if not moved:
                return choices
            distances = np.abs(visited - choices).max(axis=1)
            if distances.min() < SAME_PLACE * distances[-1]:
                break
            visited = np.vstack([visited, choices])
        return None
