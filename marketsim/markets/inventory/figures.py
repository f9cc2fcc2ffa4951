"""The inventory's figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim.figures.learning import GAP_CURVE
from marketsim.figures.panel import ACCENT, BENCHMARK, COLOURS, LEARNED, Panel
from marketsim.figures.view import View, spell_number
from marketsim.markets.inventory.back_test import BASE_STOCK, CURRENT, FITTED, MIN_MAX
from marketsim.markets.inventory.weekdays import WEEKDAYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POLICY_COLOURS = {FITTED: LEARNED, CURRENT: ACCENT, BASE_STOCK: COLOURS[2], MIN_MAX: COLOURS[3]}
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


def _draw_policy(view: View, axes: Axes) -> None:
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
    if len(parts) == 1:
        usual = table[table[level].between(min(usual[level].min(), 0), usual[level].max())]
    if "weekday" in usual:
        usual = _side_by_side(axes, usual, level)
    (_trace_orders if len(parts) == 1 else _scatter_orders)(axes, usual, level)
    axes.set(xlabel=_axis_label(level), ylabel="Order (units)")


def _side_by_side(axes: Axes, table: pd.DataFrame, level: str) -> pd.DataFrame:
    """Each day with orders gets a stretch of the axis, to which its levels are moved."""
    from matplotlib.ticker import MaxNLocator

    most = table.groupby("weekday", observed=True)["optimal"].max()
    days = [day for day in WEEKDAYS if most.get(day, 0) > 0 or (day in most and not most.any())]
    low, high = table[level].min(), table[level].max()
    span = (high - low) or 1
    starts = {day: 1.2 * span * place - low for place, day in enumerate(days)}
    marks = MaxNLocator(max(12 // len(days), 3), steps=[1, 2, 5, 10]).tick_values(low, low + span)
    ticks = [mark for mark in marks if low <= mark <= high]
    for day, start in starts.items():
        edges = start + low - 0.06 * span, start + low + 1.06 * span
        axes.axvspan(*edges, color="#f3f3f3", lw=0, zorder=0)
        place = start + low + span / 2
        axes.text(place, 0.98, day[:3], ha="center", va="top", transform=axes.get_xaxis_transform())
    places = [start + tick for start in starts.values() for tick in ticks]
    labels = [f"{t / 1e3:g}k" if abs(t) >= 1e3 else f"{t:g}" for t in ticks]
    axes.set_xticks(places, labels * len(days), fontsize=7.5)
    axes.margins(x=0.005, y=0.1)
    shown = table[table["weekday"].isin(days)]
    return shown.assign(**{level: shown[level] + shown["weekday"].astype(str).map(starts)})


def _axis_label(column: str) -> str:
    if column in ("stock", "position"):
        return f"Stock on hand{' and on order' * (column == 'position')} (units)"
    kind, _, periods = column.rpartition("_")
    span = f"{periods} period{'s' * (periods != '1')}"
    return f"Due in {span} (units)" if kind == "due_in" else f"Stock with {span} of life (units)"


def _trace_orders(axes: Axes, table: pd.DataFrame, level: str) -> None:
    days = [table]
    if "weekday" in table:
        days = [rows for _, rows in table.groupby("weekday", observed=True)]
    for rows in days:
        label = "Optimal" if rows is days[0] else None
        axes.plot(
            rows[level], rows["optimal"], color=BENCHMARK, ds="steps-mid", lw=1.3, label=label
        )
    if "learned" in table:
        met = table[table["share"] >= min(RARE, table["share"].max())]
        areas = _areas(met, table) / len(days) ** 0.5
        axes.scatter(met[level], met["learned"], areas, LEARNED, lw=0, zorder=3)
        axes.scatter([], [], 25, LEARNED, lw=0, label="Learned, larger where commoner")


def _areas(rows: pd.DataFrame, table: pd.DataFrame) -> pd.Series[float]:
    return 4 + 40 * rows["share"].astype(float) / float(table["share"].max())


def _scatter_orders(axes: Axes, table: pd.DataFrame, level: str) -> None:
    """States with the same total may order differently, so a level has several dots."""
    for name, face, edge, size in (
        ("optimal", "none", BENCHMARK, 4),
        ("learned", LEARNED, "none", 2),
    ):
        if name in table:
            dots = table.groupby([level, name], as_index=False)[["share"]].sum()
            label = f"{name.capitalize()}, larger where commoner"
            areas = size * _areas(dots, dots) / (4 if "weekday" in table else 1)
            axes.scatter(dots[level], dots[name], areas, fc=face, ec=edge, lw=0.8, label=label)


def _map_orders(axes: Axes, table: pd.DataFrame, across: str, up: str) -> None:
    grid = table.pivot(index=up, columns=across, values="optimal")
    axes.imshow(grid, origin="lower", aspect="auto", cmap="Blues", vmax=2 * table["optimal"].max())
    learned = table.get("learned", table["optimal"])
    places = (
        grid.columns.get_indexer(pd.Index(table[across])).tolist(),
        grid.index.get_indexer(pd.Index(table[up])).tolist(),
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


def _rule_label(name: str, point: float, top: float) -> str:
    levels = f"\nat {point:,.10g}, up to {top:,.10g}"
    if name == BASE_STOCK:
        levels = f"\nup to {top:,.10g}"
    return name[0].upper() + name[1:] + levels * (name != FITTED)


def _draw_back_test(view: View, axes: Axes) -> None:
    rows = view.tables["back_test"][::-1]
    bars = axes.barh(
        list(
            map(
                _rule_label,
                rows["policy"],
                rows["reorder_point"],
                rows["order_up_to"],
                strict=True,
            )
        ),
        rows["cost"],
        0.6,
        color=[POLICY_COLOURS[name] for name in rows["policy"]],
    )
    filled = (f", fills {rate:.1%}" * bool(rate >= 0) for rate in rows["fill_rate"])
    labels = [spell_number(cost) + text for cost, text in zip(rows["cost"], filled, strict=True)]
    axes.bar_label(bars, labels, padding=4)
    axes.margins(x=0.4)
    shortage = ", without shortage" * view.has("implied_shortage_cost")
    axes.set(xlabel=f"Cost per held-out period{shortage}")


def _draw_running_cost(view: View, axes: Axes) -> None:
    costs = view.tables["back_test_costs"].dropna(axis=1, how="all").set_index("period")
    axes.axhline(0, color=LEARNED, label=FITTED.capitalize())
    for name in map(str, costs.columns.drop(FITTED)):
        label = name[0].upper() + name[1:]
        axes.plot((costs[name] - costs[FITTED]).cumsum(), color=POLICY_COLOURS[name], label=label)
    _label_time(axes, costs.index)
    axes.set(ylabel="Running cost above the fitted optimum")


def _label_time(axes: Axes, periods: pd.Index) -> None:
    if isinstance(periods, pd.DatetimeIndex):
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    else:
        axes.set(xlabel="Period")


def _draw_replay(view: View, axes: Axes) -> None:
    def last(name: str) -> pd.DataFrame:
        table = view.tables[name].dropna(axis=1, how="all").tail(SHOWN_PERIODS)
        return table.set_index("date" if "date" in table else "period")

    rows = last("optimal_replay")
    width = 0.7 * (rows.index[-1] - rows.index[0]) / max(len(rows) - 1, 1)
    axes.bar(rows.index, rows["demand"], width, color="#d5d5d5", label="Demand")
    for name, label, colour, line in (
        ("optimal_replay", "Optimal policy", BENCHMARK, "-"),
        ("replay", "Learned policy", LEARNED, "--"),
    ):
        if name in view.tables:
            own = last(name)
            axes.plot(own["held"] - own["short"], color=colour, ls=line, lw=1.3, label=label)
    _label_time(axes, rows.index)
    axes.set(ylabel="Units; below 0, short")


PANELS = (
    Panel("back-test", "Back-test on periods that no policy saw", _draw_back_test, ("back_test",)),
    Panel("back-test-course", "The back-test over time", _draw_running_cost, ("back_test_costs",)),
    Panel("policy", "What to order", _draw_policy, ("optimal_policy",)),
    GAP_CURVE,
    Panel("replay", "Stock at the end of each period", _draw_replay, ("optimal_replay",)),
)
