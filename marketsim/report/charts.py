"""The figures that results offer."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from marketsim.errors import InputError, suggestion
from marketsim.experiments.results import Results, find_cell
from marketsim.figures.learning import GAP_CURVE, REWARD_CURVE, draw_gaps, draw_rewards
from marketsim.figures.panel import COLOURS, Chart
from marketsim.report.comparisons import comparisons
from marketsim.report.study import Place, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Picture(NamedTuple):
    """A chart that has been drawn."""

    name: str
    title: str
    png: bytes
    """Empty if it could not be drawn."""


def own_charts(study: Study, place: Place) -> list[Chart]:
    """The market's own figures of one place."""
    view = study.view(place)
    panels = study.presentation_of(view.scenario).panels
    return [panel.of(view) for panel in panels if panel.suits(view)]


def overlays(study: Study) -> list[Chart]:
    """The course of learning in a few cells, on the same axes."""
    if not study.learned or "part" in study.levels or not 1 < len(study.places) <= len(COLOURS):
        return []
    views = {study.name(place): study.view(place) for place in study.places}
    charts = []
    for panel, draw_all in ((GAP_CURVE, draw_gaps), (REWARD_CURVE, draw_rewards)):
        own = {name: view for name, view in views.items() if len(view.course(*panel.needs)) > 1}
        # Several agents' rewards summed say little, so the market must ask for the figure.
        wanted = "optimality_gap" in study.known or panel in study.presentation.panels
        if wanted and len(own) > 1 and len({view.unit for view in own.values()}) == 1:
            charts.append(Chart(panel.name, panel.title, partial(draw_all, own)))
    return charts


def overview(study: Study) -> list[Chart]:
    """The figures that open a report."""
    if len(study.places) == 1:
        return own_charts(study, study.places[0])
    return comparisons(study) + overlays(study)


def draw(charts: Sequence[Chart]) -> list[Picture]:
    """A fault in one figure must not cost the results of a long run, so it only warns."""
    if not charts:
        return []
    from marketsim.figures.style import figure_of

    pictures = []
    for chart in charts:
        try:
            png = figure_of([chart]).png()
        except Exception as error:
            warnings.warn(f"The figure {chart.name!r} could not be drawn: {error!r}", stacklevel=2)
            png = b""
        pictures.append(Picture(chart.name, chart.title, png))
    return pictures


def plot(results: Results, *names: str, cell: Mapping[str, Any] | None = None) -> Figure:
    """The named figures, or all of them, in one Matplotlib figure.

    With several cells the names are metrics, which are compared across the cells. `cell` picks one
    by its keys, such as `{"case": "merger"}` or `{"part": "bread"}`, for the market's own figures.
    """
    from marketsim.figures.style import figure_of

    study = Study(results)
    if cell is None and study.levels:
        opening = {chart.name: [chart] for chart in overview(study)}
        if names and all(name in opening or name in study.known for name in names):
            asked = (opening.get(name) or comparisons(study, [name]) for name in names)
            return figure_of([chart for charts in asked for chart in charts])
        if opening and not names:
            return figure_of([chart for (chart,) in opening.values()])
    place = study.places[find_cell([place.keys for place in study.places], cell or {})]
    offered = {chart.name: chart for chart in own_charts(study, place)}
    known = [*offered, *(study.known if cell is None and study.levels else ())]
    for name in names:
        if known and name not in offered:
            raise InputError(f"There is no figure {name!r}. {suggestion(name, known)}")
    if not offered:
        raise InputError("These results have no figures. Their numbers are in `summary`.")
    charts = [offered[name] for name in names or offered]
    if study.levels:
        charts = [chart._replace(title=f"{chart.title}: {study.name(place)}") for chart in charts]
    return figure_of(charts)
