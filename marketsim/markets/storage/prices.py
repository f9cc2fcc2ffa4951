"""The Markov chain of prices: given as regimes, or estimated from a series."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.errors import InputError

Season = Literal["none", "day", "week", "year"] | int
FEWEST_IN_BAND = 5
WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"


@dataclass(frozen=True, eq=False)
class PriceChain:
    """Play begins in its first state."""

    states: pd.DataFrame
    """A row for each state, in the user's terms, with its `price`."""
    impacts: Floats
    origins: Integers
    """For each possible move, in ascending order, the state that it leaves."""
    moves: Integers
    """The state that it enters."""
    weights: Floats
    history: History | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class History:
    """Real prices in their order, each with its place in the season."""

    prices: pd.Series[float]
    phases: Integers
    names: pd.Series[str] | pd.Series[int] | None
    """For each phase, what users call it. The series' name is its column in tables."""
    bands: int
    impact: float

    def part(self, rows: slice) -> History:
        return History(
            self.prices.iloc[rows], self.phases[rows], self.names, self.bands, self.impact
        )

    @property
    def cycles(self) -> int:
        """How often the rarest phase occurs."""
        count = 1 if self.names is None else len(self.names)
        return int(np.bincount(self.phases, minlength=count).min())

    def states_of(self, other: History) -> Integers:
        """The state of each of the other's prices, in the bands that this history gives."""
        states, first = np.zeros(len(other.phases), np.int64), 0
        ours, theirs = self.prices.to_numpy(), other.prices.to_numpy()
        rows = pd.Series(other.phases).groupby(other.phases).indices
        for phase, prices in pd.Series(ours).groupby(self.phases):
            edges = _edges(np.asarray(prices, float), self.bands)
            if phase in rows:
                states[rows[phase]] = first + np.searchsorted(edges, theirs[rows[phase]])
            first += len(edges) + 1
        return states

    def chain(self) -> PriceChain:
        """Bands of equal frequency in each phase, at their mean prices, with moves as counted."""
        path = self.states_of(self)
        count, groups = path.max() + 1, self.prices.groupby(path)
        phases = pd.Series(self.phases).groupby(path).first().to_numpy()
        states = pd.DataFrame(
            {
                "band": np.arange(count) - np.searchsorted(phases, phases) + 1,
                "price": groups.mean().to_numpy(),
                "up_to_price": groups.max().to_numpy(),
            }
        )
        if self.names is not None:
            states.insert(0, str(self.names.name), self.names.to_numpy()[phases])
        # The last price leads back to the first of the next phase, so that no state is a dead end.
        onward = path[np.argmax(self.phases == (self.phases[-1] + 1) % (phases[-1] + 1))]
        pairs, counts = np.unique(path * count + np.append(path[1:], onward), return_counts=True)
        impacts = np.full(count, self.impact)
        return PriceChain(
            states, impacts, pairs // count, pairs % count, counts.astype(float), self
        )


def _edges(prices: Floats, bands: int) -> Floats:
    """The highest price of each band but the last. Equal prices share a band."""
    bands = max(1, min(bands, len(prices) // FEWEST_IN_BAND))
    edges = np.unique(np.quantile(prices, np.arange(1, bands) / bands, method="inverted_cdf"))
    return edges[edges < prices.max()]


def read_history(
    prices: pd.Series[float], season: Season | None, bands: int, impact: float
) -> History:
    """By default, prices at steps shorter than a day have a daily season, and others none."""
    hours = prices.attrs.get("hours")
    dated = isinstance(prices.index, pd.DatetimeIndex)
    if season is None:
        season = "day" if dated and hours and hours < 24 else "none"
    phases, names = _phases(prices.index, season, hours)
    history = History(prices, phases, names, bands, impact)
    if history.cycles < 2 * FEWEST_IN_BAND:
        remedy = "" if names is None else ', or set `season` to "none"'
        raise InputError(
            f"market.prices has {len(prices):,} values, too few to tell high prices from low. Give "
            f"{2 * FEWEST_IN_BAND} or more{'' if names is None else ' whole seasons'}{remedy}."
        )
    return history


def _phases(
    index: pd.Index, season: Season, hours: float | None
) -> tuple[Integers, pd.Series[str] | None]:
    if season in ("none", 1):
        return np.zeros(len(index), np.int64), None
    if isinstance(season, int):
        places = np.arange(min(season, len(index) + 1)) + 1
        return np.arange(len(index)) % season, pd.Series(places, name="phase")
    if not isinstance(index, pd.DatetimeIndex):
        raise InputError(
            f'market.season = "{season}" needs dates in market.prices. Add them, or give the '
            "number of periods in a season."
        )
    if season == "year":
        phases, months = pd.factorize(index.month, sort=True)
        return phases, pd.Series(months, name="month")
    minutes = index.hour * 60 + index.minute + (index.day_of_week * 1440 if season == "week" else 0)
    phases, marks = pd.factorize(minutes, sort=True)
    clocks = [f"{mark % 1440 // 60:02}:{mark % 60:02}" for mark in marks]
    if season == "day":
        return phases, pd.Series(clocks, name="time")
    days = [WEEKDAYS[mark // 1440] for mark in marks]
    if hours and hours >= 24:
        return phases, pd.Series(days, name="weekday")
    return phases, pd.Series(
        [f"{day[:3]} {at}" for day, at in zip(days, clocks, strict=True)], name="time"
    )
