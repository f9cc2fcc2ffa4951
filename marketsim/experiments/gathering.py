"""The outcomes of an experiment's jobs, gathered into its results."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Array, offsets
from marketsim.engine.findings import MARKET
from marketsim.experiments.batches import MetricKey
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.filling import fill_cell, fill_experiment
from marketsim.experiments.groups import find_groups
from marketsim.experiments.outcomes import Outcome
from marketsim.experiments.results import Results
from marketsim.experiments.stacking import labels, stack, tidy, with_keys
from marketsim.experiments.statistics import STATISTICS, describe, describe_exact

NAMED_PLACES = 3

type Piece = tuple[Sequence[MetricKey], Mapping[str, Array]]
"""A job's rows of a long table: metric keys, and columns of which `key` counts in those."""


def gather(
    experiment: Experiment, outcomes: Sequence[Outcome], manifest: dict[str, Any]
) -> Results:
    gathering = _Gathering(experiment, outcomes)
    frames, tables, cells = gathering.frames(), gathering.tables(), gathering.cells
    scenario = fill_experiment(experiment, [cell["scenario"] for cell in cells])
    presentation = experiment.wholes[0].regimes[0].presentation
    manifest = manifest | {"notes": gathering.notes()}
    return Results(manifest, scenario, cells, frames, tables, None, presentation, experiment.wholes)


