"""A figure that a market offers. Drawing code needs no import of Matplotlib at run time."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from marketsim.figures.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEARNED, BENCHMARK, ACCENT, MUTED = "#0072b2", "#222222", "#d55e00", "#999999"
COLOURS = (LEARNED, ACCENT, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4c9b", "#8c6d31")
"""For several series. Lines without a colour take these in turn."""


class Chart(NamedTuple):
    """A panel with its data."""

    name: str
    title: str
    draw: Callable[[Axes], None]


class Panel(NamedTuple):
    """One chart. `draw` labels its axes with units; the title and the legend are added for it."""

    name: str
    """Its file's name, without a suffix."""
    title: str
    draw: Callable[[View, Axes], None]
    needs: tuple[str, ...] = ()
    """It is left out unless the results have all of these tables or metrics."""

    def suits(self, view: View) -> bool:
        return all(need in view.tables or need in view.metrics for need in self.needs)

    def of(self, view: View) -> Chart:
        return Chart(self.name, self.title, partial(self.draw, view))


def draw_spread(axes: Axes, course: pd.DataFrame, label: str, colour: str = LEARNED) -> None:
    """The median of the columns over the index, in a band that holds the middle 80% of them."""
    low, middle, high = course.quantile([0.1, 0.5, 0.9], axis=1).to_numpy()
    if course.shape[1] == 1:
        label = label.replace("Median, and middle 80%", "One replication")
    axes.fill_between(course.index, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(course.index, middle, color=colour, label=label)
