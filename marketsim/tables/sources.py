"""Opening a table, whatever holds it."""

import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from marketsim.errors import InputError, suggestion
from marketsim.tables.delimited import read_delimited
from marketsim.tables.headers import Header, key, tidy
from marketsim.tables.layout import HEAD_ROWS, find_heading, kind_of, select, trim
from marketsim.tables.limits import check_size
from marketsim.tables.options import TableOptions, with_index_as_columns
from marketsim.tables.sheet import Cells, Sheet

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def open_sheet(options: TableOptions, likely: Collection[str]) -> Sheet:
    """The rows that `options` ask for. `likely` headers help to find the table in its file."""
    named = [*likely, *(options.columns or {}).values(), options.column or ""]
    wanted = {key(name) for name in named if name}
    try:
        sheet = _read_file(options.file, options, wanted) if options.file else _read_inline(options)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}.") from None
    return select(sheet)


def _read_file(path: Path, options: TableOptions, wanted: Collection[str]) -> Sheet:
    if not path.is_file():
        raise InputError("it is not a file. Name a CSV, TSV, Excel or Parquet file.")
    check_size(size=path.stat().st_size)
    if path.suffix.lower() in WORKBOOKS:
        return trim(_read_workbook(path, options, wanted))
    if path.suffix.lower() in PARQUET:
        return _read_parquet(path, options)
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x1f\x8b", b"%PDF")):
        raise InputError(
            "it is not a text file. Unpack an archive, or end the name of a workbook or Parquet "
            "file in .xlsx, .xls, .ods or .parquet."
        )
    return trim(read_delimited(data, options, wanted))


def _as_text(cell: Any) -> str:
    # A workbook stores the bus named 1 as the number 1.0.
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _cells(header: Header, values: Sequence[Any]) -> Cells:
    stored = np.array([type(value) in (float, int) for value in values], dtype=bool)
    return Cells(header, pa.array([_as_text(value) for value in values], pa.string()), stored)


def _read_inline(options: TableOptions) -> Sheet:
    given = options.inline
    if isinstance(given, list) and given and isinstance(given[0], dict):
        names = dict.fromkeys(name for row in given for name in row)
        check_size(len(given), len(names))
        given = {name: [row.get(name, "") for row in given] for name in names}
    elif isinstance(given, list):
        given = {"value": given}
    columns = [_cells(Header(tidy(name)), values) for name, values in given.items()]
    return Sheet(columns, np.arange(len(columns[0].text) if columns else 0) + 1, options)


def _read_parquet(path: Path, options: TableOptions) -> Sheet:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        if table.schema.pandas_metadata:
            frame = with_index_as_columns(table.to_pandas())
            table = pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
    except pa.ArrowException as error:
        raise InputError(f"it cannot be read as Parquet: {error}") from None
    columns = []
    for name, values in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(values.type) or pa.types.is_binary(values.type):
            continue
        text = pc.utf8_trim_whitespace(values.cast(pa.string()).fill_null("").combine_chunks())
        numeric = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
        columns.append(Cells(Header(tidy(name)), text, np.full(len(text), numeric)))
    return Sheet(columns, np.arange(table.num_rows) + 1, options)


def _read_workbook(path: Path, options: TableOptions, wanted: Collection[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_workbook_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if options.sheet is not None:
                names = [_named_sheet(names, options.sheet)]
            elif len(names) > 1:
                shown = SheetVisibleEnum.Visible
                names = [each.name for each in book.sheets_metadata if each.visible == shown]
            sheets = {name: book.get_sheet_by_name(name) for name in names}
            sheet = sheets[_likely_sheet(sheets, wanted)]
            check_size(sheet.total_height, sheet.total_width)
            grid = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"it cannot be read as a workbook ({error}). Save it again as .xlsx with no password."
        ) from None
    head = [list(map(_as_text, row)) for row in grid[: HEAD_ROWS + (options.header_row or 0)]]
    heading = find_heading(head, wanted, options.header_row)
    body = grid[heading.rows :]
    columns = [
        _cells(header, [row[column] for row in body])
        for column, header in enumerate(heading.headers)
    ]
    return Sheet(columns, np.arange(heading.rows, len(grid)) + 1, options)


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
        name: [_as_text(cell) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row if cell]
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
