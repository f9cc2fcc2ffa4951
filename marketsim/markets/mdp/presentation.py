"""The figures of a listed decision process."""

from typing import TYPE_CHECKING, Any

import numpy as np

from marketsim.figures.learning import GAP_CURVE, REWARD_CURVE
from marketsim.figures.panel import BENCHMARK, LEARNED, Panel
from marketsim.figures.prediction import PREDICTION_PANELS
from marketsim.figures.solvers import SOLVERS
from marketsim.figures.view import View
from marketsim.markets.presentation import Presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_STATES = 16
MOST_LETTERS = 28


def _draw_policy(view: View, axes: Axes) -> None:
    """The action in each state, for those in which the optimal policy spends most time."""
    optimal = view.tables["optimal_policy"]
    shown = optimal.sort_values("occupancy", ascending=False, kind="stable").index[:MOST_STATES]
    rows = optimal.loc[shown.sort_values()]
    names = rows.drop(columns=["action", "value", "cost", "occupancy"], errors="ignore")
    labels = [", ".join(map(str, name))[:MOST_LETTERS] for name in names.itertuples(index=False)]
    ring: dict[str, Any] = {"ms": 12, "mfc": "none", "color": BENCHMARK}
    series = [(rows["action"], "Optimal", ring)]
    if "comparison" in view.tables and not view.has("value_error"):
        learned = view.tables["comparison"]["learned_action"][rows.index]
        series.append((learned, "Learned, in the first replication", {"color": LEARNED}))
    actions = sorted({action for played, _, _ in series for action in played})
    for played, label, style in series:
        axes.plot(played.map(actions.index), np.arange(len(rows)), "o", label=label, **style)
    axes.set_xticks(range(len(actions)), [str(action)[:MOST_LETTERS] for action in actions])
    axes.set_yticks(range(len(rows)), labels)
    for place in range(len(rows)):
        axes.axhline(place, color="#e8e8e8", linewidth=0.7, zorder=0)
    columns = ", ".join(names.columns).replace("_", " ").capitalize()
    part = f" (the {len(rows)} most visited)" if len(optimal) > len(rows) else ""
    axes.set(xlim=(-0.5, len(actions) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.set(xlabel="Action", ylabel=columns + part)


COURSE_PANELS = (
    GAP_CURVE._replace(needs=("optimality_gap", "action_values")),
    REWARD_CURVE,
    SOLVERS,
)
PRESENTATION = Presentation(
    panels=(
        *PREDICTION_PANELS,
        Panel("policy", "The action in each state", _draw_policy, ("optimal_policy",)),
        *COURSE_PANELS,
    )
)
