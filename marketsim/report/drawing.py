"""One metric across several places, drawn as lines, bars or a heat map."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from marketsim.arrays import Floats
from marketsim.figures.panel import BENCHMARK, COLOURS, LEARNED, MUTED
from marketsim.figures.view import Metric
from marketsim.report.spelling import (
    UNKNOWN,
    Estimate,
    Speller,
    axis_label,
    short_key,
    spell_value,
)
from marketsim.report.study import Place, Study, benchmarks_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS, MOST_TICKS, MOST_WRITTEN = 30, 10, 100
DASHES = ("--", ":", "-.", "--")


def kind_of(metric: str) -> str:
    return metric.rpartition("_")[2]


def is_numeric(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _scaled(metric: Metric, estimates: Sequence[Estimate]) -> Floats:
    """Rows of means, lows and highs, in the units of the axis."""
    numbers = np.array(estimates, float).reshape(-1, 3).T * (100 if metric.style == "share" else 1)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _names(values: Sequence[Any], letters: int = 32) -> list[str]:
    texts = [" ".join(spell_value(value).split()) for value in values]
    half = letters // 2
    return [text if len(text) <= letters else f"{text[:half]}…{text[1 - half :]}" for text in texts]


def draw_lines(
    study: Study, name: str, places: Sequence[Place], keys: Sequence[str], axes: Axes
) -> None:
    """Along the first key, with a line for each value of any second."""
    metric, across = study.metric(name), keys[0]
    series = study.levels[keys[1]] if len(keys) > 1 else [None]
    ordered = sorted(places, key=lambda place: place.keys[across])
    lines = [
        [p for p in ordered if level is None or p.keys.get(keys[1]) == level] for level in series
    ]
    for colour, level, own in zip(COLOURS, series, lines, strict=False):
        x = [place.keys[across] for place in own]
        mean, low, high = _scaled(metric, [place.estimate(name) for place in own])
        spread = bool((high > low).any())
        label = "Mean, with 95% interval" if spread else metric.label
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        marker = "o" if len(x) <= MOST_BARS else None
        axes.plot(x, mean, color=colour, marker=marker, label=label if level is None else level)
    for dashes, other in zip(DASHES, benchmarks_of(name, study.known), strict=False):
        means = [_scaled(metric, [place.estimate(other) for place in own])[0] for own in lines]
        axes.plot([], [], dashes, color=BENCHMARK, lw=1.2, label=study.metric(other).label)
        shared = all(np.allclose(mean, means[0], equal_nan=True) for mean in means)
        for colour, mean in zip([BENCHMARK] if shared else COLOURS, means, strict=False):
            axes.plot(x, mean, dashes, color=colour, lw=1.2)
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


def _bars(axes: Axes, names: Sequence[Any], numbers: Floats, spell: Speller, scale: int) -> None:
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
    axes.use_sticky_edges = not (mean < 0).any()  # or labels would run into the names
    axes.margins(x=0.16)
    axes.set_yticks(rows.tolist(), _names(names, 44))
    slack = max(0, 4 - len(rows)) / 2  # so that two bars are not two slabs
    axes.set_ylim(len(rows) - 0.5 + slack, -0.5 - slack)


def draw_bars(
    study: Study, name: str, places: Sequence[Place], keys: Sequence[str], axes: Axes
) -> None:
    metric = study.metric(name)
    places = _highest(places, name, MOST_BARS, axes)
    estimates = [place.estimate(name) for place in places]
    spell = Speller(metric, [each.mean for each in estimates])
    names = [place.keys.get(keys[0], "all") for place in places]
    _bars(axes, names, _scaled(metric, estimates), spell, 100 if metric.style == "share" else 1)
    for marker, other in zip("Dos^", benchmarks_of(name, study.known), strict=False):
        means = _scaled(metric, [place.estimate(other) for place in places])[0]
        rows, label = np.arange(len(means)) + 0.3, study.metric(other).label
        axes.plot(means, rows, marker, color=BENCHMARK, markerfacecolor="white", label=label)
    axes.set_xlabel(axis_label(metric))


def draw_side_by_side(study: Study, names: Sequence[str], axes: Axes) -> None:
    metric, most = study.metric(names[0]), MOST_BARS // len(names)
    places = _highest(study.places, names[0], most, axes)
    rows, height = np.arange(len(places)), 0.8 / len(names)
    for number, name in enumerate(names):
        means = _scaled(metric, [place.estimate(name) for place in places])[0]
        axes.barh(
            rows - 0.4 + (number + 0.5) * height, means, height, label=study.metric(name).label
        )
    axes.set_yticks(rows.tolist(), _names([place.part for place in places]))
    axes.invert_yaxis()
    axes.set_xlabel(axis_label(metric._replace(label=kind_of(names[0]).capitalize())))


def _highest(places: Sequence[Place], name: str, most: int, axes: Axes) -> Sequence[Place]:
    """All of them in their order, if there is room."""
    if len(places) <= most:
        return places
    axes.set_ylabel(f"The {most} highest of {len(places):,}")
    order = np.argsort([-place.estimate(name).mean for place in places])
    return [places[number] for number in order[:most]]


def draw_changes(study: Study, name: str, cases: Sequence[Place], axes: Axes) -> None:
    metric, changes = study.metric(name), [place.change(name) for place in cases]
    spell = Speller(metric, [each.mean for each in changes], change=True)
    names = [study.name(place) for place in cases]
    _bars(axes, names, _scaled(metric, changes), spell, 100 if metric.style == "share" else 1)
    axes.set_xlabel(f"{axis_label(metric, change=True)}, less the baseline's")


def draw_heat_map(
    study: Study, name: str, places: Sequence[Place], keys: Sequence[str], axes: Axes
) -> None:
    metric, (across, down) = study.metric(name), keys
    columns, rows = (
        sorted(values) if is_numeric(values) else values[::order]
        for values, order in ((study.levels[across], 1), (study.levels[down], -1))
    )
    found = {(place.keys.get(down), place.keys.get(across)): place for place in places}
    estimates = [
        found[at].estimate(name) if at in found else UNKNOWN for at in product(rows, columns)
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
        step = -(-len(values) // MOST_TICKS) if is_numeric(values) else -(-len(values) // MOST_BARS)
        axis.set_ticks(range(0, len(values), step), _names(values[::step]))
        axis.set_label_text(short_key(key))
    if sum(len(tick.get_text()) + 2 for tick in axes.get_xticklabels()) > 64:
        for tick in axes.get_xticklabels():
            tick.set(rotation=30, horizontalalignment="right", rotation_mode="anchor")
