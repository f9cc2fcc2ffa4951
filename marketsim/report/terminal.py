"""The short account of results that a terminal shows."""

import io
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from textwrap import wrap

import rich.table
from rich.box import Box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod, RenderableType
from rich.text import Text

from marketsim.experiments.results import Results
from marketsim.report import sentences
from marketsim.report.files import REPORT
from marketsim.report.spelling import counted
from marketsim.report.study import Study
from marketsim.report.tables import Entry, Table, main_tables

WIDEST, GAP, LONGEST_NAME = 100, 2, 46
MOST_SUBJECTS, MOST_CELLS, MOST_NOTES, MOST_FAILURES = 8, 24, 10, 5
_RULE = Box("    \n    \n ── \n" + "    \n" * 5)
"""A line under the header, and no other."""
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def show(results: Results) -> None:
    """Print the finding, the main tables, the notes, and where the rest is."""
    console = Console(highlight=False, force_jupyter=False)
    console.width = min(console.width, WIDEST) if console.is_terminal else WIDEST
    with console.capture() as captured:
        _print(results, console)
    # A pipe on Windows may have no letter for a name in a user's file.
    console.file.write(
        _trim(captured.get()).encode(console.encoding, "replace").decode(console.encoding)
    )


def as_text(results: Results) -> str:
    """The same without colours."""
    buffer = io.StringIO()
    _print(results, Console(file=buffer, width=WIDEST, color_system=None, force_jupyter=False))
    return _trim(buffer.getvalue()).rstrip()


def _trim(text: str) -> str:
    return re.sub(r" +$", "", text.replace("\xa0", " "), flags=re.MULTILINE)


def _text(words: str, style: str = "") -> Text:
    """Never markup, and never an order to the terminal."""
    return Text(_CONTROLS.sub(" ", words), style)


def _print(results: Results, console: Console) -> None:
    for block in _blocks(Study(results), console.width):
        console.print(block)
    if results.folder:
        report = results.folder / REPORT
        where = (
            f"Report: {_nearby(report)}" if report.exists() else f"In: {_nearby(results.folder)}"
        )
        console.print()
        console.print(_text(where), soft_wrap=True)


def _nearby(path: Path) -> str:
    return os.fspath(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _blocks(study: Study, width: int) -> Iterator[RenderableType]:
    results = study.results
    yield _text(results.title, "bold")
    yield _text(sentences.describe_run(study), "dim")
    if finding := sentences.finding(study):
        yield from ("", _text(finding))
    if set(study.levels) == {"case"} and study.compared:
        yield from ("", _text(f"In the baseline: {sentences.own_finding(study, study.places[0])}"))
    tables = main_tables(study, MOST_SUBJECTS if len(study.places) == 1 else MOST_CELLS)
    for table in tables:
        yield ""
        if table.title:
            yield _text(table.title, "bold")
        yield (laid := _lay_out(table, width))
        lost = {"more row": table.left_out, "more column": len(table.header) - len(laid.columns)}
        if said := [counted(count, noun) for noun, count in lost.items() if count]:
            yield _text(f"Not shown: {' and '.join(said)}.", "dim")
    if any(table.has_margins for table in tables):
        yield _text("± gives the 95% interval of the mean.", "dim")
    if verdict := sentences.settling(study):
        yield from ("", _text(verdict.text, "" if verdict.settled else "yellow"))
    if notes := results.notes:
        more = len(notes) - MOST_NOTES
        yield ""
        yield _bullets(notes[:MOST_NOTES] + [f"{more:,} more are in the report."] * (more > 0))
    if len(failures := results.failures):
        yield from ("", _text(f"{counted(len(failures), 'replication')} failed:", "bold red"))
        yield _bullets(sentences.failures(results, MOST_FAILURES))


def _bullets(lines: list[str]) -> rich.table.Table:
    grid = rich.table.Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for line in lines:
        grid.add_row("-", _text(line))
    return grid


def _lay_out(table: Table, width: int) -> rich.table.Table:
    """Columns that do not fit are left to the report, since a number that is cut misleads."""
    columns = [_cells(entries) for entries in zip(*table.rows, strict=True)]
    widths = [max(cell.cell_len for cell in cells) for cells in columns]
    widths[: table.labels] = [min(each, LONGEST_NAME) for each in widths[: table.labels]]
    names = [entry.text for entry in table.header]
    for lines in (1, 2, 3):
        needed = [max(own, _folded(name, lines)) for own, name in zip(widths, names, strict=True)]
        ends = list(accumulate(each + GAP for each in needed))
        if ends[-1] <= width + GAP:
            break
    fitting = max(table.labels + 1, bisect_right(ends, width + GAP))
    laid = rich.table.Table(box=_RULE, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for number, (name, room) in enumerate(zip(names[:fitting], needed, strict=False)):
        side: JustifyMethod = "left" if number < table.labels else "right"
        laid.add_column(_text(name), justify=side, width=room, overflow="fold")
    for row in zip(*columns[:fitting], strict=True):
        laid.add_row(*row)
    return laid


def _cells(entries: Sequence[Entry]) -> list[Text]:
    """Margins are padded with spaces that Rich keeps, so that the means line up."""
    room = max(len(entry.margin) for entry in entries)
    margins = (f" {entry.margin:<{room}}".replace(" ", "\xa0") * (room > 0) for entry in entries)
    return [
        _text(entry.text).append(margin, "dim")
        for entry, margin in zip(entries, margins, strict=True)
    ]


def _folded(heading: str, lines: int) -> int:
    """The least width at which it takes this many lines."""
    widths = range(max(map(cell_len, heading.split()), default=0), cell_len(heading))
    fitting = (each for each in widths if len(wrap(heading, each, break_on_hyphens=False)) <= lines)
    return next(fitting, cell_len(heading))
