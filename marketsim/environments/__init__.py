"""Markets as Gymnasium and PettingZoo environments, for agents that are trained elsewhere."""

from __future__ import annotations  # so that `inspect.signature` needs no typing-only name

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from marketsim.engine.plan import Plan
from marketsim.errors import MarketsimError
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.scenario import Given, open_source

if TYPE_CHECKING:
    from marketsim.environments.parallel import ParallelMarketEnv
    from marketsim.environments.seat import Observation
    from marketsim.environments.single import MarketEnv


def gymnasium_env(
    scenario: Given,
    changes: Mapping[str, Any] | None = None,
    *,
    agent: str | None = None,
    observation: Observation = "number",
    max_steps: int | None = None,
    cell: Mapping[str, Any] | None = None,
    part: str | None = None,
) -> MarketEnv:
    """One agent of a scenario as a `gymnasium.Env`. Any rivals play and learn by their rules.

    An observation is a state's "number", or its "features" as a vector in [0, 1]. `max_steps` cuts
    an episode after that many periods. `cell` and `part` pick a market, as for `model`.
    """
    from marketsim.environments.single import MarketEnv

    return MarketEnv(_plan(scenario, changes, cell, part), agent, observation, max_steps)


def pettingzoo_env(
    scenario: Given,
    changes: Mapping[str, Any] | None = None,
    *,
    agents: Sequence[str] | None = None,
    observation: Observation = "number",
    max_steps: int | None = None,
    cell: Mapping[str, Any] | None = None,
    part: str | None = None,
) -> ParallelMarketEnv:
    """All agents of a scenario, or the named ones, as a `pettingzoo.ParallelEnv`.

    The other arguments are those of `gymnasium_env`.
    """
    if find_spec("pettingzoo") is None:
        raise MarketsimError("This needs PettingZoo. Install marketsim[environments].")
    from marketsim.environments.parallel import ParallelMarketEnv

    return ParallelMarketEnv(_plan(scenario, changes, cell, part), agents, observation, max_steps)


def _plan(
    scenario: Given,
    changes: Mapping[str, Any] | None,
    cell: Mapping[str, Any] | None,
    part: str | None,
) -> Plan:
    experiment = Experiment(open_source(scenario, changes))
    return experiment.plan(experiment.find(cell, part))
