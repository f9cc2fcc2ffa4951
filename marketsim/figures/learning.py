"""The course of learning, in any market."""

from typing import TYPE_CHECKING

from marketsim.figures.panel import Panel, draw_spread
from marketsim.figures.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _draw_gap(view: View, axes: "Axes") -> None:
    draw_spread(axes, 100 * view.course("optimality_gap"), "Median, and middle 80%")
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=0.1)
    axes.set(xlabel=f"{view.unit.capitalize()}s of learning", ylabel="Gap to the optimum (%)")


def _draw_reward(view: View, axes: "Axes") -> None:
    draw_spread(axes, view.course("training_reward"), "Median, and middle 80%")
    axes.set(xlabel=f"{view.unit.capitalize()}s of learning", ylabel=f"Reward per {view.unit}")


GAP_CURVE = Panel("learning-curve", "How the gap closes", _draw_gap, ("optimality_gap",))
REWARD_CURVE = Panel("training-reward", "Reward while learning", _draw_reward, ("training_reward",))
