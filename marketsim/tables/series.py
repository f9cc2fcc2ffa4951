"""Reading a sheet as numbers over time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from marketsim.errors import InputError
from marketsim.tables import timeline
from marketsim.tables.columns import bounds_in_words, outside
from marketsim.tables.headers import key
from marketsim.tables.numbers import looks_like_number, read_numbers
from marketsim.tables.sheet import Cells, Sheet, is_missing, quoted
from marketsim.tables.times import (
    TIME_HEADERS,
    Times,
    looks_like_coded_date,
    looks_like_date,
    looks_like_time_of_day,
    read_times,
    read_times_of_day,
)

HOUR_HEADERS = frozenset(("hour", "hr", "he", "hourending", "hourbeginning", "stunde", "heure"))
COUNTER_HEADERS = frozenset(
    ("", "t", "index", "period", "step", "week", "month", "year", "unnamed0")
)
END_HEADERS = ("end", "ende", "bis", "to", "until")


@dataclass(frozen=True)
class Request:
    """What the caller wants of a series. See `Table.series`."""

    quantity: Literal["power", "share"] | None
    low: float | None
    high: float | None
    gaps: Literal["refuse", "keep"]
    daily_totals: bool = False


def _mostly(cells: Cells, test: Callable[[str], bool]) -> bool:
    sample = [cell for cell in cells.sample if not is_missing(cell)]
    return 0 < len(sample) <= 2 * sum(map(test, sample))


def _has_a_year(cell: str) -> bool:
    return bool(re.search(r"\b(19|20)\d\d\b", cell)) and not looks_like_number(cell)


def _is_dated(cells: Cells) -> bool:
    named = cells.header.spellings[-1] in TIME_HEADERS
    coded = named and bool(cells.sample) and all(map(looks_like_coded_date, cells.sample))
    return coded or _mostly(cells, looks_like_date)


def date_column(sheet: Sheet) -> Cells | None:
    for name in ("time", "date"):
        if theirs := (sheet.options.columns or {}).get(name):
            return sheet.chosen(theirs, f"columns.{name}")
    found = [cells for cells in sheet.columns if _is_dated(cells)]
    for cells in [] if found else sheet.columns:
        # Passing over dates that we cannot read would hide the gaps between them.
        if cells.header.spellings[-1] in TIME_HEADERS and _mostly(cells, _has_a_year):
            return cells
    return min(found, key=_rank_as_start, default=None)


def _rank_as_start(cells: Cells) -> tuple[bool, bool]:
    name = cells.header.spellings[-1]
    return name.startswith(END_HEADERS) or name.endswith(END_HEADERS), name not in TIME_HEADERS


def _value_columns(sheet: Sheet, when: Cells | None) -> list[Cells]:
    """The columns that neither tell the time, count the rows, nor hold only words."""
    found = [
        cells
        for cells in sheet.columns
        if cells is not when
        and not _is_dated(cells)
        and (any(map(looks_like_number, cells.sample)) or all(map(is_missing, cells.sample)))
    ]
    counters = COUNTER_HEADERS | HOUR_HEADERS | TIME_HEADERS
    return [cells for cells in found if key(cells.header.text) not in counters] or found


def choose_one(sheet: Sheet, aliases: Sequence[str]) -> dict[str, Cells]:
    """The column of a single series, under its name."""
    mapped = sheet.options.columns or {}
    asked = sheet.options.column or next((mapped[name] for name in aliases if name in mapped), None)
    if asked is not None:
        found = [sheet.chosen(asked, "column")]
    else:
        named = (cells for name in aliases for cells in sheet.named(name, exact_first=False))
        found = list(dict.fromkeys(named)) or _value_columns(sheet, date_column(sheet))
        found = [cells for cells in found if cells.sample] or found
    if not found and len(sheet.columns) == 1 and not _is_dated(sheet.columns[0]):
        found = sheet.columns
    if not found:
        raise InputError(f"none of its columns holds numbers. It has {sheet.listed()}.")
    if len(found) > 1:
        raise InputError(
            f"any of the columns {sheet.listed(found)} could be meant. Choose one with `column`, "
            f'as in {{ file = ..., column = "{found[-1].header.name}" }}.'
        )
    return {found[0].header.name: found[0]}


def choose_all(sheet: Sheet, names: Sequence[str]) -> dict[str, Cells]:
    """Every column of values, under the caller's name for it or else its own."""
    ours: dict[Cells, str] = {}
    for name, theirs in (sheet.options.columns or {}).items():
        if name not in ("time", "date"):
            ours[sheet.chosen(theirs, f"columns.{name}")] = name
    # Exact matches go first, as "Block 1.1" and "Block 11" have one key.
    headers = {cells.header.text for cells in sheet.columns}
    taken = set(ours.values())
    for name in sorted(names, key=lambda name: name not in headers):
        for cells in [] if name in taken else sheet.named(name):
            ours.setdefault(cells, name)
    when = date_column(sheet)
    wanted = {*_value_columns(sheet, when), *ours} - {when}
    if sheet.options.column:
        wanted = {sheet.chosen(sheet.options.column, "column")}
    chosen: dict[str, Cells] = {}
    for cells in filter(wanted.__contains__, sheet.columns):
        name = ours.get(cells, cells.header.name)
        if chosen.setdefault(name, cells) is not cells:
            raise InputError(f"two columns are named {quoted(name)}. Rename or remove one.")
    if not chosen:
        raise InputError(f"none of its columns holds numbers. It has {sheet.listed()}.")
    return chosen


