"""Remake the measured tables of the docs, and their figure. Run it on a quiet machine.

python benchmarks/run.py            every table
python benchmarks/run.py peers      one of them

A file here with `measure()` adds rows to the table `peers`. One with `table()` is a table itself.
"""

import multiprocessing
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"


def having(function):
    files = sorted(HERE.glob("*.py"))
    return [file.stem for file in files if f"\ndef {function}(" in file.read_text("utf-8")]


def call(module, function):
    return getattr(import_module(module), function)()


def apart(module, function):
    """In a process of its own, so that one benchmark's memory and imports slow no other."""
    print(f"Measuring {module}", file=sys.stderr)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, module, function).result()


def spell_seconds(seconds):
    steps = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((step for step in steps if seconds >= step[0]), (1e-9, "ns"))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def spell_ratio(ratio):
    return f"{float(f'{ratio:.3g}' if ratio >= 1 else f'{ratio:.2g}'):,g}"


def peers():
    records = [record for module in having("measure") for record in apart(module, "measure")]
    for record in records:
        record["ratio"] = record["peer_seconds"] / record["ours_seconds"]
    draw([record for record in records if record["peer"] != "target"])
    return [
        {
            "Work": record["work"],
            "marketsim": spell_seconds(record["ours_seconds"]),
            "Peer": "none: our own target" if record["peer"] == "target" else record["peer"],
            "Its time": spell_seconds(record["peer_seconds"]),
            "Times as fast": spell_ratio(record["ratio"]),
            "Aim": spell_ratio(record["target_ratio"])
            + ("" if record["ratio"] >= record["target_ratio"] else " **missed**"),
        }
        for record in records
    ]


def draw(records):
    from textwrap import shorten

    from marketsim.figures.panel import BENCHMARK, COLOURS
    from marketsim.figures.style import HouseFigure, house_style

    records = sorted(records, key=lambda record: record["ratio"])
    places = range(len(records))
    names = [
        f"{shorten(r['work'], 75)}\n{shorten(r['peer'], 75)}".replace("`", "") for r in records
    ]
    with house_style():
        figure = HouseFigure(figsize=(9, 1.2 + 0.34 * len(records)), dpi=110, layout="constrained")
        axes = figure.add_subplot(xscale="log", xlabel="Times as fast as the peer")
        axes.axvline(1, color=BENCHMARK, linewidth=0.8)
        axes.plot([r["ratio"] for r in records], places, "o", color=COLOURS[0], label="Measured")
        aims = [record["target_ratio"] for record in records]
        axes.plot(aims, places, "|", color=BENCHMARK, markersize=11, label="Aim")
        axes.set_yticks(places, names, fontsize=7.5)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.legend(loc="lower right")
        (DOCS / "figures").mkdir(exist_ok=True)
        (DOCS / "figures" / "benchmarks.png").write_bytes(figure.png())


def publish(name, rows):
    """Put the rows between this table's two markers, in the page that has them."""
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    text = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(text)
    place = re.compile(rf"(?<=<!-- measured: {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    [page] = [page for page in DOCS.rglob("*.md") if place.search(page.read_text("utf-8"))]
    page.write_text(place.sub(lambda _: f"\n{text}\n", page.read_text("utf-8"), count=1), "utf-8")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in sys.argv[1:] or ["peers", *having("table")]:
        publish(name, peers() if name == "peers" else apart(name, "table"))
