"""The finite distributions from which a market's shocks are drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marketsim.arrays import Floats, Integers, Record, offsets
from marketsim.jit import compiled_in_place, inline, signed, unsigned
from marketsim.learning.streams import uniform

GUIDE_ENTRIES = 2**16
"""The guide has about this many entries in all, and from 1 to 1,024 for each lottery."""


class Lotteries(NamedTuple):
    """Distributions side by side. Make them with `lotteries` or `ragged_lotteries`."""

    first: Integers
    probabilities: Floats
    cumulative: Floats
    guide: Integers
    """For each lottery and equal slice of [0, 1), where the search for the shock starts."""

    @property
    def certain(self) -> bool:
        """Whether every lottery has only one shock."""
        return len(self.probabilities) == len(self.first) - 1


def lotteries(distributions: Sequence[ArrayLike] = ((1.0,),)) -> Lotteries:
    """From each lottery's probabilities. Without any, nothing is random and the shock is 0."""
    vectors = [np.asarray(vector, np.float64) for vector in distributions]
    return ragged_lotteries(np.array([len(vector) for vector in vectors]), np.concatenate(vectors))


def ragged_lotteries(counts: Integers, weights: Floats) -> Lotteries:
    """From each lottery's number of shocks, and all their weights. Each is scaled to sum to 1."""
    first = offsets(counts)
    probabilities = weights / np.repeat(np.add.reduceat(weights, first[:-1]), counts)
    slices = int(np.clip(GUIDE_ENTRIES // len(counts), 1, 1024))
    guide = np.zeros((len(counts), 1 << slices.bit_length() - 1), np.uint32)
    result = Lotteries(first, probabilities, np.empty_like(probabilities), guide)
    _index(result)
    return result


@compiled_in_place
def _index(made: Lotteries) -> None:
    slices = made.guide.shape[1]
    for lottery in range(len(made.guide)):
        start, total, last = made.first[lottery], 0.0, made.first[lottery]
        for entry in range(start, made.first[lottery + 1]):
            total += made.probabilities[entry]
            made.cumulative[entry] = total
            if made.probabilities[entry] > 0:
                last = entry
        made.cumulative[last] = 2.0  # so that rounding cannot carry a search past the end
        for piece in range(slices):
            while made.cumulative[start] <= piece / slices:
                start += 1
            made.guide[lottery, piece] = start


@inline
def draw(among: Lotteries, lottery: int, owner: Record) -> int:
    """A shock by inversion, so that cells with different lotteries still meet like shocks."""
    chance = uniform(owner)
    entry = unsigned(
        among.guide[unsigned(lottery), unsigned(signed(chance * among.guide.shape[1]))]
    )
    while among.cumulative[entry] <= chance:
        entry += unsigned(1)
    return signed(entry) - among.first[unsigned(lottery)]  # type: ignore[no-any-return]
