"""An experiment from its scenario to its results."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

from marketsim.errors import MarketsimError
from marketsim.experiments.destination import Destination
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.folder import FORMAT
from marketsim.experiments.gathering import gather
from marketsim.experiments.identity import identify, versions
from marketsim.experiments.outcomes import Outcome
from marketsim.experiments.results import Results
from marketsim.experiments.scenario import Source
from marketsim.experiments.schedule import Progress, Schedule, solve_all
from marketsim.experiments.workers import Threads, Workers


@dataclass(frozen=True)
class Request:
    """What to do with a scenario. None of it changes the numbers."""

    command: Literal["run", "solve"] = "run"
    out: Path | None = None
    exactly: bool = True
    """Whether an `out` that is taken is refused, rather than numbered."""
    workers: Workers = field(default_factory=Threads)
    progress: Progress = lambda finished, total: None
    decorate: Callable[[Results, Path], None] = lambda results, folder: None
    """Adds files to the results folder before it is put in place."""


def conduct(source: Source, request: Request) -> Results:
    started, runs = perf_counter(), request.command == "run"
    experiment = Experiment(source)
    experiment.check(learners=runs)
    identity = identify(experiment, request.command)
    wanted = [job.scenario.replications * runs for job in experiment.jobs]
    destination = request.out and Destination(
        request.out, identity, wanted, exactly=request.exactly
    )
    try:
        reused = 0
        if runs:
            journal = destination.journal if destination else None
            schedule = Schedule(experiment, request.workers, journal, request.progress)
            outcomes, reused = schedule.run(), schedule.reused
            _refuse_total_failure(experiment, outcomes)
        else:
            outcomes = list(solve_all(experiment, request.workers.slots, request.progress))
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
            "versions": versions(),
        }
        results = gather(experiment, outcomes, manifest)
        if destination:
            destination.finish(results, request.decorate)
    except BaseException:
        if destination:
            destination.abandon()
        raise
    return results


def _refuse_total_failure(experiment: Experiment, outcomes: list[Outcome]) -> None:
    if not any(len(outcome.batch.numbers) for outcome in outcomes):
        failure = outcomes[0].batch.failures[0]
        with experiment.at(0):
            raise MarketsimError(f"every replication failed. {failure.trace or failure.message}")
