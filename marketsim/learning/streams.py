"""Random streams that live in a model's own arrays: SplitMix64, one counter for each owner."""

import zlib

import numpy as np

from marketsim.arrays import Record
from marketsim.jit import inline, signed, unsigned


def stream_key(seed: int, name: str) -> int:
    """The key of a named owner's streams. It does not depend on who else is in the market."""
    sequence = np.random.SeedSequence([seed, zlib.crc32(name.encode())])
    return int(sequence.generate_state(1, np.uint64)[0])


@inline
def scramble(word: int) -> int:
    word = (word ^ (word >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return word ^ (word >> unsigned(31))  # type: ignore[no-any-return]


@inline
def open_stream(owner: Record, replication: int) -> None:
    """Put `owner.stream` at the start of this replication's stream."""
    owner.stream = scramble(owner.key + scramble(unsigned(replication + 1)))


@inline
def uniform(owner: Record) -> float:
    """The next number in [0, 1) from `owner.stream`."""
    owner.stream += unsigned(0x9E3779B97F4A7C15)
    return signed(scramble(owner.stream) >> unsigned(11)) * 2.0**-53  # type: ignore[no-any-return]


@inline
def below(owner: Record, count: int) -> int:
    """One of the `count` numbers from 0, each as likely. It is unsigned."""
    return unsigned(signed(uniform(owner) * signed(count)))  # type: ignore[no-any-return]


@inline
def normal(owner: Record) -> float:
    """A standard normal number, by Marsaglia's polar method."""
    while True:
        across, up = 2 * uniform(owner) - 1, 2 * uniform(owner) - 1
        square = across * across + up * up
        if 0 < square < 1:
            return across * np.sqrt(-2 * np.log(square) / square)  # type: ignore[no-any-return]
