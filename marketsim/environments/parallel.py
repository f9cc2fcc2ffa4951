"""The agents of a market as a PettingZoo environment."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from marketsim.engine.dynamics import ENDED, GO_ON
from marketsim.engine.plan import Plan
from marketsim.engine.world import CUT, NEVER
from marketsim.environments.grading import grade
from marketsim.environments.outside import OpenSimulation
from marketsim.environments.seat import Observation, Seat
from marketsim.errors import InputError, suggestion

ByAgent = dict[str, Any]


class ParallelMarketEnv(ParallelEnv):  # type: ignore[misc]
    """A step is one period. An agent whose turn it is not gets its last observation number."""

    metadata: ClassVar[dict[str, Any]] = {"name": "marketsim_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self,
        plan: Plan,
        agents: Sequence[str] | None = None,
        observation: Observation = "number",
        max_steps: int | None = None,
    ) -> None:
        names = plan.market.names
        chosen = names if agents is None else [agents] if isinstance(agents, str) else agents
        if not chosen:
            raise InputError("`agents` is empty. Name some, or leave it out to play them all.")
        self.possible_agents = [_known(name, names) for name in dict.fromkeys(chosen)]
        self.agents: list[str] = []
        self._numbers = {name: names.index(name) for name in self.possible_agents}
        self.simulation = OpenSimulation(plan, list(self._numbers.values()), max_steps)
        self._seats = {
            name: Seat(self.simulation.plan.tasks[number], observation, waits=True)
            for name, number in self._numbers.items()
        }
        self.discount = plan.market.objective.discount
        """The objective that `grade` uses: None for the long-run average or an episode's total."""
        self._begun = False

    def _seat(self, agent: str) -> Seat:
        return self._seats[_known(agent, self._seats)]

    def observation_space(self, agent: str) -> Space[Any]:
        return self._seat(agent).observation_space

    def action_space(self, agent: str) -> Space[Any]:
        return self._seat(agent).action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """With a seed, it meets the shocks of that replication, and rivals start to learn anew."""
        if seed is None and not self._begun:
            seed = int(np.random.default_rng().integers(NEVER))
        self.simulation.begin(None if seed is None else seed % NEVER)
        self.agents, self._begun = list(self.possible_agents), True
        return self._observe()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        if not self.agents:
            raise ResetNeeded("There is no episode under way. Call `reset`.")
        simulation = self.simulation
        for name in actions:
            _known(name, self._seats)
        for name, number in self._numbers.items():
            if name in actions:
                simulation.wanted[number] = self._seats[name].position(actions[name])
            elif simulation.seen[number] >= 0:
                raise InputError(f"It is the turn of {name}, but `actions` has none for it.")
        status, names = simulation.play(), self.agents
        rewards = simulation.world.rewards.tolist()
        observations, infos = self._observe()
        if status != GO_ON:
            self.agents = []
        return (
            observations,
            {name: rewards[number] for name, number in self._numbers.items()},
            dict.fromkeys(names, status == ENDED),
            dict.fromkeys(names, status == CUT),
            infos,
        )

    def _observe(self) -> tuple[ByAgent, ByAgent]:
        seen, observations, infos = self.simulation.seen.tolist(), {}, {}
        for name, number in self._numbers.items():
            seat, mine = self._seats[name], seen[number]
            observations[name] = seat.show(mine)
            infos[name] = {"action_mask": seat.mask(mine), "acts": mine >= 0}
        return observations, infos

    def observations(self, agent: str) -> pd.DataFrame:
        """What each of the agent's observation numbers stands for."""
        return self._seat(agent).observations

    def actions(self, agent: str, observation: int | None = None) -> list[Any]:
        """What each allowed position stands for: at the observation with this number, or now."""
        seat = self._seat(agent)
        now = self.simulation.seen.item(self._numbers[agent]) % seat.rows
        return seat.actions(now if observation is None else observation)

    @property
    def outcomes(self) -> dict[str, float]:
        """The last period's outcomes, such as the price."""
        return self.simulation.outcomes()

    def grade(self, policies: Mapping[str, Any]) -> pd.DataFrame:
        """The exact metrics, by subject, of a policy for each agent."""
        given = {name: self._seat(name).policy(policy) for name, policy in policies.items()}
        if missing := [name for name in self._seats if name not in given]:
            raise InputError(f"Give a policy for every agent. There is none for {missing[0]}.")
        return grade(self.simulation, {self._numbers[name]: given[name] for name in given})


def _known(agent: str, names: Sequence[str] | Mapping[str, Any]) -> str:
    if agent not in names:
        raise InputError(f"There is no agent {agent!r}. {suggestion(agent, names)}")
    return agent
