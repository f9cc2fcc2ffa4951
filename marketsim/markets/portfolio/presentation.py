"""The portfolio's metrics, figure and finding."""

from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from marketsim.figures.learning import GAP_CURVE
from marketsim.figures.panel import BENCHMARK, COLOURS, MUTED, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation, gap_finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RARE = 1e-4
"""A learned action is drawn for states in which it spends at least this share of periods."""
METRICS = {
    "myopic_value": Metric(
        "Value of myopic rebalancing", "Of always trading to the myopic weights, and paying for it."
    ),
    "myopic_weight": Metric("Myopic weight", "The best if trading were free.", style="share"),
    "no_trade_low": Metric(
        "No trade from", "The lowest weight that the optimal policy keeps.", style="share"
    ),
    "no_trade_high": Metric("No trade up to", "The highest that it keeps.", style="share"),
    "expected_return": Metric("Return", "The mean before costs.", "per period", "share"),
    "volatility": Metric(
        "Volatility", "The root of the mean variance within regimes.", "per period", "share"
    ),
    "turnover": Metric(
        "Turnover", "Risky assets bought and sold, over wealth.", "per period", "share"
    ),
}


def _draw_region(view: View, axes: Axes) -> None:
    """For one asset, its weight after trading; for several, the mixes of two that are kept."""
    optimal, learned = view.tables["optimal_trades"], view.tables.get("learned_trades")
    assets = [str(column)[7:-1] for column in optimal if str(column).startswith("weight[")]
    alone = len(assets) == 1
    columns = [f"weight[{assets[0]}]", f"target[{assets[0]}]" if alone else f"weight[{assets[1]}]"]

    def points(table: pd.DataFrame, regime: str) -> pd.DataFrame:
        return 100 * table.loc[(table["regime"] == regime) & (alone | ~table["trades"]), columns].T

    for regime, colour in zip(optimal["regime"].unique(), cycle(COLOURS)):
        across, up = points(optimal, regime).to_numpy()
        label = f"{regime}: optimal" if optimal["regime"].nunique() > 1 else "Optimal"
        if alone:
            axes.axvspan(up.min(), up.max(), color=colour, alpha=0.12, linewidth=0)
            axes.plot(across, up, color=colour, label=label)
        else:
            axes.plot(across, up, "s", c=colour, ms=11, alpha=0.3, mew=0, label=label)
        if learned is not None:
            seen = points(learned[~(learned["occupancy"] < RARE)], regime)
            axes.plot(*seen.to_numpy(), "o", color=colour, markersize=4)
    if learned is not None:
        axes.plot([], [], "o", color=BENCHMARK, markersize=4, label="Learned")
    if alone:
        axes.plot([0, 100], [0, 100], "--", color=MUTED, linewidth=1, zorder=1, label="No trade")
        axes.set(xlabel=f"{assets[0]} before trading (%)", ylabel=f"{assets[0]} after trading (%)")
    else:
        axes.set(
            xlim=(-5, 105), ylim=(-5, 105), xlabel=f"{assets[0]} (%)", ylabel=f"{assets[1]} (%)"
        )


def _finding(view: View) -> str:
    if view.mean("myopic_value") >= view.mean("optimal_value") - 1e-12:
        return f"{gap_finding(view)} Trading to the myopic weights in every period is optimal."
    myopic = spell_number(view.mean("myopic_value"))
    return f"{gap_finding(view)} Trading to the myopic weights in every period gives {myopic}."


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "optimal_value",
        "policy_value",
        "optimality_gap",
        "myopic_value",
        "expected_return",
        "volatility",
        "turnover",
        "optimal_turnover",
    ),
    by_subject=("myopic_weight", "no_trade_low", "no_trade_high"),
    panels=(
        Panel("no-trade-region", "The no-trade region", _draw_region, ("optimal_trades",)),
        GAP_CURVE,
    ),
    finding=_finding,
)
