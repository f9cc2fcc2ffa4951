"""The pool's figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim.figures.panel import (
    ACCENT,
    BENCHMARK,
    COLOURS,
    LEARNED,
    MUTED,
    Panel,
    draw_spread,
)
from marketsim.figures.view import View, spell_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGEST = 8
"""Figures by owner show this many."""
NAME_LETTERS = 24


def _largest(view: View) -> list[str]:
    """Of the owners that learn. A small one that is pivotal behind a line comes first."""
    shares = view.by_subject("capacity_share")["mean"]
    shares = shares.drop(view.scenario["market"].get("price_takers", []), errors="ignore")
    pivotal = view.by_subject("pivotal_share")["mean"][shares.index] > 0
    return list((shares + pivotal).nlargest(LARGEST).index)


def _short(names: list[str]) -> list[str]:
    return [name if len(name) <= NAME_LETTERS else name[: NAME_LETTERS - 1] + "…" for name in names]


def _scale_prices(axes: Axes, usual: float, highest: float) -> None:
    """A few spikes would flatten everything else on a plain axis."""
    if highest > 8 * usual > 0:
        plain = 10 ** np.floor(np.log10(usual))
        axes.set_yscale("symlog", linthresh=plain, linscale=0.4)
        ticks = plain * np.outer(10.0 ** np.arange(9), [1, 3]).ravel()
        axes.set_yticks([0, *ticks[ticks <= 1.2 * highest]])
    axes.set_ylabel("Price (per MWh)")


def _draw_durations(view: View, axes: Axes) -> None:
    curves = [("competitive_periods", "competitive_price", "Offers at cost", BENCHMARK)]
    if "periods" in view.tables:
        curves.insert(0, ("periods", "price", "Learned offers, first replication", LEARNED))
    for table, column, label, colour in curves:
        chances = view.tables[table].groupby(column)["probability"].sum()[::-1]
        edges = np.append(0, 100 * chances.cumsum())
        axes.stairs(chances.index, edges, baseline=None, color=colour, lw=1.7, label=label)
    highest = view.tables[curves[0][0]][curves[0][1]].max()
    _scale_prices(axes, view.mean("competitive_price"), highest)
    axes.set(xlabel="Share of periods with at least this price (%)", xlim=(-1, 100))
    axes.set_ylim(bottom=min(0, axes.dataLim.y0 * 1.1))


def _label_bands(axes: Axes, bands: pd.DataFrame) -> None:
    starts = bands["net_demand_from"]
    size, unit = (1e3, "GW") if starts.abs().max() >= 2e3 else (1, "MW")
    step = -(-len(bands) // 16)
    labels = [spell_number(start / size, 3).replace("-", "−") for start in starts]
    axes.set_xticks(np.arange(len(bands))[::step], labels[::step], fontsize=8)
    axes.set_xlabel(f"Band of net demand, from ({unit})")


def _draw_markups(view: View, axes: Axes) -> None:
    table, owners = view.tables["owners_by_band"], _largest(view)
    marked_up = "markup" in table
    grid = table.pivot(index="owner", columns="band", values="markup" if marked_up else "offer")
    levels = grid.loc[owners].to_numpy() * (100 if marked_up else 1)
    shade = np.log1p(levels.clip(min=0) / 20) if marked_up else levels.clip(min=0)
    top = np.nanmax(shade, initial=1.0)
    axes.imshow(shade, cmap="Oranges", vmin=0, vmax=top, aspect="auto")
    if levels.shape[1] <= 24:
        for (row, column), level in np.ndenumerate(levels):
            text = f"{level / 1e3:.2g}k" if level >= 1e3 else f"{level:.0f}"
            colour = "white" if shade[row, column] > 0.6 * top else BENCHMARK
            text = "–" if np.isnan(level) else text
            axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    axes.set_yticks(range(len(owners)), _short(owners))
    _label_bands(axes, view.tables["bands"])
    what = "Markups in %" if marked_up else "Offers per MWh"
    axes.set_xlabel(f"{axes.get_xlabel()}\n{what} in the first replication. A dash: nothing ran.")


def _draw_overpayment(view: View, axes: Axes) -> None:
    bands = view.tables["bands"]
    places, paid = np.arange(len(bands)), bands["overpayment"] * bands["probability"]
    shares = paid / (paid.abs().sum() or 1)
    axes.bar(places - 0.2, 100 * bands["probability"], 0.4, color=MUTED, label="Periods")
    axes.bar(places + 0.2, 100 * shares, 0.4, color=ACCENT, label="Overpayment, first replication")
    _label_bands(axes, bands)
    axes.set_ylabel("Share of the total (%)")


def _draw_profits(view: View, axes: Axes) -> None:
    owners = _largest(view)
    profits, places = view.by_subject("profit").loc[owners], np.arange(len(owners))
    errors = (profits["ci_high"] - profits["mean"]).fillna(0).clip(lower=0)
    at_cost = view.by_subject("competitive_profit")["mean"][owners]
    axes.barh(places - 0.2, profits["mean"], 0.4, xerr=errors, color=LEARNED, label="Learned")
    axes.barh(places + 0.2, at_cost, 0.4, color=MUTED, label="Offers at cost")
    axes.set_yticks(places, _short(owners))
    axes.invert_yaxis()
    axes.set_xlabel("Profit per period")


def _draw_merit_order(view: View, axes: Axes) -> None:
    units = view.tables["units"].sort_values("marginal_cost", kind="stable")
    starts = units["available"].cumsum() - units["available"]
    named = _largest(view)[:4]
    groups = [(units["owner"] == name, _short([name])[0]) for name in named]
    colours = [*COLOURS[: len(named)], "#cccccc"]
    for (own, label), colour in zip(
        [*groups, (~units["owner"].isin(named), "Others")], colours, strict=True
    ):
        if own.any():
            # One outline for each owner draws far faster than a bar for each unit.
            edges = np.append(starts, units["available"].sum())
            axes.stairs(units["marginal_cost"] * own, edges, fill=True, color=colour, label=label)
    demand = view.tables["competitive_periods"]
    mean = demand["demand"] @ demand["probability"]
    axes.axvline(mean, color=BENCHMARK, linestyle="--", linewidth=1, label="Mean demand")
    axes.set(xlabel="Mean available capacity (MW)", ylabel="Marginal cost (per MWh)")


def _draw_learning(view: View, axes: Axes) -> None:
    course, fair = view.course("price").dropna(), view.mean("competitive_price")
    draw_spread(axes, course, "Without exploration: median, and middle 80%")
    axes.axhline(fair, color=BENCHMARK, linewidth=1.2, label="Offers at cost")
    axes.set(xscale="log", xlabel="Periods of learning")
    _scale_prices(axes, fair, course.to_numpy().max(initial=0))
    axes.set_ylim(bottom=min(0, 1.1 * fair))


PANELS = (
    Panel("price-duration", "Price duration curves", _draw_durations, ("competitive_periods",)),
    Panel("markups", "What the largest owners offer", _draw_markups, ("owners_by_band",)),
    Panel(
        "overpayment",
        "When the overpayment arises",
        _draw_overpayment,
        ("bands", "peak_overpayment_share"),
    ),
    Panel("profits", "Profits of the largest owners", _draw_profits, ("profit", "capacity_share")),
    Panel("merit-order", "The merit order", _draw_merit_order, ("units", "competitive_periods")),
    Panel("price-course", "The price while learning", _draw_learning, ("price", "settled_share")),
)
