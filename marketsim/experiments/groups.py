"""Replications that settled on different outcomes."""

from collections.abc import Sequence

from marketsim.arrays import Floats, Integers
from marketsim.experiments.batches import MetricKey


def find_groups(
    keys: Sequence[MetricKey], values: Floats, headline: Sequence[str]
) -> list[Integers]:
    """The rows of each group, or nothing if they are all one."""
    return []
