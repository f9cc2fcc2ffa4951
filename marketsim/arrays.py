"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer[Any]]
type Booleans = NDArray[np.bool_]
type Array = NDArray[Any]
type Record = Any
"""One element of a structured array, whose fields compiled code reads as attributes."""

CACHE_LINE_PAIR = 128


def buffer(length: int, dtype: DTypeLike = np.float64) -> Array:
    """Zeros for one thread to write to, padded so that no other thread shares their cache lines."""
    margin = -(-CACHE_LINE_PAIR // np.dtype(dtype).itemsize)
    return np.zeros(length + 2 * margin, dtype)[margin : margin + length]


def offsets(counts: Integers) -> Integers:
    """Where each run of a ragged array starts, and, last, where the array ends."""
    return np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))


def positions(counts: Integers) -> Integers:
    """Each element's position within its run of a ragged array."""
    starts = offsets(counts)
    return np.arange(starts[-1]) - np.repeat(starts[:-1], counts)
