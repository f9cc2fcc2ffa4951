"""Time and memory of every market, at a usual size and at ten times it."""

import tempfile
from pathlib import Path

import tomli_w
from experiments import ours
from run import spell_seconds
from samples import SAMPLES, scenario
from timing import seconds, seconds_each

import marketsim


def costs(name, size):
    keys = scenario(name, size, periods=1_000)
    model = marketsim.model(keys)
    model.replicate(0)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sample.toml")
        file.write_text(tomli_w.dumps(keys), "utf-8")
        megabytes = ours("run", str(file))[1]
    return {
        "Set-up and grading": spell_seconds(seconds(lambda: marketsim.run(keys, workers=1))),
        "A period": spell_seconds(seconds_each(model.run_for)),
        "Peak memory": f"{megabytes:,.0f} MB",
    }


def table():
    rows = []
    for name, (usual, _) in SAMPLES.items():
        small, large = costs(name, 1), costs(name, 10)
        both = {key: f"{small[key]} → {large[key]}" for key in small}
        rows.append({"Market": name, "Usual size": usual} | both)
    return rows
