"""Defaults that are amounts of money, and so follow the size of the market's rewards."""

from marketsim.learning.task import Task


def money_unit(task: Task) -> float:
    """The spread of rewards, to few enough digits that results can state it exactly."""
    return float(f"{task.reward_scale():.4g}")


def scaled(schedule: float | str, task: Task) -> float | str:
    """A schedule in that unit, as a user would write it in money."""
    unit = money_unit(task)
    return f"{unit:g} * ({schedule})" if isinstance(schedule, str) else unit * schedule
