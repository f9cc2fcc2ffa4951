"""Final policies, from results, played again in their market."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marketsim.engine.market import Market, Policies, Profile
from marketsim.engine.simulation import Simulation
from marketsim.engine.training import train
from marketsim.errors import InputError
from marketsim.experiments.identity import hash_input
from marketsim.experiments.jobs import Job, find_part, make_job
from marketsim.experiments.policies import read_policy
from marketsim.experiments.results import Results
from marketsim.experiments.scenario import Scenario
from marketsim.experiments.validation import located, validate
from marketsim.learning.streams import stream_key
from marketsim.tables.limits import MAX_ROWS


def replay(
    results: Results,
    replication: int,
    cell: Mapping[str, Any] | None,
    part: str | None,
    periods: int | None,
) -> pd.DataFrame:
    """A row for each period. Replications and cells meet the same shocks, none of training's."""
    if periods is not None and not 1 <= periods <= MAX_ROWS:
        raise InputError(f"`periods` is {periods!r}. Give a number from 1 to {MAX_ROWS:,}.")
    number = results.find(cell)
    job = find_part(_job(results, number).parts(), part)
    policies: Policies
    if results.manifest["command"] == "solve":
        market = job.markets()[-1]
        policies = [market.optimal_policy(agent) for agent in range(len(market.roles))]
    elif not 0 <= replication < job.scenario.replications:
        last = job.scenario.replications - 1
        raise InputError(f"There is no replication {replication!r}. They run from 0 to {last:,}.")
    else:
        market, policies = _learned(results, results.cells[number], job, replication)
    return market.replay(policies, int(stream_key(job.scenario.seed, "replay")) >> 1, periods)


def _job(results: Results, cell: int) -> Job:
    for name, digest in results.manifest["inputs"].items():
        if not Path(name).exists() or hash_input(Path(name)) != digest:
            raise InputError(
                f"{name} has changed or moved since these results were made. Restore it, or run "
                "the scenario again."
            )
    if results.jobs:
        kept: Job = results.jobs[cell]
        return kept
    if not results.manifest["portable"]:
        raise InputError(
            "The scenario holds Python code, which a results folder cannot keep. Replay the "
            "results that `marketsim.run` returned."
        )
    with located("the results' scenario"):
        return make_job(validate(Scenario, results.cells[cell]["scenario"], (), Path()), Path())


def _learned(
    results: Results, cell: dict[str, Any], job: Job, replication: int
) -> tuple[Market, Policies]:
    simulation = Simulation(job.plan(job.markets()), replication)
    market = simulation.final
    rows, state = (
        _own(results.of_cell(frame, cell), job, replication) for frame in ("policies", "states")
    )
    if not len(rows):
        # Its policy was past the number that results keep, and the same seed learns it again.
        return market, train(simulation).policies
    by_agent = dict(iter(rows.groupby("agent")))
    policies = [read_policy(market, n, by_agent[name]) for n, name in enumerate(market.names)]
    return market, Profile(policies, state["value"].to_numpy(np.int64) if len(state) else None)


def _own(table: pd.DataFrame, job: Job, replication: int) -> pd.DataFrame:
    if not len(table):
        return table
    mine = table["replication"] == replication
    return table[mine & (table["part"] == job.part) if job.part else mine]
