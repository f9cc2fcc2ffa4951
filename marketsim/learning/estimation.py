"""Estimating a distribution from draws that were not all seen in full."""

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Floats


def kaplan_meier(exact: ArrayLike, at_least: ArrayLike) -> Floats:
    """The probabilities of 0, 1, 2..., from counts of draws that were exactly, or at least, each.

    The data say nothing about how the draws above the highest bound are spread. That tail falls off
    geometrically, as fast as the upper half of the estimate does, and ends at the last position.
    """
    seen, cut = np.asarray(exact, np.float64), np.asarray(at_least, np.float64)
    # A draw known only to be at least k was not at risk of being exactly k.
    at_risk = np.cumsum((seen + cut)[::-1])[::-1] - cut
    hazard = np.divide(seen, at_risk, out=np.zeros(len(seen)), where=at_risk > 0)
    known = int(np.count_nonzero(at_risk))
    upper = slice(known // 2, known)
    hazard[known:] = (seen[upper].sum() + 1) / (at_risk[upper].sum() + known + 2)
    hazard[-1] = 1
    reached: Floats = np.cumprod(np.concatenate(([1.0], 1 - hazard[:-1])))
    return hazard * reached
