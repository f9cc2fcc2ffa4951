"""Results as HTML: a page that needs no other file, and a fragment for notebooks."""

import re
import shlex
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import tomli_w
from markupsafe import Markup, escape

from marketsim.experiments.results import Results
from marketsim.report import sentences
from marketsim.report.charts import Picture, draw, overview, own_charts
from marketsim.report.study import Place, Study
from marketsim.report.tables import (
    Table,
    groups_table,
    main_tables,
    metrics_table,
    subjects_table,
)

MOST_ROWS, MOST_ROWS_IN_NOTEBOOK, MOST_LISTED = 200, 12, 30
LONGEST_SCENARIO = 20_000


class Detail(NamedTuple):
    """One of several places, as the market itself presents it."""

    name: str
    finding: str
    pictures: list[Picture]
    tables: list[Table]


class Page:
    """The report. Making one draws its figures."""

    def __init__(self, results: Results) -> None:
        self._study = study = Study(results)
        alone = len(study.places) == 1
        self._pictures = draw(overview(study))
        self._details = [] if alone else [self._detail(place) for place in study.detailed]

    def _detail(self, place: Place) -> Detail:
        study, shown = self._study, {picture.name for picture in self._pictures}
        tables = [groups_table(study, place), subjects_table(study, place, MOST_ROWS)]
        return Detail(
            study.name(place),
            sentences.own_finding(study, place),
            draw([chart for chart in own_charts(study, place) if chart.name not in shown]),
            [table for table in tables if table.rows],
        )

    def files(self) -> dict[str, bytes]:
        """Each figure's PNG by its name. Those of one cell among several begin with its number."""
        files = {picture.name: picture.png for picture in self._pictures}
        for place, detail in zip(self._study.detailed, self._details, strict=False):
            number = self._study.places.index(place) + 1
            files |= {f"cell-{number}-{each.name}": each.png for each in detail.pictures}
        return {name: png for name, png in files.items() if png}

    def html(self) -> str:
        study, results = self._study, self._study.results
        tables = main_tables(study, MOST_ROWS)
        others = [name for name in study.known if name not in study.headline]
        rest = metrics_table(study, study.places[0], others * (len(study.places) == 1), "")
        scenario = tomli_w.dumps(results.scenario)
        shown = [*tables, rest, *(table for detail in self._details for table in detail.tables)]
        return template("report.html").render(
            **_opening(study),
            pictures=self._pictures,
            tables=tables,
            rest=rest,
            details=self._details,
            places=len(study.places),
            glossary=_glossary(shown),
            equations=_equations(results),
            manifest=results.manifest,
            command=_command(results),
            scenario=scenario if len(scenario) <= LONGEST_SCENARIO else "",
        )


def fragment(results: Results) -> str:
    """The finding and the main tables, in the notebook's own style."""
    study = Study(results)
    tables = main_tables(study, MOST_ROWS_IN_NOTEBOOK)
    return template("fragment.html").render(**_opening(study), tables=tables)


def _opening(study: Study) -> dict[str, Any]:
    results = study.results
    return {
        "title": results.title,
        "run": sentences.describe_run(study),
        "finding": sentences.finding(study),
        "verdict": sentences.settling(study),
        "notes": results.notes,
        "failed": len(results.failures),
        "failures": sentences.failures(results, MOST_LISTED),
        "most_listed": MOST_LISTED,
    }


def _glossary(tables: list[Table]) -> dict[str, str]:
    entries = (entry for table in tables for row in (table.header, *table.rows) for entry in row)
    return {entry.text: entry.meaning for entry in entries if entry.meaning}


def _equations(results: Results) -> dict[str, list[str]]:
    """The agents that ran each distinct update."""
    agents: dict[str, dict[str, None]] = {}
    table = results.equations
    for agent, equation in zip(table["agent"], table["equation"], strict=True):
        agents.setdefault(equation, {})[agent] = None
    return {equation: list(names) for equation, names in agents.items()}


def _command(results: Results) -> str:
    """It is run in the results folder, which may have been moved or sent to someone else."""
    return shlex.join(["marketsim", results.manifest["command"], "scenario.toml"])


def _prose(text: str) -> Markup:
    """Escaped, with `names` set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "base64": lambda data: b64encode(data).decode()}
    return environment.get_template(name)
