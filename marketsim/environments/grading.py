"""The exact metrics of policies that were trained outside."""

from collections.abc import Mapping

import pandas as pd

from marketsim.engine.simulation import Simulation
from marketsim.learning.policy import Policy


def grade(simulation: Simulation, given: Mapping[int, Policy]) -> pd.DataFrame:
    """A row for each subject and a column for each metric. `attrs["notes"]` has any caveats.

    Agents that are not in `given` play what they would now, with exploration off.
    """
    market = simulation.final
    policies = [given.get(agent, own) for agent, own in enumerate(simulation.policies())]
    found = market.benchmarks().absorb(market.grade(policies))
    rows: dict[str, dict[str, float]] = {}
    for (metric, subject), value in found.metrics.items():
        rows.setdefault(subject, {})[metric] = value
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("subject")
    table.attrs["notes"] = list(dict.fromkeys(found.notes))
    return table
