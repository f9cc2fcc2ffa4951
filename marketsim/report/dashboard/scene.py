"""What the dashboard shows of a replication as it stands."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from marketsim.figures.panel import BENCHMARK, LEARNED, Chart
from marketsim.figures.view import Metric, View
from marketsim.report.charts import draw
from marketsim.report.dashboard.live import Live
from marketsim.report.drawing import DASHES
from marketsim.report.page import template
from marketsim.report.spelling import Speller, axis_label, heading, spell_value
from marketsim.report.study import benchmarks_of
from marketsim.report.tables import Entry, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COURSES, MOST_LINES, MOST_AGENTS = 2, 6, 12


def scene(live: Live) -> str:
    """As HTML."""
    view, plan, presentation = live.view(), live.model.plan, live.presentation
    headline = [name for name in presentation.headline if view.has(name)]
    charts = _moving_charts(live, view, headline) if live.count else []
    panels = [each for each in presentation.panels if each.suits(view)]
    return template("scene.html").render(
        clock=f"{plan.unit.capitalize()} {live.count:,} of {plan.total:,}",
        done=live.count / plan.total,
        finished=live.finished,
        tiles={
            heading(metric := presentation.metric(name)): (_spell(metric, view.mean(name)), metric)
            for name in headline
        },
        pictures=draw(charts + [each.of(view) for each in panels]),
        agents=_agents_table(live, view),
        notes=list(dict.fromkeys(live.found.notes)),
    )


def _spell(metric: Metric, value: float) -> str:
    return Speller(metric, [value])(value)


def _moving_charts(live: Live, view: View, headline: list[str]) -> list[Chart]:
    known = [name for name in view.metrics if view.has(name)]
    benchmarks = {each for name in known for each in benchmarks_of(name, known)}
    moving = [name for name in headline if name not in benchmarks]
    moving.sort(key=lambda name: not benchmarks_of(name, known))
    charts = [
        Chart(
            name,
            f"{live.presentation.metric(name).label}, with exploration off",
            partial(_draw_course, live, view, name, benchmarks_of(name, known)),
        )
        for name in moving[:MOST_COURSES]
    ]
    if live.recent:
        charts.insert(1, Chart("actions", "The latest actions", partial(_draw_actions, live)))
    return charts


def _draw_course(live: Live, view: View, name: str, benchmarks: list[str], axes: Axes) -> None:
    metric = live.presentation.metric(name)
    scale = 100 if metric.style == "share" else 1
    course = scale * view.course(name)[0].replace([np.inf, -np.inf], np.nan)
    axes.plot(course, color=LEARNED, marker="o", markevery=[-1], label=metric.label)
    for dashes, other in zip(DASHES, benchmarks, strict=False):
        level = scale * view.course(other)[0]
        label = live.presentation.metric(other).label
        # It reaches on to the end of the run, where the learned line is heading.
        counts, values = [*level.index, live.model.plan.total], [*level, level.iloc[-1]]
        axes.step(counts, values, dashes, where="post", color=BENCHMARK, lw=1.2, label=label)
    axes.set(xscale="log", xlim=(1, 1.1 * live.model.plan.total))
    axes.set(xlabel=f"{view.unit.capitalize()}s of learning", ylabel=axis_label(metric))


def _largest(live: Live, most: int) -> list[int]:
    """The agents with the most at stake, in their own order."""
    totals = np.abs(live.model.simulation.memory.agents["total"])
    return sorted(np.argsort(-totals, kind="stable")[:most].tolist())


def _draw_actions(live: Live, axes: Axes) -> None:
    roles, shown = live.model.market.roles, _largest(live, MOST_LINES)
    words = any(roles[agent].actions.dtype.kind not in "iuf" for agent in shown)
    for agent in shown:
        acted = [period for period in live.recent if period.actions[agent] is not None]
        actions = [str(each.actions[agent]) if words else each.actions[agent] for each in acted]
        numbers = [period.number for period in acted]
        axes.step(numbers, actions, ".-", where="mid", lw=1, label=roles[agent].name)
    names = dict.fromkeys(roles[agent].action_name.replace("_", " ") for agent in shown)
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.set(xlabel="Period", ylabel=" or ".join(names).capitalize())


def _agents_table(live: Live, view: View) -> Table:
    presentation, agents = live.presentation, list(live.model.agents)
    shown = [agents[number] for number in _largest(live, MOST_AGENTS)]
    metrics = [m for m in presentation.by_subject if any(view.has(m, each.name) for each in shown)]
    header = [
        "Agent",
        "Last action",
        "Last reward",
        *(heading(presentation.metric(m)) for m in metrics),
    ]
    rows = [
        [
            agent.name,
            "" if agent.action is None else spell_value(agent.action, digits=4),
            _spell(Metric("", ""), agent.reward),
            *(_spell(presentation.metric(m), view.mean(m, agent.name)) for m in metrics),
        ]
        for agent in shown
    ]
    entries = [list(map(Entry, row)) for row in rows]
    return Table("", list(map(Entry, header)), entries, left_out=len(agents) - len(shown))
