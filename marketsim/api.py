"""The functions that `import marketsim` offers."""

from __future__ import annotations  # so that `inspect.signature` needs no typing-only name

import os
import sys
import warnings
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from marketsim.experiments import folder, replaying
from marketsim.experiments import results as stored
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.running import Request, conduct
from marketsim.experiments.scenario import Given, open_source
from marketsim.report.files import write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from marketsim.engine.model import MarketModel

type Keys = Mapping[str, Any] | None
type Folder = str | os.PathLike[str]


class Results(stored.Results):
    """The tables of a run. Printed, or shown in Jupyter, it gives the finding and the main ones."""

    def replay(
        self,
        replication: int = 0,
        *,
        cell: Keys = None,
        part: str | None = None,
        periods: int | None = None,
    ) -> pd.DataFrame:
        """The final policies played period by period. After `solve`, the optimal one.

        By default it plays the market's series once, or else 365 periods. `cell` and `part` pick
        a market, as for `model`. The input files must be as they were.
        """
        return replaying.replay(self, replication, cell, part, periods)

    def plot(self, *names: str, cell: Keys = None) -> Figure:
        """The named figures, or all of them, in one Matplotlib figure.

        With several cells the names are metrics, which are compared across the cells. `cell`
        picks one by its keys, for the market's own figures.
        """
        from marketsim.report.charts import plot

        return plot(self, *names, cell=cell)

    def __str__(self) -> str:
        from marketsim.report.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from marketsim.report.page import fragment

        return fragment(self)


def run(
    scenario: Given,
    changes: Keys = None,
    *,
    out: Folder | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool | None = None,
) -> Results:
    """Let the agents learn, and grade them exactly.

    Args:
        scenario: A file, a shipped scenario's name, a `Scenario`, or its keys in a dictionary.
        changes: Values by dotted key, such as `{"market.price_cap": 500}`. None removes a key.
        out: A folder for the results and their report. Replications are saved as they finish, so
            the same call resumes a run that was stopped. By default nothing is written.
        workers: How many replications run at a time. By default one for each core.
        scheduler: A `dask.distributed.Client`, or a Dask scheduler's address, to run them on.
        progress: Whether to show progress on standard error. By default, in a terminal.

    Raises:
        InputError: A setting or a file is wrong. Every cell is checked before the first runs.
    """
    return _conduct("run", scenario, changes, out, workers, scheduler, progress)


def solve(
    scenario: Given,
    changes: Keys = None,
    *,
    out: Folder | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Results:
    """The known-model answers alone, such as the optimal policy. Arguments are as for `run`."""
    return _conduct("solve", scenario, changes, out, workers, None, progress)


def load(path: Folder) -> Results:
    """The results in a folder that `run` or `solve` wrote."""
    return _shown(folder.load(path))


def model(
    scenario: Given,
    changes: Keys = None,
    *,
    replication: int = 0,
    cell: Keys = None,
    part: str | None = None,
) -> MarketModel:
    """One replication as a `mesa.Model`, at period 0.

    `cell` picks one by its keys, such as `{"case": "merger"}`, and `part` one of several products.
    By default each is the first.
    """
    from marketsim.engine.model import MarketModel

    experiment = Experiment(open_source(scenario, changes))
    job = experiment.find(cell, part)
    plan = experiment.plan(job)
    with experiment.at(job):
        return MarketModel(plan, replication)


def _conduct(
    command: Literal["run", "solve"],
    scenario: Given,
    changes: Keys,
    out: Folder | None,
    workers: int | None,
    scheduler: Any,
    progress: bool | None,
) -> Results:
    request = Request(
        command,
        Path(out) if out else None,
        workers=workers,
        scheduler=scheduler,
        progress=sys.stderr.isatty() if progress is None else progress,
        decorate=write_report,
    )
    results = _shown(conduct(open_source(scenario, changes), request))
    if failed := len(results.failures):
        first = results.failures["error"].iloc[0]
        said = f"Replications failed, {failed:,} in all, and are left out. See `failures`. {first}"
        warnings.warn(said, RuntimeWarning, stacklevel=3)
    return results


def _shown(results: stored.Results) -> Results:
    return Results(*(getattr(results, field.name) for field in fields(results)))
