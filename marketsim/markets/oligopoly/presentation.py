"""The oligopoly's figures, and how its results are laid out."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from marketsim.figures.learning import REWARD_CURVE
from marketsim.figures.panel import ACCENT, BENCHMARK, COLOURS, LEARNED, MUTED, Panel, draw_spread
from marketsim.figures.view import View
from marketsim.markets.oligopoly.metrics import METRICS
from marketsim.markets.oligopoly.verdict import finding
from marketsim.markets.presentation import Presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_CYCLE = 8
"""Longer cycles share one bar."""
SHOWN_PERIODS = 12, 60
"""A limit cycle is drawn twice over, within these bounds."""


def _draw_benchmarks(view: View, axes: Axes, metric: str, x: Any, by_firm: bool) -> None:
    for name, word, style in (("monopoly", "Monopoly", "--"), ("nash", "Nash", ":")):
        key = f"{name}_{metric}"
        if key in view.metrics:
            level = view.by_subject(key)["mean"].mean() if by_firm else view.mean(key)
            axes.plot(x, np.full(len(x), level), color=BENCHMARK, ls=style, lw=1.1, label=word)


def _draw_response(deviation: str, view: View, axes: Axes) -> None:
    rows, noun = view.tables[f"response_to_{deviation}"], view.scenario["market"]["competition"]
    band = rows["rivals_low"], rows["rivals_high"]
    axes.fill_between(rows["period"], *band, color=LEARNED, alpha=0.15, linewidth=0)
    axes.plot(rows["period"], rows["deviator"], "o-", ms=3.5, color=ACCENT, label="Deviating firm")
    axes.plot(rows["period"], rows["rivals"], "o-", ms=3.5, color=LEARNED, label="Rivals")
    _draw_benchmarks(view, axes, noun, rows["period"], by_firm=True)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    xlabel = "Period (the deviation is in period 1; the band holds 80% of replications)"
    axes.set(xlabel=xlabel, ylabel=f"Mean {noun}")


def _draw_gains(view: View, axes: Axes) -> None:
    series = {"Trained together": (100 * view.values("profit_gain"), LEARNED)}
    if "cross_play" in view.tables:
        series["Trained apart"] = (100 * view.tables["cross_play"]["profit_gain"], ACCENT)
    every = np.concatenate([[0, 100], *(gains for gains, _ in series.values())])
    edges = np.histogram_bin_edges(every, 30)
    for label, (gains, colour) in series.items():
        weights = np.full(len(gains), 100 / len(gains))
        axes.hist(gains, list(edges), weights=weights, color=colour, alpha=0.7, label=label)
    axes.set(xlabel="Profit gain (%): 0 is Nash, 100 is monopoly", ylabel="Replications (%)")


def _draw_surplus(view: View, axes: Axes) -> None:
    words = {"competitive_": "At cost", "nash_": "Nash", "": "Learned", "monopoly_": "Monopoly"}
    shown = {prefix: word for prefix, word in words.items() if view.has(f"{prefix}total_surplus")}
    consumers, firms = (
        np.array([view.mean(prefix + metric) for prefix in shown])
        for metric in ("consumer_surplus", "profit")
    )
    lost, names = view.mean("competitive_total_surplus") - consumers - firms, list(shown.values())
    axes.bar(names, consumers, 0.6, color=LEARNED, label="Consumers")
    axes.bar(names, firms, 0.6, bottom=consumers, color=ACCENT, label="Firms")
    axes.bar(names, lost, 0.6, bottom=consumers + firms, color=MUTED, alpha=0.5, label="Lost")
    axes.set(ylabel="Surplus per period", ylim=(None, 1.05 * (consumers + firms + lost).max()))


def _draw_course(view: View, axes: Axes) -> None:
    # A replication that has converged stays where it is.
    course = view.course("price").ffill().dropna()
    draw_spread(axes, course, "Median, and middle 80%")
    events = [event["period"] for event in view.scenario.get("events", ())]
    last_regime = max([course.index[0], *events]), course.index[-1]
    _draw_benchmarks(view, axes, "price", last_regime, by_firm=False)
    for number, period in enumerate(events):
        axes.axvline(period, color=ACCENT, lw=1.1, label=None if number else "Event")
    axes.set_xscale("linear" if events else "log")
    axes.set(xlabel="Periods of learning", ylabel="Price, with exploration off")


def _draw_cycles(view: View, axes: Axes) -> None:
    lengths = np.minimum(view.values("cycle_length").dropna().to_numpy(int), LONGEST_CYCLE)
    shares = 100 * np.bincount(lengths, minlength=LONGEST_CYCLE + 1)[1:] / len(lengths)
    axes.bar([*map(str, range(1, LONGEST_CYCLE)), f"{LONGEST_CYCLE}+"], shares, 0.6, color=LEARNED)
    turns = view.scenario["market"]["timing"] == "alternating"
    unit = "rounds" if turns else "periods"
    axes.set(xlabel=f"Length of the limit cycle ({unit})", ylabel="Replications (%)")


def _draw_limit_cycle(view: View, axes: Axes) -> None:
    rows, noun = view.tables["limit_cycle"], view.scenario["market"]["competition"]
    periods = np.arange(1, 1 + np.clip(2 * rows["period"].max(), *SHOWN_PERIODS))
    firms = rows.groupby("firm", sort=False)[noun]
    sizes = np.geomspace(7, 3, min(len(firms), len(COLOURS)))  # so that equal choices all show
    for (firm, choices), size in zip(firms, sizes, strict=False):
        axes.plot(periods, np.resize(choices, len(periods)), "o-", ms=size, lw=1.1, label=firm)
    _draw_benchmarks(view, axes, noun, periods, by_firm=True)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="Period, with exploration off", ylabel=noun.capitalize())


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "price",
        "profit_gain",
        "nash_price",
        "monopoly_price",
        "competitive_price",
        "total_quantity",
        "lerner_index",
        "surplus_lost",
        "converged",
        "periods_to_converge",
        "cycle_length",
        "cut_punished",
        "rise_punished",
        "punishment_length",
        "deviation_unprofitable",
        "one_period_nash",
        "exploitability",
        "cross_play_profit_gain",
        "nash_consumer_surplus",
        "nash_total_surplus",
    ),
    by_subject=("profit", "price", "quantity", "nash_price", "monopoly_price", "exploitability"),
    panels=(
        Panel(
            "price-cut",
            "After one firm is forced to undercut",
            partial(_draw_response, "cut"),
            ("response_to_cut",),
        ),
        Panel(
            "placebo",
            "The placebo: after one firm is forced to give way",
            partial(_draw_response, "rise"),
            ("response_to_rise",),
        ),
        Panel("profit-gain", "Where replications settle", _draw_gains, ("profit_gain",)),
        Panel("surplus", "Who gets the surplus", _draw_surplus, ("competitive_total_surplus",)),
        Panel("price", "The price while learning", _draw_course, ("unseen_share",)),
        Panel("cycles", "How play repeats", _draw_cycles, ("cycle_length",)),
        Panel("limit-cycle", "Final play in one replication", _draw_limit_cycle, ("limit_cycle",)),
        REWARD_CURVE,
    ),
    finding=finding,
)
