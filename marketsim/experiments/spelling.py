"""Keys and choices as people type them: `Price Cap`, `price-cap` and `"Pay As Bid"` all count."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from marketsim.errors import InputError
from marketsim.settings import Span


def fold(name: Any) -> Any:
    """The spelling that our own keys have."""
    return re.sub(r"[\s_-]+", "_", name.strip()).lower() if isinstance(name, str) else name


def match(given: Any, known: Iterable[Any]) -> Any:
    """The one of `known` that `given` spells in another way, or else `given`."""
    alike = [name for name in known if isinstance(name, str) and fold(name) == fold(given)]
    return alike[0] if len(set(alike)) == 1 else given


def fold_key(key: tuple[str, ...]) -> tuple[str, ...]:
    """A dotted key with its leading parts folded. Later ones may be the user's own names."""
    top = fold(key[0])
    ours = {"market": 1, "learner": 1, "agents": 2, "events": 2}.get(top)
    return top, *(fold(part) if depth == ours else part for depth, part in enumerate(key[1:], 1))


def fold_scenario(data: Mapping[str, Any]) -> dict[str, Any]:
    """With the keys of its main tables folded, so that changes and defaults find them."""
    data = _folded(data)
    for name in data.keys() & {"market", "learner"}:
        data[name] = _folded(data[name])
    if isinstance(data.get("agents"), dict):
        data["agents"] = {name: _folded(table) for name, table in data["agents"].items()}
    if isinstance(data.get("events"), dict):  # [events] where [[events]] was meant
        data["events"] = [data["events"]]
    return dict(data)


def _folded(table: Any) -> Any:
    return _renamed(table, [fold(key) for key in table]) if isinstance(table, Mapping) else table


def _renamed(table: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    given: dict[str, str] = {}
    for key, name in zip(table, names, strict=True):
        if given.setdefault(name, key) != key:
            raise InputError(f"{given[name]!r} and {key!r} are the same key. Keep one.")
    return dict(zip(names, table.values(), strict=True))


def respell(given: Any, *annotations: Any) -> Any:
    """`given` with the spelling of the keys and choices that these types declare."""
    forms = [form for annotation in annotations for form in _forms(annotation)]
    if isinstance(given, str):
        choices = [get_args(form) for form in forms if get_origin(form) is Literal]
        return match(given, (choice for each in choices for choice in each))
    if isinstance(given, list):
        items = [item for form in forms if _holds(form, list, tuple) for item in get_args(form)]
        return [respell(item, *items) for item in given] if items else given
    if type(given) is not dict:
        return given
    fields: dict[str, list[Any]] = {}
    models = [form for form in forms if isinstance(form, type) and issubclass(form, BaseModel)]
    values = [get_args(form)[1] for form in forms if _holds(form, dict, Mapping)]
    # A grid's type is that of the numbers that its table stands for.
    for model in models or [Span] * (not values):
        for name, field in model.model_fields.items():
            fields.setdefault(field.alias or name, []).append(field.annotation)
    table = _renamed(given, [match(key, fields) for key in given])
    return {key: respell(value, *fields.get(key, values)) for key, value in table.items()}


def _holds(form: Any, *containers: type) -> bool:
    return get_origin(form) in containers


def _forms(annotation: Any) -> Iterator[Any]:
    """The members of a union, without their constraints."""
    if get_origin(annotation) in (None, Literal, list, tuple, dict, Mapping):
        yield annotation
    else:
        for member in get_args(annotation):
            yield from _forms(member)
