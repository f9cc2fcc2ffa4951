"""The grid of mixes, and how returns move a portfolio over it.

A mix is held as running sums of the risky assets' weights, in steps of the grid. Rounding all the
sums up or down by one common chance keeps the mean of each weight, and never leaves the grid.
"""

from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING

import numpy as np

from marketsim.arrays import Floats, Integers

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def mixes(assets: int, steps: int) -> Integers:
    """Every mix with no short sales and no borrowing, in ascending order. The first is all cash."""
    return np.array(list(combinations_with_replacement(range(steps + 1), assets)))


def return_points(means: Floats, volatilities: Floats, correlations: Floats) -> Floats:
    """Equally likely rows of returns, 2 ** assets of them, with exactly these moments."""
    values, vectors = np.linalg.eigh(correlations)
    root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    signs = np.array(list(product([-1, 1], repeat=len(means))))
    return means + signs @ root * volatilities  # type: ignore[no-any-return]


def drift(sums: Integers, steps: int, returns: Floats, interest_rate: float) -> csr_array:
    """For each mix, the chance of each mix after one period's returns."""
    from scipy.sparse import csr_array

    count, assets = sums.shape
    grown = np.diff(sums, prepend=0)[:, None, :] * (1 + returns)
    wealth = grown.sum(axis=2) + (steps - sums[:, -1:]) * (1 + interest_rate)
    exact = (steps * grown.cumsum(axis=2) / wealth[:, :, None]).round(10)
    whole, parts = np.floor(exact).astype(np.int64), exact % 1
    cuts = np.sort(np.insert(parts, [0, assets], [0, 1], axis=2), axis=2)
    corners = whole[:, :, None, :] + (parts[:, :, None, :] > cuts[:, :, :-1, None])
    places = (steps + 1) ** np.arange(assets)[::-1]
    landings = np.searchsorted(sums @ places, corners @ places).ravel()
    chances = np.diff(cuts, axis=2).ravel() / len(returns)
    origins = np.repeat(np.arange(count), len(chances) // count)
    return csr_array((chances, (origins, landings)), shape=(count, count))
