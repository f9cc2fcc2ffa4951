"""Value iteration against policy iteration, iteration by iteration."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim import dp
from marketsim.figures.panel import Chart, Panel
from marketsim.figures.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

METHODS: tuple[dp.Method, ...] = ("value-iteration", "policy-iteration")
TIE = 1e-8
"""An action counts as optimal if it falls short by less than this share of the values."""
LEAST_ERROR = 1e-6
"""The figure is linear below this share of the first error, so that it can show 0."""


def compare_solvers(model: dp.Model, discount: float | None = None) -> pd.DataFrame:
    """A row for each `method` and `iteration`.

    `error` is the largest distance of a value from the optimum, and `wrong_share` the share of
    states whose action is not optimal.
    """
    rows = []
    for method in METHODS:
        solution = dp.solve(model, discount, method=method, keep_iterations=True)
        finite = np.isfinite(solution.values)
        tie = TIE * np.abs(solution.values[finite]).max() + 2 * solution.error_bound
        for number, (policy, values) in enumerate(solution.history, 1):
            error = np.abs(values[finite] - solution.values[finite]).max()
            wrong = solution.shortfalls[model.first_pair[:-1] + policy] > tie
            rows.append((method, number, error, wrong.mean()))
    return pd.DataFrame(rows, columns=["method", "iteration", "error", "wrong_share"])


def _draw(iterations: pd.DataFrame, axes: Axes) -> None:
    for method, rows in iterations.groupby("method", sort=False):
        name = str(method).replace("-", " ").capitalize()
        right = rows[rows["wrong_share"][::-1].cummax()[::-1] == 0].head(1)
        label = "".join(f": optimal policy from iteration {first}" for first in right["iteration"])
        marker = "." if len(rows) <= 60 else ""
        (line,) = axes.plot(rows["iteration"], rows["error"], marker=marker, label=name + label)
        axes.plot(right["iteration"], right["error"], "o", ms=9, mfc="none", color=line.get_color())
    errors = iterations["error"][np.isfinite(iterations["error"])]
    least = 10 ** np.floor(np.log10(LEAST_ERROR * (errors.max() or 1)))
    axes.set_yscale("symlog", linthresh=least)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Iteration", ylabel="Largest error of a value", ylim=(-least / 3, None))


TITLE = "Value iteration against policy iteration"


def _draw_table(view: View, axes: Axes) -> None:
    _draw(view.tables["iterations"], axes)


SOLVERS = Panel("solvers", TITLE, _draw_table, ("iterations",))


def plot_solvers(model: dp.Model, discount: float | None = None) -> Figure:
    """The figure of `compare_solvers`. A ring marks where the policy becomes optimal for good."""
    from marketsim.figures.style import figure_of

    return figure_of([Chart("solvers", TITLE, partial(_draw, compare_solvers(model, discount)))])
