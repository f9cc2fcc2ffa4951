"""A list of named classes that are imported only when they are used."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from marketsim.errors import InputError, suggestion


class Registry[Kind](Mapping[str, type[Kind]]):
    """Classes by name, each given as `module.Class` within `package`."""

    def __init__(self, package: str, key: str, places: Mapping[str, str]) -> None:
        self._package, self._key, self._places = package, key, places

    def __getitem__(self, name: str) -> type[Kind]:
        module, _, kind = self._places[name].rpartition(".")
        found: type[Kind] = getattr(import_module(f"{self._package}.{module}"), kind)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def named(self, name: object) -> type[Kind]:
        """The class that a user asked for."""
        if not isinstance(name, str) or name not in self._places:
            raise InputError(f"there is no `{self._key}` {name!r}. {suggestion(name, self)}")
        return self[name]
