"""Sharing out an experiment's work, and saving it as it comes.

A job is opened (built and solved), run in batches, and concluded. Each of these is a task for a
thread. Only the calling thread touches the journal and the counts, so there are no locks.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from threading import Event, Semaphore
from time import monotonic
from typing import Any, Protocol

from marketsim.engine.findings import Findings
from marketsim.engine.plan import Plan
from marketsim.errors import InputError
from marketsim.experiments.batches import Batch, StoppedError, describe_failure, failed
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.outcomes import Outcome, conclude, solved
from marketsim.experiments.workers import MAX_WORKERS, Replicate, Workers, cores

LARGEST_BATCH = 2_000
GRACE_SECONDS = 0.3
"""How long a stopped run waits for its threads to hand back what they had finished."""

type Progress = Callable[[float, int, int], None]
"""(done, total, the part of `done` that an earlier run had saved)"""


class Saved(Protocol):
    def read(self, job: int) -> list[Batch]: ...

    def write(self, job: int, batch: Batch) -> None: ...


@dataclass(eq=False)
class _Open:
    """A job that is under way."""

    number: int
    plan: Plan
    benchmarks: Findings
    replicate: Replicate | None
    batches: list[Batch]
    waiting: list[int]
    """A heap of the replications that nobody has taken."""
    running: int = field(default=0)


class Schedule:
    """One run of an experiment."""

    def __init__(
        self,
        experiment: Experiment,
        workers: Workers,
        saved: Saved | None,
        progress: Progress,
        *,
        portable: bool,
    ) -> None:
        """`portable` says that the experiment has none of the user's own code."""
        self._portable = portable
        self._experiment, self._workers, self._saved = experiment, workers, saved
        self._progress, self._total = progress, experiment.replications
        self._unopened = deque(range(len(experiment.jobs)))
        self._open: list[_Open] = []
        self._tasks: dict[Future[Any], Callable[[Any], None]] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._threads = ThreadPoolExecutor(MAX_WORKERS, "marketsim")
        self._here = Semaphore(cores())
        """A cluster has many slots, but its jobs are opened and concluded on this machine."""
        self._stop = Event()
        self._finished, self._shown = 0, 0.0
        self._first: tuple[float, int] | None = None
        self.reused = 0
        """How many replications an earlier run had saved."""

    def run(self) -> list[Outcome]:
        """The outcome of each job."""
        try:
            while self._hand_out():
                # Without a timeout, Windows would not deliver Ctrl-C.
                for task in wait(self._tasks, 0.2, FIRST_COMPLETED).done:
                    self._tasks.pop(task)(task.result())
                self._tell()
        except KeyboardInterrupt:
            self._stop.set()
            for task in wait(self._tasks, GRACE_SECONDS).done:
                if not task.exception() and isinstance(task.result(), Batch):
                    self._tasks[task](task.result())
            raise
        finally:
            self._stop.set()
            self._threads.shutdown(wait=False, cancel_futures=True)
        return [outcome for _, outcome in sorted(self._outcomes.items())]

    def _tell(self) -> None:
        done = min(self._finished + self._workers.under_way(), self._total)
        self._shown = max(self._shown, done)
        self._progress(self._shown, self._total, self.reused)
        if fresh := self._finished - self.reused:
            since, before = self._first = self._first or (monotonic(), fresh)
            if fresh > before:
                pace = (monotonic() - since) / (fresh - before)
                self._workers.expect(pace * (self._total - self._finished))

    def _check(self) -> None:
        if self._stop.is_set():
            raise StoppedError

    def _start(self, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        self._tasks[self._threads.submit(work)] = then

    def _hand_out(self) -> bool:
        while (free := self._workers.slots - len(self._tasks)) > 0:
            if job := next((job for job in self._open if job.waiting), None):
                self._start_batch(job, free)
            elif self._unopened:
                self._start_job(self._unopened.popleft())
            else:
                break
        return bool(self._tasks)

    def _start_job(self, number: int) -> None:
        batches = self._saved.read(number) if self._saved else []
        done = {int(each) for batch in batches for each in batch.numbers}
        wanted = range(self._experiment.jobs[number].scenario.replications)
        self.reused += len(done)
        self._finished += len(done)
        waiting = [each for each in wanted if each not in done]
        self._start(partial(self._open_job, number, batches, waiting), self._opened)

    def _open_job(self, number: int, batches: list[Batch], waiting: list[int]) -> _Open:
        with self._here:
            job = _Open(number, self._experiment.plan(number), Findings(), None, batches, waiting)
        try:
            with self._here, self._experiment.at(number):
                self._check()
                job.benchmarks = job.plan.final.benchmarks()
                if waiting:
                    job.replicate = self._workers.take(job.plan, portable=self._portable)
        except Exception as error:
            if isinstance(error, InputError) or len(self._experiment.jobs) == 1 or not waiting:
                raise
            failure = describe_failure(0, error)
            failures = [failure._replace(replication=each) for each in waiting]
            job.batches, job.waiting = [*batches, failed(failures)], []
        return job

    def _opened(self, job: _Open) -> None:
        self._open.append(job)
        self._finished += sum(len(batch.failures) for batch in job.batches)
        self._conclude_if_done(job)

    def _start_batch(self, job: _Open, free: int) -> None:
        # With more jobs to come, the other threads have work without a share of this one.
        plenty = len(self._unopened) >= 2 * self._workers.slots
        share = math.ceil(len(job.waiting) / (1 if plenty else max(free, self._workers.slots)))
        numbers = [heapq.heappop(job.waiting) for _ in range(min(share, LARGEST_BATCH))]
        job.running += 1
        self._start(partial(self._replicate, job, numbers), partial(self._receive, job, numbers))

    def _replicate(self, job: _Open, numbers: list[int]) -> Batch:
        assert job.replicate is not None
        with self._experiment.at(job.number):
            return job.replicate(numbers, self._check)

    def _receive(self, job: _Open, numbers: list[int], batch: Batch) -> None:
        batch.thin(len(self._experiment.jobs))
        if self._saved and len(batch.numbers):
            self._saved.write(job.number, batch)
        tried = len(batch.numbers) + len(batch.failures)
        for number in numbers[tried:]:
            heapq.heappush(job.waiting, number)
        job.batches.append(batch)
        job.running -= 1
        self._finished += tried
        self._conclude_if_done(job)

    def _conclude_if_done(self, job: _Open) -> None:
        if not (job.waiting or job.running or self._stop.is_set()):
            self._open.remove(job)
            self._start(
                partial(self._conclude, job), partial(self._outcomes.__setitem__, job.number)
            )

    def _conclude(self, job: _Open) -> Outcome:
        with self._here, self._experiment.at(job.number):
            jobs = self._experiment.jobs
            return conclude(jobs[job.number], job.plan, job.benchmarks, job.batches, len(jobs))


def solve_all(experiment: Experiment, threads: int, progress: Progress) -> Iterable[Outcome]:
    """The known-model answers of each job, in its last regime."""

    def solve(job: int) -> Outcome:
        market = experiment.markets(job)[-1]
        with experiment.at(job):
            return solved(market.solve())

    pool, total = ThreadPoolExecutor(threads, "marketsim"), len(experiment.jobs)
    try:
        progress(0, total, 0)
        for finished, outcome in enumerate(pool.map(solve, range(total)), 1):
            progress(finished, total, 0)
            yield outcome
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
