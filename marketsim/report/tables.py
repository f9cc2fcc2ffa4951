"""Tables of spelled numbers, which the terminal and the page lay out each in its own way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from marketsim.engine.findings import MARKET
from marketsim.figures.view import Metric
from marketsim.report.spelling import (
    UNKNOWN,
    Estimate,
    Speller,
    heading,
    short_key,
    spell_value,
)
from marketsim.report.study import Place, Study


class Entry(NamedTuple):
    """One cell of a table."""

    text: str
    margin: str = ""
    """Such as "± 0.3"."""
    meaning: str = ""
    """A metric's definition."""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[Entry]
    rows: list[list[Entry]]
    labels: int = 1
    """The columns of words, which come before those of numbers."""
    left_out: int = 0
    """The rows past the limit, which the results folder has."""

    @property
    def has_margins(self) -> bool:
        return any(entry.margin for row in self.rows for entry in row)


def main_tables(study: Study, most_rows: int) -> list[Table]:
    """What a reader needs first."""
    first = study.places[0]
    if len(study.places) == 1:
        tables = [
            metrics_table(study, first, study.headline, ""),
            groups_table(study, first),
            subjects_table(study, first, most_rows),
        ]
    else:
        tables = [places_table(study, most_rows), changes_table(study, most_rows)]
    return [table for table in tables if table.rows]


def _named(metric: Metric) -> Entry:
    return Entry(heading(metric), meaning=metric.definition)


def _column(metric: Metric, estimates: Sequence[Estimate], *, change: bool = False) -> list[Entry]:
    numbers = [number for each in estimates for number in (each.mean, each.margin)]
    spell = Speller(metric, numbers, change=change)
    return [
        Entry("") if each is UNKNOWN else Entry(spell(each.mean), spell.margin(each))
        for each in estimates
    ]


def _from_columns(
    title: str, columns: Sequence[tuple[Entry, list[Entry]]], labels: int = 1, left_out: int = 0
) -> Table:
    """A column with nothing in it is left out."""
    kept = [column for column in columns if any(entry.text for entry in column[1])]
    rows = [list(row) for row in zip(*(entries for _, entries in kept), strict=True)]
    return Table(title, [name for name, _ in kept], rows * (len(kept) > labels), labels, left_out)


def metrics_table(study: Study, place: Place, metrics: Sequence[str], title: str) -> Table:
    """A row for each of these metrics of the whole market."""
    summary = study.rows("summary", place)
    found = summary[summary["subject"] == MARKET].set_index("metric").to_dict("index")
    most = max((row["n"] for row in found.values()), default=0)
    rows = []
    for name in (name for name in metrics if name in found):
        row, metric = found[name], study.metric(name)
        spell = Speller(metric, [row["mean"], row["ci_high"] - row["mean"]])
        extremes = Speller(metric, [row["mean"], row["min"], row["max"]])
        partial = row["n"] < most and row["min"] != row["max"]
        texts = (
            spell(row["mean"] if row["n"] else row["median"]),
            spell.span(row["ci_low"], row["ci_high"]),
            extremes.span(row["min"], row["max"]),
            f"{row['n']:,} of {most:,}" if partial else "",
        )
        rows.append([_named(metric), *map(Entry, texts)])
    header = "Metric", "Mean" if most > 1 else "Value", "95% interval", "Range", "Mean is of"
    columns = [(Entry(name), [row[n] for row in rows]) for n, name in enumerate(header)]
    return _from_columns(title, columns)


def _estimates(rows: pd.DataFrame, by: str) -> dict[str, dict[str, Estimate]]:
    """By metric, and then by the column `by`."""
    found: dict[str, dict[str, Estimate]] = {}
    columns = (rows[name].tolist() for name in ("metric", by, "mean", "ci_low", "ci_high"))
    for metric, key, *numbers in zip(*columns, strict=True):
        if not math.isnan(numbers[0]):
            found.setdefault(metric, {})[key] = Estimate(*numbers)
    return found


def subjects_table(study: Study, place: Place, most_rows: int) -> Table:
    """A row for each agent, bus or stage. The largest by the first column come first."""
    summary = study.rows("summary", place)
    found = _estimates(summary[summary["subject"] != MARKET], "subject")
    wanted = study.presentation_of(place.cell["scenario"]).by_subject
    metrics = [name for name in wanted if name in found] or list(found)
    subjects = list(dict.fromkeys(subject for name in metrics for subject in found[name]))
    if len(subjects) > most_rows:
        first = found[metrics[0]]
        subjects.sort(key=lambda name: -first[name].mean if name in first else math.inf)
    shown = subjects[:most_rows]
    columns = [(Entry("Name"), [Entry(subject) for subject in shown])]
    for name in metrics:
        estimates = [found[name].get(subject, UNKNOWN) for subject in shown]
        columns.append((_named(study.metric(name)), _column(study.metric(name), estimates)))
    return _from_columns("One by one", columns, left_out=len(subjects) - len(shown))


def groups_table(study: Study, place: Place) -> Table:
    """The outcomes that replications settled on, if there are several."""
    rows = study.rows("groups", place)
    found = _estimates(rows[rows["subject"] == MARKET], "group")
    shares = dict(zip(rows["group"], rows["share"], strict=True))
    columns = [
        (Entry("Outcome"), [Entry(str(group)) for group in shares]),
        (Entry("Replications"), [Entry(f"{share:.0%}") for share in shares.values()]),
    ]
    for name in (name for name in study.headline if name in found):
        estimates = [found[name].get(group, UNKNOWN) for group in shares]
        if len({each.mean for each in estimates}) > 1:
            columns.append((_named(study.metric(name)), _column(study.metric(name), estimates)))
    return _from_columns("Replications settled on different outcomes", columns)


def _key_columns(study: Study, places: Sequence[Place]) -> list[tuple[Entry, list[Entry]]]:
    return [
        (Entry(short_key(key)), [Entry(spell_value(p.keys.get(key, "all"))) for p in places])
        for key in study.levels
    ]


def places_table(study: Study, most_rows: int) -> Table:
    """A row for each cell. Metrics that are the same in all come last."""
    places = study.places[:most_rows]
    columns = _key_columns(study, places)
    labels = len(columns)
    for name in dict.fromkeys([*study.compared, *study.headline]):
        estimates = [place.estimate(name) for place in places]
        columns.append((_named(study.metric(name)), _column(study.metric(name), estimates)))
    return _from_columns("", columns, labels, len(study.places) - len(places))


def changes_table(study: Study, most_rows: int) -> Table:
    """Each case less the baseline, replication by replication."""
    cases = [place for place in study.places if place.is_case]
    shown = cases[:most_rows]
    columns = _key_columns(study, shown)
    labels = len(columns)
    for name in study.compared:
        metric, changes = study.metric(name), [place.change(name) for place in shown]
        if any(abs(each.mean) > 0 for each in changes):
            columns.append((_named(metric), _column(metric, changes, change=True)))
    title = "Change from the baseline" + ", on the same shocks" * study.learned
    return _from_columns(title, columns, labels, len(cases) - len(shown))
