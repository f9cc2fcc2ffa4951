"""Numbers and names as a reader wants them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from marketsim.figures.view import Metric

NOISE = 1e-9
"""A spread below this share of a number is rounding, and not chance."""
SMALLEST_SHARE = 1e-10


class Estimate(NamedTuple):
    """A mean and its 95% interval, which is NaN for one replication."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """Half of the interval, or 0 if there is none to speak of."""
        margin = (self.high - self.low) / 2
        return margin if margin > NOISE * abs(self.mean) else 0.0


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class Speller:
    """Spells numbers of one metric to the same decimals, so that they can be compared by eye."""

    def __init__(self, metric: Metric, numbers: Sequence[float], *, change: bool = False) -> None:
        """A `change` has a sign, and a share's is in percentage points."""
        self._share, self._sign = metric.style == "share", "+" if change else ""
        self._suffix = "" if not self._share else " pts" if change else "%"
        finite = [self._scaled(number) for number in numbers if math.isfinite(number)]
        largest = max(map(abs, finite), default=0.0)
        self._largest = largest / 100 if self._share else largest
        digits = 3 if self._share or change else 4
        self._decimals = max(0, digits - 1 - math.floor(math.log10(largest))) if largest else 0
        while self._decimals and all(_is_round(x, self._decimals - 1) for x in finite):
            self._decimals -= 1

    def _scaled(self, number: float) -> float:
        if not self._share:
            return number
        return 0.0 if abs(number) < SMALLEST_SHARE else 100 * number

    def _digits(self, number: float, sign: str = "", *, keep: bool = False) -> str:
        number = self._scaled(number)
        if math.isnan(number):
            return "n/a"
        if math.isinf(number):
            return "infinite" if number > 0 else "-infinite"
        if number == 0:
            return "0" if self._decimals > 6 else f"{0:.{self._decimals}f}"
        # Among large numbers, a small one must not read as nothing.
        lost = keep and abs(number) < 10**-self._decimals and not _is_round(number, self._decimals)
        if lost or self._decimals > 6 or abs(number) >= 1e15:
            return f"{number:{sign}.2g}"
        return f"{number:{sign}z,.{self._decimals}f}"

    def __call__(self, number: float) -> str:
        suffix = self._suffix if math.isfinite(number) else ""
        return self._digits(number, self._sign, keep=abs(number) > 1e-6 * self._largest) + suffix

    def span(self, low: float, high: float) -> str:
        """Empty if the two are one number."""
        if math.isnan(low) or math.isnan(high) or math.isclose(low, high, rel_tol=NOISE):
            return ""
        if self._scaled(low) == self._scaled(high):
            return ""
        suffix = self._suffix if math.isfinite(high) else ""
        return f"{self._digits(low, self._sign)} to {self._digits(high, self._sign)}{suffix}"

    def margin(self, estimate: Estimate) -> str:
        """Empty if it is below the last digit."""
        shows = round(self._scaled(estimate.margin), self._decimals)
        return f"± {self._digits(estimate.margin)}" if shows else ""


def _is_round(number: float, decimals: int) -> bool:
    return math.isclose(number, round(number, decimals), rel_tol=NOISE)


def heading(metric: Metric) -> str:
    """The label with its unit, for a table."""
    return f"{metric.label} ({metric.unit})" if metric.unit else metric.label


def axis_label(metric: Metric, *, change: bool = False) -> str:
    if metric.style == "share":
        return f"{metric.label} ({'percentage points' if change else '%'})"
    return heading(metric)


def in_sentence(metric: Metric) -> str:
    """The label after "the", with a capital only if it is an abbreviation or a person's name."""
    label = metric.label
    keeps = label[1:2].isupper() or label.startswith(("Nash", "Lerner", "Sharpe"))
    return f"the {label if keeps else label[:1].lower() + label[1:]}"


def with_unit(text: str, metric: Metric) -> str:
    return f"{text} {metric.unit}".rstrip()


def spell_value(value: Any, digits: int = 10) -> str:
    """A setting's value."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:,.{digits}g}"


def spell_keys(keys: Mapping[str, Any]) -> str:
    """A cell's name. A case and a part speak for themselves."""
    return ", ".join(
        str(value) if key in ("case", "part") else f"{short_key(key)} = {spell_value(value)}"
        for key, value in keys.items()
    )


def short_key(key: str) -> str:
    """Without its table's name, which a reader seldom needs."""
    return "product" if key == "part" else key.removeprefix("market.").removeprefix("learner.")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