def read_series(sheet: Sheet, columns: dict[str, Cells], request: Request) -> pd.DataFrame:
    """The `columns` as floats on evenly spaced steps."""
    when = date_column(sheet)
    clocks = (
        []
        if when or request.daily_totals
        else [cells for cells in sheet.columns if _mostly(cells, looks_like_time_of_day)]
    )
    if when is None and not clocks:
        line = timeline.undated(sheet)
    else:
        blank = np.logical_and.reduce([cells.missing for cells in columns.values()])
        if when is None:
            when = min(clocks, key=_rank_as_start)
            times = _times_without_dates(sheet, when)
        else:
            times = _times(sheet, when, any_day=not request.daily_totals)
        line = timeline.dated(sheet, when, times, blank, daily=request.daily_totals)
    unit = "MW" if request.quantity == "power" else request.quantity
    placed = {}
    for name, cells in columns.items():
        values = read_numbers(sheet, cells, unit, line.hours or 1.0, name)
        totals = _on_steps(values, line)
        _check_bounds(sheet, cells, totals, line, request)
        totals = _filled(totals, sheet.options.fill)
        if np.isnan(totals).all():
            raise InputError(f"column {quoted(cells.header.text)} has no values.")
        if request.gaps == "refuse" and np.isnan(totals).any():
            raise _gap(sheet, cells, totals, line)
        placed[name] = totals
    frame = pd.DataFrame(placed, index=line.labels)
    used = {when, *columns.values()}
    frame.attrs = {
        "hours": line.hours,
        "timezone": line.timezone,
        "timezone_guessed": line.timezone_guessed,
        "source": sheet.options.name,
        "ignored": [cells.header.text for cells in sheet.columns if cells not in used],
    }
    return frame


def _times(sheet: Sheet, when: Cells, *, any_day: bool) -> Times:
    """The dates, with the time of day if that has a column of its own."""
    if not when.filled.all():
        raise sheet.fault(
            when, when.filled.argmin(), "the time is blank. Give it, or delete the row."
        )
    of_day = [
        cells
        for cells in sheet.columns
        if cells.header.spellings[-1] in HOUR_HEADERS or _mostly(cells, looks_like_time_of_day)
    ]
    times = read_times(sheet, when, any_day=any_day)
    if any_day and of_day and (times.clock == times.clock.astype("M8[D]")).all():
        since_midnight = read_times_of_day(sheet, min(of_day, key=_rank_as_start))
        return times._replace(clock=times.clock + since_midnight)
    return times


def _times_without_dates(sheet: Sheet, when: Cells) -> Times:
    """Times of day alone still give the step. A new day begins wherever the time goes back."""
    since_midnight = read_times_of_day(sheet, when)
    days = np.cumsum(np.diff(since_midnight.astype(np.int64), prepend=0) < 0)
    return Times(days.astype("M8[D]") + since_midnight, day_known=False)


def _on_steps(values: NDArray[np.float64], line: timeline.Timeline) -> NDArray[np.float64]:
    """The sum of each step's rows: NaN if it has none, or one is blank."""
    real = line.steps >= 0
    steps, count = line.steps[real], len(line.labels)
    totals = np.bincount(steps, values[real], count)
    return np.where(np.bincount(steps, minlength=count) > 0, totals, np.nan)


def _check_bounds(
    sheet: Sheet,
    cells: Cells,
    totals: NDArray[np.float64],
    line: timeline.Timeline,
    request: Request,
) -> None:
    wrong = outside(totals, request.low, request.high)
    if wrong.any():
        rows = np.flatnonzero(line.steps == wrong.argmax())
        what = "{}" if len(rows) == 1 else f"the day's total of {totals[wrong.argmax()]:g}"
        remedy = ' For percentages, set `unit = "%"`.' if request.high == 1 else ""
        bounds = bounds_in_words(request.low, request.high)
        raise sheet.fault(cells, rows[0], f"{what} must be {bounds}.{remedy}")


def _filled(values: NDArray[np.float64], fill: str | None) -> NDArray[np.float64]:
    """The values with their gaps filled. A gap at either end takes the nearest value."""
    known = np.flatnonzero(~np.isnan(values))
    if fill is None or len(known) in (0, len(values)):
        return values
    if fill == "zero":
        return np.nan_to_num(values)
    steps = np.arange(len(values))
    if fill == "interpolate":
        return np.interp(steps, known, values[known])
    return values[known[np.maximum(np.searchsorted(known, steps, "right") - 1, 0)]]


def _gap(
    sheet: Sheet, cells: Cells, totals: NDArray[np.float64], line: timeline.Timeline
) -> InputError:
    gaps = np.isnan(totals)
    step = int(gaps.argmax())
    at = f" at {line.labels[step]}" if isinstance(line.labels, pd.DatetimeIndex) else ""
    count = f", the first of {gaps.sum():,} missing steps" if gaps.sum() > 1 else ""
    remedy = 'Complete the series, or set `fill` to "interpolate", "previous" or "zero".'
    rows = np.flatnonzero((line.steps == step) & cells.missing)
    if len(rows):
        held = "{}" if cells.filled[rows[0]] else "a blank"
        return sheet.fault(cells, rows[0], f"{held} leaves a gap{at}{count}. {remedy}")
    before = sheet.rows[(line.steps == step - 1).argmax()]
    return InputError(f"after row {before} there is a gap{at}{count}. {remedy}")
