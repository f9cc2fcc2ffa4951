"""Base stocks in a serial chain: the optimal ones, the selfish ones, and what any of them cost.

All is in lots, with the stage that meets customers first. `exposures` gives, for each stage, the
distribution of the demand that it must cover beyond what the stage below does.

Clark and Scarf's recursion, with h the local holding costs and p the shortage cost, is

    G₀(x) = (p + h₁) max(−x, 0)
    Cᵢ(y) = E[(hᵢ − hᵢ₊₁)(y − Dᵢ) + Gᵢ₋₁(y − Dᵢ)]      Sᵢ = argmin Cᵢ      Gᵢ(x) = Cᵢ(min(x, Sᵢ))
"""

from collections.abc import Sequence

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.markets.distributions import mean_of, quantile, total_of

TIE = 1e-12


def optimal_levels(exposures: Sequence[Floats], holding: Floats, shortage: float) -> Integers:
    """The echelon base stocks that minimise the chain's cost."""
    # Slopes keep their precision where costs are flat. Below 0, each is that of a backlog.
    most = len(total_of(exposures))
    slopes, levels = np.zeros(most + 1), []
    for exposure, own, above in zip(exposures, holding, [*holding[1:], 0.0], strict=True):
        padded = np.concatenate([np.full(len(exposure) - 1, -shortage - own), slopes])
        slopes = own - above + np.convolve(padded, exposure, "valid")
        rising = np.flatnonzero((slopes >= -TIE * shortage) & (own > above))
        levels.append(rising[0] if len(rising) else most)
        slopes[levels[-1] :] = 0
    # A stage never gets more than its supplier's echelon holds.
    return np.minimum.accumulate(levels[::-1])[::-1]


def selfish_stocks(exposures: Sequence[Floats], holding: Floats, shortage: Floats) -> Integers:
    """The local base stocks at which no stage could lower its own cost.

    A stage's cost does not depend on the base stocks below it, so each is a newsvendor that covers
    its own exposure and its supplier's backlog.
    """
    stocks, backlog = np.zeros(len(exposures), np.int64), np.ones(1)
    for stage in reversed(range(len(exposures))):
        claims = total_of([exposures[stage], backlog])
        stocks[stage] = quantile(claims, shortage[stage] / (shortage[stage] + holding[stage]))
        backlog = _beyond(claims, stocks[stage])
    return stocks


def stock_and_backlog(exposures: Sequence[Floats], stocks: Integers) -> tuple[Floats, Floats]:
    """Each stage's mean stock on hand and mean backlog, under these local base stocks."""
    on_hand, owed, backlog = np.zeros(len(stocks)), np.zeros(len(stocks)), np.ones(1)
    for stage in reversed(range(len(stocks))):
        claims = total_of([exposures[stage], backlog])
        backlog = _beyond(claims, stocks[stage])
        on_hand[stage] = claims @ np.maximum(stocks[stage] - np.arange(len(claims)), 0)
        owed[stage] = mean_of(backlog)
    return on_hand, owed


def _beyond(claims: Floats, stock: int) -> Floats:
    return np.append(claims[: stock + 1].sum(), claims[stock + 1 :])
