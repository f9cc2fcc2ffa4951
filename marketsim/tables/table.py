"""The setting that names a table, and the three ways to read it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import model_validator

from marketsim.errors import InputError, suggestion
from marketsim.settings import InputPath, Settings
from marketsim.tables.columns import Column


class Table(Settings):
    """A table: inline rows, a file name, or a file with options."""

    file: InputPath | None = None
    inline: list[dict[str, Any]] | list[float] | None = None
    column: str | None = None
    columns: dict[str, str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if isinstance(given, str | Path):
            return {"file": given}
        if isinstance(given, pd.Series):
            return {"inline": given.tolist()}
        if isinstance(given, pd.DataFrame):
            return {"inline": given.to_dict("records")}
        if isinstance(given, list | tuple | np.ndarray):
            return {"inline": list(given)}
        return given

    @property
    def name(self) -> str:
        return self.file.name if self.file else "the inline table"

    def _frame(self) -> pd.DataFrame:
        if self.file:
            frame = pd.read_csv(self.file)
            return frame.set_axis(frame.index + 2)
        frame = pd.DataFrame(self.inline).rename(columns={0: "value"})
        return frame.set_axis(frame.index + 1)

    def headers(self, *, field: str = "table") -> list[str]:
        return list(self._frame())

    def rows(self, columns: Sequence[Column], *, field: str = "table") -> pd.DataFrame:
        """The `columns` under our names, indexed by the row number that the user sees.

        `field` is the scenario key, for messages. `attrs["ignored"]` lists the unused headers.
        """
        frame = self._frame().rename(columns={b: a for a, b in (self.columns or {}).items()})
        result = pd.DataFrame(index=frame.index)
        for column in columns:
            found = [name for name in (column.name, *column.aliases) if name in frame]
            if not found and column.default is ...:
                raise InputError(f"{field}: {self.name} has no column {column.name!r}.")
            values = frame[found[0]] if found else pd.Series(None, frame.index, dtype=object)
            if column.default is not ...:
                values = values.astype(object).where(values.notna(), column.default)
            if column.kind == "time":
                values = pd.to_datetime(values)
            elif column.kind == "number" or values.notna().all():
                kinds = {"text": str, "number": float, "whole": int, "flag": bool}
                values = values.astype(kinds[column.kind])
            result[column.name] = values
        result.attrs["ignored"] = [name for name in frame if name not in result]
        return result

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
        """Every column but the time, as floats under their headers less any unit.

        A header that matches one of `names` but for case and spacing takes that spelling. The
        index, `attrs["hours"]` and the other options are those of `series`.
        """
        frame = self._frame()
        result = frame.select_dtypes("number").astype(float).reset_index(drop=True)
        result.attrs["hours"] = None
        for name in ("time", "date", "datetime"):
            if name in frame:
                result.index = pd.DatetimeIndex(frame[name])
                result.attrs["hours"] = result.index.diff().median() / pd.Timedelta(hours=1)
        return result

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
        length of a step. An undated one gives a RangeIndex and None.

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
        frame = self.wide(field=field)
        for name in [self.column] if self.column else frame if frame.shape[1] == 1 else aliases:
            if name in frame:
                return frame[name]
        raise InputError(f"{field}: set `column` for {self.name}. {suggestion(self.column, frame)}")
