"""Scenarios as plain data with their defaults filled in, as results state them."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from marketsim.experiments.experiment import Experiment
from marketsim.experiments.jobs import Job
from marketsim.experiments.outcomes import Outcome
from marketsim.experiments.plain import Flattener


def fill_cell(job: Job, outcomes: Sequence[Outcome], folder: Path) -> dict[str, Any]:
    """One cell's scenario, from its settings and the outcomes of its parts."""
    given = {key: value for key, value in job.scenario if key not in ("sweep", "cases")}
    given |= _common([outcome.length for outcome in outcomes])
    given |= {"market": job.regimes[0], "learner": job.learner, "agents": job.agents}
    flatten = Flattener()
    data: dict[str, Any] = flatten(given)
    if job.periods or job.loans:
        flatten(job.settings)
        data = _anchored(data, folder, flatten.paths)
    filled = [(name, own) for outcome in outcomes for name, own in outcome.filled_in.items()]
    data["learner"] |= flatten(_common([own for name, own in filled if name not in job.agents]))
    for agent, table in data["agents"].items():
        table |= flatten(_common([own for name, own in filled if name == agent]))
    if not outcomes[0].length:
        del data["learner"], data["agents"]
    return {key: value for key, value in data.items() if value not in ({}, [], "")}


def fill_experiment(experiment: Experiment, cells: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A scenario that runs from any folder, with the defaults that all its cells share."""
    flatten, source = Flattener(), experiment.source
    flatten([job.settings for job in experiment.wholes])
    if not experiment.cells[0].keys:
        data = dict(cells[0])
    else:
        data = flatten(source.data)
        # An agent's own table is left as given, for it may inherit what the sweep changes.
        shared = _common(cells)
        data = {key: shared[key] for key in shared if key != "agents"} | data
        for table in ("market", "learner"):
            data[table] = data.get(table, {}) | _common([cell.get(table, {}) for cell in cells])
    return _anchored(data, source.folder, flatten.paths)  # type: ignore[no-any-return]


def _common(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        key: value
        for key, value in (tables[0] if tables else {}).items()
        if all(key in table and table[key] == value for table in tables)
    }


def _anchored(data: Any, folder: Path, inputs: Collection[Path]) -> Any:
    """With each name of an input file made absolute."""
    if isinstance(data, dict):
        return {key: _anchored(value, folder, inputs) for key, value in data.items()}
    if isinstance(data, list):
        return [_anchored(value, folder, inputs) for value in data]
    if isinstance(data, str) and any(data.rstrip("/").endswith(path.name) for path in inputs):
        for candidate in (folder / Path(data).expanduser(), Path(data)):
            if candidate.resolve() in inputs:
                return str(candidate.resolve())
    return data
