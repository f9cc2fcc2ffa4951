"""What is maximised: discounted reward, an episode's total, or the long-run reward per period."""

from typing import Literal

from marketsim.dp.model import Model
from marketsim.errors import InputError

Criterion = Literal["discounted", "total", "average"]


def discount_factor(discount: float | None) -> float:
    """The weight of the next period."""
    if discount is None:
        return 1.0
    if not 0 <= discount <= 1:
        raise InputError(f"`discount` is {discount}. Give a number from 0 to 1, or leave it out.")
    return float(discount)


def criterion(model: Model, discount: float | None) -> Criterion:
    """The criterion that `discount` selects on this model."""
    if discount_factor(discount) < 1:
        return "discounted"
    if model.ending.any():
        return "total"
    if discount is None:
        return "average"
    raise InputError(
        "`discount` is 1 but the process never ends, so its total reward is unbounded. Give a "
        "`discount` below 1, or leave it out for the long-run average reward."
    )
