"""Placing the rows of a series on evenly spaced steps, through gaps and clock changes."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from marketsim.errors import InputError
from marketsim.tables.limits import MAX_CELLS, MAX_ROWS
from marketsim.tables.sheet import Cells, Sheet
from marketsim.tables.times import DAY, Times

HOUR = 3600
MEAN_MONTH_HOURS = 730.5
CLOCK_RULES = (
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki"),
    *("America/New_York", "Australia/Sydney", "Pacific/Auckland"),
)
"""One zone for each common rule of when the clocks change."""


class Timeline(NamedTuple):
    """Evenly spaced steps, and where each row falls."""

    labels: pd.Index
    steps: NDArray[np.int64]
    """The step of each row, or -1 for a blank row at a time that the clocks skipped."""
    hours: float | None
    timezone: str | None = None
    """The zone in which the first step's time is read. The index keeps to that clock."""
    timezone_guessed: bool = False


def undated(sheet: Sheet) -> Timeline:
    """One step for each row."""
    minutes = sheet.options.step_minutes
    return Timeline(
        pd.RangeIndex(len(sheet.rows)), np.arange(len(sheet.rows)), minutes and minutes / 60
    )


def dated(
    sheet: Sheet, cells: Cells, times: Times, blank: NDArray[np.bool_], *, daily: bool
) -> Timeline:
    """The steps that `times` fall on. With `daily`, the rows of one day share a step."""
    if times.other_day is not None:
        # A clock change shows which of the two days is meant.
        for reading in (times.clock, times.clock + times.other_day):
            if _zone_that_mends(reading.astype(np.int64), blank):
                times = Times(reading, times.offsets)
    clock = times.clock.astype(np.int64)
    if daily:
        clock = clock // DAY * DAY
    if times.day_known and (months := _months(clock)) is not None:
        start = np.datetime64(int(months.min()), "M")
        index = pd.date_range(start, periods=int(np.ptp(months)) + 1, freq="MS", unit="s")
        line = Timeline(index, months - months.min(), MEAN_MONTH_HOURS)
    else:
        line = _evenly_spaced(sheet, cells, clock, times.offsets, blank, daily=daily)
    repeated = pd.Index(line.steps).duplicated() & (line.steps >= 0)
    if repeated.any() and not daily:
        earlier = sheet.rows[(line.steps == line.steps[repeated.argmax()]).argmax()]
        raise sheet.fault(
            cells,
            repeated.argmax(),
            f"{{}} is also the time of row {earlier}. Remove one, choose among the rows with "
            "`where`, or set `timezone` if the clocks changed.",
        )
    return line if times.day_known else line._replace(labels=pd.RangeIndex(len(line.labels)))