class _Gathering:
    def __init__(self, experiment: Experiment, outcomes: Sequence[Outcome]) -> None:
        self._experiment, self._outcomes = experiment, outcomes
        self._keys = [cell.keys for cell in experiment.cells]
        self._jobs = range(len(outcomes))
        self._parts = [job.part for job in experiment.jobs]
        self._numbers = {
            place: job for job, place in enumerate(zip(experiment.owners, self._parts, strict=True))
        }
        edges = offsets(np.bincount(experiment.owners))
        self.cells: list[dict[str, Any]] = [
            {
                "keys": keys,
                "scenario": fill_cell(whole, outcomes[first:last], experiment.source.folder),
                "notes": list(
                    dict.fromkeys(n for each in outcomes[first:last] for n in each.notes)
                ),
                "parts": [part for part in self._parts[first:last] if part is not None],
                "rows": {},
                "tables": {},
            }
            for keys, whole, first, last in zip(
                self._keys, experiment.wholes, edges[:-1], edges[1:], strict=True
            )
        ]

    def frames(self) -> dict[str, pd.DataFrame]:
        failures = ("part", "replication", "seed", "error", "traceback")
        return {
            "summary": self._long("summary", self._summary),
            "differences": self._long("differences", self._differences),
            "groups": self._long("groups", self._groups),
            "replications": self._long("replications", self._replications, compact=True),
            "history": self._long("history", self._history, compact=True),
            "policies": self._policies(),
            "states": self._records("states", self._states, ("part", "replication", "value")),
            "equations": self._records("equations", self._equations, ("agent", "equation")),
            "failures": self._records("failures", self._failures, failures),
        }

    def _spans(self, lengths: Sequence[int]) -> list[list[int]]:
        """Each cell's first row and the one after its last, from each job's count of rows."""
        edges = offsets(np.bincount(self._experiment.owners, lengths).astype(np.int64)).tolist()
        return [list(span) for span in pairwise(edges)]

    def _keyed(
        self, name: str, table: pd.DataFrame, lengths: Sequence[int], *, compact: bool = False
    ) -> pd.DataFrame:
        spans = self._spans(lengths)
        for cell, span in zip(self.cells, spans, strict=True):
            cell["rows"][name] = span
        return with_keys(table, self._keys, [b - a for a, b in spans], compact=compact)

    def _long(self, name: str, make: Callable[[int], Piece], compact: bool = False) -> pd.DataFrame:
        keys, pieces = zip(*map(make, self._jobs), strict=True)
        lengths = [len(piece["key"]) for piece in pieces]
        metrics = [metric for own in keys for metric, _ in own]
        subjects = [
            _subject(part, subject)
            for part, own in zip(self._parts, keys, strict=True)
            for _, subject in own
        ]
        columns = {}
        for column in pieces[0]:
            values = np.concatenate([piece[column] for piece in pieces])
            if column == "key":
                values += np.repeat(offsets(np.array(list(map(len, keys))))[:-1], lengths)
                columns["metric"] = labels(metrics, values, compact=compact)
                columns["subject"] = labels(subjects, values, compact=compact)
            else:
                whole = column in ("n", "group", "replication")
                columns[column] = values.astype(np.int64) if whole else values
        return self._keyed(name, pd.DataFrame(columns, copy=False), lengths, compact=compact)

    def _records(
        self, name: str, make: Callable[[int], list[tuple[Any, ...]]], columns: Sequence[str]
    ) -> pd.DataFrame:
        rows = [make(job) for job in self._jobs]
        table = pd.DataFrame([row for own in rows for row in own], columns=list(columns))
        return self._keyed(name, table, list(map(len, rows)))

    def _summary(self, job: int) -> Piece:
        outcome = self._outcomes[job]
        exact = describe_exact(np.array(list(outcome.exact.values())))
        rows = np.vstack([exact, describe(outcome.batch.values)])
        columns = dict(zip(STATISTICS, rows.T, strict=True))
        return outcome.keys, {"key": np.arange(len(rows)), **columns}

    def _differences(self, job: int) -> Piece:
        cell = self._experiment.cells[self._experiment.owners[job]]
        other = self._numbers.get((cell.reference, self._parts[job]))  # type: ignore[arg-type]
        keys: list[MetricKey] = []
        rows = np.zeros((0, 5))
        if other is not None:
            keys, rows = _compare(self._outcomes[job], self._outcomes[other])
        columns = dict(zip(("baseline", "mean", "ci_low", "ci_high", "n"), rows.T, strict=True))
        return keys, {"key": np.arange(len(keys)), **columns}

    def _groups(self, job: int) -> Piece:
        batch = self._outcomes[job].batch
        presentation = self._experiment.jobs[job].regimes[0].presentation
        metric, groups = find_groups(batch.keys, batch.values, presentation)
        rows = np.vstack([np.zeros((0, 7)), *(describe(batch.values[each]) for each in groups)])
        shares = np.array([len(each) / len(batch.values) for each in groups])
        return batch.keys, {
            "group": np.repeat(np.arange(1, len(groups) + 1), len(batch.keys)),
            "share": np.repeat(shares, len(batch.keys)),
            "by": np.repeat(metric, len(rows)),
            "key": np.tile(np.arange(len(batch.keys)), len(groups)),
            **dict(zip(STATISTICS, rows.T, strict=True)),
        }

    def _replications(self, job: int) -> Piece:
        batch = self._outcomes[job].batch
        return batch.keys, {
            "replication": np.repeat(batch.numbers, len(batch.keys)),
            "key": np.tile(np.arange(len(batch.keys)), len(batch.numbers)),
            "value": batch.values.ravel(),
        }

    def _history(self, job: int) -> Piece:
        batch = self._outcomes[job].batch
        names = "replication", "count", "key", "value"
        return batch.history_keys, {name: batch.history[name] for name in names}

    def _equations(self, job: int) -> list[tuple[Any, ...]]:
        owners, equations = self._experiment.owners, self._outcomes[job].equations
        if job and owners[job] == owners[job - 1] and self._same_equations(job):
            return []
        if len(distinct := set(equations.values())) == 1:
            return [("all", *distinct)]
        return list(equations.items())

    def _same_equations(self, job: int) -> bool:
        now, before = self._outcomes[job].equations, self._outcomes[job - 1].equations
        return list(now.values()) == list(before.values())

    def _states(self, job: int) -> list[tuple[Any, ...]]:
        part, states = self._parts[job] or "", self._outcomes[job].states
        return [(part, n, value) for n, state in states.items() for value in state.tolist()]

    def _failures(self, job: int) -> list[tuple[Any, ...]]:
        seed, part = self._experiment.jobs[job].scenario.seed, self._parts[job] or ""
        failures = self._outcomes[job].batch.failures
        return [(part, number, seed, message, trace) for number, message, trace in failures]

    def _stacked(self, tables: Sequence[pd.DataFrame | None]) -> tuple[pd.DataFrame, list[int]]:
        lengths = [0 if table is None else len(table) for table in tables]
        table = stack([each for each in tables if each is not None])
        if any(self._parts) and "part" not in table:
            names = [part or "" for part in self._parts]
            table.insert(0, "part", labels(names, np.repeat(self._jobs, lengths)))
        return table, lengths

    def _policies(self) -> pd.DataFrame:
        return self._keyed("policies", *self._stacked([each.policies for each in self._outcomes]))

    def tables(self) -> dict[str, pd.DataFrame]:
        stacked = {}
        for name in dict.fromkeys(name for each in self._outcomes for name in each.tables):
            own = [tidy(x.tables[name]) if name in x.tables else None for x in self._outcomes]
            table, lengths = self._stacked(own)
            spans = self._spans(lengths)
            for owner, part, each in zip(self._experiment.owners, self._parts, own, strict=True):
                if each is not None:
                    entry = {"rows": spans[owner], "columns": {}}
                    columns = self.cells[owner]["tables"].setdefault(name, entry)["columns"]
                    # Parts differ in their columns, so their types are left as stacking makes them.
                    kinds = [""] * each.shape[1] if part else map(str, each.dtypes)
                    columns |= ({"part": ""} if part else {}) | dict(zip(each, kinds, strict=True))
            stacked[name] = with_keys(table, self._keys, [b - a for a, b in spans])
        return stacked

    def notes(self) -> list[str]:
        places: dict[str, list[int]] = {}
        for job, outcome in enumerate(self._outcomes):
            for note in dict.fromkeys(outcome.notes):
                places.setdefault(note, []).append(job)
        return [
            note if len(jobs) == len(self._jobs) else f"{self._name(jobs)}: {note}"
            for note, jobs in places.items()
        ]

    def _name(self, jobs: Sequence[int]) -> str:
        named = "; ".join(map(self._experiment.label, jobs[:NAMED_PLACES]))
        more = len(jobs) - NAMED_PLACES
        return f"For {named}; and {more:,} more" if more > 0 else f"For {named}"


def _subject(part: str | None, subject: str) -> str:
    if part is None:
        return subject
    return part if subject == MARKET else f"{part}: {subject}"


def _compare(outcome: Outcome, reference: Outcome) -> tuple[list[MetricKey], Array]:
    """Each shared metric's baseline, and its paired difference with an interval and a count."""
    theirs = {key: column for column, key in enumerate(reference.keys)}
    ours = {key: column for column, key in enumerate(outcome.keys) if key in theirs}
    _, rows, other_rows = np.intersect1d(
        outcome.batch.numbers, reference.batch.numbers, return_indices=True
    )
    after = outcome.samples[rows][:, list(ours.values())]
    before = reference.samples[other_rows][:, [theirs[key] for key in ours]]
    with np.errstate(invalid="ignore"):
        changes = after - before
    baseline = describe(np.where(np.isfinite(changes), before, np.nan))[:, 0]
    table = np.column_stack([baseline, describe(changes)[:, [0, 1, 2, -1]]])
    for row, key in enumerate(ours):
        if key in outcome.exact and key in reference.exact:
            change = outcome.exact[key] - reference.exact[key]
            table[row] = reference.exact[key], change, change, change, np.isfinite(change)
    return list(ours), table
