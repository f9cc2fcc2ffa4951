"""Which figures compare cells: a line or bars for one key, a heat map for two."""

from collections.abc import Sequence
from functools import partial
from itertools import product, takewhile

import numpy as np

from marketsim.figures.panel import COLOURS, Chart
from marketsim.report.drawing import (
    MOST_BARS,
    draw_bars,
    draw_changes,
    draw_heat_map,
    draw_lines,
    draw_side_by_side,
    is_numeric,
    kind_of,
)
from marketsim.report.spelling import (
    in_sentence,
    short_key,
    spell_keys,
)
from marketsim.report.study import Study, benchmarks_of

MOST_METRICS, MOST_SLICES, MOST_SIDE_BY_SIDE = 3, 4, 4


def comparisons(study: Study, metrics: Sequence[str] | None = None) -> list[Chart]:
    """By default, for the first few headline metrics that differ between cells."""
    if not study.levels:
        return []
    if metrics is None and study.only_parts and len(alike := _alike(study)) > 1:
        title = f"{kind_of(alike[0]).capitalize()} by {short_key('part')}"
        return [Chart("by-part", title, partial(draw_side_by_side, study, alike))]
    if metrics is None:
        metrics = study.compared[: MOST_METRICS if len(study.levels) < 3 else 1]
        drawn_with = {each for name in metrics for each in benchmarks_of(name, metrics)}
        metrics = [name for name in metrics if name not in drawn_with]
    charts = [chart for name in metrics for chart in _levels(study, name)]
    cases = [place for place in study.places if place.is_case]
    if cases and len(cases) <= MOST_BARS:
        moved = [name for name in metrics if any(abs(case.change(name).mean) > 0 for case in cases)]
        for name in moved[:2]:
            title = f"Change in {in_sentence(study.metric(name))}, from the baseline"
            draw = partial(draw_changes, study, name, cases)
            charts.append(Chart(f"change-in-{name}", title, draw))
    return charts


def _alike(study: Study) -> list[str]:
    """The first few headline metrics that measure one thing, such as the costs of several rules."""
    kinds = [
        (kind_of(name), *study.metric(name)[2:]) for name in study.compared[:MOST_SIDE_BY_SIDE]
    ]
    return study.compared[: len(list(takewhile(lambda kind: kind == kinds[0], kinds)))]


def _levels(study: Study, name: str) -> list[Chart]:
    """The two keys with the most values span the figure, and each value of the rest gets one."""
    levels, label = study.levels, study.metric(name).label
    keys = sorted(levels, key=lambda key: (key in ("case", "part"), -len(levels[key])))
    if len(keys) == 1:
        line = is_numeric(values := levels[keys[0]]) and len(values) > 2
        draw = partial(draw_lines if line else draw_bars, study, name, study.places, keys)
        return [Chart(f"sweep-{name}", f"{label} by {short_key(keys[0])}", draw)]
    across, down, *rest = keys
    few = down in ("case", "part") and len(levels[down]) <= len(COLOURS)
    plot = draw_lines if few and is_numeric(levels[across]) else draw_heat_map
    title, charts = f"{label} by {short_key(across)} and {short_key(down)}", []
    slices = list(product(*(levels[key] for key in rest)))
    picked = np.unique(np.linspace(0, len(slices) - 1, MOST_SLICES).round().astype(int))
    for number in picked.tolist():
        fixed = dict(zip(rest, slices[number], strict=True))
        places = [place for place in study.places if fixed.items() <= place.keys.items()]
        charts.append(
            Chart(
                f"sweep-{name}{f'-{number + 1}' if fixed else ''}",
                f"{title}: {spell_keys(fixed)}" if fixed else title,
                partial(plot, study, name, places, (across, down)),
            )
        )
    return charts
