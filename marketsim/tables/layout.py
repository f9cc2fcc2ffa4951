"""Finding the table among titles, export details, units, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from marketsim.errors import InputError, suggestion
from marketsim.tables.headers import Header, tidy
from marketsim.tables.numbers import looks_like_number, read_numbers
from marketsim.tables.sheet import Sheet, is_missing, mask
from marketsim.tables.times import TIME_HEADERS, looks_like_time
from marketsim.tables.units import parse_unit

HEAD_ROWS = 100
HEAD_COLUMNS = 30
FOOT_ROWS = 20
LONGEST_VALUE = 100
_REMARK = re.compile(r"#\s|```|\*|//|©|(sources?|notes?|quelle|stand)\b.*:|sep=.$", re.I)
_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt|totaa?le?|somme)\W*", re.I
)


class Heading(NamedTuple):
    """The headers, and how many rows come before the body."""

    headers: list[Header]
    rows: int


def kind_of(cell: str) -> str:
    """What a cell looks like: "blank", "number", "time" or "word"."""
    if len(cell) > LONGEST_VALUE:
        return "word"
    if is_missing(cell):
        return "blank"
    return "number" if looks_like_number(cell) else "time" if looks_like_time(cell) else "word"


def find_heading(
    head: Sequence[Sequence[str]], wanted: Collection[str], header_row: int | None
) -> Heading:
    """The heading among the first rows of a file. `wanted` are the keys of likely headers."""
    if not any(any(row) for row in head):
        raise InputError("it is empty.")
    if header_row and not any(any(row) for row in head[header_row - 1 : header_row]):
        raise InputError(f"row {header_row} is blank. Correct `header_row`.")
    position = _header_position(head, wanted) if header_row is None else header_row - 1
    if position < 0:
        width = max(len(row) for row in head)
        return Heading([Header(str(column + 1)) for column in range(width)], 0)
    names = [tidy(cell) for cell in head[position]]
    units = head[position + 1] if position + 1 < len(head) else []
    if not _is_units_row(units):
        return Heading([Header(name) for name in names], position + 1)
    for column, unit in enumerate(units[: len(names)]):
        if names[column] and not is_missing(unit):
            names[column] += f" [{unit.strip('[]()')}]"
    return Heading([Header(name) for name in names], position + 2)


def _header_position(head: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """Which row holds the headers, or -1 if the table starts with its values."""
    kinds = {
        position: [kind_of(cell) for cell in row[:HEAD_COLUMNS]]
        for position, row in enumerate(head)
        if any(row) and not (_REMARK.match(row[0]) and not any(row[2:]))
    }
    if not kinds:
        raise InputError("it holds remarks, but no table.")
    body = _first_row_of_values(head, kinds)
    first = next(iter(kinds))
    if body == first:
        return first if "word" in kinds[first] else -1

    def merit(position: int) -> tuple[int, int, int]:
        names = {cell for cell in head[position] if cell}
        known = sum(
            any(form in wanted or form in TIME_HEADERS for form in Header(name).spellings[1:])
            for name in head[position][:HEAD_COLUMNS]
        )
        # Details of the export are set apart from the table by a blank row.
        blanks_above = sum(not any(row) for row in head[:position]) if body else 0
        widest = max(len(row) - row.count("") for row in head[position:])
        return known * (2 * len(names) >= widest), len(names), blanks_above

    return max((position for position in kinds if not body or position < body), key=merit)


def _first_row_of_values(head: Sequence[Sequence[str]], kinds: dict[int, list[str]]) -> int | None:
    """The first row with numbers and times where the rows below have them."""
    later = list(kinds.values())[len(kinds) // 2 :]
    usual = {}
    for column in range(max(len(row) for row in later)):
        seen = Counter(row[column] for row in later if row[column:] and row[column] != "blank")
        for kind in ("number", "time"):
            if seen[kind] and 2 * seen[kind] >= seen.total():
                usual[column] = kind
    for position, row in kinds.items():
        agree = {column for column, kind in usual.items() if row[column : column + 1] == [kind]}
        dated = all(column in agree for column, kind in usual.items() if kind == "time")
        if dated and 2 * len(agree) > len(usual) and not head[position][0].endswith(":"):
            return position
    return None


def _is_units_row(row: Sequence[str]) -> bool:
    if set(row) == {"", "-"} and not row[0]:
        return True
    cells = [cell for cell in row if not is_missing(cell)]
    units = sum(bool(parse_unit(cell)) or cell[0] + cell[-1] in ("[]", "()") for cell in cells)
    return 0 < len(cells) <= 2 * units and all(kind_of(cell) == "word" for cell in cells)


def trim(sheet: Sheet) -> Sheet:
    """The sheet without blank rows, repeated headers, footnotes, totals and empty margins."""
    columns = [cells for cells in sheet.columns if cells.header.text or cells.filled.any()]
    sheet = replace(sheet, columns=columns)
    keep = np.zeros(len(sheet.rows), dtype=bool)
    repeats = ~keep
    for cells in columns:
        keep |= cells.filled
        if repeats.any():
            repeats &= mask(pc.equal(cells.text, cells.header.text))
    if all(cells.header.text.isdigit() for cells in columns):
        repeats[:] = False
    sheet = sheet.take(keep & ~repeats)
    sheet = sheet.take(np.arange(len(sheet.rows)) < _start_of_footnotes(sheet))
    if _ends_in_totals(sheet):
        sheet = sheet.take(sheet.rows < sheet.rows[-1])
    return sheet


def _start_of_footnotes(sheet: Sheet) -> int:
    """Footnotes are lone words at the end, marked as remarks or set apart by a blank row."""
    start = count = len(sheet.rows)
    for position in range(count - 1, max(count - FOOT_ROWS, 0), -1):
        first = sheet.columns[0].text[position].as_py()
        if kind_of(first) != "word" or any(cells.filled[position] for cells in sheet.columns[1:]):
            break
        apart = sheet.rows[position] - sheet.rows[position - 1] > 1 and len(sheet.columns) > 1
        if apart or _REMARK.match(first):
            start = position
    return start


def _ends_in_totals(sheet: Sheet) -> bool:
    """A firm may be called Total, so the row must also add up, or stand where a date should."""
    if len(sheet.rows) < 2:
        return False
    last = [cells.text[-1].as_py() for cells in sheet.columns]
    words = [column for column, cell in enumerate(last) if kind_of(cell) == "word"]
    if len(words) != 1 or not _TOTAL.fullmatch(last[words[0]]):
        return False
    if kind_of(sheet.columns[words[0]].text[-2].as_py()) in ("time", "number"):
        return True
    for cells, cell in zip(sheet.columns, last, strict=True):
        if kind_of(cell) == "number":
            values = read_numbers(sheet, cells)
            if np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
                return True
    if any(
        not cell and cells.filled[:-1].all()
        for cells, cell in zip(sheet.columns, last, strict=True)
    ):
        problem = "{} looks like a row of totals, but does not add up. Delete or complete the row."
        raise sheet.fault(sheet.columns[words[0]], -1, problem)
    return False


def select(sheet: Sheet) -> Sheet:
    """The rows that `where` asks for."""
    for name, asked in (sheet.options.where or {}).items():
        cells = sheet.chosen(name, "where")
        names = cells.names()
        different = dict.fromkeys(names)
        keep: set[str] = set()
        for value in map(str, asked if isinstance(asked, list) else [asked]):
            found = {value} & different.keys() or {
                name for name in different if name.casefold() == tidy(value).casefold()
            }
            if not found:
                raise InputError(f"no row has {name} {value!r}. {suggestion(value, different)}")
            keep |= found
        sheet = sheet.take(np.fromiter((name in keep for name in names), bool, len(names)))
    return sheet
