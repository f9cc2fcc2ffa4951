"""A table's cells as text, whatever held them, and the wording of faults in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from marketsim.errors import LISTED_NAMES, InputError, suggestion
from marketsim.tables.headers import Header, key, tidy
from marketsim.tables.options import TableOptions

MISSING = frozenset(("", "-", "--", "–", "—", "na", "n/a", "n.a.", "n/e", "nan", "null", "#n/a"))
SAMPLED_CELLS = 24
QUOTED_LENGTH = 60


def is_missing(cell: str) -> bool:
    """Whether a cell is blank, or holds a usual sign for no value."""
    return cell.casefold() in MISSING


def mask(flags: Any) -> NDArray[np.bool_]:
    """An Arrow array of truth values as a NumPy one."""
    return np.asarray(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches(text: Any, pattern: str) -> NDArray[np.bool_]:
    """Which cells match the whole of a regular expression, in any case."""
    return mask(pc.match_substring_regex(text, f"(?i)^(?:{pattern})$"))


def groups(text: Any, pattern: str) -> dict[str, Any]:
    """The named groups of a regular expression in each cell, empty where it does not match."""
    parts = pc.extract_regex(text, pattern)
    return {
        field.name: values.fill_null("")
        for field, values in zip(parts.type, parts.flatten(), strict=True)
    }


def distinct(text: Any) -> tuple[Any, NDArray[np.intp]]:
    """The different cells, and each cell's place among them. Slow work is done once for each."""
    encoded = text.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy().astype(np.intp)


def as_text(cell: Any) -> str:
    """A Python value as a cell's text."""
    # A workbook stores the bus named 1 as the number 1.0.
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def quoted(text: str) -> str:
    """A user's text as a message shows it."""
    return repr(text if len(text) <= QUOTED_LENGTH else text[:QUOTED_LENGTH] + "...")


@dataclass(frozen=True, eq=False)
class Cells:
    """One column."""

    header: Header
    text: Any
    """An Arrow array of trimmed text, empty where the cell is blank."""
    stored: NDArray[np.bool_] | None = None
    """The cells that were stored as numbers, whose point is certainly a decimal point."""

    @classmethod
    def of(cls, header: Header, values: Sequence[Any]) -> Self:
        """A column of Python values."""
        stored = np.array([type(value) in (float, int) for value in values], dtype=bool)
        return cls(header, pa.array([as_text(value) for value in values], pa.string()), stored)

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        return mask(pc.not_equal(self.text, ""))

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        return mask(pc.is_in(pc.ascii_lower(self.text), pa.array(sorted(MISSING))))

    @cached_property
    def sample(self) -> list[str]:
        """Some cells that are not blank, from all along the column."""
        filled = np.flatnonzero(self.filled)
        return list(self.text.take(filled[:: len(filled) // SAMPLED_CELLS + 1]).to_pylist())

    def take(self, keep: NDArray[np.bool_]) -> Cells:
        stored = None if self.stored is None else self.stored[keep]
        return Cells(self.header, self.text.filter(pa.array(keep)), stored)

    def names(self) -> NDArray[np.object_]:
        """The cells as tidy Python text."""
        different, places = distinct(self.text)
        return np.array([tidy(cell) for cell in different.to_pylist()], dtype=object)[places]


@dataclass(frozen=True, eq=False)
class Sheet:
    """The body of a table."""

    columns: list[Cells]
    rows: NDArray[np.int64]
    """The number of each row, as the user's program shows it."""
    options: TableOptions
    separator: str | None = None

    def take(self, keep: NDArray[np.bool_]) -> Self:
        if keep.all():
            return self
        columns = [cells.take(keep) for cells in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])

    def fault(self, cells: Cells, position: Any, problem: str) -> InputError:
        """An error about one cell. `{}` in `problem` stands for its text."""
        place = f"row {self.rows[position]}, column {quoted(cells.header.text)}"
        cell = quoted(cells.text[int(position)].as_py())
        return InputError(f"{place}: {problem.replace('{}', cell, 1)}")

    def listed(self, columns: Sequence[Cells] | None = None) -> str:
        """Headers for a message."""
        names = [quoted(cells.header.text) for cells in columns or self.columns]
        more = len(names) - 2 * LISTED_NAMES
        return ", ".join(names[: 2 * LISTED_NAMES]) + (f" and {more} more" if more > 0 else "")

    @cached_property
    def _by_spelling(self) -> dict[tuple[int, str], list[Cells]]:
        found: dict[tuple[int, str], list[Cells]] = {}
        for cells in self.columns:
            for spelling in enumerate(cells.header.spellings):
                found.setdefault(spelling, []).append(cells)
        return found

    def named(self, name: str, *, exact_first: bool = True) -> list[Cells]:
        """The columns whose headers match `name`: the closest matches, or else all of them."""
        spellings = enumerate((tidy(name), key(name), key(name), key(name)))
        found = [self._by_spelling.get(spelling, []) for spelling in spellings]
        if exact_first:
            return next(filter(None, found), [])
        return list(dict.fromkeys(cells for group in found for cells in group))

    def chosen(self, name: str, setting: str) -> Cells:
        """The one column that the user named in `setting`."""
        found = self.named(name)
        if not found:
            known = suggestion(name, [cells.header.text for cells in self.columns])
            raise InputError(f"there is no column {name!r}, which `{setting}` names. {known}")
        if len(found) > 1:
            raise InputError(
                f"{name!r} could be any of the columns {self.listed(found)}. "
                f"Give the whole header in `{setting}`, or rename one."
            )
        return found[0]
