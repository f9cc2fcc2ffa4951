"""Start-up, overhead, workers and memory of experiments, against the figures that we aim for.

Times of commands and of workers are by the clock, so they need two idle cores.
`python benchmarks/experiments.py memory` measures memory instead, which takes a few minutes.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from distributed import Client, LocalCluster
from timing import seconds

import marketsim

BRIEF = {"sweep": None, "periods": 1}
SMALL_RUN = ("run", "machine-repair")
# A child's peak memory starts at its parent's, so a small program starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments, **environment):
    """The seconds and the peak megabytes of one command, in an empty folder."""
    call = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(call, cwd=folder, env=os.environ | environment)
    elapsed, peak = map(float, printed.split())
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e3)


def ours(*arguments, **environment):
    return command("-m", "marketsim", *arguments, **environment)


def record(work, ours_seconds, peer_seconds, peer="target", target_ratio=1):
    return {
        "work": work,
        "peer": peer,
        "ours_seconds": ours_seconds,
        "peer_seconds": peer_seconds,
        "target_ratio": target_ratio,
    }


def start_up():
    yield record("`marketsim --help`", min(ours("--help")[0] for _ in range(3)), 0.2)
    with tempfile.TemporaryDirectory() as cache:
        first, again = (ours(*SMALL_RUN, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
    yield record("The first run ever, with compilation", first, 25)
    yield record("A small run, with its report", again, 2.5)


def overhead(count=4_000):
    def run(replications):
        with tempfile.TemporaryDirectory() as folder:
            changes = BRIEF | {"replications": replications}
            marketsim.run("testbed", changes, out=folder, workers=1)

    run(20)
    few, many = (seconds(partial(run, n)) for n in (20, 20 + count))
    yield record("One more replication of one period, graded and saved", (many - few) / count, 3e-4)


def workers():
    def run(periods, replications, **where):
        changes = {"periods": periods, "replications": replications}
        return seconds(lambda: marketsim.run("machine-repair", changes, **where), time.perf_counter)

    run(1, 1)
    a_second = int(5_000_000 / run(5_000_000, 1))
    one, two = run(a_second, 2, workers=1), run(a_second, 4, workers=2) / 2
    yield record("One-second replications on two workers", two, one, "one worker", 1.8)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        run(a_second // 20, 4, scheduler=client)
        on_dask = run(a_second, 4, scheduler=client) / 2
    yield record("The same on two Dask workers", on_dask, two, "two local workers", 1 / 1.15)


def measure() -> list[dict]:
    return [*start_up(), *overhead(), *workers()]


def memory():
    """Megabytes at the peak of the run's own process, and the seconds to load a large summary."""
    ours(*SMALL_RUN)
    for periods in ("1e6", "1e9"):
        changes = "--set", f"periods={periods}", "--set", "replications=1"
        yield f"MB in a run of {periods} periods", ours(*SMALL_RUN, *changes)[1]
    sweep = 'sweep={"learner.epsilon"={from=0,to=0.5,count=100}}'
    with tempfile.TemporaryDirectory() as folder:
        changes = "--set", sweep, "--set", "replications=1000", "--set", "periods=100"
        peak = ours("run", "testbed", *changes, "--out", folder)[1]
        yield "MB in a sweep of 100,000 replications", peak
        script = f"import marketsim; marketsim.load({folder!r}).summary"
        yield "seconds to start Python and load its summary", command("-c", script)[0]


if __name__ == "__main__":
    for result in memory() if sys.argv[1:] == ["memory"] else measure():
        print(result, flush=True)
