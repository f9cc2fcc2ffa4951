"""Finding and copying scenario files. It imports nothing heavy, for `marketsim list`."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from marketsim.errors import InputError, suggestion


class Listing(NamedTuple):
    """A shipped scenario."""

    name: str
    market: str
    title: str


def shipped_folder() -> Path:
    """Inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "scenarios"
    return inside if inside.is_dir() else package.parent / "scenarios"


def shipped() -> dict[str, Path]:
    """The shipped scenarios' files by name."""
    return dict(sorted((path.stem, path) for path in shipped_folder().glob("*.toml")))


def listings() -> list[Listing]:
    """The shipped scenarios, market by market."""
    read = {name: tomllib.loads(path.read_text("utf-8")) for name, path in shipped().items()}
    found = [Listing(name, x["market"]["kind"], x.get("title", "")) for name, x in read.items()]
    return sorted(found, key=lambda each: (each.market, each.name != each.market))


def find_scenario(given: str | os.PathLike[str]) -> Path:
    """The user's file of this name, or else the shipped scenario."""
    path, known = Path(os.path.expanduser(given)), shipped()  # noqa: PTH111 - it never raises
    for candidate in (path, Path(f"{path}.toml")):
        if os.path.exists(candidate) and not candidate.is_dir():  # noqa: PTH110 - nor does this
            return candidate
    name = path.name.lower().removesuffix(".toml").replace("_", "-")
    if path.parent in (Path(), Path("scenarios")) and name in known:
        return known[name]
    if os.path.isfile(path / "scenario.toml"):  # noqa: PTH113
        return path / "scenario.toml"
    beside = [str(entry) for entry in path.parent.glob("*.toml")]
    raise InputError(
        f"There is no scenario {str(given)!r}. {suggestion(given, [*beside, *known])} "
        "`marketsim list` shows the shipped ones."
    )


def copy_shipped(name: str, destination: Path) -> list[Path]:
    """Copy a shipped scenario with its data, and return the copies. Nothing is overwritten.

    `destination` is a folder, or the scenario's new name if it ends in .toml.
    """
    known = shipped()
    if (name := name.lower().removesuffix(".toml")) not in known:
        raise InputError(
            f"There is no shipped scenario {name!r}. {suggestion(name, known)} To start your own "
            f"from one of them, give both: marketsim new NAME {name}.toml"
        )
    scenario = destination if destination.suffix == ".toml" else destination / known[name].name
    home, copies = known[name].parent, {scenario: known[name].read_bytes()}
    for text in _strings(tomllib.loads(known[name].read_text("utf-8"))):
        if text.startswith("data/") and (place := home / text).exists():
            for file in filter(Path.is_file, (place, *sorted(place.rglob("*")))):
                copies[scenario.parent / file.relative_to(home)] = file.read_bytes()
    for copy, contents in copies.items():
        if copy.exists() and (copy.is_dir() or copy.read_bytes() != contents):
            raise InputError(f"{copy} is there already. Move it, or give another folder.")
    try:
        for copy, contents in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(contents)
    except OSError as error:
        raise InputError(f"{copy} cannot be written: {error.strerror}.") from None
    return list(copies)


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)
