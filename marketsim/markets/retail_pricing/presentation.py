"""Retail pricing's metrics, figures and finding."""

from typing import TYPE_CHECKING

from marketsim.figures.learning import GAP_CURVE, REWARD_CURVE
from marketsim.figures.panel import BENCHMARK, LEARNED, MUTED, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation, gap_finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STOCK = "Stock (units; below 0, a backlog)"
METRICS = {
    "price": Metric("Price", "Revenue over units sold, after volume discounts.", "per unit"),
    "revenue": Metric("Revenue", "Of all sellers.", "per period"),
    "captive_sales": Metric("Sales to captives", "Backorders included.", "units per period"),
    "bargain_sales": Metric("Sales to bargain hunters", "Free units included.", "units per period"),
    "lost_customers": Metric(
        "Customers turned away",
        "Those who find no stock and cannot wait, whatever they would have paid.",
        "per period",
    ),
    "stock": Metric("Stock", "On hand after the period's sale.", "units"),
    "backlog": Metric("Backlog", "Owed to captives after the period's sale.", "units"),
    "fixed_price": Metric("Best fixed price", "The best price that ignores stock.", "per unit"),
    "fixed_price_value": Metric(
        "Value at the best fixed price", "As the optimal value is measured."
    ),
    "fixed_price_gap": Metric(
        "Gap of the best fixed price", "Its shortfall over the size of the optimum.", style="share"
    ),
    "monopoly_profit": Metric(
        "Joint profit at best",
        "Under the optimal policy of one owner of both sellers.",
        "per period",
    ),
    "nash_profit": Metric(
        "Profit in equilibrium",
        "In the Markov perfect equilibrium that best responses reach from the lowest price.",
        "per period",
    ),
}


def _draw_policy(view: View, axes: Axes) -> None:
    learned = view.tables.get("comparison")
    optimal = view.tables["optimal_policy"]
    if "stage" in optimal:
        optimal = optimal[optimal["stage"] == 1]
        learned = None if learned is None else learned[learned["stage"] == 1]
    # At the deepest backlog nothing can be sold, so any price is as good.
    selling = optimal["stock"] > -view.scenario["market"]["max_backlog"][0]
    optimal = optimal[selling]
    axes.step(optimal["stock"], optimal["price"], where="mid", color=BENCHMARK, label="Optimal")
    if learned is not None:
        learned = learned[selling.to_numpy()]
        label = "Learned (first replication)"
        axes.plot(learned["stock"], learned["learned_price"], "o", color=LEARNED, label=label)
    axes.axhline(view.mean("fixed_price"), color=MUTED, ls="--", label="Best fixed price")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel=STOCK, ylabel="Posted price")


def _draw_rivals(view: View, axes: Axes) -> None:
    for seller, rows in view.tables["prices"].groupby("seller", sort=False):
        axes.plot(rows["stock"], rows["price"], "o-", label=seller)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel=STOCK, ylabel="Mean posted price (first replication)")


def _finding(view: View) -> str:
    share = METRICS["fixed_price_gap"].spell
    if view.has("fixed_price"):
        fixed, gap = spell_number(view.mean("fixed_price")), view.mean("fixed_price_gap")
        verdict = f"falls {share(gap)} short" if gap > 0 else "is optimal" if gap == 0 else "loses"
        return f"{gap_finding(view)} The best fixed price, {fixed}, {verdict}."
    wording = {
        "profit": "The two sellers earn {} a period together.",
        "monopoly_profit": "One owner of both would earn {} a period.",
        "nash_profit": "In equilibrium they earn {}.",
    }
    sentences = [
        words.format(spell_number(view.mean(metric)))
        for metric, words in wording.items()
        if view.has(metric)
    ]
    for metric, bound in (("exploitability", ""), ("exploitability_bound", "at most ")):
        if view.has(metric):
            sentences.append(f"Best responses would gain {bound}{share(view.mean(metric))}.")
    return " ".join(sentences)


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "optimal_value",
        "policy_value",
        "optimality_gap",
        "fixed_price_gap",
        "profit",
        "nash_profit",
        "monopoly_profit",
        "exploitability",
        "exploitability_bound",
        "price",
        "captive_sales",
        "bargain_sales",
        "lost_customers",
    ),
    by_subject=("profit", "nash_profit", "exploitability", "exploitability_bound"),
    panels=(
        Panel("prices", "Price by stock", _draw_policy, ("optimal_policy",)),
        Panel("rival-prices", "Each seller's price by its stock", _draw_rivals, ("prices",)),
        GAP_CURVE,
        REWARD_CURVE,
    ),
    finding=_finding,
)
