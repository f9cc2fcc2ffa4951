"""Results arranged for reading: what is compared with what, and which metrics matter."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from marketsim.engine.findings import MARKET
from marketsim.experiments.cells import BASELINE
from marketsim.experiments.results import Frames, Results
from marketsim.figures.view import Metric, View
from marketsim.markets import MARKETS
from marketsim.markets.presentation import Presentation
from marketsim.report.spelling import NOISE, UNKNOWN, Estimate, counted, spell_keys

MOST_DETAILED, MOST_DETAILED_PARTS = 3, 8
"""With more places than this, only the lowest and the highest get figures of their own."""
BENCHMARKS = ("optimal", "competitive", "nash", "monopoly")
"""A metric such as `competitive_price` or `optimal_cost` is a benchmark of `price` or `cost`."""


def benchmarks_of(metric: str, among: Iterable[str]) -> list[str]:
    known, plain = set(among), metric.removeprefix("policy_").removeprefix("mean_")
    return [name for kind in BENCHMARKS if (name := f"{kind}_{plain}") in known]


@dataclass(frozen=True, eq=False)
class Place:
    """One market of the experiment: a cell, or one part of a cell, such as a product."""

    cell: dict[str, Any]
    part: str | None
    estimates: dict[str, Estimate]
    """Of the whole market, by metric."""
    changes: dict[str, Estimate]
    """The same for paired differences from the cell that it is compared with."""

    @property
    def keys(self) -> dict[str, Any]:
        return {**self.cell["keys"], **({} if self.part is None else {"part": self.part})}

    @property
    def is_case(self) -> bool:
        return bool(self.cell["keys"].get("case", BASELINE) != BASELINE)

    def estimate(self, metric: str) -> Estimate:
        return self.estimates.get(metric, UNKNOWN)

    def change(self, metric: str) -> Estimate:
        return self.changes.get(metric, UNKNOWN)


class Study:
    """It reads only the summary until a view is asked for, so that a large sweep stays quick."""

    def __init__(self, results: Results) -> None:
        self.results, self.presentation = results, results.presentation
        self.learned = results.manifest["command"] == "run"
        summary, differences = _Rows(results, "summary"), _Rows(results, "differences")
        self.places = [
            Place(cell, part, summary.of(cell, part), differences.of(cell, part))
            for cell in results.cells
            for part in cell["parts"] or [None]
        ]
        self._first = results.cells[0]["scenario"]
        self._views: dict[Place, View] = {}
        self._metrics: dict[str, Metric] = {}

    def presentation_of(self, scenario: Mapping[str, Any]) -> Presentation:
        """That of one cell's market, since a case may put another kind in its place."""
        kind, first = (each["market"].get("kind") for each in (scenario, self._first))
        return (
            MARKETS[kind].presentation if kind != first and kind in MARKETS else self.presentation
        )

    def metric(self, name: str) -> Metric:
        if name not in self._metrics:
            self._metrics[name] = self.presentation.metric(name)
        return self._metrics[name]

    @cached_property
    def levels(self) -> dict[str, list[Any]]:
        """The values of each key that tells places apart, in their order."""
        levels: dict[str, dict[Any, None]] = {}
        for place in self.places:
            for key, value in place.keys.items():
                levels.setdefault(key, {})[value] = None
        return {key: list(values) for key, values in levels.items() if len(values) > 1}

    @property
    def only_parts(self) -> bool:
        """Whether the places are separate markets of one scenario, and not an experiment."""
        return set(self.levels) == {"part"}

    @property
    def count(self) -> str:
        """Such as "12 cells"."""
        return counted(len(self.places), "product" if self.only_parts else "cell")

    def name(self, place: Place) -> str:
        """By the keys that tell it from the others."""
        return spell_keys({key: value for key, value in place.keys.items() if key in self.levels})

    @cached_property
    def known(self) -> list[str]:
        """The metrics of the whole market that have a value anywhere."""
        pairs = (pair for place in self.places for pair in place.estimates.items())
        return list(dict.fromkeys(name for name, each in pairs if not math.isnan(each.mean)))

    @cached_property
    def headline(self) -> list[str]:
        """After `solve` there may be few, and then the other known answers follow them."""
        chosen = [name for name in self.presentation.headline if name in self.known]
        if not chosen or not self.learned:
            chosen += [name for name in self.known if name not in chosen]
        return chosen

    @cached_property
    def compared(self) -> list[str]:
        """The headline metrics that differ between places. Across cells, benchmarks come last."""
        differing = [name for name in self.headline if self._differs(name)]
        if self.only_parts:
            return differing
        benchmarks = {each for name in differing for each in benchmarks_of(name, differing)}
        return sorted(differing, key=benchmarks.__contains__)

    def _differs(self, metric: str) -> bool:
        means = np.array([place.estimate(metric).mean for place in self.places])
        return not np.allclose(means, means[0], rtol=NOISE, atol=1e-12, equal_nan=True)

    def extremes(self, metric: str) -> tuple[Place, Place]:
        """The places where the metric is lowest and highest."""
        ranked = [place for place in self.places if not math.isnan(place.estimate(metric).mean)]
        ranked.sort(key=lambda place: place.estimate(metric).mean)
        return ranked[0], ranked[-1]

    @cached_property
    def detailed(self) -> list[Place]:
        """The places that get the market's own figures."""
        if len(self.places) <= (MOST_DETAILED_PARTS if self.only_parts else MOST_DETAILED):
            return self.places
        if not self.compared:
            return self.places[:1]
        first = self.places[:1] if "case" in self.levels else []
        return list(dict.fromkeys([*first, *self.extremes(self.compared[0])]))

    def view(self, place: Place) -> View:
        if place not in self._views:
            whole = self.results.view(place.cell)
            self._views[place] = whole if place.part is None else _view_of_part(whole, place)
        return self._views[place]

    def rows(self, frame: str, place: Place) -> pd.DataFrame:
        """One place's rows of a long table of the results."""
        rows = self.results.of_cell(frame, place.cell)
        return rows if place.part is None else _rows_of_part(rows, place)


