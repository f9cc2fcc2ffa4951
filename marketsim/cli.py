"""The `marketsim` command. Whatever is slow to import waits until a command needs it."""

import gc
import json
import math
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

import marketsim
from marketsim.errors import InputError, MarketsimError

if TYPE_CHECKING:
    from marketsim.experiments.results import Results
    from marketsim.experiments.scenario import Source

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    help=marketsim.__doc__,
    epilog="To start: marketsim list, then marketsim run NAME.",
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
    int | None, typer.Option(metavar="N", help="How many work at a time. By default one a core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Json = Annotated[bool, typer.Option("--json", help="Print only the summary, as JSON.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"marketsim {marketsim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    scenario: Scenario,
    changes: Changes = None,
    out: Out = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Let the agents learn, and grade them exactly.

    Replications are saved as they finish. The same command resumes a run that was stopped.
    """
    _conduct("run", scenario, changes, out, as_json, workers=workers, scheduler=scheduler)


@app.command()
def solve(
    scenario: Scenario,
    changes: Changes = None,
    out: Out = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Give the known-model answers alone."""
    _conduct("solve", scenario, changes, out, as_json, workers=workers)


@app.command("list")
def list_scenarios() -> None:
    """List the shipped scenarios."""
    from marketsim.experiments.files import listings

    found, market = listings(), None
    width = max(len(each.name) for each in found)
    for each in found:
        if market != (market := each.market):
            print(f"{market}:")
        print(f"  {each.name:<{width}}  {each.title}")
    print("\nRun one with `marketsim run NAME`, or copy it to change with `marketsim new NAME`.")


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A shipped scenario.")],
    destination: Annotated[
        Path, typer.Argument(metavar="[TO]", help="A folder, or a name that ends in .toml.")
    ] = Path(),
) -> None:
    """Copy a shipped scenario and its data, to make it your own."""
    from marketsim.experiments.files import copy_shipped

    copies = copy_shipped(name, destination)
    print(*(f"Wrote {copy}" for copy in copies), sep="\n")
    print(f"Edit it, then: marketsim run {shlex.quote(str(copies[0]))}")


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
) -> None:
    """Make the report and the figures of a results folder again."""
    with _importing():
        from marketsim.experiments.folder import load
        from marketsim.report.files import write_report
        from marketsim.report.terminal import show

    results = load(folder)
    write_report(results, folder.expanduser())
    show(results)


@app.command()
def serve(
    scenario: Scenario,
    changes: Changes = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="On 127.0.0.1. By default 8765, if free."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
) -> None:
    """Watch the agents learn, in a dashboard on this machine."""
    from marketsim.report import dashboard

    dashboard.serve(_open(scenario, changes), port, browser)


@contextmanager
def _importing() -> Iterator[None]:
    """Libraries make a million lasting objects, which the collector would search many times."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _open(scenario: str, changes: list[str] | None) -> Source:
    from marketsim.experiments.files import find_scenario

    file = find_scenario(scenario)
    with _importing():
        from marketsim.experiments.changes import parse_assignment
        from marketsim.experiments.scenario import open_source

    source = open_source(file)
    for change in changes or ():
        source = source.changed(dict([parse_assignment(change)]))
    return source


def _conduct(
    command: Literal["run", "solve"],
    scenario: str,
    changes: list[str] | None,
    out: Path | None,
    as_json: bool,
    **where: Any,
) -> None:
    from marketsim.experiments.interrupts import prompt_interrupts

    with prompt_interrupts(lambda: _stop(command)):
        try:
            source = _open(scenario, changes)
            with _importing():
                from marketsim.experiments.running import Request, conduct
                from marketsim.report import files, sentences, terminal

            folder = out or Path("results", source.name + "-solved" * (command == "solve"))
            request = Request(
                command, folder, bool(out), progress=True, decorate=files.write_report, **where
            )
            results = conduct(source, request)
        except KeyboardInterrupt:
            _stop(command)
    if as_json:
        _print_json(results)
        if len(results.failures):
            print(*sentences.failures(results, terminal.MOST_FAILURES), sep="\n", file=sys.stderr)
    else:
        terminal.show(results)
    if len(results.failures):
        raise typer.Exit(FAILED)


def _stop(command: str) -> NoReturn:
    advice = " The same command goes on from the finished replications." * (command == "run")
    show_cursor = "\x1b[?25h\n" * sys.stderr.isatty()
    print(f"{show_cursor}Stopped.{advice}", file=sys.stderr)
    _leave(INTERRUPTED)


def _print_json(results: Results) -> None:
    records = [
        {
            key: None if isinstance(value, float) and not math.isfinite(value) else value
            for key, value in record.items()
        }
        for record in results.summary.to_dict("records")
    ]
    print("[" + ",\n ".join(map(json.dumps, records)) + "]")


def _leave(status: int) -> NoReturn:
    """Without waiting for threads, which cannot be stopped while they compile."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main() -> None:
    """Run the command, and end the process."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="marketsim")
    except MarketsimError as error:
        print(f"Error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        _leave(BAD_INPUT if isinstance(error, InputError) else FAILED)
    except MemoryError:
        print("Error: memory ran out. Lower --workers, or shrink the model.", file=sys.stderr)
        _leave(FAILED)
    finally:
        gc.freeze()  # or the collector would search everything once more as Python ends
