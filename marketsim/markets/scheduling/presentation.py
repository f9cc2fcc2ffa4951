"""The machine's metrics, figure and finding."""

from typing import TYPE_CHECKING

import pandas as pd

from marketsim.figures.learning import GAP_CURVE
from marketsim.figures.panel import COLOURS, Panel
from marketsim.figures.view import Metric, View, spell_number
from marketsim.markets.presentation import Presentation, gap_finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN_JOBS = 10
RATE = "per unit of time"
METRICS = {
    "c_mu_cost": Metric("Cost of the cμ rule", "Always the most urgent waiting class.", RATE),
    "exhaustive_cost": Metric(
        "Cost of exhaustive service", "Finish a class, and then take the most urgent.", RATE
    ),
    "jobs": Metric("Jobs", "The mean number waiting or in work."),
    "setups": Metric("Set-ups", "How many are begun.", RATE),
    "setup_share": Metric("Time in set-ups", "Of all the machine's time.", style="share"),
    "lost_share": Metric("Jobs turned away", "Those that meet a full queue.", style="share"),
    "queue_limit": Metric(
        "Queue limit", "As given, or derived so as not to bind.", "jobs", "count"
    ),
}


def _drawer(ready_for: int) -> Panel:
    def draw(view: View, axes: Axes) -> None:
        """The first two classes, with the others' queues empty."""
        table: pd.DataFrame = view.tables.get("comparison", view.tables["optimal_policy"])
        table = table.rename(columns={"work_on": "optimal_work_on"})
        queues = [str(column) for column in table if str(column).startswith("jobs[")]
        names = [column[5:-1] for column in queues]
        shown = (table[queues[:2]] <= SHOWN_JOBS).all(axis=1) & (table[queues[2:]] == 0).all(axis=1)
        if "set_for" in table:
            shown &= table["ready"] & (table["set_for"] == names[ready_for])
        rows = table[shown & (table.get("stage", 1) == 1)]
        for whose, style in (
            ("optimal", {"marker": "s", "ms": 15, "alpha": 0.25, "mew": 0}),
            ("learned", {"marker": "o"}),
        ):
            for place, name in enumerate(names if f"{whose}_work_on" in rows else ()):
                if len(chosen := rows[rows[f"{whose}_work_on"] == name]):
                    colour, label = COLOURS[place % len(COLOURS)], f"{whose.capitalize()}: {name}"
                    axes.plot(*chosen[queues[:2]].T.to_numpy(), ls="", c=colour, **style)
                    axes.plot([], [], ls="", c=colour, label=label, **style | {"ms": 7})
        set_for = f", with the machine set for {names[ready_for]}" if "set_for" in table else ""
        axes.set(xlabel=f"Jobs of {names[0]}{set_for}", ylabel=f"Jobs of {names[1]}")
        axes.locator_params(integer=True)
        axes.grid(False)

    if ready_for:
        return Panel("switching-back", "When to change back", draw, ("exhaustive_cost",))
    return Panel("switching", "Which class to work on", draw, ("optimal_policy",))


def _finding(view: View) -> str:
    rules = f"The cμ rule costs {spell_number(view.mean('c_mu_cost'))}"
    if view.has("exhaustive_cost"):
        rules += f", and finishing each class first {spell_number(view.mean('exhaustive_cost'))}"
    return f"{gap_finding(view)} {rules}."


PRESENTATION = Presentation(
    METRICS,
    headline=(
        "optimal_cost",
        "policy_cost",
        "optimality_gap",
        "c_mu_cost",
        "exhaustive_cost",
        "setup_share",
        "lost_share",
    ),
    by_subject=("jobs", "optimal_jobs", "queue_limit"),
    panels=(_drawer(0), _drawer(1), GAP_CURVE),
    finding=_finding,
)
