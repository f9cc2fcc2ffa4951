"""An experiment from its scenario to its results."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

from marketsim.errors import MarketsimError
from marketsim.experiments.destination import Destination
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.folder import FORMAT
from marketsim.experiments.gathering import gather
from marketsim.experiments.identity import Identity, identify, versions
from marketsim.experiments.outcomes import Outcome
from marketsim.experiments.progress import Meter
from marketsim.experiments.results import Results
from marketsim.experiments.scenario import Source
from marketsim.experiments.schedule import Progress, Schedule, solve_all
from marketsim.experiments.workers import Workers, hire

RESUME = "The finished replications are saved, and the same command goes on from them."


@dataclass(frozen=True)
class Request:
    """What to do with a scenario. None of it changes the numbers."""

    command: Literal["run", "solve"] = "run"
    out: Path | None = None
    exactly: bool = True
    """Whether an `out` that is taken is refused, rather than numbered."""
    workers: int | None = None
    scheduler: Any = None
    """A Dask client, or a scheduler's address."""
    progress: bool = False
    decorate: Callable[[Results, Path], object] = lambda results, folder: None
    """Adds files to the results folder before it is put in place."""


def conduct(source: Source, request: Request) -> Results:
    """Check the whole experiment, run or solve it, and write its results if there is an `out`."""
    started, runs = perf_counter(), request.command == "run"
    experiment = Experiment(source)
    experiment.check(learners=runs)
    identity = identify(experiment, request.command)
    wanted = [job.scenario.replications * runs for job in experiment.jobs]
    workers = hire(request.workers, request.scheduler)
    with closing(workers), _saving(request, identity, wanted) as destination:
        outcomes, reused = _work(experiment, request, workers, identity, destination)
        workers.close()
        manifest: dict[str, Any] = {
            "format": FORMAT,
            "command": request.command,
            "title": experiment.cells[0].scenario.title or source.name,
            "source": str(source.file.resolve()) if source.file else None,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(perf_counter() - started, 3),
            "replications": sum(wanted),
            "reused": reused,
            "experiment": identity.experiment,
            "inputs": identity.inputs,
            "portable": identity.portable,
            "versions": versions(),
        }
        results = gather(experiment, outcomes, manifest)
        del outcomes  # a large sweep's would take as much memory again as its tables
        if destination:
            destination.finish(results, request.decorate)
    return results


@contextmanager
def _saving(
    request: Request, identity: Identity, wanted: list[int]
) -> Iterator[Destination | None]:
    if request.out is None:
        yield None
        return
    destination = Destination(request.out, identity, wanted, exactly=request.exactly)
    try:
        yield destination
    except OSError as error:
        reason = error.strerror or error
        fault = MarketsimError(f"Results cannot be written to {destination.path}: {reason}.")
        fault.add_note(f"Make room on the disk. {RESUME if destination.abandon() else ''}".strip())
        raise fault from None
    except BaseException as error:
        if destination.abandon():
            error.add_note(RESUME)
        raise


def _work(
    experiment: Experiment,
    request: Request,
    workers: Workers,
    identity: Identity,
    destination: Destination | None,
) -> tuple[list[Outcome], int]:
    """The outcome of each job, and how many replications an earlier run had saved."""
    runs = request.command == "run"
    with Meter("replication" if runs else "market") as meter:
        progress: Progress = meter if request.progress else lambda done, total, reused: None
        if not runs:
            return list(solve_all(experiment, workers.slots, progress)), 0
        journal = destination.journal if destination else None
        schedule = Schedule(experiment, workers, journal, progress, portable=identity.portable)
        outcomes = schedule.run()
    _refuse_total_failure(experiment, outcomes)
    return outcomes, schedule.reused


def _refuse_total_failure(experiment: Experiment, outcomes: list[Outcome]) -> None:
    if not any(len(outcome.batch.numbers) for outcome in outcomes):
        failure = outcomes[0].batch.failures[0]
        with experiment.at(0):
            raise MarketsimError(f"every replication failed. {failure.trace or failure.message}")