class _Rows:
    """A long table as plain lists, which are far quicker than pandas to slice many times."""

    def __init__(self, results: Results, frame: str) -> None:
        table = results.frames[frame]
        self._frame = frame
        self._metrics = table["metric"].tolist()
        self._rows_of: dict[str, list[int]] = {}
        for row, subject in enumerate(table["subject"].tolist()):
            self._rows_of.setdefault(subject, []).append(row)
        self._numbers = table[["mean", "ci_low", "ci_high"]].to_numpy(float)

    def of(self, cell: dict[str, Any], part: str | None) -> dict[str, Estimate]:
        rows = self._rows_of.get(MARKET if part is None else part, [])
        first, last = (bisect_left(rows, edge) for edge in cell["rows"][self._frame])
        return {
            self._metrics[row]: Estimate(*self._numbers[row].tolist()) for row in rows[first:last]
        }


def _rows_of_part(rows: pd.DataFrame, place: Place) -> pd.DataFrame:
    """A part is a subject, and its agents are the subjects "PART: AGENT"."""
    subjects, part = rows["subject"].astype(str), place.part
    agents = subjects.str.startswith(f"{part}: ") & ~subjects.isin(place.cell["parts"])
    own = subjects[(subjects == part) | agents]
    renamed = own.str.removeprefix(f"{part}: ").where(own != part, MARKET)
    return rows.loc[own.index].assign(subject=renamed).reset_index(drop=True)


def _view_of_part(whole: View, place: Place) -> View:
    part = place.part

    def table(name: str) -> pd.DataFrame:
        rows = whole.tables[name]
        own = rows[rows["part"] == part].drop(columns="part")
        return own.dropna(axis=1, how="all").reset_index(drop=True)

    names = [name for name in whole.tables if (whole.tables[name]["part"] == part).any()]
    return replace(
        whole,
        summary=_rows_of_part(whole.summary, place),
        replications=_rows_of_part(whole.replications, place),
        history=_rows_of_part(whole.history, place),
        tables=Frames({name: partial(table, name) for name in names}),
    )
