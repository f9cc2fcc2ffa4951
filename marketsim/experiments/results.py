"""The results of an experiment, as tidy tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from marketsim.errors import InputError, suggestion
from marketsim.experiments.stacking import restore
from marketsim.figures.view import View
from marketsim.markets import MARKETS
from marketsim.markets.presentation import Presentation

FRAMES = (
    "summary",
    "differences",
    "groups",
    "replications",
    "history",
    "policies",
    "states",
    "equations",
    "failures",
)


class Frames(Mapping[str, pd.DataFrame]):
    """Tables by name, each made or read when it is first used."""

    def __init__(self, makers: Mapping[str, Callable[[], pd.DataFrame]]) -> None:
        self._makers = makers
        self._made: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self)}>"


@dataclass(eq=False, repr=False)
class Results:
    """Every table begins with the columns `keys`, which tell its cells apart."""

    manifest: dict[str, Any]
    """format, command ("run" or "solve"), title, created, seconds, versions, inputs, notes, ..."""
    scenario: dict[str, Any]
    """As plain data, with its sweep and cases, and the defaults that all cells share."""
    cells: list[dict[str, Any]]
    """For each cell: its `keys`, `scenario` with defaults filled in, `parts` and `notes`."""
    frames: Mapping[str, pd.DataFrame]
    tables: Mapping[str, pd.DataFrame]
    """The market's own: known-model answers, and details of the first replication."""
    folder: Path | None = None
    own_presentation: Presentation | None = field(default=None)
    """That of a market which is in no registry."""
    jobs: Sequence[Any] = ()
    """Each cell's `Job`, with any Python code in it. Results that were loaded have none."""

    def __repr__(self) -> str:
        cells = f"{len(self.cells):,} cells" if self.keys else "1 cell"
        return f"<Results of {self.title!r}: {cells}, {len(self.summary):,} rows of summary>"

    @property
    def title(self) -> str:
        return str(self.manifest["title"])

    @property
    def keys(self) -> list[str]:
        """`case`, if there are cases, and the swept keys."""
        return list(self.cells[0]["keys"])

    @property
    def notes(self) -> list[str]:
        """Sentences for the reader. One that holds in only some cells names them."""
        return list(self.manifest["notes"])

    @property
    def summary(self) -> pd.DataFrame:
        """metric, subject, mean, ci_low, ci_high, median, min, max, n"""
        return self.frames["summary"]

    @property
    def differences(self) -> pd.DataFrame:
        """metric, subject, baseline, mean, ci_low, ci_high, n: paired, cell less baseline.

        A case is compared with the scenario as it stands, at the same swept values. Without
        cases, each cell is compared with the first.
        """
        return self.frames["differences"]

    @property
    def groups(self) -> pd.DataFrame:
        """group, share, by, then as the summary. It is empty unless replications fall into groups.

        `by` is the metric that tells them apart, and group 1 is the largest.
        """
        return self.frames["groups"]

    @property
    def replications(self) -> pd.DataFrame:
        """replication, metric, subject, value"""
        return self.frames["replications"]

    @property
    def history(self) -> pd.DataFrame:
        """replication, count, metric, subject, value. `count` is of periods or episodes."""
        return self.frames["history"]

    @property
    def policies(self) -> pd.DataFrame:
        """replication, agent, what it sees, its action, probability. After `solve`, the optimum."""
        return self.frames["policies"]

    @property
    def equations(self) -> pd.DataFrame:
        """agent, equation: the update that ran. The agent is "all" where they all share it."""
        return self.frames["equations"]

    @property
    def failures(self) -> pd.DataFrame:
        """part, replication, seed, error, traceback. It is empty if all went well."""
        return self.frames["failures"]

    def policy(
        self,
        agent: str | None = None,
        replication: int = 0,
        *,
        cell: Mapping[str, Any] | None = None,
        part: str | None = None,
    ) -> pd.DataFrame:
        """The rows of `policies` for one replication: one agent's, or by default all agents'.

        A learner takes them as its `policy` or `advice`. `cell` picks one by its keys.
        """
        rows = self.of_cell("policies", self.cells[self.find(cell)])
        if not len(rows):
            raise InputError("These results hold no policy. Use `run`, or a market with one agent.")
        wanted = {"part": part, "replication": replication, "agent": agent}
        for name, value in wanted.items():
            if name in rows and value is not None:
                if not (found := rows[name] == value).any():
                    hint = suggestion(value, rows[name].unique())
                    raise InputError(f"The results keep no policy of {name} {value!r}. {hint}")
                rows = rows[found]
        return rows.dropna(axis=1, how="all").reset_index(drop=True)

    def find(self, keys: Mapping[str, Any] | None = None) -> int:
        """The place in `cells` of the first that has these keys' values."""
        return find_cell([cell["keys"] for cell in self.cells], keys or {})

    @cached_property
    def presentation(self) -> Presentation:
        """The metrics, figures and finding of the first cell's market."""
        kind = self.cells[0]["scenario"]["market"].get("kind")
        listed = MARKETS[kind].presentation if kind in MARKETS else Presentation()
        return self.own_presentation or listed

    def views(self) -> list[tuple[dict[str, Any], View]]:
        """Each cell's keys and its results. With several markets, tables have a column `part`."""
        return list(self._views)

    @cached_property
    def _views(self) -> list[tuple[dict[str, Any], View]]:
        return [(cell["keys"], self.view(cell)) for cell in self.cells]

    def view(self, cell: dict[str, Any]) -> View:
        """The results of one of `cells`."""
        return View(
            self.of_cell("summary", cell),
            self.of_cell("replications", cell),
            self.of_cell("history", cell),
            Frames({name: partial(self._table_of_cell, name, cell) for name in cell["tables"]}),
            cell["scenario"],
            "episode" if cell["scenario"].get("episodes") else "period",
        )

    def of_cell(self, frame: str, cell: dict[str, Any]) -> pd.DataFrame:
        """One of `FRAMES` for one of `cells`, without the columns `keys`."""
        first, last = cell["rows"][frame]
        return self.frames[frame].iloc[first:last, len(self.keys) :].reset_index(drop=True)

    def _table_of_cell(self, name: str, cell: dict[str, Any]) -> pd.DataFrame:
        stored = cell["tables"][name]
        table = self.tables[name].iloc[slice(*stored["rows"]), len(self.keys) :]
        return restore(table.reset_index(drop=True), stored["columns"], self.keys)


def find_cell(cells: list[dict[str, Any]], keys: Mapping[str, Any]) -> int:
    """The first cell that has all of these keys' values."""
    for key, value in keys.items():
        if key not in cells[0]:
            hint = suggestion(key, cells[0]) if cells[0] else "There is no sweep and no case."
            raise InputError(f"The cells have no key {key!r}. {hint}")
        if value not in (known := [cell[key] for cell in cells]):
            raise InputError(f"No cell has {key} = {value!r}. {suggestion(value, known)}")
    return next(number for number, cell in enumerate(cells) if keys.items() <= cell.items())
