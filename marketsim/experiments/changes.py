"""Changes to a scenario by dotted key, as `--set`, sweeps, cases and events make them."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from marketsim.errors import InputError, suggestion
from marketsim.experiments.spelling import fold, fold_key, match
from marketsim.learning.rules import RULES

type Key = tuple[str, ...]
type Change = tuple[Key, Any]

_PART = r"""\s*(?:"([^"]*)"|'([^']*)'|([^.="'\s](?:[^.=]*[^.=\s])?))\s*"""
_KEY = rf"{_PART}(?:\.{_PART})*"
_COMPLETE = {"kind", "distribution", "file", "results", "from"}
"""A nested table with one of these keys is a whole value, not a list of changes."""
_POLICIES = {"policy", "advice"}
_LENGTHS = {"periods", "episodes"}
"""To set one of these drops the other."""


class Unpacked(dict[str, Any]):
    """The given settings of a typed object, opened for change. It remembers the class."""

    def __init__(self, kind: type[BaseModel], given: Mapping[str, Any]) -> None:
        super().__init__(given)
        self.kind = kind

    def __reduce__(self) -> tuple[Any, ...]:
        return Unpacked, (self.kind, dict(self))


def unpack(table: BaseModel | Mapping[str, Any]) -> dict[str, Any]:
    """A shallow copy that can be changed."""
    if isinstance(table, BaseModel):
        given = {
            field.alias or name: getattr(table, name)
            for name, field in type(table).model_fields.items()
            if name in table.model_fields_set or name in ("kind", "rule")
        }
        return Unpacked(type(table), given)
    return Unpacked(table.kind, table) if isinstance(table, Unpacked) else dict(table)


def split_key(key: str) -> Key:
    """The parts of a dotted key. A part that holds a dot is written in quotes."""
    if not isinstance(key, str) or not re.fullmatch(_KEY, key):
        raise InputError(f"{key!r} is not a key. Write one such as market.price_cap.")
    return fold_key(tuple("".join(found) for found in re.findall(rf"{_PART}(?:\.|$)", key)))


def join_key(key: Iterable[object]) -> str:
    return ".".join(f'"{part}"' if "." in str(part) else str(part) for part in key)


def parse_assignment(text: str) -> tuple[str, Any]:
    """The key and the value of `KEY=VALUE`. The value is TOML, or else text."""
    if not (found := re.match(rf"({_KEY})=", text)):
        raise InputError(f"--set takes KEY=VALUE, such as market.price_cap=500, not {text!r}.")
    key, value = found[1], text[found.end() :].strip()
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError) as error:
        if value.startswith(("{", "[")):
            raise InputError(
                f"--set {key}: {value[:200]} is not valid TOML: {error}. Text in a table or a list "
                """needs quotes, as in --set 'learner={rule="sarsa"}'."""
            ) from None
        return key, value


def flatten(table: Mapping[str, Any], within: Key = ()) -> list[Change]:
    """The changes that a case, an event or a sweep lists.

    TOML reads `market.demand.mean = 7` as nested tables, so those change only the keys they hold.
    A quoted dotted key, such as `"market.demand"`, replaces its whole value.
    """
    changes: list[Change] = []
    for name, value in table.items():
        key = fold_key((*within, name)) if within else split_key(name)
        nested = isinstance(value, dict) and value and len(key) == len(within) + 1
        if nested and not _is_complete(key, value):
            changes += flatten(value, key)
        else:
            changes.append((key, value))
    return changes


def _is_complete(key: Key, table: Mapping[str, Any]) -> bool:
    """A lone `file` or `from` changes that key of the table and keeps the rest."""
    names = set(map(fold, table))
    if key[-1] in _POLICIES and key[0] != "market":
        return True
    return not _COMPLETE.isdisjoint(names - {"file", "from"} if len(names) == 1 else names)


def apply(data: Mapping[str, Any], changes: Iterable[Change]) -> dict[str, Any]:
    """A changed copy, which shares what did not change. A value of None removes its key."""
    changed = dict(data)
    for key, value in changes:
        if len(key) == 1 and key[0] in _LENGTHS and value is not None:
            changed = {name: changed[name] for name in changed if name not in _LENGTHS}
        changed = _put(changed, key, 0, value)
    return changed


def _put(holder: Any, key: Key, depth: int, value: Any) -> Any:
    if depth == len(key):
        return value
    name = key[depth]
    if isinstance(holder, list | tuple):
        rows, place = list(holder), _row(holder, key, depth)
        rows[place] = _put(rows[place], key, depth + 1, value)
        return rows
    table = _as_table(holder, key, depth)
    if name not in table and key[:depth] != ("agents",):
        name = match(name, table)
    if name == "rule" and depth == len(key) - 1 and value != table.get("rule"):
        table = _keys_of_rule(table, value)
    table[name] = _put(table.get(name), key, depth + 1, value)
    if table[name] is None:
        del table[name]
    return table


def _as_table(holder: Any, key: Key, depth: int) -> dict[str, Any]:
    if isinstance(holder, BaseModel | Mapping):
        return unpack(holder)
    if isinstance(holder, str | Path) and Path(holder).suffix:
        return {"file": holder}
    if hasattr(holder, "iloc"):
        return {"inline": holder}
    if holder is None:
        return {}
    raise InputError(
        f"{join_key(key)} cannot be set, because {join_key(key[:depth])} is {holder!r} and not a "
        "table. Set the whole of it."
    )


def _row(rows: list[Any] | tuple[Any, ...], key: Key, depth: int) -> int:
    """The row of this name, or at this position counting from 1."""
    names = [row.get("name") if isinstance(row, Mapping) else None for row in rows]
    name = key[depth] if key[depth] in names else match(key[depth], names)
    if name in names:
        return names.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(rows):
        return int(name) - 1
    known = [each for each in names if each] or range(1, len(rows) + 1)
    raise InputError(f"{join_key(key[:depth])} has no row {name!r}. {suggestion(name, known)}")


def _keys_of_rule(table: Mapping[str, Any], rule: Any) -> dict[str, Any]:
    """A learner keeps the settings that its new rule shares, and misspelt ones to be refused."""
    if not isinstance(rule, str) or (rule := match(rule, RULES)) not in RULES:
        return dict(table)
    kept = RULES[rule].known_keys()
    return {
        name: value
        for name, value in table.items()
        if name in kept or not any(name in each.known_keys() for each in RULES.values())
    }
