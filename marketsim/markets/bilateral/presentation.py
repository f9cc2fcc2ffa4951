"""The bilateral market's metrics, figures and finding."""

from typing import TYPE_CHECKING

from marketsim.figures.panel import ACCENT, BENCHMARK, COLOURS, LEARNED, Panel, draw_spread
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.electricity import presentation as pool
from marketsim.markets.presentation import Presentation

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FROM_POOL = (
    "competitive_price",
    "competitive_profit",
    "hhi",
    "hhi_change",
    "capacity_share",
    "pivotal_share",
    "residual_supply_index",
    "lowest_residual_supply_index",
)
"""These describe the fleet and the forecast, so they are the same as in a pool."""
_TRUTHFUL = "when nobody marks up and suppliers buy their forecasts"
METRICS = {
    **{
        name: pool.METRICS[name]
        for name in (*FROM_POOL, "production_cost", "inefficiency_cost", "unserved_energy")
    },
    "price": Metric(
        "Price",
        "What suppliers pay per unit served, ahead and for imbalances. An owner's is what it gets.",
        "per MWh",
    ),
    "truthful_price": Metric(
        "Price if truthful",
        f"The price {_TRUTHFUL}. Errors of forecast set it apart from the competitive price.",
        "per MWh",
    ),
    "truthful_cost": Metric("Cost if truthful", f"Production cost {_TRUTHFUL}.", "per period"),
    "lerner_index": Metric("Lerner index", "(price − competitive price) / price.", style="share"),
    "overpayment": Metric(
        "Overpayment", "What suppliers pay above the competitive price.", "per period"
    ),
    "ahead_price": Metric("Price ahead", "The mean over all that is traded ahead.", "per MWh"),
    "system_buy_price": Metric(
        "System buy price", "The mean over all that suppliers are short.", "per MWh"
    ),
    "system_sell_price": Metric(
        "System sell price", "The mean over all that suppliers have to spare.", "per MWh"
    ),
    "cover": Metric("Cover", "What suppliers buy ahead, over their forecasts.", style="share"),
    "imbalance_share": Metric(
        "Imbalance", "What suppliers are short or long, over what is served.", style="share"
    ),
    "balancing_share": Metric(
        "Balancing",
        "What the operator moves up or down, over what is served or an owner produces.",
        style="share",
    ),
    "short_share": Metric(
        "Periods short", "The share of periods in which demand passes what was bought.", "", "share"
    ),
    "operator_surplus": Metric(
        "Operator's surplus",
        "What imbalances bring in, less what the balancing mechanism costs.",
        "per period",
    ),
    "energy": Metric(
        "Energy", "What an owner produces, or a supplier's customers use.", "MWh per period"
    ),
    "profit": Metric(
        "Profit",
        "An owner's revenue less its production cost. The market's is all owners'. A supplier "
        "sells on at the competitive price, so its profit is minus its overpayment.",
        "per period",
    ),
    "forgone_profit": Metric(
        "Forgone profit", "What the best action in each band would add.", "per period"
    ),
    "generator_exploitability": Metric(
        "Owners' exploitability", "Their forgone profit over their profit.", style="share"
    ),
    "supplier_exploitability": Metric(
        "Suppliers' exploitability", "Their forgone profit over their bills.", style="share"
    ),
}


def _by_band(view: View, axes: Axes) -> pd.DataFrame:
    bands = view.tables["bands"].set_index("band")
    every = -(-len(bands) // 8)
    shown = bands.iloc[::every]
    middles = (shown["net_demand_from"] + shown["net_demand_to"]) / 2
    axes.set_xticks(shown.index, [spell_number(middle, 3) for middle in middles])
    axes.set(xlabel="Band of forecast net demand (MW at its middle), in the first replication")
    return bands


def _draw_prices(view: View, axes: Axes) -> None:
    bands = _by_band(view, axes)
    for metric, colour, style in (
        ("system_buy_price", ACCENT, "^-"),
        ("ahead_price", LEARNED, "o-"),
        ("system_sell_price", COLOURS[2], "v-"),
        ("competitive_price", BENCHMARK, "_--"),
    ):
        axes.plot(bands[metric], style, color=colour, markersize=4, label=METRICS[metric].label)
    low, high = axes.dataLim.intervaly
    if high > 5 * low > 0:  # so that the few tight bands do not flatten the rest
        axes.set_yscale("log")
    axes.set(ylabel="Price (per MWh)")


def _draw_cover(view: View, axes: Axes) -> None:
    bands = _by_band(view, axes)
    axes.bar(bands.index, 100 * bands["cover"] - 100, 0.7, bottom=100, color=LEARNED)
    axes.axhline(100, color=BENCHMARK, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.set(ylabel="Bought ahead (% of forecast)")


def _draw_learning(view: View, axes: Axes) -> None:
    draw_spread(axes, view.course("price").dropna(), "Median, and middle 80%")
    fair = view.mean("competitive_price")
    axes.axhline(fair, color=BENCHMARK, ls="--", lw=1.2, label="Competitive price")
    axes.set(xscale="log", xlabel="Periods of learning", ylabel="Price (per MWh)")


def _finding(view: View) -> str:
    def spelt(metric: str) -> str:
        return METRICS[metric].spell(view.mean(metric))

    if not view.has("price"):
        return (
            f"With offers at cost a pool's price is {spelt('competitive_price')} per MWh. Truthful "
            f"bilateral trade, with its errors of forecast, makes it {spelt('truthful_price')}."
        )
    words = (
        f"Suppliers pay {spelt('price')} per MWh, against {spelt('competitive_price')} at cost. "
        f"They buy {spelt('cover')} of their forecasts ahead"
    )
    words += f", at {spelt('ahead_price')}." if view.has("ahead_price") else "."
    sides = {"system_buy_price": "what they lack costs", "system_sell_price": "a surplus fetches"}
    said = [f"{verb} {spelt(metric)}" for metric, verb in sides.items() if view.has(metric)]
    return f"{words} {', and '.join(said).capitalize()}." if said else words


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "price",
        "competitive_price",
        "lerner_index",
        "inefficiency_cost",
        "generator_exploitability",
        "supplier_exploitability",
        "cover",
        "ahead_price",
        "system_buy_price",
        "system_sell_price",
        "truthful_price",
        "unserved_energy",
    ),
    by_subject=("energy", "price", "profit", "cover", "exploitability"),
    panels=(
        Panel("prices-by-band", "Prices ahead and for imbalances", _draw_prices, ("bands",)),
        Panel("cover", "How much suppliers buy ahead", _draw_cover, ("bands",)),
        Panel("price", "The price while learning", _draw_learning, ("settled_share",)),
    ),
    finding=_finding,
)
