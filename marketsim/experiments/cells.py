"""The cells of an experiment: each case at each combination of the swept values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from marketsim.errors import InputError
from marketsim.experiments.changes import Change, Key, apply, flatten, join_key
from marketsim.experiments.plain import spell
from marketsim.experiments.scenario import Scenario, Source
from marketsim.experiments.validation import located, validate
from marketsim.settings import Span

BASELINE = "baseline"
"""The `case` of the scenario as it stands."""
MAX_CELLS = 10_000
MAX_TOTAL_REPLICATIONS = 5_000_000


@dataclass(frozen=True)
class Cell:
    """One scenario of the experiment, with no sweep and no cases."""

    keys: dict[str, Any]
    """Its `case` and its swept values, as the tables show them."""
    scenario: Scenario
    reference: int | None
    """The number of the cell that it is compared with."""

    @property
    def label(self) -> str:
        return describe_cell(self.keys)


def describe_cell(keys: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in keys.items())


def expand(source: Source) -> list[Cell]:
    """The baseline's cells come first, and the last swept key changes fastest."""
    sweep, cases = _sweep(source), _cases(source)
    points = math.prod(map(len, sweep.values()))
    if points * len(cases) > MAX_CELLS:
        raise InputError(
            f"The `sweep` and `cases` make {points * len(cases):,} cells, and the limit is "
            f"{MAX_CELLS:,}. Sweep fewer values."
        )
    _refuse_overlap(sweep, cases)
    base = {key: value for key, value in source.data.items() if key not in ("sweep", "cases")}
    axes = [list(zip(values, _labels(key, values), strict=True)) for key, values in sweep.items()]
    cells: list[Cell] = []
    for (case, changes), point in product(cases.items(), product(*axes)):
        keys = {"case": case} if len(cases) > 1 else {}
        keys |= {join_key(key): label for key, (_, label) in zip(sweep, point, strict=True)}
        swept = [(key, value) for key, (value, _) in zip(sweep, point, strict=True)]
        with located(describe_cell(keys)):
            scenario = validate(Scenario, apply(base, [*changes, *swept]), (), source.folder)
            if scenario.sweep or scenario.cases:
                raise InputError("a cell cannot have a `sweep` or `cases` of its own.")
        reference = len(cells) % points if len(cases) > 1 else 0
        cells.append(Cell(keys, scenario, reference if reference != len(cells) else None))
    return cells


def _sweep(source: Source) -> dict[Key, list[Any]]:
    table = source.data.get("sweep", {})
    if not isinstance(table, Mapping):
        raise InputError('sweep: give a table, such as { "market.price_cap" = [100, 200] }.')
    sweep = {}
    for key, values in flatten(table):
        if isinstance(values, Span) or (isinstance(values, Mapping) and "from" in values):
            span = validate(Span, values, ("sweep", *key), source.folder)
            spaced = [float(f"{x:.12g}") for x in np.linspace(span.first, span.last, span.count)]
            values = spaced if any(x % 1 for x in spaced) else [int(x) for x in spaced]
        if isinstance(values, np.ndarray):
            values = values.tolist()
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError(
                f"sweep.{join_key(key)}: give a list of values, or {{ from, to, count }}."
            )
        if len(values) > MAX_CELLS:
            raise InputError(f"sweep.{join_key(key)}: give {MAX_CELLS:,} values at most.")
        sweep[key] = list(values)
    return sweep


def _cases(source: Source) -> dict[str, list[Change]]:
    table = source.data.get("cases", {})
    if not isinstance(table, Mapping) or not all(isinstance(x, Mapping) for x in table.values()):
        raise InputError("cases: give each case a table of changes, headed [cases.NAME].")
    if table.get(BASELINE):
        raise InputError(f"cases.{BASELINE}: that names the scenario as it stands. Rename it.")
    return {BASELINE: []} | {name: flatten(changes) for name, changes in table.items()}


def _refuse_overlap(sweep: Mapping[Key, Any], cases: Mapping[str, list[Change]]) -> None:
    for name, changes in cases.items():
        for (key, _), swept in product(changes, sweep):
            if key[: len(swept)] == swept:
                raise InputError(
                    f"cases.{name}: the sweep would overwrite {join_key(key)}. "
                    "Change it in the case or in the sweep, not in both."
                )


def _labels(key: Key, values: list[Any]) -> list[Any]:
    """The values as one column holds them: all numbers, all truth values, or all text."""
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    kinds = {type(value) for value in values}
    if not (kinds <= {int, float} or kinds == {bool}):
        values = [value if isinstance(value, str) else spell(value) for value in values]
    if len(set(values)) < len(values):
        raise InputError(f"sweep.{join_key(key)}: two values are alike. Give each once.")
    return [float(value) for value in values] if kinds == {int, float} else values
