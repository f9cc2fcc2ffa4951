"""The days of the week, as users write them."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from marketsim.errors import suggestion

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def find_weekday(given: Any) -> str | None:
    """The day whose name starts with these three or more letters."""
    start = str(given).strip().capitalize()
    return next((day for day in WEEKDAYS if len(start) > 2 and day.startswith(start)), None)


def _weekday(given: Any) -> str:
    if day := find_weekday(given):
        return day
    raise ValueError(f"{given!r} is not a day of the week. {suggestion(given, WEEKDAYS)}")


Weekday = Annotated[str, BeforeValidator(_weekday)]
