"""How one period follows another. The state is what owners see, and then the situation."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.jit import inline, signed, unsigned
from marketsim.markets.electricity.industry import Industry


class Course(NamedTuple):
    """The order of situations, and what owners see of each."""

    onward: Integers
    """By calendar, the situation that follows each after shock 0. It is empty in random order."""
    seen: Integers
    """For each situation, the observation if the last price fell in the lowest range."""
    price_cuts: Floats


def by_calendar(industry: Industry) -> bool:
    order = industry.settings.order
    return order == "calendar" or (order is None and bool(len(industry.price_cuts)))


def plan_course(industry: Industry) -> tuple[Course, Floats]:
    """The course and the chance of each shock, which is a situation or, by calendar, a variant."""
    fleet = industry.fleet
    situations = np.arange(len(fleet.demand))
    seen = (industry.bands.band * (len(industry.price_cuts) + 1)).astype(np.int32)
    if not by_calendar(industry):
        return Course(situations[:0], seen, industry.price_cuts), fleet.weight
    onward = (situations - situations % fleet.variants + fleet.variants) % len(situations)
    return Course(onward, seen, industry.price_cuts), fleet.weight[: fleet.variants]


@inline
def situation_in(course: Course, state: Integers) -> int:
    """An event may have shortened the series since the state was set."""
    return min(unsigned(state[1]), unsigned(len(course.seen) - 1))  # type: ignore[no-any-return]


@inline
def move_on(course: Course, situation: int, shock: int, price: float, following: Integers) -> None:
    coming = course.onward[situation] + shock if len(course.onward) else shock
    seen = signed(course.seen[unsigned(coming)])
    for cut in range(len(course.price_cuts)):
        seen += price > course.price_cuts[cut]
    following[0], following[1] = seen, coming
