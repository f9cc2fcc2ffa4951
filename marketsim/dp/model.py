"""A finite Markov decision process, stored sparsely.

Each state has one or more allowed actions. A state with one of its actions is a *pair*, and pairs
are numbered state by state. A pair earns a reward and moves by a *row* of transition probabilities.
Many pairs may share a row, each adding its own `shift` to the row's successors:

    P(successors[e] + shifts[pair] | pair) = probabilities[e]    for each entry e of rows[pair]

With the row's probability of `ending`, the process stops instead.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Model(NamedTuple):
    """The arrays of a decision process. Every solver maximises reward."""

    first_pair: NDArray[np.int64]
    """For each state, its first pair; and, last, the number of pairs."""
    rewards: NDArray[np.float64]
    """For each pair, its expected reward."""
    rows: NDArray[np.uint32]
    """For each pair, its row."""
    shifts: NDArray[np.int32]
    """For each pair, what it adds to the successors in its row."""
    first_entry: NDArray[np.int64]
    """For each row, its first entry; and, last, the number of entries."""
    successors: NDArray[np.uint32]
    """For each entry, a state. The entries of a row name distinct states, in any order."""
    probabilities: NDArray[np.float64]
    """For each entry, its probability, which is positive."""
    ending: NDArray[np.float64]
    """For each row, the probability that the process stops. With the entries it sums to 1."""

    @property
    def states(self) -> int:
        return len(self.first_pair) - 1

    @property
    def pairs(self) -> int:
        return len(self.rewards)
