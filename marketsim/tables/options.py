"""Where a table is, and the settings that settle what its contents leave open."""

from datetime import date, time
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from marketsim.settings import Count, InputPath, Positive, Settings
from marketsim.tables.limits import check_size


class TableOptions(Settings):
    """The keys of a `Table`."""

    file: InputPath | None = None
    """A CSV, TSV, Excel, OpenDocument or Parquet file."""
    inline: Any = Field(default=None, repr=False)
    """The contents themselves: a list of rows, a list of numbers, or lists by column."""
    column: str | None = None
    """The header of the column to read, where one series is wanted."""
    columns: dict[str, str] | None = None
    """The table's own headers by our names, such as `{ capacity = "Net MW", time = "Start" }`."""
    where: dict[str, str | int | list[str | int]] | None = None
    """Keeps the rows with these values, such as `{ product = "fish" }`."""
    sheet: str | Count | None = None
    """The sheet of a workbook, by name or counted from 1."""
    header_row: int | None = Field(default=None, ge=0, le=10_000)
    """The row that holds the headers, counted from 1. With 0 the columns are "1", "2" and so on."""
    separator: str | None = Field(default=None, pattern=r"^[\t !#-/:-@\\^_|~]$")
    """The character between the cells of a text file."""
    encoding: str | None = None
    """The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    thousands: Literal[".", ",", " ", "'"] | None = None
    """The mark between thousands. A point or a comma makes the other one the decimal mark."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 02/03/2026."""
    timezone: str | None = None
    """The clock that the times follow, such as "America/Chicago" or "UTC"."""
    step_minutes: Positive | None = None
    """The length of a row of a series without dates."""
    unit: str | dict[str, str] | None = None
    """The unit of a series, or units by column, in place of any in the headers. "" means none."""
    fill: Literal["interpolate", "previous", "zero"] | None = None
    """What goes in the gaps of a series."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if isinstance(given, str | Path):
            return {"file": given}
        if isinstance(given, list | tuple | range | np.ndarray | pd.Series | pd.DataFrame):
            return {"inline": given}
        if isinstance(given, dict) and given and set(given).isdisjoint(cls.model_fields):
            by_column = all(isinstance(each, list | np.ndarray) for each in given.values())
            return {"inline": given} if by_column else given
        if not isinstance(given, dict | TableOptions):
            raise ValueError("give a file name, a list of rows or numbers, or { file = ... }")
        return given

    @field_validator("inline")
    @classmethod
    def _as_plain_data(cls, given: Any) -> Any:
        if isinstance(given, np.ndarray) and given.ndim == 2:
            given = pd.DataFrame(given).rename(columns=lambda position: position + 1)
        if isinstance(given, pd.Series):
            given = given.to_frame("value" if given.name is None else given.name)
        if isinstance(given, pd.DataFrame):
            check_size(*given.shape)
            given = _columns_of(given)
        if isinstance(given, dict):
            columns = {str(name): _plain_list(cells) for name, cells in given.items()}
            if len({len(cells) for cells in columns.values()}) > 1:
                raise ValueError("the columns must be equally long")
            return columns
        if isinstance(given, list | tuple) and all(isinstance(row, dict) for row in given):
            return [{str(name): _plain(cell) for name, cell in row.items()} for row in given]
        return None if given is None else _plain_list(given)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f'{name!r} is not an encoding. Give one such as "cp1250"') from None
        return name

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str | None) -> str | None:
        try:
            ZoneInfo("UTC" if name is None else name)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError(f'{name!r} is no time zone. Give one like "Europe/Paris"') from None
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.file is None) == (self.inline is None):
            raise ValueError("give either `file` or `inline`")
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` must differ")
        return self

    @model_serializer(mode="wrap")
    def _without_unset_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # TOML has no null.
        return {key: value for key, value in dump(self).items() if value is not None}

    @property
    def name(self) -> str:
        """What messages call the table."""
        return self.file.name if self.file else "the inline table"


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its index as a column, unless that only numbers the rows."""
    index = frame.index
    if isinstance(index, pd.PeriodIndex):
        frame = frame.set_axis(index.to_timestamp())
    if any(index.names):
        return frame.reset_index(drop=set(index.names) <= set(frame.columns), allow_duplicates=True)
    if index.nlevels > 1 or pd.api.types.is_numeric_dtype(index):
        return frame
    label = "name" if pd.api.types.is_string_dtype(index) else "time"
    return frame if label in frame else frame.rename_axis(label).reset_index()


def _columns_of(frame: pd.DataFrame) -> dict[Any, Any]:
    frame = with_index_as_columns(frame)
    if frame.columns.has_duplicates:
        raise ValueError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
    return dict(frame.items())


def _plain_list(cells: Any) -> list[Any]:
    listed = isinstance(cells, list | tuple | range | np.ndarray | pd.Series | pd.Index)
    if not listed or getattr(cells, "ndim", 1) != 1:
        raise ValueError("give a list of rows, a list of numbers, or lists by column")
    check_size(len(cells), 1)
    if isinstance(cells, np.ndarray | pd.Series | pd.Index):
        series = pd.Series(cells)
        if series.dtype.kind == "M":
            return series.astype(str).where(series.notna(), "").tolist()
        cells = series.tolist()
    return [_plain(cell) for cell in cells]


def _plain(cell: Any) -> str | float | int | bool:
    """A cell as TOML and JSON can both hold it. A blank is empty text."""
    if isinstance(cell, np.number | np.bool_ | np.str_):
        cell = cell.item()
    if isinstance(cell, float):
        return cell if cell - cell == 0 else "" if cell != cell else str(cell)
    if isinstance(cell, str | int):
        return cell
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, list | tuple | dict | set | np.ndarray):
        raise ValueError("a cell holds one value. Write each row as { name = ..., ... }")
    return str(cell)
