"""Reading a sheet as records with known columns."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from marketsim.errors import InputError, suggestion
from marketsim.tables.columns import Column, bounds_in_words, outside
from marketsim.tables.numbers import looks_like_number, read_numbers
from marketsim.tables.sheet import Cells, Sheet, is_missing, quoted
from marketsim.tables.times import read_times

FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "x", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non"), False),
}
LARGEST_WHOLE = 2**53
NO_NAME = frozenset(("-", "–", "—", "n/a", "#n/a", "nan", "null"))
"""Blanks in an optional column of text. NA is not one: it may be North America."""


def read_rows(sheet: Sheet, columns: Sequence[Column]) -> pd.DataFrame:
    """The `columns`, checked and converted, indexed by row number."""
    found = _match(sheet, columns)
    index = pd.Index(sheet.rows, name="row")
    frame = pd.DataFrame(
        {column.name: _read(sheet, column, found.get(column.name)) for column in columns}, index
    )
    used = set(found.values())
    frame.attrs["ignored"] = [cells.header.text for cells in sheet.columns if cells not in used]
    _refuse_misspelt_keys(sheet, frame.attrs["ignored"], [column.name for column in columns])
    return frame


def read_all(sheet: Sheet) -> pd.DataFrame:
    """Every column, for a caller that cannot name them in advance."""
    mapped = (sheet.options.columns or {}).items()
    names = {sheet.chosen(theirs, f"columns.{name}"): name for name, theirs in mapped}
    columns: dict[str, Any] = {}
    for cells in (cells for cells in sheet.columns if cells.header.text):
        name = names.get(cells) or cells.header.name.lower().replace(" ", "_")
        if name in columns:
            raise InputError(f"two columns are named {name!r}. Rename one.")
        numbers = [looks_like_number(cell) for cell in cells.sample if not is_missing(cell)]
        numeric = 2 * sum(numbers) > len(numbers)
        columns[name] = read_numbers(sheet, cells, name=name) if numeric else cells.names()
    return pd.DataFrame(columns, pd.Index(sheet.rows, name="row"))


def _match(sheet: Sheet, columns: Sequence[Column]) -> dict[str, Cells]:
    """The user's mapping goes first, then our names, then their aliases."""
    names = [column.name for column in columns]
    found = {}
    for name, theirs in (sheet.options.columns or {}).items():
        if name not in names:
            hint = f'Ours go first, as in {{ {theirs} = "{name}" }}.'
            raise InputError(
                f"`columns` has the unknown key {name!r}. "
                f"{hint if theirs in names else suggestion(name, names)}"
            )
        found[name] = sheet.chosen(theirs, f"columns.{name}")
    aliases = [(column.name, alias) for column in columns for alias in column.aliases]
    for name, header in [*zip(names, names, strict=True), *aliases]:
        free = [cells for cells in sheet.named(header) if cells not in found.values()]
        if len(free) > 1 and name not in found:
            raise InputError(
                f"any of the columns {sheet.listed(free)} could be {name!r}. Rename one, or "
                f'choose with `columns = {{ {name} = "{free[0].header.text}" }}`.'
            )
        if free:
            found.setdefault(name, free[0])
    absent = [each.name for each in columns if each.default is ... and each.name not in found]
    if absent:
        mapping = ", ".join(f'{name} = "..."' for name in absent)
        raise InputError(
            f"it has no column {' or '.join(map(repr, absent))}. Its columns are {sheet.listed()}. "
            f"Add what is missing, or say which is which with `columns = {{ {mapping} }}`."
        )
    return found


def _refuse_misspelt_keys(sheet: Sheet, ignored: list[str], names: list[str]) -> None:
    """A file may have columns for other uses, but rows typed into a scenario are keys."""
    for header in ignored if isinstance(sheet.options.inline, list) else ():
        if get_close_matches(header.casefold(), names, cutoff=0.8):
            raise InputError(f"unknown key {header!r}. {suggestion(header, names)}")


def _read(sheet: Sheet, column: Column, cells: Cells | None) -> NDArray[Any]:
    values: NDArray[Any]
    if cells is None:
        values, blank = np.zeros(len(sheet.rows)), np.ones(len(sheet.rows), dtype=bool)
    else:
        values, blank = _convert(sheet, column, cells)
        if column.default is ... and blank.any():
            held = "{} is not a value" if cells.filled[blank.argmax()] else "the cell is blank"
            raise sheet.fault(cells, blank.argmax(), f"{held}. Every row needs its {column.name}.")
        if column.unique and (twice := pd.Index(values).duplicated() & ~blank).any():
            earlier = sheet.rows[(values == values[twice.argmax()]).argmax()]
            problem = f"{{}} is also in row {earlier}. Change one, or delete the row."
            raise sheet.fault(cells, twice.argmax(), problem)
    if blank.any():
        values = values.astype(object)
        values[blank] = column.default
    if column.kind == "time":
        return values.astype("M8[s]")
    if column.kind == "text" or (
        blank.any() and column.default is None and column.kind != "number"
    ):
        return values
    if column.kind == "whole" and np.isfinite(values.astype(float)).all():
        return values.astype(np.int64)
    return values.astype(bool if column.kind == "flag" else float)


def _refuse_two_spellings(sheet: Sheet, cells: Cells, names: NDArray[np.object_]) -> None:
    """Uniper and UNIPER would silently be two owners. Short codes such as a and A may differ."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        first = spellings.setdefault(name.casefold(), name)
        if first != name and len(name) > 2:
            problem = (
                f"{{}} differs only in case from {quoted(first)} in row "
                f"{sheet.rows[(names == first).argmax()]}. Spell them alike, or rename one."
            )
            raise sheet.fault(cells, (names == name).argmax(), problem)


def _convert(sheet: Sheet, column: Column, cells: Cells) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The cells as values of the column's kind, and which are blank."""
    if column.kind == "text":
        names = cells.names()
        if sheet.options.file and not column.unique:
            _refuse_two_spellings(sheet, cells, names)
        blank = names == ""
        if column.default is not ...:
            blank |= np.array([name.casefold() in NO_NAME for name in names])
        return names, blank
    if column.kind == "time":
        clock = read_times(sheet, cells).clock
        return clock, np.isnat(clock)
    if column.kind == "flag":
        flags = np.array([FLAGS.get(name.casefold()) for name in cells.names()], dtype=object)
        if (wrong := pd.isna(flags) & ~cells.missing).any():
            raise sheet.fault(cells, wrong.argmax(), "{} is neither true nor false.")
        return flags, cells.missing
    values = read_numbers(sheet, cells, column.unit, name=column.name)
    blank = np.isnan(values)
    if (wrong := outside(values, column.low, column.high)).any():
        bounds = bounds_in_words(column.low, column.high)
        raise sheet.fault(cells, wrong.argmax(), f"{{}} must be {bounds}.")
    if column.kind == "number":
        return values, blank
    if (wrong := ~blank & ((values != values.round()) | (abs(values) > LARGEST_WHOLE))).any():
        raise sheet.fault(cells, wrong.argmax(), "{} must be a whole number of 15 digits at most.")
    return np.nan_to_num(values).astype(np.int64), blank
