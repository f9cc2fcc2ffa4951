"""How a market's results are put into words and figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from marketsim.figures.learning import GAP_CURVE, REWARD_CURVE
from marketsim.figures.panel import Panel
from marketsim.figures.prediction import PREDICTION_PANELS
from marketsim.figures.view import Metric, View
from marketsim.markets.metrics import SHARED_METRICS


def gap_finding(view: View) -> str:
    """How far the final policy is from the optimum."""
    noun = "cost" if view.has("optimal_cost") else "value"
    if not view.has(f"optimal_{noun}"):
        return ""
    spell = SHARED_METRICS["optimal_value"].spell
    optimum = spell(view.mean(f"optimal_{noun}"))
    if not view.has(f"policy_{noun}"):
        return f"The optimal policy has a {noun} of {optimum}."
    if view.has("value_error"):
        return (
            f"The policy has a {noun} of {spell(view.mean(f'policy_{noun}'))}. Its predicted "
            f"values are off by {spell(view.mean('value_error'))} (root mean square)."
        )
    gap = view.mean("optimality_gap")
    if gap == 0:
        return f"The final policy is optimal, with a {noun} of {optimum}."
    apart = f": a gap of {SHARED_METRICS['optimality_gap'].spell(gap)}" if gap > 0 else ""
    learned = spell(view.mean(f"policy_{noun}"))
    return f"The final policy has a {noun} of {learned}, against {optimum} at the optimum{apart}."


DECISION_HEADLINE = (
    "optimal_value",
    "optimal_cost",
    "policy_value",
    "policy_cost",
    "optimality_gap",
    "finish_probability",
    "value_error",
    "regret",
)


@dataclass(frozen=True)
class Presentation:
    """A market's own metrics and figures. The defaults suit any market."""

    metrics: Mapping[str, Metric] = field(default_factory=dict)
    """Every metric that it reports beyond the shared ones."""
    headline: Sequence[str] = (*DECISION_HEADLINE, "profit", "exploitability")
    """The metrics of the whole market that the short table shows, if they are there."""
    by_subject: Sequence[str] = ("profit", "exploitability")
    """The columns of the short table of agents. The largest by the first come first."""
    panels: Sequence[Panel] = (*PREDICTION_PANELS, GAP_CURVE, REWARD_CURVE)
    finding: Callable[[View], str] = gap_finding
    """The result in a sentence or two, after `run` or `solve`."""

    def metric(self, name: str) -> Metric:
        known = {**SHARED_METRICS, **self.metrics}
        if name in known:
            return known[name]
        if (plain := name.removeprefix("optimal_")) in known:
            return known[plain]._replace(label=f"{known[plain].label} at the optimum")
        return Metric(name.replace("_", " ").capitalize(), "")
