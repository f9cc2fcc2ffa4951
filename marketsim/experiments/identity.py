"""What an experiment's numbers depend on, so that changed inputs never meet old results."""

import hashlib
import json
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from marketsim.experiments.experiment import Experiment
from marketsim.experiments.folder import read_manifest
from marketsim.experiments.plain import Flattener
from marketsim.version import __version__

LIBRARIES = ("mesa", "numba", "numpy", "pandas", "scipy")
_WITHOUT_EFFECT = ("title", "replications", "market", "learner", "agents", "events")
"""The last four count in their checked form, with their files found."""


class Identity(NamedTuple):
    """Hashes that leave out `replications`, so that a longer run can build on a shorter one."""

    experiment: str
    jobs: list[str]
    inputs: dict[str, str]
    """The SHA-256 of each input file or folder, by its path."""
    portable: bool
    """Whether the scenario is plain data, with none of the user's own code."""


def identify(experiment: Experiment, command: str) -> Identity:
    inputs: dict[Path, str] = {}
    cells, portable = [], True

    def spell(path: Path) -> str:
        return inputs.get(path) or inputs.setdefault(path, hash_input(path))

    for job in experiment.wholes:
        flatten = Flattener(spell)
        top = {key: value for key, value in job.scenario if key not in _WITHOUT_EFFECT}
        data = flatten([top, job.settings])
        # Nothing can tell whether the user's own code has changed, so it matches no earlier run.
        cells.append(_digest([data, code_hash(), versions(), flatten.complete or uuid4().hex]))
        portable &= flatten.complete
    pairs = zip(experiment.owners, experiment.jobs, strict=True)
    jobs = [_digest([cells[owner], job.part]) for owner, job in pairs]
    whole = _digest([command, jobs, [cell.keys for cell in experiment.cells]])
    return Identity(whole, jobs, {str(path): digest for path, digest in inputs.items()}, portable)


@cache
def versions() -> dict[str, str]:
    ours = {"marketsim": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in LIBRARIES}


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def hash_input(path: Path) -> str:
    """Of a file, of the files in a folder, or of the policies in a results folder."""
    if manifest := read_manifest(path):
        # To run it again rewrites its date, and changes nothing that is borrowed from it.
        return _digest([manifest.get("experiment"), hash_input(path / "policies.parquet")])
    if path.is_dir():
        return _hash_all(path, (each for each in path.iterdir() if each.is_file()))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_all(folder: Path, files: Iterable[Path]) -> str:
    return _digest(
        [(file.relative_to(folder).as_posix(), hash_input(file)) for file in sorted(files)]
    )


@cache
def code_hash() -> str:
    """An edited checkout keeps its version number."""
    package = Path(__file__).parents[1]
    sources = (file for file in package.rglob("*.py") if package / "scenarios" not in file.parents)
    return _hash_all(package, sources)
