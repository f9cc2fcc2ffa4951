"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from marketsim.errors import InputError, suggestion
from marketsim.tables.headers import Header, key
from marketsim.tables.layout import HEAD_ROWS, find_heading, kind_of
from marketsim.tables.limits import check_size
from marketsim.tables.options import TableOptions
from marketsim.tables.sheet import Cells, Sheet, as_text


def read_workbook(path: Path, options: TableOptions, wanted: Collection[str]) -> Sheet:
    """The sheet that `options` name, or the one that holds the table."""
    try:
        _check_workbook_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if options.sheet is not None:
                names = [_named_sheet(names, options.sheet)]
            elif len(names) > 1:
                shown = SheetVisibleEnum.Visible
                names = [each.name for each in book.sheets_metadata if each.visible == shown]
            merges = path.suffix.lower() != ".ods"
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in names
            }
            sheet = sheets[_likely_sheet(sheets, wanted)]
            check_size(sheet.total_height, sheet.total_width)
            grid = _values(sheet, merges=merges)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"it cannot be read as a workbook ({error}). Save it again as .xlsx with no password."
        ) from None
    head = [list(map(as_text, row)) for row in grid[: HEAD_ROWS + (options.header_row or 0)]]
    heading = find_heading(head, wanted, options.header_row)
    body = grid[heading.rows :]
    columns = [
        Cells.of(header, [row[column] for row in body])
        for column, header in enumerate(heading.headers)
    ]
    return Sheet(columns, np.arange(heading.rows, len(grid)) + 1, options)


def _values(sheet: CalamineSheet, *, merges: bool) -> list[list[Any]]:
    """The cells from A1 on, with errors such as #DIV/0! as their text."""
    grid: list[list[Any]] = [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # An owner merged down beside its units owns each. A merged number must not count twice.
    for (top, left), (bottom, _) in (sheet.merged_cell_ranges or []) if merges else []:
        if top < len(grid) and left < len(grid[top]):
            cell = grid[top][left]
            for row in grid[top + 1 : bottom + 1] if kind_of(as_text(cell)) != "number" else []:
                row[left] = cell if any(row) else ""
    return grid


def _check_workbook_size(path: Path) -> None:
    """The reader allocates a sheet's whole extent, so look at what the archive declares first."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_size(size=sum(entry.file_size for entry in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as part:
                    extent = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
                if extent:
                    letters = enumerate(reversed(extent[1]))
                    width = sum((letter - ord("A") + 1) * 26**place for place, letter in letters)
                    check_size(int(extent[2]), width)


def _named_sheet(names: list[str], asked: str | int) -> str:
    for name in sorted(names, key=lambda name: name != str(asked)):
        if key(name) == key(str(asked)):
            return name
    if isinstance(asked, int) and asked <= len(names):
        return names[asked - 1]
    raise InputError(f"it has no sheet {asked!r}. {suggestion(asked, names)}")


def _likely_sheet(sheets: dict[str, Any], wanted: Collection[str]) -> str:
    """The only sheet, the only one with a wanted header, or the only one with numbers."""
    if len(sheets) == 1:
        return next(iter(sheets))
    heads = {
        name: [as_text(cell) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row if cell]
        for name, sheet in sheets.items()
    }
    numeric = [name for name in heads if any(kind_of(cell) == "number" for cell in heads[name])]
    fitting = [
        name for name in numeric if any(key(Header(cell).name) in wanted for cell in heads[name])
    ]
    for found in (fitting, numeric):
        if len(found) == 1:
            return found[0]
    raise InputError(f"it has the sheets {', '.join(map(repr, sheets))}. Name one with `sheet`.")
