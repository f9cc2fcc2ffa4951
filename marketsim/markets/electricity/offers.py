"""The price that a unit offers: `floor + slope × level`, up to the cap.

The level is a markup, with the competitive offer as floor. With `offers` it is the price itself.
"""

import numpy as np

from marketsim.jit import inline

TICKS = 1e9
"""Prices are rounded to a billionth, so that 10% above 50 ties with 55."""


@inline
def on_tick(price: float) -> float:
    return np.rint(price * TICKS) / TICKS  # type: ignore[no-any-return]


@inline
def markup_slope(competitive_offer: float, base: float) -> float:
    """What a markup is a share of."""
    return competitive_offer if competitive_offer > 0 else base


@inline
def offer_price(floor: float, slope: float, level: float, cap: float) -> float:
    return min(on_tick(floor + slope * level), cap)
