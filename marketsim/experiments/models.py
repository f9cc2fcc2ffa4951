"""The models that run a plan: in this process, or in one that was sent the plan as a parcel."""

import pickle
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from threading import Lock
from typing import Any
from uuid import uuid4

from marketsim.engine.plan import Plan
from marketsim.experiments.batches import Batch, run_batch

KEPT_PLANS, KEPT_BYTES = 16, 200_000_000
"""A worker forgets the plans that it has not used for longest. It is sent one again if need be."""

type Check = Callable[[], None]
"""It raises `StoppedError` once the run is to stop."""


class Models:
    """A plan's models, one for each thread that is running it."""

    def __init__(self, plan: Plan) -> None:
        # Mesa takes half a second to import, which `solve` and a refusal need not wait for.
        from marketsim.engine.model import MarketModel

        self._plan, self._make = plan, partial(MarketModel, plan)
        # The first is made now, so that what the plan caches is there before threads share it.
        self._idle = [self._make()]
        self._busy: set[MarketModel] = set()

    def replicate(self, numbers: Sequence[int], check: Check) -> Batch:
        """A batch of the first of `numbers`. Several threads may call it at once."""
        try:
            model = self._idle.pop()
        except IndexError:
            model = self._make()
        self._busy.add(model)
        try:
            batch = run_batch(model, numbers, check)
        finally:
            self._busy.discard(model)
        self._idle.append(model)
        return batch

    def under_way(self) -> float:
        """The sum of the shares that are over of the replications being run."""
        return sum(model.simulation.count for model in list(self._busy)) / self._plan.total


class Parcel:
    """A plan for other processes. It holds the market's data, so they need none of its files."""

    def __init__(self, plan: Plan, dumps: Callable[[Any], bytes] = pickle.dumps) -> None:
        self._plan, self._dumps, self.name = plan, dumps, uuid4().hex

    @cached_property
    def contents(self) -> bytes:
        return self._dumps(self._plan)


_received: dict[str, tuple[Models, int]] = {}
_receiving = Lock()


def serve(name: str, contents: bytes | None, numbers: Sequence[int], check: Check) -> Batch | None:
    """Run a batch of a parcel's plan. None asks for its `contents`, which this process lacks."""
    with _receiving:
        if name in _received:
            _received[name] = _received.pop(name)
        elif contents is None:
            return None
        else:
            room = KEPT_BYTES - len(contents)
            while _received and (
                len(_received) >= KEPT_PLANS or sum(size for _, size in _received.values()) > room
            ):
                del _received[next(iter(_received))]
            _received[name] = Models(pickle.loads(contents)), len(contents)
        models = _received[name][0]
    return models.replicate(numbers, check)
