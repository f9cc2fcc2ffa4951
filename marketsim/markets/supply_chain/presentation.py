"""The supply chain's metrics, figures and finding."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from marketsim.figures.learning import GAP_CURVE
from marketsim.figures.panel import BENCHMARK, COLOURS, LEARNED, MUTED, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation, gap_finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RARE = 0.002
"""Orders are drawn for what a stage sees in at least this share of periods."""
METRICS = {
    "echelon_base_stock": Metric(
        "Echelon base stock", "The optimal level for a stage and all below it.", "units", "count"
    ),
    "local_base_stock": Metric(
        "Local base stock", "The echelon base stock less that of the stage below.", "units", "count"
    ),
    "selfish_base_stock": Metric(
        "Selfish base stock",
        "The local base stock that is best for the stage's own cost, given its suppliers' choices.",
        "units",
        "count",
    ),
    "selfish_cost": Metric(
        "Cost with selfish base stocks", "The chain's, if each stage keeps one.", "per period"
    ),
    "own_cost": Metric(
        "Own cost",
        "Of the stage's stock, its goods in transit and its backlog, even to another stage.",
        "per period",
    ),
    "stock": Metric("Stock", "The mean on hand at the end of a period.", "units"),
    "backlog": Metric("Backlog", "The mean owed at the end of a period.", "units"),
    "bullwhip_ratio": Metric(
        "Bullwhip ratio",
        "The variance of a stage's orders over that of customers' demand. The market's is the last "
        "stage's. At the optimum it is 1.",
    ),
}


def _names(view: View) -> list[str]:
    return list(view.tables["stages"]["stage"])


def _draw_policies(view: View, axes: Axes) -> None:
    table = view.tables["comparison"]
    seen = str(table.columns[1])
    selfish = "selfish_order" in table and table["selfish_order"].notna().any()
    column, label = (
        ("selfish_order", "Selfish base stock") if selfish else ("optimal_order", "Optimal")
    )
    compared = column in table and table[column].notna().any()
    for name, colour in zip(_names(view), cycle(COLOURS)):
        rows = table[(table["stage"] == name) & (table["occupancy"] >= RARE)]
        if compared:
            axes.plot(rows[seen], rows[column], color=colour, linewidth=1, linestyle="--")
        axes.plot(rows[seen], rows["learned_order"], "o", color=colour, markersize=4, label=name)
    if compared:
        axes.plot([], [], color=BENCHMARK, linewidth=1, linestyle="--", label=label)
    axes.set(xlabel=f"{seen.replace('_', ' ').capitalize()} (units)", ylabel="Order (units)")


def _draw_sample(view: View, axes: Axes) -> None:
    sample, names = view.tables["sample"], _names(view)
    axes.fill_between(
        sample["period"], sample["demand"], step="mid", color=MUTED, alpha=0.4, lw=0, label="Demand"
    )
    for stage in sorted({0, len(names) - 1}):
        orders, colour = sample[f"order[{names[stage]}]"], COLOURS[stage % len(COLOURS)]
        axes.step(sample["period"], orders, where="mid", color=colour, lw=1.3, label=names[stage])
    axes.set(xlabel="Period", ylabel="Units ordered")


def _draw_bullwhip(view: View, axes: Axes) -> None:
    rows = view.by_subject("bullwhip_ratio").reindex(_names(view))
    errors = (rows["ci_high"] - rows["mean"]).fillna(0).clip(lower=0)
    axes.bar(rows.index, rows["mean"], 0.6, yerr=errors, color=LEARNED, label="Final policies")
    axes.axhline(1, color=BENCHMARK, linestyle="--", linewidth=1, label="Optimal")
    axes.set(ylabel="Variance of orders over variance of demand")


def _draw_stocks(view: View, axes: Axes) -> None:
    names = _names(view)
    bars = [("optimal_stock", "Optimal", MUTED), ("stock", "Final policies", LEARNED)]
    bars = [bar for bar in bars if bar[0] in view.metrics]
    for place, (metric, label, colour) in enumerate(bars):
        places = np.arange(len(names)) + 0.38 * (place - (len(bars) - 1) / 2)
        axes.bar(
            places, [view.mean(metric, name) for name in names], 0.36, color=colour, label=label
        )
    axes.set_xticks(range(len(names)), names)
    axes.set(ylabel="Mean stock on hand (units)")


def _finding(view: View) -> str:
    names, sentences = _names(view), [gap_finding(view)]
    if view.has("selfish_cost"):
        selfish = spell_number(view.mean("selfish_cost"))
        sentences.append(
            f"If each stage kept the base stock best for itself, it would be {selfish}."
        )
    if view.has("bullwhip_ratio"):
        ratio = spell_number(view.mean("bullwhip_ratio"), 3)
        sentences.append(f"The orders of {names[-1]} have {ratio} times the variance of demand.")
    elif not view.has("policy_cost"):
        levels = [f"{name} {view.mean('echelon_base_stock', name):g}" for name in names]
        sentences.append(f"The optimal echelon base stocks are {', '.join(levels)}.")
    return " ".join(sentences)


PRESENTATION = Presentation(
    METRICS,
    headline=("optimal_cost", "policy_cost", "optimality_gap", "selfish_cost", "bullwhip_ratio"),
    by_subject=("echelon_base_stock", "optimal_stock", "stock", "backlog", "bullwhip_ratio"),
    panels=(
        Panel("orders", "What each stage orders", _draw_policies, ("comparison",)),
        Panel("bullwhip", "The bullwhip", _draw_bullwhip, ("bullwhip_ratio",)),
        Panel("sample", "Orders under the final policies", _draw_sample, ("sample",)),
        Panel("stock", "Where stock is held", _draw_stocks, ("stages",)),
        GAP_CURVE,
    ),
    finding=_finding,
)
