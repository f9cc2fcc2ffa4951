"""Finding, reading and copying scenario files. It imports nothing heavy, for `marketsim list`."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from marketsim.errors import InputError, suggestion

MAX_SCENARIO_BYTES = 20_000_000


def shipped_folder() -> Path:
    """Inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "scenarios"
    return inside if inside.is_dir() else package.parent / "scenarios"


def shipped() -> dict[str, Path]:
    """The shipped scenarios by name."""
    return dict(sorted((path.stem, path) for path in shipped_folder().glob("*.toml")))


def find_scenario(given: str | os.PathLike[str]) -> Path:
    """The user's file of this name, or else the shipped scenario."""
    path, known = Path(given).expanduser(), shipped()
    for candidate in (path, Path(f"{path}.toml"), path / "scenario.toml"):
        if candidate.is_file():
            return candidate
    if path.parent in (Path(), Path("scenarios")) and path.stem in known:
        return known[path.stem]
    names = [*known, *(str(entry) for entry in path.parent.glob("*.toml"))]
    raise InputError(f"There is no scenario {str(given)!r}. {suggestion(given, names)}")


def read_toml(path: Path) -> dict[str, Any]:
    """A scenario as an editor saved it: UTF-8, UTF-16 or Windows-1252, with any line ends."""
    try:
        if path.stat().st_size > MAX_SCENARIO_BYTES:
            raise InputError(
                f"{path.name} is over {MAX_SCENARIO_BYTES:,} bytes. Move its tables to files."
            )
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}.") from None


def copy_shipped(name: str, folder: Path) -> list[Path]:
    """Copy a shipped scenario with its data, and return the copies. Nothing is overwritten."""
    known = shipped()
    if (name := name.removesuffix(".toml")) not in known:
        raise InputError(f"There is no shipped scenario {name!r}. {suggestion(name, known)}")
    home = known[name].parent
    files = [known[name]]
    for text in _strings(read_toml(known[name])):
        if text.startswith("data/") and (place := home / text).exists():
            files += [each for each in (place, *sorted(place.rglob("*"))) if each.is_file()]
    copies = {folder / file.relative_to(home): file.read_bytes() for file in files}
    for copy, contents in copies.items():
        if copy.exists() and (copy.is_dir() or copy.read_bytes() != contents):
            raise InputError(f"{copy} is there already. Move it, or give another folder.")
    for copy, contents in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(contents)
    return list(copies)


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)
