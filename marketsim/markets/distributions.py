"""Distributions of demand in one period, as probabilities of 0, 1, 2, ... lots."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from marketsim.arrays import Floats
from marketsim.engine.limits import TooLargeError
from marketsim.settings import NonNegative, Positive, Settings, Whole

TAIL = 1e-9
"""An unbounded distribution is cut where less than this is left, which joins the last value."""
MAX_LOTS = 20_000
"""The largest demand in one period."""
PARAMETERS = {
    "poisson": ("mean",),
    "geometric": ("mean",),
    "negative-binomial": ("mean", "std"),
    "normal": ("mean", "std"),
    "uniform": ("low", "high"),
    "discrete": ("values", "probabilities"),
}


class Distribution(Settings):
    """Demand in one period, independent of other periods. A plain number is a constant demand."""

    distribution: Literal[
        "poisson", "geometric", "negative-binomial", "normal", "uniform", "discrete"
    ]
    """The family. Geometric starts at 0. Normal is rounded, and counts as 0 where it is below."""
    mean: Positive | None = None
    """The mean of a Poisson, geometric, negative binomial or normal distribution, in units."""
    std: Positive | None = None
    """The standard deviation of a negative binomial or normal distribution."""
    low: Whole | None = None
    """The lowest value of a uniform distribution."""
    high: Whole | None = None
    """The highest value of a uniform distribution."""
    values: tuple[NonNegative, ...] | None = None
    """The values of a discrete distribution."""
    probabilities: tuple[NonNegative, ...] | None = None
    """Their probabilities, which sum to 1."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_number(cls, given: Any) -> Any:
        if isinstance(given, int | float) and not isinstance(given, bool):
            return {"distribution": "discrete", "values": [given], "probabilities": [1]}
        return given

    @model_validator(mode="after")
    def _has_its_parameters(self) -> Self:
        wanted = PARAMETERS[self.distribution]
        if tuple(self.model_dump(exclude_none=True))[1:] != wanted:
            listed = " and ".join(f"`{name}`" for name in wanted)
            raise ValueError(f"a {self.distribution} distribution takes {listed}, and no more")
        if (self.low or 0) > (self.high or 0):
            raise ValueError("give `high` at or above `low`")
        if len(self.values or ()) != len(self.probabilities or ()):
            raise ValueError("give one of `probabilities` for each of `values`")
        if self.probabilities is not None and abs(sum(self.probabilities) - 1) > 1e-6:
            raise ValueError(f"`probabilities` sum to {sum(self.probabilities):g}. Make that 1")
        if self.distribution == "negative-binomial" and (self.std or 0) <= self.expected**0.5:
            raise ValueError(
                f"a negative binomial needs `std` above {self.expected**0.5:.4g}, the root of "
                '`mean`. For less spread use "poisson" or "normal"'
            )
        return self

    @property
    def expected(self) -> float:
        """The mean in units, before any rounding."""
        if self.values and self.probabilities:
            return float(np.dot(self.values, self.probabilities))
        return self.mean or ((self.low or 0) + (self.high or 0)) / 2

    def masses(self, lot_size: float = 1) -> Floats:
        """The probability of 0, 1, 2, ... lots, with demand rounded to the nearest lot."""
        if self.values and self.probabilities:
            check_lots(max(self.values) / lot_size)
            lots = np.rint(np.divide(self.values, lot_size)).astype(np.int64)
            return np.bincount(lots, self.probabilities) / sum(self.probabilities)
        count = 64
        while (above := self._above((np.arange(count) + 0.5) * lot_size))[-1] >= TAIL:
            check_lots(count)
            count *= 4
        check_lots(last := int((above < TAIL).argmax()))
        return np.maximum(-np.diff(above[:last], prepend=1, append=0), 0) if last else np.ones(1)

    def _above(self, edges: Floats) -> Floats:
        """The chance that demand is above each edge. A value on an edge counts half."""
        from scipy import special

        mean, std = self.expected, self.std or 0
        if self.distribution == "normal":
            return special.ndtr((mean - edges) / std)
        sides = np.array([np.floor(edges), np.ceil(edges) - 1])
        if self.distribution == "poisson":
            beyond = special.pdtrc(sides, mean)
        elif self.distribution == "uniform":
            low, high = self.low or 0, self.high or 0
            beyond = np.clip((high - sides) / (high - low + 1), 0, 1)
        else:
            size = 1.0 if self.distribution == "geometric" else mean**2 / (std**2 - mean)
            beyond = special.betainc(sides + 1, size, mean / (mean + size))
        return beyond.mean(axis=0)


def check_lots(largest: float) -> None:
    """Refuse a demand that has too many values to tabulate."""
    if largest > MAX_LOTS:
        raise TooLargeError(
            f"`demand` can reach over {MAX_LOTS:,} lots in one period, which is the limit. "
            "Count it in larger units, with `lot_size` where the market has that."
        )


def mean_of(masses: Floats) -> float:
    """In lots."""
    return float(masses @ np.arange(len(masses)))


def total_of(periods: Iterable[Floats]) -> Floats:
    """The distribution of the sum of independent demands. That of none is 0 for certain."""
    total = np.ones(1)
    for masses in periods:
        total = np.convolve(total, masses)
        total = total[: np.count_nonzero(np.cumsum(total[::-1]) > 1e-16)]
    return total


def quantile(masses: Floats, share: float) -> int:
    """The fewest lots that meet demand with at least this probability."""
    return int(np.searchsorted(np.cumsum(masses)[:-1], share - 1e-12))


def expected_shortage(masses: Floats, levels: Any) -> Floats:
    """E max(demand - level, 0), for whole numbers of lots that may be negative."""
    above = np.append(np.cumsum(masses[:0:-1])[::-1], 0)
    short = np.cumsum(above[::-1])[::-1]
    return short[np.clip(levels, 0, len(short) - 1)] - np.minimum(levels, 0)  # type: ignore[no-any-return]
