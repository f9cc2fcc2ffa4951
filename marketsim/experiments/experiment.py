"""A scenario opened into its cells and jobs, all checked before any runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from marketsim.engine.market import Market
from marketsim.engine.plan import Plan
from marketsim.errors import InputError
from marketsim.experiments.cells import MAX_TOTAL_REPLICATIONS, expand
from marketsim.experiments.jobs import Job, find_part, make_job
from marketsim.experiments.results import find_cell
from marketsim.experiments.scenario import Source
from marketsim.experiments.validation import located
from marketsim.learning.learners import Learners
from marketsim.settings import Settings

KEPT_BYTES = 100_000_000
"""Markets that were built to be checked are kept up to this size. Others are built again."""
SEARCHED_DEPTH = 5


class Experiment:
    """Its jobs are in the order of its cells."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.jobs: list[Job] = []
        self.owners: list[int] = []
        """For each job, the number of its cell."""
        self.wholes: list[Job] = []
        """For each cell, its settings before they are split into parts."""
        with located(source.place):
            self.cells = expand(source)
            for number, cell in enumerate(self.cells):
                with located(cell.label):
                    self.wholes.append(make_job(cell.scenario, source.folder))
                    parts = self.wholes[-1].parts()
                self.jobs += parts
                self.owners += [number] * len(parts)
        self._built: dict[int, list[Market]] = {}
        self._plans: dict[int, Plan] = {}

    @property
    def replications(self) -> int:
        return sum(job.scenario.replications for job in self.jobs)

    def label(self, job: int) -> str:
        """The job's cell and part in words. It is empty if there is only one."""
        names = self.cells[self.owners[job]].label, self.jobs[job].part
        return ", ".join(filter(None, names))

    @contextmanager
    def at(self, job: int) -> Iterator[None]:
        """Name the file, the cell and the part in any fault."""
        with located(self.source.place), located(self.label(job)):
            yield

    def check(self, *, learners: bool = True) -> None:
        """Build every market and every learner, so that a fault in the last cell shows now."""
        if learners and self.replications > MAX_TOTAL_REPLICATIONS:
            raise InputError(
                f"The experiment has {self.replications:,} replications in all, and the limit is "
                f"{MAX_TOTAL_REPLICATIONS:,}. Lower `replications`, or sweep fewer values."
            )
        room, counted = KEPT_BYTES, set[int]()
        for number, job in enumerate(self.jobs):
            with self.at(number):
                markets = job.markets()
                if learners:
                    plan = job.plan(markets)
                    if len(self.jobs) > 1:
                        Learners(plan.rules, plan.tasks, _groups(plan), plan.seed)
            if room > 0:
                self._built[number] = markets
                self._plans |= {number: plan} if learners else {}
                room -= _size(markets, counted)

    def markets(self, job: int) -> list[Market]:
        """One for each regime."""
        with self.at(job):
            return self._built.pop(job, None) or self.jobs[job].markets()

    def plan(self, job: int = 0) -> Plan:
        markets = self.markets(job)
        with self.at(job):
            return self._plans.pop(job, None) or self.jobs[job].plan(markets)

    def find(self, keys: Mapping[str, Any] | None = None, part: str | None = None) -> int:
        """The first job whose cell has these keys, and which is this part."""
        cell = find_cell([cell.keys for cell in self.cells], keys or {})
        jobs = [job for job, owner in zip(self.jobs, self.owners, strict=True) if owner == cell]
        return self.jobs.index(find_part(jobs, part))


def _groups(plan: Plan) -> list[int]:
    names = [role.group or agent for agent, role in enumerate(plan.market.roles)]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return [numbers[name] for name in names]


def _size(markets: list[Market], counted: set[int]) -> int:
    """Roughly the bytes of the arrays that they hold, but for those that are `counted` already."""
    size, level = 0, list[Any](markets)
    for _ in range(SEARCHED_DEPTH):
        values, level = level, []
        for value in values:
            if isinstance(value, str | int | float | Settings | None) or id(value) in counted:
                continue
            counted.add(id(value))
            if isinstance(value, np.ndarray | pd.DataFrame | pd.Series):
                size += 200 + 8 * int(value.size)
            elif isinstance(value, list | tuple):
                level += value
            else:
                level += getattr(value, "__dict__", {}).values()
    return size
