"""Dates and times in any common notation. A range of times is read as its start."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from marketsim.tables.sheet import Cells, Sheet, distinct, groups, matches

TIME_HEADERS = frozenset(
    ("time", "date", "datetime", "timestamp", "day", "start", "from", "snapshot", "mtu", "datum")
) | {"zeit", "zeitstempel", "datumvon", "starttime", "startdate", "utctimestamp"}
ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "bst": 1,
    "west": 1,
    "cet": 1,
    "mez": 1,
    "cest": 2,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}
_MONTHS = (
    *("jan", "feb", "m(?:ar|är|rz)", "apr", "ma[yi]", "jun"),
    *("jul", "aug", "sep", "o[ck]t", "nov", "de[cz]"),
)
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?)? ?"
    r"(?P<half>[ap]\.?m\.?)?(?:uhr)?"
)
_ZONE = (
    rf" ?\(?(?P<zone>{'|'.join(sorted(ZONE_HOURS, key=len, reverse=True))})?"
    r"(?:(?P<sign>[+-])(?P<ahead>[01]\d):?(?P<fraction>00|30|45)?)?\)?"
)
_RANGE_END = r"(?:(?: ?[–—/-] ?| to | bis )\d[0-9a-zä .:/()+-]*)?"
_DATE_AND_TIME = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?:mo|di|mi|do|fr|sa|so)\.?,? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[./-]|\.? )"
    rf"(?P<middle>\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[./-]|[.,]? )(?P<last>\d{{4}}|\d\d?)"
    rf"(?:(?:t|,? +){_CLOCK}{_ZONE})?{_RANGE_END}$"
)
_CLOCK_ALONE = rf"^{_CLOCK}{_RANGE_END}$"
_MONTH_ALONE = r"^(\d{4})-(\d\d)$"
_TIME = re.compile(rf"{_DATE_AND_TIME}|^\d{{4}}-(?:0\d|1[012])$", re.ASCII)
_TIME_OF_DAY = re.compile(
    r"\d\d?:\d\d(?::\d\d)? ?(?:[ap]m|uhr)?(?: ?[-–] ?\d[0-9:apm ]*)?", re.I | re.ASCII
)
_PACKED = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)(?:[t ]?([012]\d):?([0-5]\d)?(?:00)?)?$"
SERIAL_DAYS = (20_000, 80_000)
"""Spreadsheets count days from 1900. These are the years 1954 to 2119."""
SERIAL_OF_1970 = 25_569
UNIX_SECONDS = (5e8, 5e9)
DAY = 86_400


class Times(NamedTuple):
    """A column of times."""

    clock: NDArray[np.datetime64]
    """What the clock on the wall showed, to the second, or NaT for a blank."""
    offsets: NDArray[np.float64] | None = None
    """How many seconds that clock was ahead of UTC, where the cells say."""
    day_known: bool = True
    """False if there are no dates, or all fall on one day that can be read two ways."""
    other_day: np.timedelta64 | None = None
    """How much later that day is under its other reading."""


def looks_like_time(cell: str) -> bool:
    """Whether a cell is a date, a time of day, or both."""
    return looks_like_date(cell) or looks_like_time_of_day(cell)


def looks_like_date(cell: str) -> bool:
    """Whether a cell is a date, with or without a time."""
    return len(cell) > 5 and _TIME.match(" ".join(cell.lower().split())) is not None


def looks_like_time_of_day(cell: str) -> bool:
    """Whether a cell is a time with no date."""
    return _TIME_OF_DAY.fullmatch(cell) is not None


def looks_like_coded_date(cell: str) -> bool:
    """Whether a number could be a date: 20260302, a spreadsheet's serial, or Unix seconds."""
    if not re.fullmatch(r"[0-9]{5,14}([.,][0-9]+)?", cell):
        return False
    number = float(cell.replace(",", "."))
    spans = (SERIAL_DAYS, UNIX_SECONDS)
    return bool(re.match(_PACKED, cell)) or any(low < number < high for low, high in spans)


def read_times(sheet: Sheet, cells: Cells, *, any_day: bool = False) -> Times:
    """A column of dates. With `any_day`, the times of a single day need no order of date."""
    with suppress(pa.ArrowInvalid):
        exact = pc.if_else(cells.filled, cells.text, None).cast(pa.timestamp("us"))
        microseconds = exact.to_numpy(zero_copy_only=False)
        return Times((microseconds + np.timedelta64(500, "ms")).astype("M8[s]"))
    text, places = distinct(cells.text)
    text = pc.replace_substring_regex(pc.utf8_lower(text), r"[\s\pZ]+", " ")
    blank = matches(text, "")
    if matches(text, _PACKED + "|").all():
        text = pc.replace_substring_regex(text, _PACKED, r"\1-\2-\3 \4:\5")
        text = pc.replace_substring_regex(text, " ?:$", "")
    elif all(cell == "" or looks_like_coded_date(cell) for cell in text.to_pylist()):
        return _counted_times(text, blank, places)
    parts = groups(pc.replace_substring_regex(text, _MONTH_ALONE, r"\1-\2-01"), _DATE_AND_TIME)
    seconds = _seconds_of_day(parts)
    readings = _readings(parts, sheet.options.date_order)
    wrong = [~blank & (np.isnat(days) | np.isnan(seconds)) for days in readings]
    possible = [days for days, bad in zip(readings, wrong, strict=True) if not bad.any()]
    if not possible:
        problem = "{} is not a date like the others. Correct it, or set `date_order`."
        raise sheet.fault(cells, min(wrong, key=np.count_nonzero)[places].argmax(), problem)
    if len(possible) == 2:
        possible = _plausible(possible, blank, timed=bool(np.nanmax(seconds) > 0))
    one_day = len(np.unique(possible[0][~blank])) == 1 and len(text) > 1
    if len(possible) == 2 and not (any_day and one_day):
        raise sheet.fault(
            cells,
            ((possible[0] != possible[1]) & ~blank)[places].argmax(),
            '{} can be read two ways. Set `date_order` to "day-first" or "month-first".',
        )
    clock = possible[0] + np.nan_to_num(seconds).round().astype("m8[s]")
    offsets = _offsets(parts)
    # In "01:00-02:00" the second time ends a range. A true offset takes two values at most.
    stated = not np.isnan(offsets[~blank]).any() and len(np.unique(offsets[~blank])) <= 2
    other = (possible[1] - possible[0])[~blank][0] if len(possible) == 2 else None
    return Times(clock[places], offsets[places] if stated else None, other is None, other)


