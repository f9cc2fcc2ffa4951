"""A folder of tables, with a record of what was not read from it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from marketsim.engine.findings import Findings
from marketsim.errors import InputError
from marketsim.tables import Column, Table

TOPICS = {
    "ramps": r"ramp",
    "start-up costs": r"start_(up_)?cost|shut_down_cost|stand_by_cost|committable",
    "minimum output": r"(powerplant_units|generators).*(min_power|p_min_pu)",
    "minimum up and down times": r"min_(up|down|operating)_time",
    "storage": r"^(storage_units|stores)\.csv",
    "heat": r"heat",
    "reserve markets": r"(?i:crm)",
    "bidding strategies": r"bidding_",
    "the network": r"^(lines|links|transformers)\.csv $",
    "losses and costs on links": r"^links.*(efficiency|marginal_cost)",
    "limits that change over time": r"^(lines|links|transformers)-[ps]_m(ax|in)_pu",
    "phase shifts": r"phase_shift",
    "investment": r"_extendable|^investment_periods",
    "quadratic costs": r"marginal_cost_quadratic",
    "part-load efficiency": r"partial_load_eff",
    "set outputs and limits on energy": r"^generators.*(p_set|e_sum_)",
    "global constraints such as a CO2 limit": r"^global_constraints",
    "imports and exports": r"^exchange|^cross_border",
    "flexible demand": r"dsm_units|^demand_units.*elasticity",
    "the dates and market rules in the configuration": r"^config\.ya?ml",
}
"""What the model lacks, by a pattern in "file column"."""


class Ready(Table):
    """Series that have been read and checked, to stand where a scenario names a file."""

    @classmethod
    def of(cls, series: pd.DataFrame | pd.Series[float]) -> Ready:
        return cls.model_construct(inline=series)

    def wide(self, **_: Any) -> pd.DataFrame:
        return self.inline  # type: ignore[no-any-return]

    def series(self, **_: Any) -> pd.Series[float]:
        return self.inline  # type: ignore[no-any-return]


class Imported(NamedTuple):
    """A folder's contents in the pool's terms."""

    units: pd.DataFrame
    """The pool's columns, and `renewable`."""
    demand: pd.DataFrame
    """A column for each bus."""
    availability: dict[str, float | Table]
    fuel_prices: dict[str, float | Table]
    lines: pd.DataFrame | None


class Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise InputError(f"folder: {path} is a file. Name the folder that holds it.")
        self.path = path
        self._opened: set[str] = set()
        self._ignored: list[tuple[str, str, str]] = []

    def has(self, file: str) -> bool:
        return (self.path / file).is_file()

    def table(self, file: str) -> Table:
        if not self.has(file):
            raise InputError(f"folder: {self.path} has no {file}, which the market needs.")
        self._opened.add(file)
        # Names such as "1" and "2" would otherwise pass for a row of data.
        return Table(file=self.path / file, header_row=1)

    def rows(self, file: str, columns: Sequence[Column]) -> pd.DataFrame:
        """The columns of a file. Its others are listed as ignored."""
        rows = self.table(file).rows(columns, field="folder")
        for header in filter(None, rows.attrs["ignored"]):
            self.ignore(file, header)
        return rows

    def optional_rows(self, file: str, columns: Sequence[Column]) -> pd.DataFrame | None:
        """None if the file is absent, or holds only its headers."""
        if self.has(file):
            with (self.path / file).open("rb") as lines:
                if next(lines, None) and any(line.strip() for line in lines):
                    return self.rows(file, columns)
        return None

    def ignore(self, file: str, part: str, topic: str = "") -> None:
        """Record a column or row that is left out. The note names its `topic`."""
        self._ignored.append((file, part, topic))

    def findings(self) -> Findings:
        """The table `ignored`, and a note of what in it bears on prices."""
        files = sorted(each.name for each in self.path.iterdir() if each.is_file())
        unread = [
            (file, "", "")
            for file in files
            if file not in self._opened and file.endswith((".csv", ".yaml", ".yml"))
        ]
        rows = [
            (file, part, topic or _topic(file, part))
            for file, part, topic in self._ignored + unread
        ]
        table = pd.DataFrame(rows, columns=["file", "part", "topic"], dtype=str)
        table["part"] = table["part"].replace("", "the whole file")
        topics = ", ".join(dict.fromkeys(filter(None, table["topic"]))) or "some columns or files"
        note = (
            f"The model ignores these in the folder: {topics}. The table `ignored` lists them all."
        )
        return Findings(notes=[note], tables={"ignored": table}) if rows else Findings()


def _topic(file: str, part: str) -> str:
    found = (topic for topic, pattern in TOPICS.items() if re.search(pattern, f"{file} {part}"))
    return next(found, "")


def by_name(series: pd.DataFrame) -> dict[str, float | Table]:
    return {str(name): Ready.of(series[name]) for name in series}


def at_buses(loads: pd.DataFrame, buses: pd.Series[str]) -> pd.DataFrame:
    """The loads added up at each bus, from each load's bus by its name."""
    summed = loads.T.groupby(buses).sum().T
    summed.attrs = loads.attrs
    return summed
