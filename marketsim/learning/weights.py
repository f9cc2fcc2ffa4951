"""From weights to choice probabilities."""

import numpy as np

from marketsim.arrays import Array, Floats, Integers


def normalised(weights: Array, first_pair: Integers) -> Floats:
    """Each pair's weight over the sum of its observation's."""
    totals = np.add.reduceat(weights, first_pair[:-1], dtype=np.float64)
    shares: Floats = weights / totals.repeat(first_pair[1:] - first_pair[:-1])
    return shares
