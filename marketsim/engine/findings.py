"""What solving or grading finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

MARKET = "market"
"""The subject of a metric that describes the whole market."""


@dataclass
class Findings:
    """Numbers by metric and subject, sentences for the reader, and tidy tables."""

    metrics: dict[tuple[str, str], float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Results keep each distinct note once, so leave out numbers that differ by replication."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def add(self, subject: str = MARKET, /, **metrics: float) -> None:
        """Record metrics of one subject: the market, or an agent, bus or stage."""
        for metric, value in metrics.items():
            self.metrics[metric, subject] = float(value)

    def add_each(self, subjects: Iterable[str], /, **metrics: Iterable[float]) -> None:
        """Record metrics that have a value for each of the subjects."""
        names = list(subjects)
        for metric, values in metrics.items():
            for subject, value in zip(names, values, strict=True):
                self.metrics[metric, subject] = float(value)

    def absorb(self, other: Findings) -> Self:
        self.metrics |= other.metrics
        self.notes += other.notes
        self.tables |= other.tables
        return self
