"""The inventory's figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim.figures.learning import GAP_CURVE
from marketsim.figures.panel import ACCENT, BENCHMARK, COLOURS, LEARNED, MUTED, Panel
from marketsim.figures.view import View, spell_number
from marketsim.markets.inventory.back_test import BASE_STOCK, CURRENT, FITTED, MIN_MAX
from marketsim.markets.inventory.weekdays import WEEKDAYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POLICY_COLOURS = {FITTED: LEARNED, CURRENT: ACCENT, BASE_STOCK: MUTED, MIN_MAX: COLOURS[2]}
RARE = 1e-4
"""States with a smaller share of periods set no axis."""
MOST_MAPPED = 22
SHOWN_PERIODS = 56


def _policies(view: View) -> pd.DataFrame:
    """By state: the `optimal` order, the `learned` one after a run, and the `share` of periods."""
    table = view.tables["optimal_policy"].dropna(axis=1, how="all")
    table = table.rename(columns={"order": "optimal"}).reset_index(drop=True)
    table["share"] = table.get("occupancy", 1 / len(table))
    if "comparison" in view.tables:
        learned = view.tables["comparison"]
        table["learned"] = learned["learned_order"].to_numpy()
        table["share"] = np.fmax(table["share"], learned["occupancy"].to_numpy())
    return table[table["stage"] == 1] if "stage" in table else table


def _draw_policy(view: View, axes: "Axes") -> None:
    table = _policies(view)
    if "periods_since_review" in table:
        table = table[table["periods_since_review"] == 0]
    level = "position" if "position" in table else "stock"
    ages = [name for name in table if str(name).startswith("stock_life_")]
    parts = [*(ages or ["stock"]), *(name for name in table if str(name).startswith("due_in_"))]
    usual = table[table["share"] >= min(RARE, table["share"].max())]
    if len(parts) == 2 and "weekday" not in table and usual[parts].nunique().max() <= MOST_MAPPED:
        _map_orders(axes, usual, *map(str, parts))
        return
    if len(parts) > 1:
        _scatter_orders(axes, usual, level)
    else:
        shown = table[table[level].between(min(usual[level].min(), 0), usual[level].max())]
        _trace_orders(axes, shown, level)
    axes.set(xlabel=_axis_label(level), ylabel="Order (units)")


def _axis_label(column: str) -> str:
    if column in ("stock", "position"):
        return f"Stock on hand{' and on order' * (column == 'position')} (units)"
    kind, _, periods = column.rpartition("_")
    span = f"{periods} period{'s' * (periods != '1')}"
    return f"Due in {span} (units)" if kind == "due_in" else f"Stock with {span} of life (units)"


def _trace_orders(axes: "Axes", table: pd.DataFrame, level: str) -> None:
    lines = [("Optimal", BENCHMARK, LEARNED, table)]
    if "weekday" in table:
        days = ((day, table[table["weekday"] == day]) for day in WEEKDAYS)
        lines = [(day[:3], c, c, rows) for (day, rows), c in zip(days, COLOURS, strict=False)]
        lines = [line for line in lines if line[3]["optimal"].any()] or lines
    for label, line, dots, rows in lines:
        axes.plot(rows[level], rows["optimal"], color=line, drawstyle="steps-mid", label=label)
        if "learned" in rows:
            met = rows[rows["share"] >= RARE]
            axes.scatter(met[level], met["learned"], _areas(met, table), dots, lw=0, zorder=3)
    if "learned" in table:
        colour = MUTED if "weekday" in table else LEARNED
        axes.scatter([], [], 25, colour, lw=0, label="Learned")


def _areas(rows: pd.DataFrame, table: pd.DataFrame) -> "pd.Series[float]":
    return 4 + 40 * rows["share"] / table["share"].max()


def _scatter_orders(axes: "Axes", table: pd.DataFrame, level: str) -> None:
    """States with the same total may order differently, so a level has several dots."""
    for name, face, edge, size in (
        ("optimal", "none", BENCHMARK, 4),
        ("learned", LEARNED, "none", 2),
    ):
        if name in table:
            dots = table.groupby([level, name], as_index=False)[["share"]].sum()
            label = f"{name.capitalize()}, larger where commoner"
            areas = size * _areas(dots, dots)
            axes.scatter(dots[level], dots[name], areas, fc=face, ec=edge, lw=0.8, label=label)


def _map_orders(axes: "Axes", table: pd.DataFrame, across: str, up: str) -> None:
    grid = table.pivot(index=up, columns=across, values="optimal")
    axes.imshow(grid, origin="lower", aspect="auto", cmap="Blues", vmax=2 * table["optimal"].max())
    learned = table.get("learned", table["optimal"])
    places = (
        grid.columns.get_indexer(pd.Index(table[across])),
        grid.index.get_indexer(pd.Index(table[up])),
    )
    for x, y, best, own in zip(*places, table["optimal"], learned, strict=True):
        style = {"ha": "center", "va": "center", "fontsize": 7.5}
        axes.text(x, y - 0.17 * (own != best), f"{best:g}", style)
        if own != best:
            axes.text(x, y + 0.2, f"{own:g}", style, color=ACCENT, weight="bold")
    axes.set_xticks(range(grid.shape[1]), [f"{units:g}" for units in grid.columns])
    axes.set_yticks(range(grid.shape[0]), [f"{units:g}" for units in grid.index])
    axes.set(xlabel=_axis_label(across), ylabel=_axis_label(up))
    axes.plot([], [], "s", color=BENCHMARK, label="Optimal order, in the usual states")
    if "learned" in table:
        axes.plot([], [], "s", color=ACCENT, label="Learned, where it differs")


def _draw_back_test(view: View, axes: "Axes") -> None:
    rows = view.tables["back_test"][::-1]
    bars = axes.barh(
        [name[0].upper() + name[1:] for name in rows["policy"]],
        rows["cost"],
        0.6,
        color=[POLICY_COLOURS[name] for name in rows["policy"]],
    )
    filled = (f", fills {rate:.1%}" * bool(rate >= 0) for rate in rows["fill_rate"])
    labels = [spell_number(cost) + text for cost, text in zip(rows["cost"], filled, strict=True)]
    axes.bar_label(bars, labels, padding=4)
    axes.margins(x=0.28)
    shortage = ", without shortage" * view.has("implied_shortage_cost")
    axes.set(xlabel=f"Cost per held-out period{shortage}")


def _draw_running_cost(view: View, axes: "Axes") -> None:
    costs = view.tables["back_test_costs"].dropna(axis=1, how="all").set_index("period")
    axes.axhline(0, color=LEARNED, label=FITTED.capitalize())
    for name in map(str, costs.columns.drop(FITTED)):
        label = name[0].upper() + name[1:]
        axes.plot((costs[name] - costs[FITTED]).cumsum(), color=POLICY_COLOURS[name], label=label)
    _label_time(axes, costs.index)
    axes.set(ylabel="Running cost above the fitted optimum")


def _label_time(axes: "Axes", periods: "pd.Index") -> None:
    if isinstance(periods, pd.DatetimeIndex):
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    else:
        axes.set(xlabel="Period")


def _draw_replay(view: View, axes: "Axes") -> None:
    def last(name: str) -> pd.DataFrame:
        table = view.tables[name].dropna(axis=1, how="all").tail(SHOWN_PERIODS)
        return table.set_index("date" if "date" in table else "period")

    rows = last("optimal_replay")
    width = 0.7 * (rows.index[-1] - rows.index[0]) / max(len(rows) - 1, 1)
    axes.bar(rows.index, rows["demand"], width, color="#d5d5d5", label="Demand")
    for name, label, colour in (
        ("optimal_replay", "optimal", BENCHMARK),
        ("replay", "learned", LEARNED),
    ):
        if name in view.tables:
            own = last(name)
            axes.plot(
                own["held"] - own["short"], color=colour, lw=1.3, label=f"Left or short, {label}"
            )
    _label_time(axes, rows.index)
    axes.set(ylabel="Units")


PANELS = (
    Panel("back-test", "Back-test on periods that no policy saw", _draw_back_test, ("back_test",)),
    Panel("back-test-course", "The back-test over time", _draw_running_cost, ("back_test_costs",)),
    Panel("policy", "What to order", _draw_policy, ("optimal_policy",)),
    GAP_CURVE,
    Panel("replay", "Stock at the end of each period", _draw_replay, ("optimal_replay",)),
)
