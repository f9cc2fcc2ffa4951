"""What one job comes to, once its replications are in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.findings import Findings
from marketsim.engine.market import resting_state
from marketsim.engine.plan import Plan
from marketsim.experiments.batches import Batch, MetricKey, merge
from marketsim.experiments.jobs import Job
from marketsim.experiments.policies import tabulate_policies

MOST_POLICY_ROWS = 1_000_000
"""They are shared among the jobs of an experiment. Each keeps one replication's at least."""


@dataclass
class Outcome:
    """It holds nothing of the built market, which can then be freed."""

    batch: Batch
    exact: dict[MetricKey, float]
    """Metrics that have one value for the whole job: known-model answers, and the review."""
    notes: list[str]
    tables: dict[str, pd.DataFrame]
    policies: pd.DataFrame | None = None
    equations: dict[str, str] = field(default_factory=dict)
    filled_in: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By agent, the settings of its rule that depend on the market."""
    length: dict[str, int | None] = field(default_factory=dict)
    states: dict[int, Integers] = field(default_factory=dict)
    """By replication, the state in which learning ended, where play goes on from that."""

    @property
    def keys(self) -> list[MetricKey]:
        return [*self.exact, *self.batch.keys]

    @property
    def samples(self) -> Floats:
        """A row for each replication and a column for each of `keys`. Exact answers repeat."""
        values = self.batch.values
        exact = np.tile(np.array(list(self.exact.values())), (len(values), 1))
        return np.hstack([exact, values])


def solved(found: Findings) -> Outcome:
    """The known-model answers alone."""
    policies = found.tables.get("optimal_policy")
    return Outcome(merge([]), found.metrics, found.notes, found.tables, policies)


def conclude(
    job: Job, plan: Plan, benchmarks: Findings, batches: Sequence[Batch], jobs: int
) -> Outcome:
    """Gather the batches of one of `jobs` jobs, and review its replications together."""
    batch = merge(batches)
    found = Findings().absorb(benchmarks).absorb(Findings({}, list(batch.notes), batch.tables))
    policies, states = None, {}
    if batch.policies:
        found.absorb(plan.final.review(list(batch.policies.values())))
        policies = tabulate_policies(plan.final, batch.policies, MOST_POLICY_ROWS // jobs)
        last = policies["replication"].iloc[-1]
        resting = {n: resting_state(plan.final, own) for n, own in batch.policies.items()}
        states = {n: state for n, state in resting.items() if n <= last and state is not None}
    batch.policies, batch.tables, sampled = {}, {}, set(batch.keys)
    return Outcome(
        batch,
        {key: value for key, value in found.metrics.items() if key not in sampled},
        list(dict.fromkeys(found.notes)),
        found.tables,
        policies,
        plan.equations(),
        {task.name: job.rule(task.name).filled_in(task) for task in plan.tasks},
        {"periods": plan.periods, "episodes": plan.episodes, "max_steps": plan.max_steps},
        states,
    )
