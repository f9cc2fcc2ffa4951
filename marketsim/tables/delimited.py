"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from marketsim.errors import InputError
from marketsim.tables.layout import HEAD_COLUMNS, HEAD_ROWS, Heading, find_heading, kind_of
from marketsim.tables.limits import check_size
from marketsim.tables.options import TableOptions
from marketsim.tables.sheet import Cells, Sheet

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"
HEAD_CHARACTERS = 2_000_000
BLOCK_BYTES = 1 << 24
OPEN_QUOTE = "a quotation mark is never closed. Close it, or remove it."


def read_delimited(data: bytes, options: TableOptions, wanted: Collection[str]) -> Sheet:
    """The sheet that a text file holds."""
    lines = max(data.count(b"\n"), data.count(b"\r"))
    check_size(rows=lines - 1)
    text = _decode(data, options.encoding).removeprefix("\ufeff")
    top = text[:HEAD_CHARACTERS]
    if 4 * top[:400].count("\0") > len(top[:400]):
        raise InputError('it is not text. If it is UTF-16, set `encoding = "utf-16-le"`.')
    try:
        separator = options.separator or _find_separator(top)
        head = _split(top, separator, HEAD_ROWS + (options.header_row or 0))
        check_size(columns=max(map(len, head), default=0))
        heading = find_heading(head, wanted, options.header_row)
        if len(heading.headers) == 1 and not options.separator:
            separator = NO_SEPARATOR  # Any commas below a single header are within numbers.
        check_size(lines - 1, len(heading.headers))
        return _read_body(text, separator, heading, options)
    except csv.Error, pa.ArrowInvalid:
        raise InputError(f"a cell is too long to read, or {OPEN_QUOTE}") from None


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return data.decode(encoding)
        except UnicodeError as error:
            raise InputError(f"it is not {encoding} text: {error}. Correct `encoding`.") from None
    if (text := decode(data)) is None:
        raise InputError("it is not UTF-8, UTF-16 or Windows-1252 text. Set `encoding`.")
    return text


def decode(data: bytes) -> str | None:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, or else None."""
    # Judged as prose, a table's valid UTF-8 can lose to Windows-1252. With one character to
    # judge, the first encoding that decodes the whole file wins.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        preemptive_behaviour=False,
    ).best()
    return None if match is None else str(match)


def _split(text: str, separator: str, rows: int) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in islice(reader, rows)]


def _find_separator(top: str) -> str:
    """The separator that leaves the most numbers and dates whole, and then splits the most rows."""
    if stated := re.match(r'"?sep=([\t;|,: ])"?[\r\n]', top):
        return stated[1]
    top = "\n".join(re.split(r"\r\n?|\n", top, maxsplit=HEAD_ROWS)[:HEAD_ROWS])
    present = [separator for separator in SEPARATORS if separator in top] or [","]

    def merit(separator: str) -> tuple[int, int]:
        rows = [row for row in _split(top, separator, HEAD_ROWS) if len(row) > 1]
        cells = [cell for row in rows for cell in row[:HEAD_COLUMNS]]
        return sum(len(cell) for cell in cells if kind_of(cell) in ("number", "time")), len(rows)

    return present[0] if len(present) == 1 else max(present, key=merit)


def _read_body(text: str, separator: str, heading: Heading, options: TableOptions) -> Sheet:
    width = len(heading.headers)
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number] = row.text
        return "skip"

    names = [str(column) for column in range(width)]
    table = pyarrow.csv.read_csv(
        # A blank last row goes missing only if an open quotation swallows it.
        pa.py_buffer((text + "\n\n").encode(errors="replace")),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    count = table.num_rows + len(uneven)
    if count in uneven or table.column(width - 1)[-1].as_py():
        raise InputError(f"row {count}: {OPEN_QUOTE}")
    if uneven:
        table = _with_uneven_rows(table, uneven, separator, heading)
    count -= 2 if text.endswith("\n") else 1  # the blank rows added above
    spaced_quotes = f'{separator} "' in text[:HEAD_CHARACTERS]
    columns = []
    for header, column in zip(heading.headers, table[heading.rows : count].columns, strict=True):
        cells = column.combine_chunks()
        if spaced_quotes:
            cells = pc.replace_substring_regex(cells, r'^ +"(.*)" *$', r"\1")
        columns.append(Cells(header, pc.utf8_trim_whitespace(cells)))
    return Sheet(columns, np.arange(heading.rows, count) + 1, options, separator)


def _with_uneven_rows(table: Any, uneven: dict[int, str], separator: str, heading: Heading) -> Any:
    """The table with the rows of another width back in their places, padded with blanks."""
    width = table.num_columns
    rows = []
    for number, line in uneven.items():
        cells = _split(line, separator, 1)[0] if number > heading.rows else []
        if any(cells[width:]):
            raise InputError(
                f"row {number} has {len(cells)} cells under {width} headers. Put quotation marks "
                f"around any cell that holds {separator!r}, or set `separator` or `header_row`."
            )
        rows.append(cells[:width] + [""] * (width - len(cells)))
    padded = pa.table(list(map(list, zip(*rows, strict=True))), schema=table.schema)
    is_uneven = np.zeros(table.num_rows + len(rows), dtype=bool)
    is_uneven[np.array(list(uneven)) - 1] = True
    order = np.where(is_uneven, table.num_rows + is_uneven.cumsum(), (~is_uneven).cumsum()) - 1
    return pa.concat_tables([table, padded]).take(order)
