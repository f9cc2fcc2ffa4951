"""Every market through each interface that users call, with its default learner."""

import tempfile
from pathlib import Path

import tomli_w
from experiments import ours
from run import spell_seconds
from samples import SAMPLES, scenario
from timing import seconds, seconds_each

import marketsim
from marketsim.report.files import write_report


def model_step(keys):
    model = marketsim.model(keys)

    def work(count):
        for _ in range(count):
            model.step()

    return seconds_each(work)


def environment_step(keys):
    first = marketsim.model(keys).market.names[0]
    env = marketsim.gymnasium_env(keys, agent=first)
    env.reset(seed=0)

    def work(count):
        for _ in range(count):
            _, _, ended, cut, _ = env.step(0)
            if ended or cut:
                env.reset()

    return seconds_each(work)


def timings(keys, folder):
    results, file = marketsim.run(keys, workers=1), folder / "sample.toml"
    file.write_text(tomli_w.dumps(keys), "utf-8")
    return {
        "`marketsim.run`": seconds(lambda: marketsim.run(keys, workers=1)),
        "Its report": seconds(lambda: write_report(results, folder)),
        "The command, with both": ours("run", str(file))[0],
        "`model.step()`": model_step(keys),
        "An environment's step": environment_step(keys),
    }


def table():
    rows = []
    for name in SAMPLES:
        with tempfile.TemporaryDirectory() as folder:
            found = timings(scenario(name), Path(folder))
        rows.append({"Market": name} | {key: spell_seconds(time) for key, time in found.items()})
    return rows
