"""Where batches run. Compiled code releases the GIL, so on one machine the workers are threads."""

import os
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

from marketsim.engine.model import MarketModel
from marketsim.engine.plan import Plan
from marketsim.errors import InputError
from marketsim.experiments.batches import Batch, run_batch

MAX_WORKERS = 1_024

Replicate: TypeAlias = Callable[[Sequence[int], Callable[[], None]], Batch]
"""(numbers, check) -> a batch of the first of them. Several threads may call it at once."""


class Workers(Protocol):
    slots: int
    """How many batches to have under way."""

    def take(self, plan: Plan) -> Replicate: ...


class Threads:
    """Workers in this process: by default, one for each core that it may use."""

    def __init__(self, count: int | None = None) -> None:
        if count is not None and not (isinstance(count, int) and 1 <= count <= MAX_WORKERS):
            raise InputError(f"`workers` is {count!r}. Give a number from 1 to {MAX_WORKERS:,}.")
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        self.slots = count or len(allowed) or os.cpu_count() or 1

    def take(self, plan: Plan) -> Replicate:
        return Models(plan).replicate


class Models:
    """A plan's models, one for each thread that is running it."""

    def __init__(self, plan: Plan) -> None:
        # The first is made now, so that what the plan caches is there before threads share it.
        self._plan, self._idle = plan, [MarketModel(plan)]

    def replicate(self, numbers: Sequence[int], check: Callable[[], None]) -> Batch:
        try:
            model = self._idle.pop()
        except IndexError:
            model = MarketModel(self._plan)
        batch = run_batch(model, numbers, check)
        self._idle.append(model)
        return batch
