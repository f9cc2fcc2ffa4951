"""The option's metrics, figure and finding."""

from typing import TYPE_CHECKING

from marketsim.figures.learning import GAP_CURVE
from marketsim.figures.panel import BENCHMARK, LEARNED, MUTED, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation, gap_finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METRICS = {
    "european_value": Metric("European value", "Of holding until expiry, on the same tree."),
    "early_exercise_premium": Metric(
        "Early exercise premium", "The optimal value less the European value."
    ),
    "delta": Metric(
        "Delta", "The change of the optimal value with the price, over the first step."
    ),
    "exercise_probability": Metric(
        "Chance of exercise", "Risk-neutral, early or at expiry.", style="share"
    ),
    "early_exercise_probability": Metric(
        "Chance of early exercise", "Risk-neutral, before expiry.", style="share"
    ),
    "years_held": Metric("Time held", "The risk-neutral mean, to exercise or expiry.", "years"),
}


def _draw_boundary(view: View, axes: Axes) -> None:
    terms, optimal = view.scenario["market"], view.tables["optimal_boundary"]
    axes.axhline(terms["strike"], color=MUTED, linestyle="--", linewidth=1, label="Strike")
    side = "below" if terms["right"] == "put" else "above"
    label = f"Optimal: exercise at or {side}" if len(optimal) else "Optimal: never exercise early"
    axes.plot(terms["years"] - optimal["years_left"], optimal["price"], c=BENCHMARK, label=label)
    if (learned := view.tables.get("learned_boundary")) is not None:
        years = terms["years"] - learned["years_left"]
        axes.plot(years, learned["price"], "o", color=LEARNED, markersize=4, label="Learned")
    axes.set(
        xlim=(0, terms["years"]),
        xlabel="Years from today",
        ylabel=f"{terms['underlying'].capitalize()} price",
    )


def _finding(view: View) -> str:
    premium = view.mean("early_exercise_premium")
    if premium <= 1e-9 * view.mean("optimal_value"):
        return f"{gap_finding(view)} Early exercise never pays."
    return (
        f"{gap_finding(view)} Holding until expiry is worth "
        f"{spell_number(view.mean('european_value'))}, so the right to exercise early adds "
        f"{spell_number(premium)}."
    )


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "optimal_value",
        "policy_value",
        "optimality_gap",
        "european_value",
        "early_exercise_premium",
        "delta",
        "early_exercise_probability",
        "optimal_early_exercise_probability",
    ),
    panels=(
        Panel("exercise-boundary", "When to exercise", _draw_boundary, ("optimal_boundary",)),
        GAP_CURVE,
    ),
    finding=_finding,
)
