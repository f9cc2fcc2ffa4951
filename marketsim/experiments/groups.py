"""Replications that settled on different outcomes.

They are sorted by a headline metric and cut at gaps that matter, where each such gap is far wider
than the widest group. One distribution, even a skewed one, seldom has such gaps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.engine.findings import MARKET
from marketsim.experiments.batches import MetricKey
from marketsim.markets.presentation import Presentation

MOST_GROUPS = 5
TRIED_METRICS = 2
MATERIAL = 0.05
"""A gap matters from this part of the median, or from this many points of a share."""


class Grouping(NamedTuple):
    metric: str
    """What tells the groups apart."""
    rows: list[Integers]
    """Each group's rows, the largest group first. It is empty if they are all one."""


def find_groups(keys: Sequence[MetricKey], values: Floats, presentation: Presentation) -> Grouping:
    """`values` has a row for each replication and a column for each key."""
    sampled = [name for name in presentation.headline if (name, MARKET) in keys]
    for place, name in enumerate(sampled[:TRIED_METRICS]):
        column = values[:, keys.index((name, MARKET))]
        known = np.flatnonzero(np.isfinite(column))
        if not len(known):
            continue
        size = 1 if presentation.metric(name).style == "share" else np.median(abs(column[known]))
        groups = [known[rows] for rows in split(column[known], MATERIAL * float(size))]
        # To have no value of the main metric, as a policy that never finishes, is an outcome too.
        if len(known) < len(column) and (place == 0 or len(groups) > 1):
            groups.append(np.flatnonzero(~np.isfinite(column)))
        if len(groups) > 1:
            return Grouping(name, sorted(groups, key=len, reverse=True))
    return Grouping("", [])


def split(values: Floats, least_gap: float) -> list[Integers]:
    """The positions of each group of these values, from the lowest group to the highest."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    gaps = np.diff(ordered)
    widest = np.argsort(-gaps, kind="stable")[: MOST_GROUPS - 1]
    for count in range(min(len(widest), len(values) // 2 - 1), 0, -1):
        cuts, narrowest = np.sort(widest[:count]) + 1, gaps[widest[count - 1]]
        spread = max(group[-1] - group[0] for group in np.split(ordered, cuts))
        # Few values leave wide gaps by chance.
        if narrowest > max(least_gap, spread * (1 + 40 * (count + 1) / len(values) ** 1.5)):
            return [np.sort(rows) for rows in np.split(order, cuts)]
    return [np.arange(len(values))]
