"""Figures that compare cells: a line or bars for one key, a heat map for two."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from marketsim.arrays import Floats
from marketsim.figures.panel import BENCHMARK, COLOURS, LEARNED, MUTED, Chart
from marketsim.figures.view import Metric
from marketsim.report.spelling import (
    Estimate,
    Speller,
    axis_label,
    in_sentence,
    short_key,
    spell_keys,
    spell_value,
)
from marketsim.report.study import Place, Study, benchmarks_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_METRICS, MOST_SLICES, MOST_BARS, MOST_TICKS, MOST_WRITTEN = 3, 4, 30, 10, 100
DASHES = ("--", ":", "-.", "--")


def comparisons(study: Study, metrics: Sequence[str] | None = None) -> list[Chart]:
    """By default, for the first few headline metrics that differ between cells."""
    if not study.levels:
        return []
    if metrics is None:
        metrics = study.compared[: MOST_METRICS if len(study.levels) < 3 else 1]
        drawn_with = {each for name in metrics for each in benchmarks_of(name, metrics)}
        metrics = [name for name in metrics if name not in drawn_with]
    charts = [chart for name in metrics for chart in _levels(study, name)]
    cases = [place for place in study.places if place.is_case]
    if cases and len(cases) <= MOST_BARS:
        for name in metrics[:2]:
            title = f"Change in {in_sentence(study.metric(name))}, from the baseline"
            draw = partial(_draw_changes, study, name, cases)
            charts.append(Chart(f"change-in-{name}", title, draw))
    return charts


def _is_numeric(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _levels(study: Study, name: str) -> list[Chart]:
    """The two keys with the most values span the figure, and each value of the rest gets one."""
    levels, label = study.levels, study.metric(name).label
    keys = sorted(levels, key=lambda key: (key in ("case", "part"), -len(levels[key])))
    if len(keys) == 1:
        line = _is_numeric(values := levels[keys[0]]) and len(values) > 2
        draw = partial(_draw_lines if line else _draw_bars, study, name, study.places, keys[0])
        return [Chart(f"sweep-{name}", f"{label} by {short_key(keys[0])}", draw)]
    across, down, *rest = keys
    few = down in ("case", "part") and len(levels[down]) <= len(COLOURS)
    plot = _draw_lines if few and _is_numeric(levels[across]) else _draw_heat_map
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
                partial(plot, study, name, places, across, down),
            )
        )
    return charts


def _scaled(metric: Metric, estimates: Sequence[Estimate]) -> Floats:
    """Rows of means, lows and highs, in the units of the axis."""
    numbers = np.array(estimates, float).reshape(-1, 3).T * (100 if metric.style == "share" else 1)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _names(values: Sequence[Any], letters: int = 32) -> list[str]:
    texts = [" ".join(spell_value(value).split()) for value in values]
    half = letters // 2
    return [text if len(text) <= letters else f"{text[:half]}…{text[1 - half :]}" for text in texts]


def _draw_lines(study: Study, name: str, places: Sequence[Place], *keys_and_axes: Any) -> None:
    *keys, axes = keys_and_axes
    metric, across = study.metric(name), keys[0]
    series = study.levels[keys[1]] if len(keys) > 1 else [None]
    for colour, level in zip(COLOURS, series, strict=False):
        own = [place for place in places if level is None or place.keys.get(keys[1]) == level]
        own.sort(key=lambda place: place.keys[across])
        x = [place.keys[across] for place in own]
        mean, low, high = _scaled(metric, [place.estimate(name) for place in own])
        spread = bool((high > low).any())
        label = "Mean, with 95% interval" if spread else metric.label
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        marker = "o" if len(x) <= MOST_BARS else None
        axes.plot(x, mean, color=colour, marker=marker, label=label if level is None else level)
    for dashes, other in zip(DASHES, benchmarks_of(name, study.known), strict=False):
        if len(series) == 1:
            mean = _scaled(metric, [place.estimate(other) for place in own])[0]
            axes.plot(x, mean, dashes, color=BENCHMARK, lw=1.2, label=study.metric(other).label)
    if _is_geometric(study.levels[across]):
        axes.set_xscale("log")
    elif len(study.levels[across]) <= 6 and all(v % 1 == 0 for v in study.levels[across]):
        axes.locator_params(axis="x", integer=True)
    axes.set(xlabel=short_key(across), ylabel=axis_label(metric))


def _is_geometric(values: Sequence[float]) -> bool:
    """Whether the values lie more evenly on a log scale."""
    ordered = np.sort(values)
    if ordered[0] <= 0 or ordered[-1] < 20 * ordered[0]:
        return False
    plain, logs = np.diff(ordered), np.diff(np.log(ordered))
    return bool(logs.max() / logs.sum() < plain.max() / plain.sum())


def _bars(axes: "Axes", names: Sequence[Any], numbers: Floats, spell: Speller, scale: int) -> None:
    mean, low, high = numbers
    rows = np.arange(len(mean))
    axes.barh(rows, mean, 0.6, color=LEARNED, alpha=0.85)
    if (high > low).any():
        axes.hlines(rows, low, high, color=BENCHMARK, linewidth=1.4, label="95% interval")
    for row, value, ends in zip(rows, mean, numbers.T, strict=True):
        if np.isfinite(value):
            side = -1 if value < 0 else 1
            axes.annotate(
                spell(value / scale),
                (side * np.nanmax(side * ends), row),
                (5 * side, 0),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
            )
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.margins(x=0.16)
    axes.set_yticks(rows.tolist(), _names(names, 44))
    slack = max(0, 4 - len(rows)) / 2  # so that two bars are not two slabs
    axes.set_ylim(len(rows) - 0.5 + slack, -0.5 - slack)


def _draw_bars(study: Study, name: str, places: Sequence[Place], key: str, axes: "Axes") -> None:
    metric = study.metric(name)
    if len(places) > MOST_BARS:
        axes.set_ylabel(f"The {MOST_BARS} highest of {len(places):,}")
        means = _scaled(metric, [place.estimate(name) for place in places])[0]
        places = [places[number] for number in np.argsort(-means)[:MOST_BARS]]
    estimates = [place.estimate(name) for place in places]
    spell = Speller(metric, [each.mean for each in estimates])
    names = [place.keys.get(key, "all") for place in places]
    _bars(axes, names, _scaled(metric, estimates), spell, 100 if metric.style == "share" else 1)
    for marker, other in zip("Dos^", benchmarks_of(name, study.known), strict=False):
        means = _scaled(metric, [place.estimate(other) for place in places])[0]
        rows, label = np.arange(len(means)) + 0.3, study.metric(other).label
        axes.plot(means, rows, marker, color=BENCHMARK, markerfacecolor="white", label=label)
    axes.set_xlabel(axis_label(metric))


def _draw_changes(study: Study, name: str, cases: Sequence[Place], axes: "Axes") -> None:
    metric, changes = study.metric(name), [place.change(name) for place in cases]
    spell = Speller(metric, [each.mean for each in changes], change=True)
    names = [study.name(place) for place in cases]
    _bars(axes, names, _scaled(metric, changes), spell, 100 if metric.style == "share" else 1)
    axes.set_xlabel(f"{axis_label(metric, change=True)}, less the baseline's")


def _draw_heat_map(
    study: Study, name: str, places: Sequence[Place], across: str, down: str, axes: "Axes"
) -> None:
    metric = study.metric(name)
    columns, rows = (
        sorted(values) if _is_numeric(values) else values[::order]
        for values, order in ((study.levels[across], 1), (study.levels[down], -1))
    )
    found = {(place.keys.get(down), place.keys.get(across)): place for place in places}
    nothing = Estimate(np.nan, np.nan, np.nan)
    estimates = [
        found[at].estimate(name) if at in found else nothing for at in product(rows, columns)
    ]
    grid = _scaled(metric, estimates)[0].reshape(len(rows), len(columns))
    # One scale for every slice, so that their colours can be compared.
    every = _scaled(metric, [place.estimate(name) for place in study.places])[0]
    low, high = np.fmin.reduce(every), np.fmax.reduce(every)
    edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    mesh = axes.pcolormesh(*edges, grid, vmin=low, vmax=high)
    axes.figure.colorbar(mesh, ax=axes, label=axis_label(metric)).outline.set_visible(False)
    if grid.size <= MOST_WRITTEN and len(columns) <= MOST_TICKS:
        spell = Speller(metric, [each.mean for each in estimates])
        for ((row, column), value), each in zip(np.ndenumerate(grid), estimates, strict=True):
            margin = spell.margin(each) if len(rows) <= 6 else ""
            ink = "white" if value < low + 0.6 * (high - low) else BENCHMARK
            text = f"{spell(each.mean)}\n{margin}".strip()
            axes.text(column, row, text, color=ink, ha="center", va="center", fontsize=8)
    for axis, values, key in ((axes.xaxis, columns, across), (axes.yaxis, rows, down)):
        step = (
            -(-len(values) // MOST_TICKS) if _is_numeric(values) else -(-len(values) // MOST_BARS)
        )
        axis.set_ticks(range(0, len(values), step), _names(values[::step]))
        axis.set_label_text(short_key(key))
    if sum(len(tick.get_text()) + 2 for tick in axes.get_xticklabels()) > 64:
        for tick in axes.get_xticklabels():
            tick.set(rotation=30, horizontalalignment="right", rotation_mode="anchor")
