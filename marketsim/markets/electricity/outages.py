"""Random outages, as variants of each period: all of them if they are few, or else a fixed sample.

A sample depends only on the units' names, so every replication and case meets the same outages.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.engine.limits import TooLargeError
from marketsim.learning.streams import stream_key

if TYPE_CHECKING:
    from marketsim.markets.electricity.settings import Electricity

SITUATIONS = 8_760
"""Unless `draws` is given, a sample has at least this many, and a full list at most."""
MAX_CELLS = 50_000_000


class Outages(NamedTuple):
    """Availability by situation."""

    variants: int
    sampled: bool
    weight: Floats
    profile: Integers
    availability: Floats
    lost: Floats
    """By situation and unit that can fail, the share of its capacity that an outage takes."""


def check_cells(rows: int, columns: int, remedy: str) -> None:
    """Refuse a table over time that would not fit in memory."""
    if rows * columns > MAX_CELLS:
        raise TooLargeError(
            f"The market needs a table of {rows:,} periods by {columns:,} units or owners, and the "
            f"limit is {MAX_CELLS:,} cells. {remedy}"
        )


def even_chances(name: str, count: int) -> Floats:
    """Numbers evenly spread over (0, 1), in an order that depends only on the name."""
    return (np.random.default_rng(stream_key(0, name)).permutation(count) + 0.5) / count


def is_sampled(settings: Electricity, periods: int, failing: int) -> bool:
    """Whether variants are drawn, rather than listed with their exact probabilities."""
    if settings.has_forecast_errors:
        return True
    return bool(failing and (settings.draws or periods * 2**failing > SITUATIONS))


def draw_outages(
    settings: Electricity, names: Iterable[str], rates: Floats, profile: Integers, shares: Floats
) -> Outages:
    """Give each unit that can fail its own profile, from `shares` by period and profile."""
    failing, periods = np.flatnonzero(rates), len(shares)
    sampled = is_sampled(settings, periods, len(failing))
    variants = (settings.draws or -(-SITUATIONS // periods)) if sampled else 2 ** len(failing)
    count = periods * variants
    check_cells(count, shares.shape[1] + len(failing), "Lower `draws`, or use a shorter series.")
    if sampled:
        out, weight = np.zeros((count, len(failing)), bool), np.full(count, 1 / count)
        for column, name in enumerate(np.array(list(names), object)[failing]):
            out[:, column] = even_chances(f"outage {name}", count) < rates[failing[column]]
    else:
        out = (np.arange(count)[:, None] >> np.arange(len(failing))) % 2 == 1
        weight = np.where(out, rates[failing], 1 - rates[failing]).prod(axis=1) / periods
    shares = np.repeat(shares, variants, axis=0)
    intact, own = shares[:, profile[failing]], profile.copy()
    own[failing] = shares.shape[1] + np.arange(len(failing))
    availability = np.ascontiguousarray(np.hstack([shares, intact * ~out]))
    return Outages(variants, sampled, weight, own, availability, intact * out)
