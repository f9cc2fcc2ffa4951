"""The double auction's metrics, figures and finding."""

from typing import TYPE_CHECKING

import numpy as np

from marketsim.figures.panel import ACCENT, BENCHMARK, LEARNED, MUTED, Panel, draw_spread
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = {"buyer": LEARNED, "seller": ACCENT}
POWERS = {
    "market": "Profit over competitive profit, less one",
    "structural": "The market power that the pricing rule gives when all quote truthfully",
    "strategic": "What learning adds: market power less structural power",
}
METRICS = {
    "price": Metric("Price", "The mean over all that is traded.", "per MWh"),
    "competitive_price": Metric(
        "Competitive price", "The middle of the range that clears true values and costs.", "per MWh"
    ),
    "volume": Metric("Volume", "What is traded in a round.", "MWh"),
    "competitive_volume": Metric("Competitive volume", "At the competitive price.", "MWh"),
    "competitive_profit": Metric("Competitive profit", "At the competitive price.", "per period"),
    "buyer_profit": Metric("Buyers' profit", "Value less payments.", "per period"),
    "seller_profit": Metric("Sellers' profit", "Receipts less cost.", "per period"),
    "efficiency": Metric("Efficiency", "All profit over all competitive profit.", style="share"),
    "forgone_profit": Metric(
        "Forgone profit", "What the best margin against the others would add.", "per period"
    ),
    "margin": Metric("Margin", "The mean distance of a quote from the value or cost.", "per MWh"),
    "relative_concentration": Metric("Relative concentration", "Sellers per buyer."),
    "relative_capacity": Metric("Relative capacity", "Buyers' capacity over sellers'."),
    **{
        f"{kind}_power": Metric(
            f"{kind.capitalize()} power",
            f"{meaning}. A trader with no competitive profit has none.",
            style="share",
        )
        for kind, meaning in POWERS.items()
    },
    **{
        f"{side}_{kind}_power": Metric(
            f"{side.capitalize()}s' {kind} power", f"{meaning}, for all {side}s.", style="share"
        )
        for side in COLOURS
        for kind, meaning in POWERS.items()
    },
}


def _draw_curves(view: View, axes: Axes) -> None:
    traders = view.tables["traders"].set_index("trader")
    margins = view.by_subject("margin")["mean"]
    for side, sign, truth, quoted in (
        ("buyer", -1, "Values", "bids"),
        ("seller", 1, "Costs", "asks"),
    ):
        rows = traders[traders["side"] == side]
        curves = [(rows["value"], truth, "-")]
        if len(margins):
            curves.append((rows["value"] + sign * margins[rows.index], f"Mean {quoted}", "--"))
        for prices, label, style in curves:
            ranked = prices.sort_values(ascending=sign > 0)
            edges = np.append(0, rows["capacity"][ranked.index].cumsum())
            axes.stairs(
                ranked, edges, baseline=None, color=COLOURS[side], ls=style, lw=1.8, label=label
            )
    point = view.mean("competitive_volume"), view.mean("competitive_price")
    axes.plot(*point, "o", color=BENCHMARK, label="Competitive outcome")
    axes.set(xlabel="Quantity (MW)", ylabel="Price (per MWh)")


def _draw_power(view: View, axes: Axes) -> None:
    rows = view.summary[view.summary["subject"] == "market"].set_index("metric")
    for shift, kind, label, colour in (
        (-0.27, "structural", "From the rules", MUTED),
        (0.0, "strategic", "From learning", ACCENT),
        (0.27, "market", "In all", LEARNED),
    ):
        both = rows.reindex([f"{side}_{kind}_power" for side in COLOURS])
        errors = 100 * (both["ci_high"] - both["mean"]).fillna(0).clip(lower=0)
        heights = 100 * both["mean"]
        axes.bar(np.arange(2) + shift, heights, 0.25, yerr=errors, color=colour, label=label)
    axes.axhline(0, color=BENCHMARK, linewidth=0.8)
    axes.set_xticks([0, 1], ["Buyers", "Sellers"])
    axes.set(ylabel="Profit above competitive profit (%)")


def _draw_efficiency(view: View, axes: Axes) -> None:
    draw_spread(axes, 100 * view.course("efficiency").dropna(), "Median, and middle 80%")
    axes.set(xscale="log", xlabel="Rounds of learning", ylabel="Efficiency (%)")


def _finding(view: View) -> str:
    share, competitive = METRICS["efficiency"].spell, spell_number(view.mean("competitive_price"))
    sides = [side for side in COLOURS if view.has(f"{side}_structural_power")]
    if not view.has("efficiency"):
        powers = [f"{side}s {share(view.mean(f'{side}_structural_power'))}" for side in sides]
        return (
            f"The competitive price is {competitive}. With truthful quotes the pricing rule gives "
            f"this market power: {', '.join(powers)}."
        )
    if not view.has("price"):
        return f"The final quotes never cross, though trade would pay at a price of {competitive}."
    powers = [
        f" {side.capitalize()}s' market power is {share(view.mean(f'{side}_market_power'))}: "
        f"{share(view.mean(f'{side}_structural_power'))} from the rules and "
        f"{share(view.mean(f'{side}_strategic_power'))} from learning."
        for side in sides
    ]
    return (
        f"Traders reach {share(view.mean('efficiency'))} of the gains from trade, at a price of "
        f"{spell_number(view.mean('price'))} against a competitive {competitive}.{''.join(powers)}"
    )


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "efficiency",
        *(f"{side}_market_power" for side in COLOURS),
        "price",
        "competitive_price",
        *(f"{side}_{kind}_power" for kind in ("structural", "strategic") for side in COLOURS),
        "exploitability",
    ),
    by_subject=("profit", "competitive_profit", "margin", "market_power", "forgone_profit"),
    panels=(
        Panel("market-power", "Where market power comes from", _draw_power, ("efficiency",)),
        Panel("supply-and-demand", "Supply and demand", _draw_curves, ("traders",)),
        Panel("efficiency", "Efficiency while learning", _draw_efficiency, ("settled_share",)),
    ),
    finding=_finding,
)