def read_times_of_day(sheet: Sheet, cells: Cells) -> NDArray[np.timedelta64]:
    """A column of times such as 13:15, or of hours counted from 0 or from 1."""
    text, places = distinct(cells.text)
    parts = groups(pc.utf8_lower(text), _CLOCK_ALONE)
    seconds = _seconds_of_day(parts)
    if (wrong := np.isnan(seconds) | matches(parts["hour"], "")).any():
        raise sheet.fault(cells, wrong[places].argmax(), "{} is not a time of day. Correct it.")
    # Times that run to 24:00 mark the end of each step.
    if seconds.max() == DAY and seconds.min() > 0:
        seconds -= seconds.min()
    return seconds.round().astype("m8[s]")[places]


def _counted_times(text: Any, blank: NDArray[np.bool_], places: NDArray[np.intp]) -> Times:
    count = _numbers(pc.replace_substring(text, ",", "."))
    if np.nanmin(count) > UNIX_SECONDS[0]:
        return Times(count.round().astype("M8[s]")[places], np.zeros(len(places)))
    # A serial is often saved with five decimals, which is good to the minute only.
    minutes = ((count - SERIAL_OF_1970) * DAY / 60).round()
    return Times(np.where(blank, np.nan, minutes * 60).astype("M8[s]")[places])


def _numbers(text: Any) -> NDArray[np.float64]:
    """Digits as floats, a month's name as its number, and NaN for blanks."""
    text, places = distinct(text)
    for number, month in enumerate(_MONTHS, 1):
        text = pc.replace_substring_regex(text, f"^{month}[a-z]*$", str(number))
    values = pc.if_else(pc.equal(text, ""), "nan", text).cast(pa.float64())
    return np.asarray(values.to_numpy(), dtype=float)[places]


def _seconds_of_day(parts: dict[str, Any]) -> NDArray[np.float64]:
    hour, minute, second = (np.nan_to_num(_numbers(parts[n])) for n in ("hour", "minute", "second"))
    morning, afternoon = matches(parts["half"], "a.*"), matches(parts["half"], "p.*")
    hour = np.where((morning | afternoon) & (hour <= 12), hour % 12 + 12 * afternoon, hour)
    seconds = 3600 * hour + 60 * minute + second
    return np.where((minute < 60) & (second < 61) & (seconds <= DAY), seconds, np.nan)


def _offsets(parts: dict[str, Any]) -> NDArray[np.float64]:
    zones, places = distinct(parts["zone"])
    named = np.array([ZONE_HOURS.get(zone, np.nan) for zone in zones.to_pylist()])[places]
    hours = _numbers(parts["ahead"]) + np.nan_to_num(_numbers(parts["fraction"])) / 60
    hours = np.where(matches(parts["sign"], "-"), -hours, hours)
    return 3600 * np.where(np.isnan(hours), named, hours)


def _readings(parts: dict[str, Any], order: str | None) -> list[NDArray[np.datetime64]]:
    """The days under each order that the user and the notation allow. NaT marks no such day."""
    first, middle, last = (_numbers(parts[name]) for name in ("first", "middle", "last"))
    year_first = matches(parts["first"], r"\d{4}")
    year = np.where(year_first, first, last)
    year = np.where(year < 100, year + np.where(year < 70, 2000, 1900), year)
    month_leads = matches(parts["first"], _MONTH)
    unclear = ~year_first & ~month_leads & ~matches(parts["middle"], _MONTH)
    if order is None and not (unclear & ~matches(parts["mark"], r"\. ?|")).any():
        order = "day-first"  # Nobody who puts the month first writes points.
    readings = []
    for each in [order] if order else ["day-first", "month-first"]:
        swap = month_leads | (unclear & (each == "month-first"))
        month = np.where(swap, first, middle)
        day = np.where(year_first, last, np.where(swap, middle, first))
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
        real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
        readings.append(np.where(real, days, np.datetime64("NaT", "D")))
    return readings


def _plausible(
    readings: list[NDArray[np.datetime64]], blank: NDArray[np.bool_], *, timed: bool
) -> list[NDArray[np.datetime64]]:
    """Of two readings, the one whose days run on, unless the other is a list of whole months."""
    if np.array_equal(readings[0], readings[1], equal_nan=True):
        return readings[:1]
    days = [np.unique(reading[~blank]) for reading in readings]
    running = [len(each) > 1 and np.diff(each).max() <= np.timedelta64(4, "D") for each in days]
    monthly = [not timed and (each == each.astype("M8[M]")).all() for each in days]
    for this, other in ((0, 1), (1, 0)):
        if running[this] and not running[other] and not monthly[other]:
            return [readings[this]]
        if monthly[this] and len(days[this]) > 12:
            return [readings[this]]
    return readings
