"""Predicted values against exact ones, in any market with one agent."""

from typing import TYPE_CHECKING

from marketsim.figures.panel import BENCHMARK, LEARNED, Panel, draw_spread
from marketsim.figures.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 5_000


def _draw_predictions(view: View, axes: Axes) -> None:
    table = view.tables["predictions"].dropna(subset="exact_value")
    table = table.iloc[:: 1 + len(table) // MOST_POINTS]
    middle = table["exact_value"].mean()
    axes.axline((middle, middle), slope=1, color=BENCHMARK, linewidth=0.9, label="No error")
    axes.plot(table["exact_value"], table["predicted_value"], "o", color=LEARNED, label="A state")
    axes.set(xlabel="Exact value", ylabel="Predicted value")


def _draw_error(view: View, axes: Axes) -> None:
    draw_spread(axes, view.course("value_error").dropna(), "Median, and middle 80%")
    axes.set(xscale="log", xlabel=f"{view.unit.capitalize()}s of learning")
    axes.set(ylabel="Root mean square error", ylim=(0, None))


PREDICTION_PANELS = (
    Panel("value-error", "How the error falls", _draw_error, ("value_error",)),
    Panel(
        "predictions", "The first replication's predictions", _draw_predictions, ("predictions",)
    ),
)
