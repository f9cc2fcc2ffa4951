"""What one job comes to, once its replications are in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Floats
from marketsim.engine.findings import Findings
from marketsim.engine.plan import Plan
from marketsim.engine.policy_tables import layout
from marketsim.experiments.batches import Batch, MetricKey, merge
from marketsim.learning.policy import Policy, is_certain

MOST_HISTORIES_IN_ALL = 10_000
MOST_POLICY_ROWS = 1_000_000
"""These two are shared among the jobs of an experiment. Each keeps one replication's at least."""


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
    return Outcome(merge([], 0), found.metrics, found.notes, found.tables, policies)


def conclude(plan: Plan, benchmarks: Findings, batches: Sequence[Batch], jobs: int) -> Outcome:
    """Gather the batches of one of `jobs` jobs, and review its replications together."""
    batch = merge(batches, max(1, MOST_HISTORIES_IN_ALL // jobs))
    found = Findings().absorb(benchmarks).absorb(Findings({}, list(batch.notes), batch.tables))
    policies = None
    if batch.policies:
        found.absorb(plan.final.review(list(batch.policies.values())))
        policies = _tabulate_policies(plan, batch.policies, MOST_POLICY_ROWS // jobs)
    batch.policies, batch.tables, sampled = {}, {}, set(batch.keys)
    pairs = zip(plan.rules, plan.tasks, strict=True)
    return Outcome(
        batch,
        {key: value for key, value in found.metrics.items() if key not in sampled},
        list(dict.fromkeys(found.notes)),
        found.tables,
        policies,
        plan.equations(),
        {task.name: rule.filled_in(task) for rule, task in pairs},
        {"periods": plan.periods, "episodes": plan.episodes, "max_steps": plan.max_steps},
    )


def _tabulate_policies(plan: Plan, policies: dict[int, list[Policy]], rows: int) -> pd.DataFrame:
    """As `policy_table`, for as many replications as fit. `pair` lets a policy be read back."""
    size = sum(len(policy) for policy in next(iter(policies.values())))
    numbers, tables = list(policies)[: max(1, rows // size)], []
    for agent, task in enumerate(plan.tasks):
        seen, _, actions = layout(plan.final, agent)
        first, own = task.first_pair, [policies[number][agent] for number in numbers]
        played = [first[:-1] + each if is_certain(each) else np.flatnonzero(each) for each in own]
        chances = [np.ones(len(each)) if is_certain(each) else each[each != 0] for each in own]
        pairs = np.concatenate(played)
        states = np.searchsorted(first, pairs, side="right") - 1
        columns = {
            "replication": np.repeat(numbers, [len(each) for each in played]),
            "agent": task.name,
            **{str(name): seen[name].array.take(states) for name in seen},
            plan.final.roles[agent].action_name: actions[pairs],
            "probability": np.concatenate(chances),
            "pair": pairs,
        }
        tables.append(pd.DataFrame(columns))
    if len(tables) == 1:
        return tables[0]
    return pd.concat(tables).sort_values("replication", kind="stable", ignore_index=True)
