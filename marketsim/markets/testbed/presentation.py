"""The testbed's metrics, figures and finding."""

from typing import TYPE_CHECKING

import numpy as np

from marketsim.figures.panel import BENCHMARK, LEARNED, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METRICS = {
    "best_arm_share": Metric(
        "Best arm found", "The chance that the final policy pulls a best arm.", style="share"
    ),
}


def _draw_reward(view: View, axes: Axes) -> None:
    earned = view.course("training_reward").mean(axis=1)
    regret = view.course("regret").mean(axis=1)
    lost = np.diff(regret, prepend=0) / np.diff(regret.index, prepend=0)
    axes.plot(earned.index, earned + lost, color=BENCHMARK, ls="--", label="The best arm")
    axes.plot(earned.index, earned, color=LEARNED, label="The arms pulled")
    axes.set(xlabel="Pulls", ylabel="Mean reward, over replications")


def _draw_arms(view: View, axes: Axes) -> None:
    arms = view.tables["arms"]
    size = 9 if len(arms) <= 40 else 3
    axes.plot(
        arms["arm"], arms["mean"], "_", ms=2 * size, mew=2, color=BENCHMARK, label="True mean"
    )
    if "action_values" in view.tables:
        learned = view.tables["action_values"]
        axes.plot(learned["arm"], learned["value"], "o", color=LEARNED, label="Learned value")
    axes.locator_params(axis="x", integer=True, nbins=12)
    axes.set(xlabel="Arm", ylabel="Reward")


def _finding(view: View) -> str:
    best = spell_number(view.mean("optimal_value"))
    if not view.has("training_reward"):
        return f"Always pulling the best arm is worth {best}."
    return (
        f"The learner earned {spell_number(view.mean('training_reward'))} a pull. Its final policy "
        f"pulls the best arm in {METRICS['best_arm_share'].spell(view.mean('best_arm_share'))} of "
        f"cases, and is worth {spell_number(view.mean('policy_value'))} against the best arm's "
        f"{best}."
    )


PRESENTATION = Presentation(
    METRICS,
    headline=("training_reward", "optimal_value", "policy_value", "best_arm_share", "regret"),
    panels=(
        Panel("training-reward", "Reward while learning", _draw_reward, ("regret",)),
        Panel("arms", "The arms of the first replication", _draw_arms, ("arms",)),
    ),
    finding=_finding,
)
