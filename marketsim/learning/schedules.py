"""Settings that change as learning goes on: a number, or a formula in `t` or in `n`.

A schedule is tabulated once, at 1,024 knots per doubling of its count. So it is exact for counts
below 2,048, and later lags by less than a thousandth of the count.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from marketsim.arrays import Floats
from marketsim.errors import InputError
from marketsim.jit import inline, signed, unsigned
from marketsim.learning import formulas

MAX_COUNT = 2**40
_SHIFT, _FIRST = 42, 1023 << 10
KNOTS = ((np.arange(40 * 1024 + 1) + _FIRST) << _SHIFT).view(np.float64)
"""The counts at which schedules are tabulated."""
_WHOLE_KNOTS = np.floor(KNOTS)


@inline
def knot(count: int) -> int:
    """The column of a schedule for a count from 1. It is the top bits of the count as a float."""
    bits = np.float64(signed(count)).view(np.int64)
    return unsigned((bits >> _SHIFT) - _FIRST)  # type: ignore[no-any-return]


def counts_visits(schedule: float | str) -> bool:
    """Whether the schedule is a formula in `n`."""
    return isinstance(schedule, str) and "n" in formulas.variables(schedule)


def tabulate(schedule: float | str, total: int) -> Floats:
    """The schedule at each knot, in a run whose `T` is `total`. Past `T`, `t` stays at `T`."""
    counts: dict[str, Floats | float] = {
        "n": _WHOLE_KNOTS,
        "t": np.minimum(_WHOLE_KNOTS, total),
        "T": float(total),
    }
    return np.broadcast_to(formulas.evaluate(str(schedule), counts), KNOTS.shape)


def check_range(key: str, schedule: float | str, table: Floats, highest: float) -> None:
    """Refuse a tabulated schedule that leaves the range from 0 to `highest`."""
    wrong = ~((table >= 0) & (table <= highest) & np.isfinite(table))
    if wrong.any():
        at, count = wrong.argmax(), "n" if counts_visits(schedule) else "t"
        inner = f"max(0, {schedule})" if table[at] < 0 else f"min({highest:g}, {schedule})"
        remedy = f', as in "{inner}"' if np.isfinite(table[at]) else ""
        raise InputError(
            f"`{key}` = {schedule!r} is {table[at]:.4g} at {count} = {int(KNOTS[at]):,}. "
            f"Keep it {_range(highest)}{remedy}."
        )


def _range(highest: float) -> str:
    return "at 0 or more" if highest == np.inf else f"from 0 to {highest:g}"


def _check(given: Any, highest: float) -> float | str:
    if isinstance(given, str):
        if {"t", "n"} <= formulas.variables(given):
            raise ValueError(f"{given!r} uses both t and n. Write a formula in one of them")
        return given
    if isinstance(given, bool) or not isinstance(given, int | float | np.number):
        raise ValueError('give a number, or a formula in quotes such as "1 / n"')
    if not (0 <= given <= highest and np.isfinite(given)):
        raise ValueError(f"{given} is out of range. Keep it {_range(highest)}")
    return float(given)


def _up_to(highest: float) -> Callable[[Any], float | str]:
    return partial(_check, highest=highest)


ShareSchedule = Annotated[float | str, PlainValidator(_up_to(1.0))]
"""A schedule that stays from 0 to 1."""
Schedule = Annotated[float | str, PlainValidator(_up_to(np.inf))]
"""A schedule that is never negative."""
