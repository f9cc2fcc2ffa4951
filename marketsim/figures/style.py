"""The house style. This module imports Matplotlib, so import it only when there is work for it."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any, Literal

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import (
    AutoLocator,
    FuncFormatter,
    LogFormatter,
    LogLocator,
    NullLocator,
    ScalarFormatter,
)

from marketsim.figures.panel import BENCHMARK, COLOURS, Chart

WIDTH, HEIGHT, DOTS_PER_INCH = 6.4, 4.0, 160
TITLE_LETTERS = 64
TICKS = 6
"""The most steps along an axis. Ticks take longer to make than all else in a figure."""
_INK, _RULE, _GRID = "#444444", "#bbbbbb", "#e8e8e8"

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names come from users' files, and "$" is money
    "text.color": BENCHMARK,
    "font.size": 9,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares measuring every tick once more
    "axes.titlepad": 10,
    "axes.labelcolor": _INK,
    "axes.edgecolor": _RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": _GRID,
    "grid.linewidth": 0.7,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "xtick.color": _RULE,
    "ytick.color": _RULE,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "image.cmap": "viridis",
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.08,
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # A name in a script that the font lacks is still spelled out in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from", UserWarning)
        yield


class HouseFigure(Figure):
    """A figure that keeps the style when it is drawn later, and shows in Jupyter without pyplot."""

    def draw(self, renderer: Any) -> None:
        with house_style():  # ticks are made as they are drawn
            super().draw(renderer)

    def png(self) -> bytes:
        buffer = io.BytesIO()
        # `savefig` would draw it twice.
        canvas: Any = FigureCanvasAgg(self)
        canvas.print_png(buffer, pil_kwargs={"compress_level": 3})
        return buffer.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": round(100 * self.get_figwidth())}


def figure_of(charts: Sequence[Chart], dots_per_inch: float = DOTS_PER_INCH) -> HouseFigure:
    """The charts in one figure, two abreast."""
    columns = min(len(charts), 2) or 1
    rows = -(-len(charts) // columns) or 1
    with house_style():
        size = WIDTH * columns, HEIGHT * rows
        # A constrained layout measures everything twice, which one chart alone does not need.
        layout: TightLayoutEngine | Literal["constrained"]
        layout = TightLayoutEngine(pad=0.8) if len(charts) == 1 else "constrained"
        figure = HouseFigure(figsize=size, dpi=dots_per_inch, layout=layout)
        for place, chart in enumerate(charts, 1):
            axes = figure.add_subplot(rows, columns, place)
            chart.draw(axes)
            axes.set_title(fill(chart.title, TITLE_LETTERS))
            _finish(axes)
        for axes in figure.axes:
            _spell_ticks(axes.xaxis)
            _spell_ticks(axes.yaxis)
    return figure


def _finish(axes: Axes) -> None:
    if axes.images or any(type(drawn).__name__ == "QuadMesh" for drawn in axes.collections):
        axes.grid(False)
    for axis in (axes.xaxis, axes.yaxis):
        if not isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
            axis.grid(False)  # names, not numbers
    handles, labels = axes.get_legend_handles_labels()
    if labels and axes.get_legend() is None:
        # Under the axis's label, where it can hide no data.
        lines = -(-len(labels) // max(1, 84 // (max(map(len, labels)) + 6)))
        axes.legend(
            handles,
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4.2 if axes.get_xlabel() else 2.4,
            ncols=-(-len(labels) // lines),
            columnspacing=1.4,
            handlelength=1.8,
        )


def _spell_ticks(axis: Axis) -> None:
    """Plain numbers, in place of offsets and of powers of ten that need mathtext."""
    if not isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
        return
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log" and high < 30 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    if axis.get_scale() != "linear" and sum(low <= x <= high for x in axis.get_majorticklocs()) < 2:
        axis.set_major_locator(AutoLocator())
    if type(locator := axis.get_major_locator()) is AutoLocator:
        locator.set_params(nbins=TICKS)
    axis.set_major_formatter(FuncFormatter(_speller(max(abs(low), abs(high)))))
    axis.set_minor_locator(NullLocator())


def _speller(largest: float) -> Callable[[float, int], str]:
    steps = ((1e9, "bn"), (1e6, "M"), (1e3, "k")) if largest >= 1e5 else ()

    def spell(value: float, place: int) -> str:
        size, suffix = next((step for step in steps if abs(value) >= step[0]), (1, ""))
        shown = 0.0 if abs(value) < 1e-14 * largest else value / size
        return f"{shown:,.8g}{suffix}".replace("-", "−")

    return spell
