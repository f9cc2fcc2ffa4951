"""The `marketsim` command. Whatever is slow to import waits until a command needs it."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import marketsim
from marketsim.errors import InputError, MarketsimError

if TYPE_CHECKING:
    from marketsim.experiments.results import Results

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    help=marketsim.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Scenario = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A file, or a shipped scenario's name.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. VALUE is TOML, or text."),
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The results folder. By default results/NAME.")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Replications at a time. By default one a core.")
]
Json = Annotated[bool, typer.Option("--json", help="Print only the summary, as JSON.")]


@app.command()
def run(
    scenario: Scenario,
    changes: Changes = None,
    out: Out = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Let the agents learn, and grade them exactly."""
    _conduct("run", scenario, changes or [], out, workers, as_json)


@app.command()
def solve(
    scenario: Scenario,
    changes: Changes = None,
    out: Out = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Give the known-model answers alone."""
    _conduct("solve", scenario, changes or [], out, workers, as_json)


def _conduct(
    command: Literal["run", "solve"],
    scenario: str,
    changes: list[str],
    out: Path | None,
    workers: int | None,
    as_json: bool,
) -> None:
    from marketsim.experiments.changes import parse_assignment
    from marketsim.experiments.running import Request, conduct
    from marketsim.experiments.scenario import open_source
    from marketsim.experiments.workers import Threads

    source = open_source(scenario)
    for change in changes:
        source = source.changed(dict([parse_assignment(change)]))
    default = Path("results", source.name if command == "run" else f"{source.name}-solved")
    results = conduct(source, Request(command, out or default, bool(out), Threads(workers)))
    if as_json:
        _print_json(results)
    else:
        print(results.summary.to_string(), *results.notes, sep="\n")
    if len(results.failures):
        print(results.failures.to_string(), file=sys.stderr)
        raise typer.Exit(FAILED)


def _print_json(results: "Results") -> None:
    records = [
        {
            key: None if isinstance(value, float) and not math.isfinite(value) else value
            for key, value in record.items()
        }
        for record in results.summary.to_dict("records")
    ]
    print("[" + ",\n ".join(map(json.dumps, records)) + "]")


def main() -> None:
    try:
        app()
    except MarketsimError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
