"""A grid's figures: the map, with a value and the policy's arrows in each cell."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marketsim.figures.panel import BENCHMARK, Panel
from marketsim.figures.prediction import PREDICTION_PANELS
from marketsim.figures.view import View, spell_number
from marketsim.markets.grid.market import STEPS
from marketsim.markets.mdp.presentation import COURSE_PANELS
from marketsim.markets.presentation import Presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLACE = ["row", "column"]
WALL, SPECIAL = (0.3, 0.3, 0.3, 1), (0.98, 0.87, 0.72, 1)
LETTERED, ARROWED = 22, 80
"""Wider maps than these have no room for numbers, or for arrows."""


def _draw_map(view: View, axes: Axes, states: pd.DataFrame) -> None:
    """`states` has a `value` for each place and, if there is a policy to show, an `action`."""
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    if "stage" in states:
        states = states[states["stage"] == 1]
        axes.set_xlabel("At the first stage")
    cells = view.tables["cells"].merge(states, how="left", on=PLACE)
    shape = cells["row"].max(), cells["column"].max()
    kinds, values = (cells[name].to_numpy().reshape(shape) for name in ("kind", "value"))
    extent = (0.5, shape[1] + 0.5, shape[0] + 0.5, 0.5)
    shades = ListedColormap(colormaps["Blues"](np.linspace(0.02, 0.55, 64)))
    image = axes.imshow(np.ma.masked_invalid(values), shades, extent=extent)
    backdrop = np.zeros((*shape, 4))
    backdrop[kinds == "wall"], backdrop[np.isin(kinds, ("ends", "restarts"))] = WALL, SPECIAL
    axes.imshow(backdrop, extent=extent)
    span = max(shape[1], 1.75 * shape[0])
    if span <= LETTERED:
        axes.hlines(np.arange(1.5, shape[0]), *extent[:2], "white", linewidth=1)
        axes.vlines(np.arange(1.5, shape[1]), *extent[2:], "white", linewidth=1)
        _letter(axes, cells, min(11, 95 / span))
    else:
        axes.figure.colorbar(image, ax=axes, label="Value", shrink=0.8)
    if "action" in cells and span <= ARROWED:
        acting = cells.dropna(subset="action")
        down, across = 0.36 * np.array([STEPS[move] for move in acting["action"]]).T
        lift, scale = (0.1, 1) if span <= LETTERED else (0, 0.5)
        arrows: dict[str, Any] = {
            "angles": "xy",
            "scale_units": "xy",
            "units": "xy",
            "scale": scale,
        }
        places = acting["column"], acting["row"] - lift
        axes.quiver(*places, across, down, pivot="mid", width=0.03 / scale**1.5, **arrows)
    axes.locator_params(integer=True, nbins=14, min_n_ticks=1)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _letter(axes: Axes, cells: pd.DataFrame, size: float) -> None:
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": size, "color": BENCHMARK}
    below = 0.3 if "action" in cells else 0
    for cell in cells[cells["kind"] != "wall"].to_dict("records"):
        column, row = cell["column"], cell["row"]
        if cell["kind"] in ("ends", "restarts"):
            axes.text(column, row - 0.12, cell["symbol"], weight="bold", **style)
            axes.text(column, row + 0.3, _spell(cell["reward"]), **style)
            continue
        if cell["symbol"] != ".":
            axes.text(column - 0.35, row - 0.33, cell["symbol"], weight="bold", **style)
        if np.isfinite(cell["value"]):
            axes.text(column, row + below, _spell(cell["value"]), **style)


def _spell(value: float) -> str:
    return spell_number(round(value, 3), 3).replace("-", "−")


def _draw_optimal(view: View, axes: Axes) -> None:
    _draw_map(view, axes, view.tables["optimal_policy"])


def _draw_learned(view: View, axes: Axes) -> None:
    keys = [name for name in ("stage", *PLACE) if name in view.tables["comparison"]]
    chosen = view.tables["comparison"].rename(columns={"learned_action": "action"})
    _draw_map(view, axes, chosen.merge(view.tables["action_values"], on=[*keys, "action"]))


def _draw_predicted(view: View, axes: Axes) -> None:
    _draw_map(view, axes, view.tables["predictions"].rename(columns={"predicted_value": "value"}))


PRESENTATION = Presentation(
    panels=(
        *PREDICTION_PANELS,
        Panel("predicted-map", "Predicted values", _draw_predicted, ("predictions",)),
        Panel(
            "learned-map", "What the first replication learned", _draw_learned, ("action_values",)
        ),
        Panel("optimal-map", "The optimal values and moves", _draw_optimal, ("optimal_policy",)),
        *COURSE_PANELS,
    )
)
