"""What a network adds to the electricity market's metrics, figures and finding."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from marketsim.figures.panel import ACCENT, BENCHMARK, LEARNED, MUTED, Panel
from marketsim.figures.view import Metric, View, spell_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NAMED_BUSES = 16
"""Past this many, figures leave out the buses' names."""
SHOWN_OWNERS = 8
_OF_LINES = {
    "flow": Metric("Flow", "A line's mean flow, from its first bus to its second.", "MW"),
    "congested_share": Metric(
        "Periods congested",
        "The share of periods in which prices differ between buses. A line's is of those in which "
        "it is also full.",
        style="share",
    ),
    "congestion_rent": Metric(
        "Congestion rent",
        "What load pays less what units are paid. A line's is its flow times the rise in price "
        "along it.",
        "per period",
    ),
}
METRICS = {
    **_OF_LINES,
    **{
        f"competitive_{name}": metric._replace(
            label=f"{metric.label} at cost", definition=f"`{name}` when every unit offers at cost."
        )
        for name, metric in _OF_LINES.items()
    },
    "unconstrained_pivotal_share": Metric(
        "Pivotal without lines", "`pivotal_share` if no line had a limit.", style="share"
    ),
}


def _prices(view: View) -> pd.DataFrame:
    """The summary's rows for the buses: of learned offers if there are any, or else at cost."""
    return view.by_subject("price" if view.has("price") else "competitive_price")


def _congestion(view: View) -> pd.Series[float]:
    return view.by_subject("congested_share")["mean"]


def _draw_map(view: View, axes: Axes) -> None:
    import networkx  # type: ignore[import-untyped]

    lines, prices = view.tables["competitive_lines"].set_index("line"), _prices(view)["mean"]
    graph = networkx.Graph(zip(lines["from"], lines["to"], strict=True))
    places = networkx.spectral_layout(graph)
    if len(prices) <= 300:
        places = networkx.kamada_kawai_layout(graph)
    few, congestion = len(prices) <= NAMED_BUSES, _congestion(view)
    flows = view.by_subject("flow")["mean"]
    for line, start, end in zip(lines.index, lines["from"], lines["to"], strict=True):
        ends, share = np.array([places[start], places[end]]), congestion[line]
        axes.plot(*ends.T, color=ACCENT if share else MUTED, lw=1 + 2.5 * share, zorder=1 + share)
        if few and flows[line]:
            tail, head = np.array([[0.56, 0.44], [0.44, 0.56]])[:: int(np.sign(flows[line]))] @ ends
            arrow = {"arrowstyle": "-|>", "color": ACCENT if share else MUTED, "mutation_scale": 16}
            axes.annotate("", head, tail, arrowprops=arrow)
    axes.plot([], [], color=ACCENT, lw=3, label="Full at times: the thicker, the more often")
    points = np.array([places[bus] for bus in prices.index])
    size = 260 if few else max(8, 4000 // len(prices))
    dots = axes.scatter(points[:, 0], points[:, 1], size, prices, cmap="viridis", zorder=3)
    axes.figure.colorbar(dots, ax=axes, label="Mean price (per MWh)")
    for bus, point in zip(prices.index if few else (), points, strict=False):
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        words = f"{bus[:24]}: {spell_number(prices[bus], 3)}"
        axes.annotate(words, point, (0, 12), textcoords="offset points", ha="center", bbox=box)
    axes.margins(0.15)
    axes.set_axis_off()


def _draw_prices(view: View, axes: Axes) -> None:
    rows = _prices(view).sort_values("mean")
    places, fair = np.arange(len(rows)), view.by_subject("competitive_price")["mean"][rows.index]
    errors = (rows["ci_high"] - rows["mean"]).fillna(0).clip(lower=0)
    if len(rows) <= NAMED_BUSES:
        axes.bar(places - 0.2, fair, 0.4, color=MUTED, label="Offers at cost")
        axes.bar(places + 0.2, rows["mean"], 0.4, yerr=errors, color=LEARNED, label="Learned")
        turn = 30 if sum(map(len, rows.index)) > 60 else 0
        axes.set_xticks(places, [bus[:24] for bus in rows.index], rotation=turn)
    else:
        axes.plot(places, fair, ".", color=BENCHMARK, label="Offers at cost")
        axes.errorbar(places, rows["mean"], errors, fmt=".", color=LEARNED, label="Learned")
    axes.set(xlabel="Buses, from the cheapest", ylabel="Mean price (per MWh)")


def _draw_pivots(view: View, axes: Axes) -> None:
    shares = 100 * view.tables["pivotal_owners"].set_index("owner").nlargest(SHOWN_OWNERS, "share")
    places = np.arange(len(shares))
    axes.barh(places - 0.2, shares["share"], 0.4, color=ACCENT, label="With the lines' limits")
    axes.barh(places + 0.2, shares["unconstrained_share"], 0.4, color=MUTED, label="Without them")
    axes.set_yticks(places, [owner[:24] for owner in shares.index])
    axes.set_ylim(max(len(shares), 3) - 0.5, -0.5)
    axes.set(xlabel="Periods in which demand cannot be met without the owner (%)")
    axes.set_xlim(0, max(1, 1.05 * shares["share"].max()))


def finding(view: View) -> str:
    """Where the lines bind and who gains by it, or nothing without a network."""
    if not view.has("congested_share"):
        return ""
    if not view.mean("congested_share"):
        return " No line ever pulls prices apart."
    share = METRICS["congested_share"].spell
    prices, congestion = _prices(view)["mean"], _congestion(view)
    words = (
        f" The line {congestion.idxmax()} is full in {share(congestion.max())} of periods, and "
        f"prices run from {spell_number(prices.min())} at {prices.idxmin()} to "
        f"{spell_number(prices.max())} at {prices.idxmax()}."
    )
    if "pivotal_owners" not in view.tables:
        return words
    pivots = view.tables["pivotal_owners"].set_index("owner")
    owner = str((pivots["share"] - pivots["unconstrained_share"]).idxmax())
    limited, free = pivots["share"][owner], pivots["unconstrained_share"][owner]
    if limited > free + 1e-9:
        often = f"be pivotal in {share(free)} of periods" if free else "never be pivotal"
        words += f" Without the lines' limits {owner} would {often}."
    return words


PANELS = (
    Panel("network", "Prices and full lines", _draw_map, ("competitive_lines",)),
    Panel("bus-prices", "Market power by bus", _draw_prices, ("buses",)),
    Panel("pivotal", "Who is pivotal behind the lines", _draw_pivots, ("pivotal_owners",)),
)
