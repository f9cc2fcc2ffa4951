"""The course of learning, in any market."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim.figures.panel import BENCHMARK, COLOURS, Panel, draw_spread
from marketsim.figures.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLOCKS = 50
SPREAD = "Median, and middle 80%"


def draw_gaps(views: Mapping[str, View], axes: Axes) -> None:
    """A line for each view, under its label. A lone one also gets its spread."""
    courses = {label: 100 * view.course("optimality_gap") for label, view in views.items()}
    for colour, (label, course) in zip(COLOURS, courses.items(), strict=False):
        known = _shared_rows(course)
        if len(views) == 1:
            draw_spread(axes, known, label)
        else:
            axes.plot(known.median(axis=1), color=colour, label=label)
    gaps = np.concatenate([np.asarray(line.get_ydata(), float) for line in axes.lines])
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    if len(gaps) and gaps.max() > 30 * (least := max(gaps.min(), 0.1)):
        plain = 10 ** np.floor(np.log10(least))
        axes.set_yscale("symlog", linthresh=plain)
        axes.set_ylim(-0.1 * plain, 2 * axes.dataLim.y1)
    else:
        top = 1.1 * axes.dataLim.y1 if axes.dataLim.y1 > 0 else 1
        axes.set_ylim(-0.02 * top, top)
    unit = next(iter(views.values())).unit
    label = "Gap to the optimum (%)" if len(views) == 1 else "Median gap to the optimum (%)"
    axes.set(xscale="log", xlabel=f"{unit.capitalize()}s of learning", ylabel=label)


def draw_rewards(views: Mapping[str, View], axes: Axes) -> None:
    """The same for rewards with exploration on, as costs if the market speaks of those."""
    first = next(iter(views.values()))
    noun, sign = ("cost", -1) if first.has("optimal_cost") else ("reward", 1)
    for colour, (label, view) in zip(COLOURS, views.items(), strict=False):
        course = pooled(view.course("training_reward"), BLOCKS)
        if len(views) == 1:
            draw_spread(axes, sign * course, label)
        else:
            axes.plot(sign * course.mean(axis=1), color=colour, label=label)
    optima = {_optimal_reward(view) for view in views.values()}
    if len(optima) == 1 and (optimum := optima.pop()) is not None:
        axes.axhline(sign * optimum, color=BENCHMARK, ls="--", lw=1.2, label="Optimum")
    name = noun.capitalize() if len(views) == 1 else f"Mean {noun}"
    axes.set(xlabel=f"{first.unit.capitalize()}s of learning", ylabel=f"{name} per {first.unit}")


def pooled(course: pd.DataFrame, most: int) -> pd.DataFrame:
    """Means over blocks that end at the index, merged into `most` at most.

    The first blocks are a period or two long, and their noise would swamp a figure. A
    replication that has stopped keeps its last mean.
    """
    course = course.bfill().ffill()
    if course.empty:
        return course
    ends = course.index.to_numpy()
    kept = [0]
    for end in ends.tolist():
        if end - kept[-1] >= ends[-1] / most or end == ends[-1]:
            kept.append(end)
    totals = course.mul(np.diff(ends, prepend=0), axis=0).cumsum().loc[kept[1:]]
    means = np.diff(totals, axis=0, prepend=0) / np.diff(kept)[:, None]
    return pd.DataFrame(means, totals.index, totals.columns)


def _shared_rows(course: pd.DataFrame) -> pd.DataFrame:
    """Without the counts at which most replications have no value, so that few speak for all."""
    return course[2 * course.count(axis=1) > course.shape[1]]


def _optimal_reward(view: View) -> float | None:
    """None unless the optimum is in the same terms as the rewards, and holds throughout."""
    scenario = view.scenario
    ends = view.has("finish_probability") or bool(scenario.get("horizon"))
    if scenario.get("discount") not in (None, 1) or scenario.get("events"):
        return None
    best = -view.mean("optimal_cost") if view.has("optimal_cost") else view.mean("optimal_value")
    return best if np.isfinite(best) and ends == (view.unit == "episode") else None


def _draw_gap(view: View, axes: Axes) -> None:
    draw_gaps({SPREAD: view}, axes)


def _draw_reward(view: View, axes: Axes) -> None:
    draw_rewards({SPREAD: view}, axes)


GAP_CURVE = Panel("learning-curve", "How the gap closes", _draw_gap, ("optimality_gap",))
REWARD_CURVE = Panel(
    "training-reward", "While learning, with exploration on", _draw_reward, ("training_reward",)
)
