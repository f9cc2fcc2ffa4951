"""Opening a table, whatever holds it."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from marketsim.errors import InputError
from marketsim.tables.delimited import read_delimited
from marketsim.tables.headers import Header, key, tidy
from marketsim.tables.layout import select, trim
from marketsim.tables.limits import check_size
from marketsim.tables.options import TableOptions, with_index_as_columns
from marketsim.tables.sheet import Cells, Sheet
from marketsim.tables.workbooks import read_workbook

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
        return trim(read_workbook(path, options, wanted))
    if path.suffix.lower() in PARQUET:
        return _read_parquet(path, options)
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x1f\x8b", b"%PDF")):
        raise InputError(
            "it is not a text file. Unpack an archive, or end the name of a workbook or Parquet "
            "file in .xlsx, .xls, .ods or .parquet."
        )
    return trim(read_delimited(data, options, wanted))


def _read_inline(options: TableOptions) -> Sheet:
    given = options.inline
    if isinstance(given, list) and given and isinstance(given[0], dict):
        names = dict.fromkeys(name for row in given for name in row)
        check_size(len(given), len(names))
        given = {name: [row.get(name, "") for row in given] for name in names}
    elif isinstance(given, list):
        given = {"value": given}
    columns = [Cells.of(Header(tidy(name)), values) for name, values in given.items()]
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
