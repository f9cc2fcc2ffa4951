"""Batches on a Dask cluster.

A task names its plan and carries it only when the worker asks. So no task depends on another, the
scheduler may put it anywhere, and a worker that dies takes nothing with it but its batch.
"""

import math
import pickle
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from threading import Lock
from time import monotonic
from typing import Any
from uuid import uuid4

from marketsim.engine.plan import Plan
from marketsim.errors import InputError, MarketsimError
from marketsim.experiments.batches import Batch, Failure, StoppedError, failed
from marketsim.experiments.identity import code_hash, versions
from marketsim.experiments.models import Check, Parcel, serve
from marketsim.experiments.workers import MAX_WORKERS, Replicate, Workers

try:
    import cloudpickle
    import dask.config
    import distributed
except ImportError:
    raise InputError("A `scheduler` needs Dask. Install marketsim[cluster].") from None

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2.0
POLL_SECONDS = 0.2
SMALL_PARCEL = 200_000
"""A plan of fewer bytes goes with every task, which is quicker than asking."""
SAME_VERSIONS = ("marketsim", "numba", "numpy")
"""Those that the numbers depend on."""
_LARGE_TASKS_ARE_MEANT = {"distributed.admin.large-graph-warning-threshold": "1 TB"}


class Cluster(Workers):
    """One batch for each of the cluster's threads. Workers may join and leave during the run."""

    def __init__(self, scheduler: Any, most: int | None = None) -> None:
        """`scheduler` is an address, a `distributed.Client`, or a cluster object."""
        self._most = most or MAX_WORKERS
        self._ours = not isinstance(scheduler, distributed.Client)
        self._client: Any = _connect(scheduler) if self._ours else scheduler
        if self._client.status != "running":
            raise InputError(f"The Dask client is {self._client.status}. Give one that is running.")
        self._counted, self._threads, self._submitting = -math.inf, 0, Lock()

    @property
    def slots(self) -> int:
        if monotonic() - self._counted > RECOUNT_SECONDS:
            try:
                self._threads = sum(self._client.nthreads().values())
            except (OSError, RuntimeError, AttributeError, CancelledError) as error:
                raise _lost(error) from None
            self._counted = monotonic()
        # The one task more waits at the scheduler, which tells an adaptive cluster to grow.
        return min(self._threads + 1, self._most)

    def take(self, plan: Plan, *, portable: bool) -> Replicate:
        parcel = Parcel(plan, cloudpickle.dumps)
        try:
            size = len(parcel.contents)
        except (TypeError, AttributeError, pickle.PicklingError) as error:
            raise InputError(
                f"The scenario's Python objects cannot be sent to the cluster: {error}. "
                "Use objects that pickle, or run without `scheduler`."
            ) from None
        return partial(self._replicate, parcel, size <= SMALL_PARCEL)

    def _replicate(
        self, parcel: Parcel, small: bool, numbers: Sequence[int], check: Check
    ) -> Batch:
        try:
            reply = self._ask(parcel.name, parcel.contents if small else None, numbers, check)
            if not isinstance(reply, Batch):
                near = {"workers": [reply], "allow_other_workers": True}
                reply = self._ask(parcel.name, parcel.contents, numbers, check, **near)
        except distributed.KilledWorker:
            if len(numbers) > 1:  # any of them may be to blame
                return self._replicate(parcel, small, numbers[:1], check)
            reason = "Every worker that ran it died. It may need more memory than they have."
            return failed([Failure(numbers[0], reason, "")])
        except ImportError as error:
            raise MarketsimError(
                f"The cluster lacks a package: {error}. Install the same packages on its "
                "scheduler and workers as here."
            ) from None
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            raise _lost(error) from None
        batch: Batch = reply
        return batch

    def _ask(
        self, name: str, contents: bytes | None, numbers: Sequence[int], check: Check, **where: Any
    ) -> Any:
        # As one object, the arguments are spared Dask's search of every list for tasks.
        work = partial(_work, _signature(), name, contents, numbers)
        with self._submitting, dask.config.set(_LARGE_TASKS_ARE_MEANT):
            task = self._client.submit(work, key=f"marketsim-{uuid4().hex}", **where)
        # Dask fetches several results in one go, and a timeout on one would cancel them all.
        waiter = ThreadPoolExecutor(1)
        try:
            reply = waiter.submit(task.result)
            while not wait([reply], POLL_SECONDS).done:
                check()
            return reply.result()
        finally:
            task.release()  # which ends the waiter's call too
            waiter.shutdown(wait=False)

    def close(self) -> None:
        if self._ours:
            self._client.close()


def _connect(scheduler: Any) -> Any:
    try:
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}: {str(error).rstrip('.')}. Give the "
            "address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None


def _lost(error: BaseException) -> MarketsimError:
    return MarketsimError(f"The connection to the cluster was lost: {error!r}.")


def _signature() -> dict[str, str]:
    return {name: versions()[name] for name in SAME_VERSIONS} | {"marketsim code": code_hash()[:12]}


def _work(
    signature: dict[str, str], name: str, contents: bytes | None, numbers: Sequence[int]
) -> Any:
    """On a worker: the batch, or else the worker's address if it needs the plan."""
    worker, task = distributed.get_worker(), distributed.worker.thread_state.key  # type: ignore[attr-defined]
    for library, version in _signature().items():
        if version != signature[library]:
            raise InputError(
                f"The worker at {worker.address} has {library} {version}, and this machine has "
                f"{signature[library]}. Install the same on both, so that the numbers agree."
            )

    def check() -> None:
        if getattr(worker.state.tasks.get(task), "state", "cancelled") == "cancelled":
            raise StoppedError

    return serve(name, contents, numbers, check) or worker.address