def _months(clock: NDArray[np.int64]) -> NDArray[np.int64] | None:
    """The months, if every time is the first day of one, or every time the last."""
    if np.ptp(clock) == 0 or (clock % DAY).any():
        return None
    for shift in (0, 1):
        days = (clock // DAY + shift).astype("M8[D]")
        if all((part == part.astype("M8[M]")).all() for part in (days[:1], days[-1:], days)):
            return days.astype("M8[M]").astype(np.int64) - shift
    return None


def _evenly_spaced(
    sheet: Sheet,
    cells: Cells,
    clock: NDArray[np.int64],
    offsets: NDArray[np.float64] | None,
    blank: NDArray[np.bool_],
    *,
    daily: bool,
) -> Timeline:
    instants, real = clock, np.ones(len(clock), dtype=bool)
    zone, guessed = None, False
    if (clock % DAY).any() and _usual_step(clock) < DAY:
        if offsets is not None:
            instants = clock - offsets.astype(np.int64)
            zone = _fixed_zone(int(offsets[instants.argmin()]))
        else:
            zone = sheet.options.timezone or _zone_in_header(cells.header.text, clock, blank)
            if zone is None:
                zone = _zone_that_mends(clock, blank)
                guessed = zone is not None
            if zone:
                instants, real = _instants(clock, zone)
    if (skipped := ~real & ~blank).any() or not real.any():
        problem = f"{{}} never came in {zone}, as the clocks went forward. Correct `timezone`."
        raise sheet.fault(cells, skipped.argmax(), problem)
    first = np.flatnonzero(real)[instants[real].argmin()]
    elapsed = np.where(real, instants - instants[first], 0)
    step = int(np.gcd.reduce(elapsed)) or DAY if daily else _usual_step(elapsed)
    hours = step / HOUR if step else undated(sheet).hours
    step = step or HOUR
    if (elapsed % step).any():
        problem = (
            f"{{}} falls between the steps of {duration(step / HOUR)}. Use one length of step."
        )
        raise sheet.fault(cells, (elapsed % step > 0).argmax(), problem)
    count = int(elapsed.max()) // step + 1
    if count > min(MAX_ROWS, MAX_CELLS // len(sheet.columns)):
        problem = (
            f"{{}} is {count:,} steps after row {sheet.rows[first]}. Correct one of the dates."
        )
        raise sheet.fault(cells, elapsed.argmax(), problem)
    index = pd.DatetimeIndex((clock[first] + step * np.arange(count)).astype("M8[s]"))
    return Timeline(index, np.where(real, elapsed // step, -1), hours, zone, guessed)


def duration(hours: float) -> str:
    """A length of time in words."""
    for size, name in ((24, "day"), (1, "hour"), (1 / 60, "minute"), (1 / HOUR, "second")):
        if hours >= size or name == "second":
            break
    return f"{hours / size:g} {name}{'' if hours == size else 's'}"


def _usual_step(seconds: NDArray[np.int64]) -> int:
    """The commonest distance between neighbouring times, or 0 if there is one time."""
    distances = np.diff(np.sort(seconds))
    lengths, counts = np.unique(distances[distances > 0], return_counts=True)
    if not len(lengths):
        return 0
    # In a short series with gaps, whole days or hours apart, a gap may be the commonest distance.
    return int(lengths[0] if lengths[0] in (HOUR, DAY) else lengths[counts.argmax()])


def _fixed_zone(offset: int) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"UTC{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


def _zone_in_header(header: str, clock: NDArray[np.int64], blank: NDArray[np.bool_]) -> str | None:
    if re.search(r"(?<![a-z])(utc|gmt)(?![a-z+-])", header, re.I):
        return "UTC"
    if re.search("CET/CEST|MEZ/MESZ", header):
        instants, real = _instants(clock, "Europe/Berlin")
        if _faults(instants[real], blank[real]) <= _faults(clock, blank):
            return "Europe/Berlin"
    return None


def _instants(clock: NDArray[np.int64], zone: str) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Seconds in UTC, and whether each time exists. Of two equal times the first is in summer."""
    if not -2e9 < clock.min() <= clock.max() < 9e9:
        raise InputError("its times must lie between the years 1907 and 2255.")
    local = pd.DatetimeIndex(clock.astype("M8[s]"))
    summer = ~local.duplicated(keep="first" if clock[0] <= clock[-1] else "last")
    placed = local.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    return placed.tz_convert(None).to_numpy("M8[s]").astype(np.int64), np.asarray(placed.notna())


def _faults(seconds: NDArray[np.int64], blank: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(np.diff(np.sort(seconds)) != _usual_step(seconds)) + blank.sum())


def _zone_that_mends(clock: NDArray[np.int64], blank: NDArray[np.bool_]) -> str | None:
    """The zone whose clock changes explain the most gaps and repeats, if any does."""
    best, fewest = None, _faults(clock, blank)
    for zone in CLOCK_RULES if fewest else ():
        instants, real = _instants(clock, zone)
        faults = _faults(instants[real], blank[real])
        if faults < fewest and (real | blank).all():
            best, fewest = zone, faults
    return best
