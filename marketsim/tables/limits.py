"""The largest table that is read."""

from marketsim.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000


def check_size(rows: int = 0, columns: int = 0, size: int = 0) -> None:
    """Refuse a table with too many rows, columns, cells or bytes."""
    for count, limit, what in (
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"it has {count:,} {what}, and the limit is {limit:,}. "
                "Keep only the rows and columns that the scenario needs."
            )
