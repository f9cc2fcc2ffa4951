"""Checking settings, with messages that name the key and the remedy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from marketsim.errors import InputError, MarketsimError, suggestion
from marketsim.experiments.changes import Key, Unpacked, join_key
from marketsim.experiments.spelling import respell

LISTED_FAULTS = 5
SHOWN_CHARACTERS = 60


@contextmanager
def located(place: str) -> Iterator[None]:
    """Begin the message of any fault with where it was found."""
    try:
        yield
    except MarketsimError as error:
        if place:
            error.args = (f"{place}: {error}",)
        raise


def validate[Kind: BaseModel](kind: type[Kind], given: Any, key: Key, folder: Path) -> Kind:
    """The settings of the table at `key`. Paths in it are relative to `folder`."""
    if isinstance(given, Mapping):
        given = {name: _repacked(value, (*key, name), folder) for name, value in given.items()}
    try:
        return kind.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        fault = InputError(describe(error, given, key))
    # Arrays and DataFrames among the values would not answer to `!=`.
    if repr(respelled := respell(given, kind)) != repr(given):
        return validate(kind, respelled, key, folder)
    raise fault


def _repacked(value: Any, key: Key, folder: Path) -> Any:
    inner = isinstance(value, Unpacked) and len(key) > 1
    return validate(value.kind, value, key, folder) if inner else value


def describe(error: ValidationError, given: Any, key: Key = ()) -> str:
    """A line for each wrong key."""
    by_key: dict[Key, list[ErrorDetails]] = {}
    for fault in error.errors(include_url=False):
        by_key.setdefault((*key, *_user_key(fault, given)), []).append(fault)
    # A setting with several forms fails once for each. The form that got furthest was meant.
    lines = [
        f"{join_key(place)}: {_explain(faults)}" if place else _explain(faults)
        for place, faults in by_key.items()
        if not all(map(_is_wrong_form, faults))
        or not any(other[: len(place)] == place != other for other in by_key)
    ]
    more = len(lines) - LISTED_FAULTS
    return "\n".join(lines[:LISTED_FAULTS] + [f"There are {more:,} more faults."] * (more > 0))


def _user_key(fault: ErrorDetails, given: Any) -> Iterator[str]:
    """The fault's place, without the names that pydantic gives to a union's members."""
    for depth, part in enumerate(fault["loc"], 1):
        if isinstance(given, Mapping) and part in given:
            given = given[part]
            yield str(part)
        elif isinstance(given, list | tuple) and isinstance(part, int) and part < len(given):
            given = given[part]
            yield str(part + 1)
        elif depth == 1 or (fault["type"] == "missing" and depth == len(fault["loc"])):
            yield str(part)


def _is_wrong_form(fault: ErrorDetails) -> bool:
    kind = fault["type"]
    return kind.endswith(("_type", "_parsing")) or kind in ("is_instance_of", "literal_error")


def _explain(faults: list[ErrorDetails]) -> str:
    telling = [fault for fault in faults if not _is_wrong_form(fault)]
    fault = min(telling or faults, key=lambda each: "unknown key" in each["msg"])
    context, value = fault.get("ctx", {}), fault["input"]
    if fault["type"] == "missing":
        return "this key is needed. Add it."
    if fault["type"] in ("value_error", "assertion_error"):
        text = str(context.get("error", fault["msg"]))
        return text if text.endswith((".", "?")) else f"{text}."
    if fault["type"] == "union_tag_invalid":
        known = context["expected_tags"].replace("'", "").split(", ")
        return f"there is no {context['tag']!r}. {suggestion(context['tag'], known)}"
    if fault["type"] == "union_tag_not_found":
        return f"it needs the key {context['discriminator']}."
    wanted = " or ".join(dict.fromkeys(map(_wanted, [fault] if telling else faults)))
    shown = repr(value)
    shown = shown if len(shown) <= SHOWN_CHARACTERS else f"{shown[:SHOWN_CHARACTERS]}..."
    return f"{shown} will not do. Give {wanted}."


_FORMS = {
    "float": "a number",
    "finite": "a finite number",
    "int": "a whole number",
    "bool": "true or false",
    "string_type": "text",
    "list": "a list",
    "tuple": "a list",
    "dict": "a table",
    "model": "a table",
    "path": "a file name",
    "callable": "a Python function",
}


def _wanted(fault: ErrorDetails) -> str:
    kind, context = fault["type"], fault.get("ctx", {})
    if kind in ("too_short", "too_long"):
        bound = "at least" if kind == "too_short" else "at most"
        return f"{bound} {context.get('min_length', context.get('max_length')):,} of them"
    if form := _FORMS.get(kind) or _FORMS.get(kind.partition("_")[0]):
        return form
    text = fault["msg"].removeprefix("Input should be ")
    return f"a number {text}" if kind.startswith(("greater", "less")) else text
