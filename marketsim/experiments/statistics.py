"""Means with intervals, alone and in pairs."""

import numpy as np

from marketsim.arrays import Floats

LEVEL = 0.95
STATISTICS = ("mean", "ci_low", "ci_high", "median", "min", "max", "n")


def describe(values: Floats) -> Floats:
    """A row of `STATISTICS` for each column of `values`, whose rows are replications.

    The mean, its Student interval and `n` are of the finite values. The median and the extremes
    count infinite ones too.
    """
    from scipy.special import stdtrit

    if not len(values):
        values = np.full((1, values.shape[1]), np.nan)
    finite, columns = np.isfinite(values), np.arange(values.shape[1])
    count, known = finite.sum(axis=0), (~np.isnan(values)).sum(axis=0)
    ordered = np.sort(values, axis=0)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        # Measured from one of the values, the mean of equal values is exact.
        origin = values[finite.argmax(axis=0), columns]
        shifted = np.where(finite, values - origin, 0.0)
        shift = shifted.sum(axis=0) / count
        variance = (np.where(finite, shifted - shift, 0.0) ** 2).sum(axis=0) / (count - 1)
        margin = stdtrit(np.maximum(count - 1, 1), (1 + LEVEL) / 2) * np.sqrt(variance / count)
        mean = origin + shift
        median = ordered[(known - 1) // 2, columns] / 2 + ordered[known // 2, columns] / 2
    highest = ordered[known - 1, columns]
    return np.column_stack([mean, mean - margin, mean + margin, median, ordered[0], highest, count])


def describe_exact(values: Floats) -> Floats:
    """The same for known-model answers, which have no sampling error."""
    return np.column_stack([*[values] * (len(STATISTICS) - 1), ~np.isnan(values)])
