"""A repeated game's metrics, figures and finding."""

from typing import TYPE_CHECKING

import numpy as np

from marketsim.figures.learning import REWARD_CURVE
from marketsim.figures.panel import BENCHMARK, LEARNED, MUTED, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TEST_METRICS = {
    "cycle_length": Metric(
        "Length of the limit cycle",
        "The periods after which play repeats; with turns, the rounds in which all move once. Play "
        "that stays random has none.",
        "periods",
        "count",
    ),
    "one_period_nash": Metric(
        "No deviation for one period pays",
        "Whether no agent gains by deviating for one period from a state on the limit cycle, and "
        "following its policy afterwards.",
        style="share",
    ),
    "best_response_nash": Metric(
        "Nash equilibrium",
        "Whether no agent gains by any change of its policy, from the limit cycle.",
        style="share",
    ),
    "deviation_unprofitable": Metric(
        "Deviations that lose money",
        "The share of forced one-period best-response deviations from the cycle that lose money. "
        "There are none where an agent already plays its best response for the period.",
        style="share",
    ),
    "deviation_gain": Metric(
        "Gain from deviating",
        "What those deviations add to discounted profit, over its size. It needs a `discount`.",
        style="share",
    ),
    "punishment_length": Metric(
        "Length of punishment",
        "The periods after such a deviation until play is back on the cycle, where it comes back.",
        "periods",
    ),
    "cycle_regained": Metric(
        "Play comes back",
        "The share of those deviations after which play returns to the same cycle.",
        style="share",
    ),
    "cross_play_profit": Metric(
        "Profit in cross-play",
        "All agents' profit when each comes from another replication, and none learns further.",
        "per period",
    ),
    "cross_play_profit_gain": Metric(
        "Profit gain in cross-play", "The profit gain of agents trained apart.", style="share"
    ),
}
METRICS = TEST_METRICS | {
    "pure_equilibria": Metric("Pure equilibria", "Of the game played once.", style="count"),
    "nash_profit": Metric(
        "Nash profit", "In the pure equilibrium with the highest total payoff.", "per period"
    ),
    "cooperative_profit": Metric("Cooperative profit", "The highest total payoff.", "per period"),
    "profit_gain": Metric(
        "Profit gain",
        "(profit − Nash profit) / (cooperative profit − Nash profit), over the limit cycle.",
        style="share",
    ),
    "action_share": Metric(
        "Share of play",
        "How often the players who have this action play it. The subject is the action.",
        style="share",
    ),
}
percent = METRICS["profit_gain"].spell


def _draw_actions(view: View, axes: Axes) -> None:
    shares = view.by_subject("action_share")
    errors = 100 * (shares["ci_high"] - shares["mean"]).fillna(0).clip(lower=0)
    axes.barh(shares.index, 100 * shares["mean"], 0.6, xerr=errors, color=LEARNED)
    axes.invert_yaxis()
    axes.set(xlabel="Share of periods, with exploration off (%)", xlim=(0, 100))


def _draw_profits(view: View, axes: Axes) -> None:
    profits, ends = view.values("profit"), map(view.mean, ("nash_profit", "cooperative_profit"))
    shown = np.array([*profits, *ends])
    edges = np.histogram_bin_edges(shown[np.isfinite(shown)], 25)
    centred = np.append(edges, 2 * edges[-1] - edges[-2]) - (edges[1] - edges[0]) / 2
    axes.hist(profits, list(centred), color=LEARNED)
    for metric, colour in (("nash_profit", MUTED), ("cooperative_profit", BENCHMARK)):
        if view.has(metric):
            axes.axvline(view.mean(metric), color=colour, ls="--", label=METRICS[metric].label)
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="All players' payoff per period", ylabel="Replications")


def _benchmarks(view: View) -> str:
    if not view.has("cooperative_profit"):
        return ""
    most = (
        f"Together the players could get {spell_number(view.mean('cooperative_profit'))} a period"
    )
    if not view.has("nash_profit"):
        return f"{most}. Played once, the game has no pure equilibrium."
    count = int(view.mean("pure_equilibria"))
    which = (
        "the one pure equilibrium" if count == 1 else f"the best of the {count:,} pure equilibria"
    )
    nash = spell_number(view.mean("nash_profit"))
    return f"{most}, and {which} of the game played once gives {nash}."


def _finding(view: View) -> str:
    if not view.has("profit"):
        return _benchmarks(view)
    sentences = [f"The final policies get {spell_number(view.mean('profit'))} a period in all."]
    sentences.append(_benchmarks(view))
    if len(shares := view.by_subject("action_share")["mean"]):
        sentences.append(f"The commonest action is {shares.idxmax()}, at {percent(shares.max())}.")
    if view.has("best_response_nash"):
        sentences.append(
            f"In {percent(view.mean('best_response_nash'))} of replications no player could gain "
            "by changing its policy."
        )
    return " ".join(filter(None, sentences))


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "profit",
        "nash_profit",
        "cooperative_profit",
        "pure_equilibria",
        "profit_gain",
        "deviation_unprofitable",
        "one_period_nash",
        "best_response_nash",
        "exploitability",
        "cross_play_profit",
    ),
    by_subject=("profit", "nash_profit", "exploitability"),
    panels=(
        Panel("actions", "What the players end up doing", _draw_actions, ("action_share",)),
        Panel("payoffs", "Where replications settle", _draw_profits, ("profit",)),
        REWARD_CURVE,
    ),
    finding=_finding,
)
