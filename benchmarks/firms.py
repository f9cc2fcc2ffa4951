"""Calvano's baseline against the least that C can do, and the cost of more firms."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import best_time, seconds

import marketsim

REPLICATIONS, PERIODS = 50, 2_000_000
"""A replication of the baseline lasts about this long."""
ROUNDS = 2


def run(**changes):
    return marketsim.run("calvano", changes, workers=1).summary


def profits():
    """A firm's, by its own price and then its rival's."""
    prices = marketsim.model("calvano").market.roles[0].actions
    weights = np.exp((2 - prices) / 0.25)
    return ((prices - 1) * weights)[:, None] / (1 + weights[:, None] + weights)


def against_c(compiler):
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "duopoly"), Path(__file__).with_name("duopoly.c")
        subprocess.run([compiler, "-O3", "-march=native", source, "-lm", "-o", program], check=True)
        command = [program, str(REPLICATIONS), str(PERIODS)]
        table = " ".join(map(str, profits().ravel()))
        fixed = {"replications": REPLICATIONS, "periods": PERIODS, "stop_when_stable": None}
        ours, floors = [], []
        for _ in range(ROUNDS):
            ours.append(seconds(lambda: run(**fixed)))
            floors.append(
                float(subprocess.check_output(command, input=table, text=True).split()[0])
            )
    return {
        "work": "A period of Calvano's baseline through a run, with all its tests",
        "peer": "a C loop with constant sizes, which grades nothing",
        "ours_seconds": min(ours) / (REPLICATIONS * PERIODS),
        "peer_seconds": min(floors) / (REPLICATIONS * PERIODS),
        "target_ratio": 1 / 1.4,
    }


def period_per_firm(firms):
    """Without memory, so that the tables stay in the cache."""
    periods = 2 * PERIODS // firms
    changes = {"market.firms": firms, "market.memory": 0, "stop_when_stable": None}
    model = marketsim.model("calvano", changes)
    model.step()
    return best_time(lambda: model.run_for(periods)) / periods / firms


def measure() -> list[dict]:
    run(replications=2)
    records = []
    if compiler := shutil.which("cc"):
        records.append(against_c(compiler))
    else:
        print("There is no C compiler, so the comparison with C is left out.", file=sys.stderr)
    study = {
        "work": "1,000 replications of Calvano's baseline on one core, as ten times 100",
        "peer": "target",
        "ours_seconds": 10 * seconds(lambda: run(replications=100)),
        "peer_seconds": 90.0,
        "target_ratio": 1,
    }
    growth = {
        "work": "A period for each of 500 firms with no memory",
        "peer": "the same for each of 5 firms",
        "ours_seconds": period_per_firm(500),
        "peer_seconds": period_per_firm(5),
        "target_ratio": 0.8,  # the same work, but 500 firms outgrow the fastest cache
    }
    return [*records, study, growth]


if __name__ == "__main__":
    for record in measure():
        print(record)
