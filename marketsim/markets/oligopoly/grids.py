"""The prices or quantities that the firms choose among."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from marketsim.arrays import Floats
from marketsim.markets.oligopoly.equilibria import Conduct, Industry, benchmark
from marketsim.markets.oligopoly.sales import LOGIT
from marketsim.settings import MAX_GRID, Settings

NARROW = 1e-6
"""A range is a single point if it is narrower than this share of its ends."""


class Between(Settings):
    """Evenly spaced choices from the Nash outcome to the joint monopoly's, and a little beyond."""

    count: int = Field(default=15, ge=2, le=MAX_GRID)
    """How many."""
    beyond: float = Field(default=0.1, ge=0, le=100)
    """How far they reach past each end, as a share of the distance between the two."""

    def grids(self, regimes: Sequence[Industry]) -> Floats:
        """A row for each firm. Only prices of differentiated goods have a range for each firm."""
        industry = regimes[0]
        low, high = np.sort(_choices(regimes, "nash", "monopoly"), axis=0)[[0, -1]]
        shared = industry.by_quantity or any(regime.one_good for regime in regimes)
        if (single := _narrow(low, high)).any():
            # With nothing to gain from collusion, the range is centred on the best choice.
            reach = np.abs(_choices(regimes, "competitive") - high).max(axis=0) * single
            low, high = low - reach, high + reach
        own = ~_narrow(low, high) & (not shared)
        low, high = np.where(own, low, low.min()), np.where(own, high, high.max())
        margin = self.beyond * (high - low)
        floor = np.zeros(len(low))
        if industry.by_quantity and any(regime.curve.form == LOGIT for regime in regimes):
            floor = high / self.count**2  # its price has no limit as a quantity falls to 0
        return np.ascontiguousarray(
            np.linspace(np.maximum(low - margin, floor), high + margin, self.count, axis=1)
        )


def _narrow(low: Floats, high: Floats) -> np.ndarray:
    return high - low <= NARROW * high.max()


def _choices(regimes: Sequence[Industry], *conducts: Conduct) -> Floats:
    """A column for each firm. The competitive outcome stands in for one that was not found."""
    found = [
        benchmark(regime, conduct) or benchmark(regime, "competitive")
        for regime in regimes
        for conduct in conducts
    ]
    return np.vstack([each.choices for each in found if each])
