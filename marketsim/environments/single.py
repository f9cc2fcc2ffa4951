"""One agent of a market as a Gymnasium environment."""

from typing import Any

import gymnasium
import pandas as pd
from gymnasium.envs.registration import EnvSpec

from marketsim.engine.dynamics import ENDED, GO_ON
from marketsim.engine.plan import Plan
from marketsim.engine.world import CUT, NEVER
from marketsim.environments.grading import grade
from marketsim.environments.outside import OpenSimulation
from marketsim.environments.seat import Observation, Seat
from marketsim.errors import InputError, suggestion

LONGEST_WAIT = 100_000
NAME = "marketsim/Market-v0"

# For tools that take an environment's name: "marketsim.environments.single:marketsim/Market-v0".
gymnasium.register(NAME, "marketsim.environments:gymnasium_env")


class MarketEnv(gymnasium.Env[Any, Any]):
    """A step is one decision of the agent. Any rivals play and learn by the scenario's rules."""

    def __init__(
        self,
        plan: Plan,
        agent: str | None = None,
        observation: Observation = "number",
        max_steps: int | None = None,
    ) -> None:
        self._number = _find(agent, plan.market.names)
        self.simulation = OpenSimulation(plan, [self._number], max_steps)
        self._seat = Seat(self.simulation.plan.tasks[self._number], observation, waits=False)
        self.observation_space = self._seat.observation_space
        self.action_space = self._seat.action_space
        self.discount = plan.market.objective.discount
        """The objective that `grade` uses: None for the long-run average or an episode's total."""
        given = {"plan": plan, "agent": agent, "observation": observation, "max_steps": max_steps}
        self.spec = EnvSpec(NAME, f"{__name__}:MarketEnv", kwargs=given)
        self._seen, self._begun, self._live = 0, False, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """With a seed, it meets the shocks of that replication, and rivals start to learn anew."""
        super().reset(seed=seed)
        if seed is None and not self._begun:
            seed = int(self.np_random.integers(NEVER))
        simulation = self.simulation
        simulation.begin(None if seed is None else seed % NEVER)
        for _ in range(LONGEST_WAIT):
            if (seen := simulation.seen.item(self._number)) >= 0:
                self._seen, self._begun, self._live = seen, True, True
                return self._seat.show(seen), {"action_mask": self._seat.mask(seen)}
            if simulation.play() != GO_ON:
                simulation.begin()
        raise InputError(f"{self._seat.name} had no turn in {LONGEST_WAIT:,} periods.")

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._live:
            raise gymnasium.error.ResetNeeded("There is no episode under way. Call `reset`.")
        simulation, seat, number = self.simulation, self._seat, self._number
        simulation.wanted[number] = seat.position(action)
        status = simulation.play()
        seen, reward = simulation.seen.item(number), simulation.world.rewards.item(number)
        if seen < 0:
            while status == GO_ON and simulation.seen.item(number) < 0:
                status = simulation.play()
            seen = simulation.seen.item(number)
            reward = simulation.memory.agents["gathered"].item(number)
        self._seen = seen = self._seen if seen < 0 else seen
        self._live = status == GO_ON
        info = {"action_mask": seat.mask(seen)}
        return seat.show(seen), reward, status == ENDED, status == CUT, info

    def action_masks(self) -> Any:
        """Which actions are allowed now, under the name that masked learners look for."""
        return self._seat.mask(self._seen).astype(bool)

    @property
    def observations(self) -> pd.DataFrame:
        """What each observation's number stands for."""
        return self._seat.observations

    def actions(self, observation: int | None = None) -> list[Any]:
        """What each allowed position stands for: at the observation with this number, or now."""
        return self._seat.actions(self._seen if observation is None else observation)

    @property
    def outcomes(self) -> dict[str, float]:
        """The last period's outcomes, such as the price."""
        return self.simulation.outcomes()

    def grade(self, policy: Any) -> pd.DataFrame:
        """The policy's exact metrics, by subject, against the rivals' present greedy policies."""
        return grade(self.simulation, {self._number: self._seat.policy(policy)})


def _find(agent: str | None, names: list[str]) -> int:
    if agent is None and len(names) > 1:
        raise InputError(
            f"This market has {len(names):,} agents. Name the one to play, as in "
            f"`agent={names[0]!r}`, or play them all with `pettingzoo_env`."
        )
    if agent is not None and agent not in names:
        raise InputError(f"There is no agent {agent!r}. {suggestion(agent, names)}")
    return 0 if agent is None else names.index(agent)
