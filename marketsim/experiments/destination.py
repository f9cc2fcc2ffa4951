"""Where results go. They appear whole or not at all, and never replace other results.

A run works in `NAME.unfinished-HASH` beside its destination, where the hash is that of the
experiment. So the same command finds its own journal again, and no other command does.
"""

import shutil
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from marketsim.errors import InputError
from marketsim.experiments import folder
from marketsim.experiments.identity import Identity
from marketsim.experiments.journal import JOURNAL, Journal
from marketsim.experiments.results import Results


class Destination:
    """A folder that is free, or that holds this same experiment with no more replications."""

    def __init__(
        self, wanted: Path, identity: Identity, replications: Sequence[int], *, exactly: bool
    ) -> None:
        """Unless `exactly`, NAME-2, NAME-3 and so on will do for a NAME that is taken."""
        self._identity, self._replications = identity, replications
        self._wanted = wanted = wanted.expanduser().resolve()
        self.work = wanted.parent / f"{wanted.name}.unfinished-{identity.experiment[:8]}"
        try:
            self._claim(exactly)
            self.journal = Journal(self.work / JOURNAL, identity.jobs, replications)
        except OSError as error:
            raise InputError(
                f"Results cannot be written to {wanted}: {error.strerror or error}. Give another "
                "folder with --out."
            ) from None

    def _claim(self, exactly: bool) -> None:
        wanted = self._wanted
        if (replaced := self.work / "replaced").exists() and not wanted.exists():
            replaced.rename(wanted)  # a run was killed between the two renamings in `finish`
        self.path = wanted if exactly else self._choose()
        if not (_is_free(self.path) or self._is_ours(self.path)):
            raise InputError(
                f"{wanted} {self._holds()}. Give another folder with --out, or move it."
            )
        self.work.mkdir(parents=True, exist_ok=True)
        if (self.path / JOURNAL).exists() and not (self.work / JOURNAL).exists():
            shutil.copyfile(self.path / JOURNAL, self.work / "copy")
            (self.work / "copy").replace(self.work / JOURNAL)

    def _holds(self) -> str:
        manifest = folder.read_manifest(self._wanted)
        if manifest is None:
            return "holds other files" if self._wanted.is_dir() else "is a file"
        if manifest.get("experiment") == self._identity.experiment:
            return "holds more replications of the same scenario"
        return "holds the results of other settings, input files or versions"

    def _is_ours(self, path: Path) -> bool:
        manifest = folder.read_manifest(path) or {}
        same = manifest.get("experiment") == self._identity.experiment
        return same and manifest["replications"] <= sum(self._replications)

    def _choose(self) -> Path:
        wanted = self._wanted
        others = sorted(wanted.parent.iterdir()) if wanted.parent.is_dir() else []
        numbered = [p for p in others if p.name.removeprefix(f"{wanted.name}-").isdecimal()]
        for path in (wanted, *numbered):
            if self._is_ours(path):
                return path
        return self._first_free()

    def _first_free(self) -> Path:
        names = (f"{self._wanted}-{number}" if number > 1 else self._wanted for number in count(1))
        return next(path for path in map(Path, names) if _is_free(path))

    def finish(self, results: Results, decorate: Callable[[Results, Path], object]) -> None:
        """Write the results, let `decorate` add its files, and put the folder in place."""
        staged, replaced = self.work / "results", self.work / "replaced"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        folder.write(results, staged)
        results.folder = self.path
        decorate(results, staged)
        folder.seal(results, staged)
        self.journal.close()
        if not self.journal.is_empty:
            _link(self.work / JOURNAL, staged / JOURNAL)
        if self._is_ours(self.path):
            _carry_over(self.path, staged)
            shutil.rmtree(replaced, ignore_errors=True)
            self.path.rename(replaced)
        elif not _is_free(self.path):  # another run took it meanwhile
            results.folder = self.path = self._first_free()
        if self.path.exists():
            _fill(self.path, staged)
        else:
            staged.rename(self.path)
        shutil.rmtree(self.work)

    def abandon(self) -> bool:
        """Keep the journal for the next run if there is anything in it, and say whether so."""
        self.journal.close()
        # A run with the user's own code is never matched again, so its journal would be litter.
        kept = (self._identity.portable and not self.journal.is_empty) or (
            self.work / "replaced"
        ).exists()
        shutil.rmtree(self.work / "results" if kept else self.work, ignore_errors=True)
        return kept


def _is_free(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _link(file: Path, name: Path) -> None:
    """A second name takes no room, but not every file system allows one."""
    try:
        name.hardlink_to(file)
    except OSError:
        shutil.copyfile(file, name)


def _fill(empty: Path, staged: Path) -> None:
    """The user's empty folder stays, as it may be a mount or the current directory."""
    for entry in sorted(staged.iterdir(), key=lambda entry: entry.name == folder.MANIFEST):
        shutil.move(entry, empty / entry.name)


def _carry_over(old: Path, new: Path) -> None:
    """Whatever the user added to the earlier folder."""
    ours = {*(folder.read_manifest(old) or {})["files"], folder.MANIFEST, JOURNAL}
    for file in old.rglob("*"):
        name = file.relative_to(old)
        if (file.is_symlink() or file.is_file()) and name.as_posix() not in ours:
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, new / name, follow_symlinks=False)
