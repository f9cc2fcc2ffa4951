"""The functions that `import marketsim` offers."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from marketsim.engine.model import MarketModel
from marketsim.experiments import folder
from marketsim.experiments import results as stored
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.running import Request, conduct
from marketsim.experiments.scenario import Given, open_source
from marketsim.experiments.workers import Threads


class Results(stored.Results):
    """The tables of a run."""


def _shown(results: stored.Results) -> Results:
    return Results(*(getattr(results, field.name) for field in fields(results)))


def run(
    scenario: Given,
    changes: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
) -> Results:
    """Let the agents learn, and grade them."""
    request = Request("run", Path(out) if out else None, workers=Threads(workers))
    return _shown(conduct(open_source(scenario, changes), request))


def solve(
    scenario: Given,
    changes: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
) -> Results:
    """The known-model answers alone."""
    request = Request("solve", Path(out) if out else None, workers=Threads(workers))
    return _shown(conduct(open_source(scenario, changes), request))


def load(path: str | os.PathLike[str]) -> Results:
    """The results in a folder that `run` or `solve` wrote."""
    return _shown(folder.load(path))


def model(
    scenario: Given,
    changes: Mapping[str, Any] | None = None,
    *,
    replication: int = 0,
    cell: Mapping[str, Any] | None = None,
    part: str | None = None,
) -> MarketModel:
    """One replication as a `mesa.Model`, at period 0.

    `cell` picks one by its keys, such as `{"case": "merger"}`, and `part` one of several products.
    By default each is the first.
    """
    experiment = Experiment(open_source(scenario, changes))
    job = experiment.find(cell, part)
    plan = experiment.plan(job)
    with experiment.at(job):
        return MarketModel(plan, replication)
