"""Write docs/keys.md and docs/metrics.md from the settings and metrics that the code declares."""

import json
from collections import abc
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from marketsim import Scenario
from marketsim.learning.rule import Rule
from marketsim.learning.rules import RULES
from marketsim.markets import MARKETS
from marketsim.markets.metrics import SHARED_METRICS
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Settings

WORDS = {bool: "true or false", int: "integer", float: "number", str: "text", Path: "path"}
BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
MADE_BY = "<!-- Made by `python docs/make_reference.py`. Edit the code, not this page. -->"

KEYS_OPENING = """\
Every key of a scenario file. The Python API takes the same names. An unknown key is an error, and
paths are relative to the file.

- A grid of numbers is a list, or `{ from, to, count }`.
- A table is a list of inline rows, a file name, or `{ file, ... }`: see [tables](tables.md).
- A schedule is a number or a formula in `t`, `T` and `n`: see [rules](rules.md).
"""
METRICS_OPENING = """\
Unless its name says training, a metric describes the final policy with exploration off. It is
computed exactly from the known model; where the model is too large for that, it is simulated and a
note in the results says so. Shares are fractions of 1 in tables and JSON. Money is in the
scenario's own currency. In a run, `optimal_NAME` is the metric `NAME` at the optimum.
"""


def row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def table(headings, rows):
    return (
        "\n".join([row(*headings), "|---" * len(headings) + "|", *(row(*r) for r in rows)]) + "\n"
    )


def summary(kind):
    return " ".join((kind.__doc__ or "").split("\n\n")[0].split())


def limits(marks):
    found = []
    for mark in marks:
        found += limits(getattr(mark, "metadata", ()))
        for name, sign in BOUNDS.items():
            if (bound := getattr(mark, name, None)) is not None and bound < 2**60:
                found.append(f"{sign} {bound:,}")
    return found


def forms(annotation, nested, marks=()):
    """The forms that a value may take in a file. Adds the settings classes met to `nested`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return forms(arguments[0], nested, (*marks, *arguments[1:]))
    if origin in (Union, UnionType):
        each = (forms(one, nested, marks) for one in arguments if one is not NoneType)
        return list(dict.fromkeys(form for found in each for form in found))
    if origin is Literal:
        return [f"`{json.dumps(value)}`" for value in arguments]
    if origin in (tuple, list, abc.Sequence):
        inner = forms(arguments[0], nested) if arguments else []
        return [f"list ({', '.join(inner)})" if inner else "list"]
    if origin in (dict, abc.Mapping):
        inner = forms(arguments[1], nested) if arguments else []
        return [f"table by name ({', '.join(inner)})" if inner else "table"]
    if annotation in WORDS:
        bounds = limits(marks) if annotation in (int, float) else []
        return [" ".join([WORDS[annotation], " and ".join(bounds)]).strip()]
    if annotation in (Rule, MarketSettings):
        return ["table"]
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        if annotation not in nested:
            nested.append(annotation)
        return [f"[{annotation.__name__}](#{annotation.__name__.lower()})"]
    return []


def spell(value):
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_defaults=True)
    return f"`{json.dumps(value, ensure_ascii=False, default=str)}`"


def key_rows(kind, nested, keys):
    for name, field in kind.model_fields.items():
        if name in keys:
            default = field.get_default(call_default_factory=True)
            shown = "" if default is None or default in ((), {}, [], "") else None
            yield (
                f"`{field.alias or name}`",
                ", ".join(forms(field.annotation, nested, field.metadata)),
                "required" if field.is_required() else spell(default) if shown is None else "",
                field.description or "",
            )


def key_table(kind, nested, keys=None):
    keys = kind.model_fields.keys() - {"rule"} if keys is None else keys
    rows = list(key_rows(kind, nested, keys))
    return table(("Key", "Takes", "Default", "Meaning"), rows) if rows else ""


def rule_sections(nested):
    """Keys that several rules share are listed once, with the rules that take them."""
    takers = {}
    for name, kind in RULES.items():
        for key, field in kind.model_fields.items():
            if key != "rule":
                takers.setdefault((key, field.description, repr(field.default)), []).append(name)
    groups = {}
    for (key, *_), names in takers.items():
        groups.setdefault(tuple(names), set()).add(key)
    yield table(("`rule`", "What it does"), [(f"`{n}`", summary(k)) for n, k in RULES.items()])
    for names, keys in sorted(groups.items(), key=lambda group: -len(group[0])):
        yield "### Keys of " + ", ".join(f"`{name}`" for name in names) + "\n"
        yield key_table(RULES[names[0]], nested, keys)


def keys_page():
    nested = []
    parts = [MADE_BY, "# Scenario keys\n", KEYS_OPENING, "## The top of a scenario\n"]
    parts += [key_table(Scenario, nested), "## `[learner]` and `[agents.NAME]`\n"]
    parts += [*rule_sections(nested), "## `[market]`\n"]
    for name, kind in MARKETS.items():
        own = "".join(f", `{key}` = {spell(v)}" for key, v in kind.learner_defaults.items())
        for rule, defaults in kind.rule_defaults.items():
            own += f". Its `{rule}` defaults to "
            own += ", ".join(f"`{key}` = {spell(v)}" for key, v in defaults.items())
        parts += [
            f"### `{name}`\n",
            f'{summary(kind)} Its learners default to `rule` = `"{kind.default_rule}"`{own}.\n',
            key_table(kind, nested, kind.model_fields.keys() - {"kind"}),
        ]
    parts.append("## Inner tables\n")
    for kind in nested:  # the list grows as its tables are read
        parts += [f"### {kind.__name__}\n", f"{summary(kind)}\n", key_table(kind, nested)]
    return "\n".join(parts)


def metric_table(metrics):
    rows = [
        (f"`{name}`", metric.unit or "share" * (metric.style == "share"), metric.definition)
        for name, metric in metrics.items()
    ]
    return table(("Metric", "Unit", "Definition"), rows)


def metrics_page():
    parts = [MADE_BY, "# Metrics\n", METRICS_OPENING, "## Any market\n"]
    parts.append(metric_table(SHARED_METRICS))
    for name, kind in MARKETS.items():
        if kind.presentation.metrics:
            parts += [f"## `{name}`\n", metric_table(kind.presentation.metrics)]
    return "\n".join(parts)


PAGES = {"keys.md": keys_page, "metrics.md": metrics_page}

if __name__ == "__main__":
    for page, make in PAGES.items():
        Path(__file__).with_name(page).write_text(make(), encoding="utf-8")
