"""One cell's results, as figures and findings read them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd


class Metric(NamedTuple):
    """How a metric is shown, and its entry in the reference."""

    label: str
    definition: str
    unit: str = ""
    """Such as "per MWh" or "periods". Money has no currency: it is in the user's own."""
    style: Literal["number", "share", "count"] = "number"
    """A share is stored as a fraction of 1 and shown as a percentage."""

    def spell(self, value: float) -> str:
        if not np.isfinite(value):
            return "n/a"
        if self.style == "share":
            return f"{spell_number(100 * value, 3)}%"
        return f"{value:,.0f}" if self.style == "count" and value % 1 == 0 else spell_number(value)


def spell_number(value: float, digits: int = 4) -> str:
    """A number to a few significant digits, with thousands marked."""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value + 0.0:.{digits}g}"


@dataclass(frozen=True, eq=False)
class View:
    """Stored tables only, so that a report can be remade from a results folder."""

    summary: pd.DataFrame
    """metric, subject, mean, ci_low, ci_high, median, min, max, n"""
    replications: pd.DataFrame
    """replication, metric, subject, value. It is empty after `solve`."""
    history: pd.DataFrame
    """replication, count, metric, subject, value. `count` is of periods or episodes."""
    tables: Mapping[str, pd.DataFrame]
    """Those of the market's `solve` and `review`, and of the first replication's `details`."""
    scenario: Mapping[str, Any]
    """As plain data, with defaults filled in."""
    unit: str = "period"
    """What `count` counts."""

    @cached_property
    def _means(self) -> dict[tuple[str, str], float]:
        keys = zip(self.summary["metric"], self.summary["subject"], strict=True)
        return dict(zip(keys, self.summary["mean"], strict=True))

    @cached_property
    def metrics(self) -> frozenset[str]:
        """Those that have a value, for any subject."""
        known = {metric for (metric, _), mean in self._means.items() if np.isfinite(mean)}
        return frozenset(known.union(self.history["metric"].unique()))

    def has(self, metric: str, subject: str = "market") -> bool:
        return bool(np.isfinite(self.mean(metric, subject)))

    def mean(self, metric: str, subject: str = "market") -> float:
        """NaN if there is no such metric."""
        return float(self._means.get((metric, subject), np.nan))

    def by_subject(self, metric: str) -> pd.DataFrame:
        """The summary's rows of this metric, but the market's, indexed by subject."""
        rows = self.summary[self.summary["metric"] == metric]
        return rows[rows["subject"] != "market"].set_index("subject")

    def values(self, metric: str, subject: str = "market") -> pd.Series[float]:
        """By replication."""
        return _select(self.replications, metric, subject).set_index("replication")["value"]

    def course(self, metric: str, subject: str = "market") -> pd.DataFrame:
        """A row for each count, and a column for each replication."""
        rows = _select(self.history, metric, subject)
        return rows.pivot(index="count", columns="replication", values="value")


def _select(table: pd.DataFrame, metric: str, subject: str) -> pd.DataFrame:
    return table[(table["metric"] == metric) & (table["subject"] == subject)]
