"""The figures that results offer."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from marketsim.errors import InputError, suggestion
from marketsim.experiments.experiment import find_cell
from marketsim.experiments.results import Results
from marketsim.figures.panel import Chart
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
    return [panel.of(view) for panel in study.presentation.panels if panel.suits(view)]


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


def plot(results: Results, *names: str, cell: Mapping[str, Any] | None = None) -> "Figure":
    """The named figures, or all of them, in one Matplotlib figure.

    With several cells the names are metrics, which are compared across the cells. `cell` picks one
    by its keys, such as `{"case": "merger"}` or `{"part": "bread"}`, for the market's own figures.
    """
    from marketsim.figures.style import figure_of

    study = Study(results)
    if cell is None and study.levels and set(names) <= set(study.known):
        charts = comparisons(study, names or None)
        if charts:
            return figure_of(charts)
    place = study.places[find_cell([place.keys for place in study.places], cell or {})]
    offered = {chart.name: chart for chart in own_charts(study, place)}
    if not offered:
        raise InputError("These results have no figures. Their numbers are in `summary`.")
    for name in names:
        if name not in offered:
            known = [*offered, *(study.known if cell is None and study.levels else ())]
            raise InputError(f"There is no figure {name!r}. {suggestion(name, known)}")
    charts = [offered[name] for name in names or offered]
    if study.levels:
        charts = [chart._replace(title=f"{chart.title}: {place.name}") for chart in charts]
    return figure_of(charts)
