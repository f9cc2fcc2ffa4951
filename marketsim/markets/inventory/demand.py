"""Demand by day of the week: as stated, or estimated from sales."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.errors import InputError
from marketsim.learning.estimation import kaplan_meier
from marketsim.markets.distributions import TAIL, Distribution, check_lots
from marketsim.markets.inventory.history import Sales
from marketsim.markets.inventory.weekdays import WEEKDAYS

Season = Literal["weekday", "none"] | None

FEWEST_WEEKS = 4
CHANCE = 1e-3
EXPLAINED = 0.05
"""A weekly pattern is clear if it explains this share of the variance, and is not by `CHANCE`."""
STRAY_FRACTIONS = 0.05
"""With no larger a share of fractional sales, the product is one that comes in whole units."""
IMPUTATIONS = 20
POISSON_SLOPE = 2.0
"""One over the standard deviation of the root of a Poisson count."""
UNSEEN = 0.02
"""A note says so when more than this share of an estimate lies above any sale."""


class Stated:
    """One distribution, or one for each day of the week."""

    sales = None

    def __init__(self, given: Distribution | Mapping[str, Distribution]) -> None:
        self.days = [given] if isinstance(given, Distribution) else [given[d] for d in WEEKDAYS]
        self.weekly = len(self.days) > 1
        self.mean = float(np.mean([day.expected for day in self.days]))
        self.whole = not any(value % 1 for day in self.days for value in day.values or ())

    def masses(self, lot_size: float) -> Floats:
        """A row for each day of the week, or one for all."""
        return _side_by_side([day.masses(lot_size) for day in self.days])

    def notes(self, lot_size: float) -> list[str]:
        return []


class Observed:
    """The demand behind a history of sales."""

    def __init__(self, sales: Sales, season: Season) -> None:
        self.sales, self._chosen = sales, season is not None
        if season == "weekday" and sales.first_weekday is None:
            raise InputError(
                'market.season: "weekday" needs a history with a date for every day. Add a column '
                "of dates, or leave `season` out."
            )
        self.weekly = season == "weekday" if season else has_weekly_pattern(sales)
        self.mean = float(sales.units[~sales.closed].mean())
        self._fractions = np.count_nonzero(sales.units % 1)
        self.whole = self._fractions <= STRAY_FRACTIONS * np.count_nonzero(sales.units)
        self._estimates: dict[float, Floats] = {}

    @cached_property
    def _days(self) -> Integers:
        return self.sales.weekdays() * self.weekly

    def _lots(self, lot_size: float) -> Integers:
        check_lots(self.sales.units.max() / lot_size)
        # Ties go up and down in turn. To the even number, they would pile up on every other lot.
        nudges = 1e-9 * (-1) ** np.arange(len(self.sales))
        return np.rint(self.sales.units / lot_size + nudges).astype(np.int64)

    def masses(self, lot_size: float) -> Floats:
        """The share of open periods with each demand, by Kaplan-Meier if any sold out."""
        if lot_size not in self._estimates:
            lots, sold_out, trading = self._lots(lot_size), self.sales.sold_out, ~self.sales.closed
            days = [trading & (self._days == day) for day in range(7 if self.weekly else 1)]
            rows = [_estimate(lots[day], sold_out[day]) for day in days]
            self._estimates[lot_size] = _side_by_side(rows)
        return self._estimates[lot_size]

    def paths(self, lot_size: float) -> Integers:
        """Demand in each period, in lots: one row, or several if stock-outs leave it open.

        A period that sold out gets evenly spread quantiles of the demands that are at least its
        sales, in an order of its own.
        """
        lots, cut = self._lots(lot_size), np.flatnonzero(self.sales.sold_out)
        if not len(cut):
            return lots[None]
        paths, masses = np.tile(lots, (IMPUTATIONS, 1)), self.masses(lot_size)
        shares = np.tile((np.arange(IMPUTATIONS) + 0.5) / IMPUTATIONS, (len(cut), 1))
        shares = np.random.default_rng(0).permuted(shares, axis=1).T
        for day, row in enumerate(masses):
            own, running = self._days[cut] == day, np.cumsum(row)
            below = (running - row)[lots[cut[own]]]
            drawn = running.searchsorted(below + shares[:, own] * (1 - below))
            paths[:, cut[own]] = np.clip(drawn, lots[cut[own]], len(row) - 1)
        return paths

    def notes(self, lot_size: float) -> list[str]:
        sales, notes = self.sales, list(self.sales.notes)
        if self.weekly and not self._chosen:
            notes.append(
                "Sales have a clear weekly pattern, so each day of the week has its own demand. "
                '`season = "none"` turns that off.'
            )
        if sales.closed.any():
            notes.append("Closed periods are left out of the estimate, and replay with no demand.")
        if self._fractions:
            notes.append("Fractional sales were rounded to the nearest lot.")
        if sales.sold_out.any():
            notes.append(
                "Demand in periods that sold out was estimated by Kaplan-Meier. Replays draw it "
                "from that estimate, at or above what was sold."
            )
            if self.masses(lot_size)[:, self._lots(lot_size).max() + 1 :].mean(0).sum() > UNSEEN:
                notes.append(
                    "Stock ran out so often that the highest demands were never seen, and their "
                    "share is a guess. Hold more for a while, and solve again."
                )
        return notes


Demand = Stated | Observed


def _estimate(lots: Integers, sold_out: Integers) -> Floats:
    if not len(lots):
        return np.ones(1)
    if not sold_out.any():
        return np.bincount(lots) / len(lots)
    highest = int(lots.max())
    room = 3 * highest + 10
    masses = kaplan_meier(*(np.bincount(lots, flags, room) for flags in (~sold_out, sold_out)))
    if sold_out[lots == highest].any():
        _extend(masses, highest)
    kept = max(np.count_nonzero(np.cumsum(masses[::-1]) > TAIL), highest + 1)
    return masses[:kept] / masses[:kept].sum()


def _extend(masses: Floats, highest: int) -> None:
    """Reshape the tail from the highest sale on, of which the data give only the total.

    The root of a count is close to normal, so the tail follows the normal that fits the rest best.
    """
    from scipy.special import log_ndtr, ndtri

    below, roots = np.cumsum(masses)[:highest], np.sqrt(np.arange(len(masses)) + 0.875)
    known = np.flatnonzero((below > 1e-9) & (below < 1 - 1e-9))
    if not len(known):
        return
    scores = ndtri(below[known])
    slope, intercept = POISSON_SLOPE, scores[-1] - POISSON_SLOPE * roots[known[-1]]
    if np.ptp(scores) > 0:
        precision = np.exp(-(scores**2) / 2) / np.sqrt(below[known] * (1 - below[known]))
        slope, intercept = np.polyfit(roots[known], scores, 1, w=precision)
    above = log_ndtr(-(intercept + slope * roots[highest - 1 : -1]))
    masses[highest:] = (1 - below[-1]) * -np.diff(np.exp(above - above[0]), append=0)


def _side_by_side(rows: Sequence[Floats]) -> Floats:
    table = np.zeros((len(rows), max(map(len, rows))))
    for day, row in enumerate(rows):
        table[day, : len(row)] = row
    return table


def has_weekly_pattern(sales: Sales) -> bool:
    """By a one-way analysis of variance. A day that is always closed is a pattern too."""
    if sales.first_weekday is None or len(sales) < 7 * FEWEST_WEEKS:
        return False
    from scipy.special import fdtrc

    days, units = sales.weekdays()[~sales.closed], sales.units[~sales.closed]
    counts, total = np.bincount(days, minlength=7), units.var() * len(units)
    if not counts.all():
        return True
    if total == 0 or counts.min() < FEWEST_WEEKS:
        return False
    between = counts @ (np.bincount(days, units) / counts - units.mean()) ** 2
    explained = min(float(between / total), 1.0)
    ratio = explained / 6 * (len(units) - 7) / max(1 - explained, 1e-12)
    return bool(explained >= EXPLAINED and fdtrc(6, len(units) - 7, ratio) < CHANCE)
