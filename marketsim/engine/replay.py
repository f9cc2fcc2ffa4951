"""Given policies, played period by period through the period loop."""

from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.loop import Features, logger
from marketsim.engine.market import Market, Policies, resting_state
from marketsim.engine.plan import Plan
from marketsim.engine.simulation import Simulation
from marketsim.engine.world import Log
from marketsim.learning.rules.follow import Follow

REPLAYED_PERIODS = 365
RANDOM_PERIODS = 2_000


class _Replay(Simulation):
    def __init__(self, plan: Plan, series: Integers | None) -> None:
        self._shocks = series
        super().__init__(plan)

    def _extra(self) -> Log:
        market, periods = self.plan.market, self.plan.total
        agents = len(market.roles)
        return Log(
            np.zeros((periods, market.starts.shape[1]), np.int64),
            np.zeros((periods, agents), np.int64),
            np.zeros((periods, agents), np.int64),
            np.zeros(periods, np.int64),
            np.zeros((periods, agents)),
            np.zeros((periods, len(market.outcomes))),
            np.zeros(periods, np.int64),
        )

    def _series(self, market: Market) -> Integers | None:
        return self._shocks

    def _shortfalls(self, market: Market) -> Any:
        return None

    def drawn(self, regime: int) -> Market:
        return self._regimes[regime]

    def features(self) -> Features:
        # A replay is short, so one loop with every feature beats compiling several.
        general = {"agents": 0, "parts": 0, "draws": True, "episodes": True, "perceived": False}
        return super().features()._replace(**general, witness=logger(self.market.dynamics))  # type: ignore[arg-type]


def roll_out(
    market: Market,
    policies: Policies,
    periods: int,
    seed: int = 0,
    *,
    series: Integers | None = None,
    start: Integers | None = None,
) -> Log:
    """Play from `start`, or as `Play` does, meeting the shocks of `series` or drawn ones.

    The log's rewards are the true ones.
    """
    rules = [Follow.model_construct(policy=np.asarray(policy)) for policy in policies]
    replay = _Replay(Plan(market, rules, seed, periods), series)
    start = resting_state(market, policies) if start is None else start
    if start is not None:
        replay.world.state[:] = start
    replay.advance(periods)
    log: Log = replay.extra
    return log


def replay_table(
    market: Market, policies: Policies, seed: int, periods: int | None
) -> pd.DataFrame:
    """A replay in the user's terms."""
    periods = periods or (REPLAYED_PERIODS if market.series is None else len(market.series))
    return log_table(market, roll_out(market, policies, periods, seed, series=market.series))


def log_table(market: Market, log: Log) -> pd.DataFrame:
    """A row for each period. With several agents, their columns end in `[name]`."""
    columns: dict[str, Any] = {"period": np.arange(1, len(log.shocks) + 1)}
    if market.episodic or market.objective.horizon:
        columns["episode"] = log.episodes + 1
    alone = len(market.roles) == 1
    if alone:
        seen = market.observations(0).iloc[log.observations[:, 0]]
        columns |= {str(name): seen[name].to_numpy() for name in seen}
    for agent, role in enumerate(market.roles):
        suffix, acts = "" if alone else f"[{role.name}]", log.observations[:, agent] >= 0
        chosen = role.label(log.observations[:, agent] * acts, log.actions[:, agent] * acts)
        columns[role.action_name + suffix] = pd.Series(chosen).where(acts)
        columns["reward" + suffix] = log.rewards[:, agent]
    return pd.DataFrame(columns | dict(zip(market.outcomes, log.outcomes.T, strict=True)))


def random_rewards(market: Market) -> Floats:
    """Each agent's reward in each period, when all play at random."""
    stages = market.objective.horizon or 1
    uniform = [np.tile(np.repeat(1 / role.allowed, role.allowed), stages) for role in market.roles]
    return roll_out(market, uniform, RANDOM_PERIODS).rewards
