"""The store's metrics, figures and finding."""

from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from marketsim.figures.learning import GAP_CURVE
from marketsim.figures.panel import ACCENT, BENCHMARK, COLOURS, LEARNED, MUTED, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation, gap_finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RARE = 1e-4
"""A learned action is drawn for states in which it spends at least this share of periods."""
METRICS = {
    "stock": Metric("Mean stock", "After each period's trade.", "units"),
    "bought": Metric("Bought", "With what is lost on the way in and in store.", "units per period"),
    "sold": Metric("Sold", "After what is lost on the way out.", "units per period"),
    "trading_profit": Metric("Trading profit", "Sales less purchases and costs.", "per period"),
    "consumer_saving": Metric(
        "Consumers' saving",
        "`consumption` times the fall in price that trades cause.",
        "per period",
    ),
    "replayed_value": Metric(
        "Value on the real prices",
        "From an empty store, on the series to which the price model was fitted.",
        "per period",
    ),
    "foresight_value": Metric(
        "Value with perfect foresight", "The most that the series could yield.", "per period"
    ),
    "backtest_value": Metric(
        "Back-test value",
        "On the last third of the series, of the optimum for a model fitted to the rest.",
        "per period",
    ),
    "backtest_capture": Metric(
        "Back-test against foresight",
        "The back-test value over that of perfect foresight on the same prices.",
        style="share",
    ),
    "lot_size": Metric("Lot size", "The step between levels of stock.", "units"),
}


def _at_the_start(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["stage"] == 1] if "stage" in table else table


def _draw_regimes(view: View, axes: Axes, optimal: pd.DataFrame) -> None:
    learned = view.tables.get("comparison")
    for (name, rows), colour in zip(optimal.groupby("regime", sort=False), cycle(COLOURS)):
        axes.plot(rows["stock"], rows["change"], color=colour, label=f"{name}: optimal")
        if learned is not None:
            seen = _at_the_start(
                learned[(learned["regime"] == name) & ~(learned["occupancy"] < RARE)]
            )
            axes.plot(seen["stock"], seen["learned_change"], "o", color=colour, markersize=4)
    if learned is not None:
        axes.plot([], [], "o", color=BENCHMARK, markersize=4, label="Learned")
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.set(xlabel="Stock (units)", ylabel="Put in, or taken out (units per period)")


def _draw_bands(view: View, axes: Axes, optimal: pd.DataFrame) -> None:
    """What it does at a middling stock, by the time of the season and the price."""
    stocks = optimal["stock"].unique()
    middle = stocks[len(stocks) // 2]
    season = str(optimal.columns[list(optimal).index("band") - 1])
    seasonal = season in ("time", "weekday", "month", "phase")
    tables = [(optimal, "change", "optimal")]
    if "comparison" in view.tables:
        tables.append((_at_the_start(view.tables["comparison"]), "learned_change", "learned"))
    for table, column, whose in tables:
        rows = table[table["stock"] == middle]
        places, names = pd.factorize(rows[season if seasonal else "band"])
        for sign, verb, colour, marker in ((1, "Buy", LEARNED, "^"), (-1, "Sell", ACCENT, "v")):
            chosen = (sign * rows[column] > 0).to_numpy()
            style = {"ms": 8, "mfc": "none", "mew": 0.7} if whose == "optimal" else {"ms": 3.5}
            label = f"{verb}: {whose}"
            axes.plot(places[chosen], rows["price"][chosen], marker, c=colour, label=label, **style)
    stride = -(-len(names) // (7 if " " in str(names[0]) else 8))  # a week's times: one a day
    labels = [str(name).split()[0] for name in names[::stride]]
    axes.set_xticks(range(0, len(names), stride), labels)
    axes.set(
        xlabel=season.capitalize() if seasonal else "Price band",
        ylabel=f"Price, with {middle:g} units in store",
    )


def _draw_policy(view: View, axes: Axes) -> None:
    optimal = _at_the_start(view.tables["optimal_policy"])
    (_draw_regimes if "regime" in optimal else _draw_bands)(view, axes, optimal)


def _draw_sample(view: View, axes: Axes) -> None:
    sample = view.tables["optimal_sample"]
    axes.step(sample["period"], sample["stock"], where="mid", c=BENCHMARK, lw=1, label="Optimal")
    if (learned := view.tables.get("learned_sample")) is not None:
        axes.fill_between(
            learned["period"],
            learned["stock"],
            step="mid",
            color=LEARNED,
            alpha=0.3,
            lw=0,
            label="Learned",
        )
    axes.plot([], [], color=ACCENT, linewidth=1.2, label="Price")
    axes.set(xlabel="Period of the series", ylabel="Stock (units)")
    beside = axes.twinx()
    beside.plot(sample["period"], sample["price"], color=ACCENT, linewidth=1.2)
    beside.grid(False)
    beside.set_ylabel("Price")


def _finding(view: View) -> str:
    sentences, prefix = [gap_finding(view)], "optimal_" * view.has("policy_value")
    if view.has("backtest_capture"):
        sentences.append(
            "Fitted to the first two thirds of the prices, the optimal policy earns "
            f"{spell_number(view.mean('backtest_value'))} a period on the rest: "
            f"{METRICS['backtest_capture'].spell(view.mean('backtest_capture'))} of what perfect "
            "foresight would."
        )
    if view.has("consumer_saving"):
        stock, saving, profit = (
            spell_number(view.mean(prefix + name))
            for name in ("stock", "consumer_saving", "trading_profit")
        )
        sentences.append(
            f"The optimal reserve holds {stock} units on average. It saves consumers {saving} a "
            f"period, with a trading profit of {profit}."
        )
    return " ".join(sentences)


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "optimal_value",
        "policy_value",
        "optimality_gap",
        "stock",
        "optimal_stock",
        "consumer_saving",
        "replayed_value",
        "optimal_replayed_value",
        "foresight_value",
        "backtest_value",
        "backtest_capture",
    ),
    panels=(
        Panel("policy", "When to buy and sell", _draw_policy, ("optimal_policy",)),
        Panel("sample", "The end of the price series", _draw_sample, ("optimal_sample",)),
        GAP_CURVE,
    ),
    finding=_finding,
)
