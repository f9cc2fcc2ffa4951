"""The setting that names a table, and the ways to read it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import pandas as pd

from marketsim.errors import InputError
from marketsim.tables.columns import Column
from marketsim.tables.options import TableOptions
from marketsim.tables.rows import read_all, read_rows
from marketsim.tables.series import Request, choose_all, choose_one, read_series
from marketsim.tables.sheet import Sheet
from marketsim.tables.sources import open_sheet


class Table(TableOptions):
    """A table: inline rows, a list of numbers, a DataFrame, a file name, or a file with options."""

    @contextmanager
    def _opened(self, field: str, likely: Sequence[str]) -> Iterator[Sheet]:
        """The sheet. Any fault found in it is reported with the field and the file."""
        try:
            sheet = open_sheet(self, likely)
            if not len(sheet.rows):
                raise InputError("it has no rows of data.")
            yield sheet
        except InputError as error:
            joint = "," if str(error).startswith(("row ", "column ")) else ":"
            raise InputError(f"{field}: {self.name}{joint} {error}") from None

    def headers(self, *, field: str = "table") -> list[str]:
        """The headers as the table spells them."""
        with self._opened(field, ()) as sheet:
            return [cells.header.text for cells in sheet.columns]

    def rows(self, columns: Sequence[Column], *, field: str = "table") -> pd.DataFrame:
        """The `columns` under our names, indexed by the row number that the user sees.

        `field` is the scenario key, for messages. `attrs["ignored"]` lists the unused headers.
        """
        likely = [name for column in columns for name in (column.name, *column.aliases)]
        with self._opened(field, likely) as sheet:
            return read_rows(sheet, columns)

    def frame(self, *, field: str = "table") -> pd.DataFrame:
        """Every column, as numbers if most of its cells are and else as text.

        Headers are lower case with underscores, less any unit, or as `columns` maps them.
        """
        with self._opened(field, ()) as sheet:
            return read_all(sheet)

    def series(
        self,
        *,
        field: str,
        aliases: Sequence[str] = ("demand", "load"),
        quantity: Literal["power", "share"] | None = None,
        low: float | None = None,
        high: float | None = None,
        gaps: Literal["refuse", "keep"] = "refuse",
        daily_totals: bool = False,
    ) -> pd.Series:
        """One column of floats: the user's `column`, the only one, or the one named like an alias.

        A dated table gives an ascending, evenly spaced DatetimeIndex, and `attrs["hours"]` is the
        length of a step. An undated one gives a RangeIndex, and None unless the step is known.

        Args:
            field: The scenario key, for messages.
            aliases: What the column is commonly called.
            quantity: "power" gives MW from kW, GW or energy per step. "share" gives fractions
                from percentages.
            low: The lowest value allowed.
            high: The highest value allowed.
            gaps: Whether blank cells and missing steps are refused, or kept as NaN.
            daily_totals: Add up the rows of each day, as for a list of sales.
        """
        request = Request(quantity, low, high, gaps, daily_totals)
        with self._opened(field, aliases) as sheet:
            frame = read_series(sheet, choose_one(sheet, aliases), request)
        return frame.iloc[:, 0]

    def wide(
        self,
        *,
        field: str,
        names: Sequence[str] | None = None,
        quantity: Literal["power", "share"] | None = None,
        low: float | None = None,
        high: float | None = None,
        gaps: Literal["refuse", "keep"] = "refuse",
    ) -> pd.DataFrame:
        """Every column of numbers, as floats under their headers less any unit.

        A header that matches one of `names` but for case and spacing takes that spelling. The
        index, `attrs["hours"]` and the other options are those of `series`.
        """
        request = Request(quantity, low, high, gaps)
        with self._opened(field, names or ()) as sheet:
            return read_series(sheet, choose_all(sheet, names or ()), request)
