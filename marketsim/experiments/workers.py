"""Where batches run.

Compiled code releases the GIL, so the workers on one machine are threads, which start at once and
share the market. Very short replications are mostly Python, and two threads would run them more
slowly than one, so they get one. In a long run whose threads cannot all keep busy, all but one hand
their batches to processes.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from statistics import median
from time import perf_counter, thread_time
from typing import Any
from weakref import WeakSet

from marketsim.engine.plan import Plan
from marketsim.errors import InputError
from marketsim.experiments.batches import BATCH_SECONDS, Batch
from marketsim.experiments.models import Check, Models, Parcel
from marketsim.experiments.processes import Processes, ProcessLostError

MAX_WORKERS = 1_024
WORTH_PROCESSES = 6.0
"""The seconds that a run must have left to repay the start of processes."""
BUSY = 0.8
"""Threads that compute for less than this share of their time are waiting for each other."""
BRIEF_SECONDS, BRIEF_COUNT = 0.001, 40
"""A batch of this many replications that each took less than this was mostly Python."""
LARGEST_PARCEL = 100_000_000

type Replicate = Callable[[Sequence[int], Check], Batch]
"""(numbers, check) -> a batch of the first of them. Several threads may call it at once."""


def cores() -> int:
    """Those that this process may use."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(allowed) or os.cpu_count() or 1


class Workers:
    """They serve one run, and are closed after it."""

    @property
    def slots(self) -> int:
        """How many batches to have under way."""
        raise NotImplementedError

    def take(self, plan: Plan, *, portable: bool) -> Replicate:
        """`portable` says that the plan has none of the user's own code."""
        raise NotImplementedError

    def under_way(self) -> float:
        """The work done on unfinished replications, as a number of replications."""
        return 0.0

    def expect(self, seconds: float) -> None:
        """Hear how long the run has left, at its present pace."""

    def close(self) -> None:
        """End whatever was started for the run. It may be called again."""


class Local(Workers):
    """Workers on this machine: by default, one for each core."""

    def __init__(self, count: int | None = None) -> None:
        self._count = count or cores()
        self._models: WeakSet[Models] = WeakSet()
        self._busy_shares: deque[float] = deque(maxlen=self._count + 2)
        self._brief_until = 0.0
        self.processes = Processes()

    @property
    def slots(self) -> int:
        return min(self._count, 1 + self.processes.ready) if self._is_brief() else self._count

    def _is_brief(self) -> bool:
        return perf_counter() < self._brief_until

    def take(self, plan: Plan, *, portable: bool) -> Replicate:
        # The user's code may read globals, which another process would not share.
        return partial(self._replicate, Models(plan), Parcel(plan) if portable else None)

    def _replicate(
        self, models: Models, parcel: Parcel | None, numbers: Sequence[int], check: Check
    ) -> Batch:
        if parcel and self.processes.has_idle() and len(parcel.contents) <= LARGEST_PARCEL:
            with suppress(ProcessLostError):
                return self.processes.replicate(parcel, numbers)
        self._models.add(models)
        started, computed = perf_counter(), thread_time()
        batch = models.replicate(numbers, check)
        computed, now, count = thread_time() - computed, perf_counter(), len(batch.numbers)
        brief = count >= BRIEF_COUNT and computed < BRIEF_SECONDS * count
        # It lapses, since the next cell's replications may be long.
        self._brief_until = now + 2 * BATCH_SECONDS if brief else 0.0
        if parcel:
            self._busy_shares.append(0.0 if brief else computed / (now - started))
        return batch

    def under_way(self) -> float:
        with suppress(RuntimeError):  # a thread added to the set meanwhile
            return sum(models.under_way() for models in list(self._models))
        return 0.0

    def expect(self, seconds: float) -> None:
        shares = self._busy_shares.copy()
        if seconds > WORTH_PROCESSES and len(shares) > 2 and median(shares) < BUSY:
            self.processes.start(min(self._count, cores()) - 1)

    def close(self) -> None:
        self.processes.close()


def hire(count: int | None, scheduler: Any) -> Workers:
    """Those of the Dask `scheduler`, or else of this machine. At most `count` work at a time."""
    if count is not None and not (isinstance(count, int) and 1 <= count <= MAX_WORKERS):
        raise InputError(f"`workers` is {count!r}. Give a number from 1 to {MAX_WORKERS:,}.")
    if scheduler is None:
        return Local(count)
    from marketsim.experiments.cluster import Cluster

    return Cluster(scheduler, count)
