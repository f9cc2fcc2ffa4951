"""A user's own Mesa agent, which decides in the market's terms and is graded like the others."""

import random
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import Field

from marketsim.arrays import Array
from marketsim.engine.agent import MarketAgent
from marketsim.engine.policy_tables import layout
from marketsim.errors import InputError, suggestion
from marketsim.learning.mind import Mind
from marketsim.learning.own_rule import OwnRule, Step
from marketsim.learning.task import Task


class Seen(dict[str, Any]):
    """What an agent observes, by column. It can be the key of a dictionary."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.values()))


class OwnAgent(MarketAgent):
    """Override `decide` and what else you need, and give `YourAgent.as_rule()` as its learner.

    An action is one of `options`. A number stands for the nearest, and a dictionary gives actions'
    probabilities.
    """

    @classmethod
    def as_rule(cls, **settings: Any) -> AgentRule:
        """What a scenario takes as `learner`, or in `agents`. `start` gets the settings."""
        return AgentRule(agent=cls, settings=settings)

    def start(self) -> None:
        """Begin a replication. One object plays many, so set here all that it learns."""

    def decide(self, seen: Seen, options: list[Any]) -> Any:
        """The policy that is graded. It is asked about every observation."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `decide`.")

    def choose(self, seen: Seen, options: list[Any]) -> Any:
        """The same while it learns, with any exploration."""
        return self.decide(seen, options)

    def learn(self, step: Step) -> None:
        """Learn from its last decision, just before the next or as the episode stops."""

    def end_episode(self) -> None:
        """Called after an episode's last step."""

    @property
    def rng(self) -> np.random.Generator:
        """Its own stream, which depends on the seed, the replication and its name alone."""
        return self.mind.own.rng  # type: ignore[no-any-return]

    @property
    def random(self) -> random.Random:
        return self.mind.own.random  # type: ignore[no-any-return]

    @cached_property
    def situations(self) -> list[tuple[Seen, list[Any]]]:
        """Each observation with its options."""
        seen, allowed, actions = layout(self.model.market, self.number)
        options = (part.tolist() for part in np.split(actions, allowed.cumsum()[:-1]))
        rows = (Seen({str(key): row[key] for key in row}) for row in seen.to_dict("records"))
        return list(zip(rows, options, strict=True))


class AgentRule(OwnRule):
    """Hands an agent's decisions to its `OwnAgent`."""

    rule: str = "own-agent"
    agent: type[OwnAgent]
    settings: dict[str, Any] = Field(default={})

    def equation(self, task: Task) -> str:
        return f"as {self.agent.__name__} defines it"

    def restart(self, mind: Mind) -> None:
        rng, agent = mind.rng(), getattr(mind.own, "agent", None)
        mind.own = SimpleNamespace(rng=rng, random=random.Random(rng.bytes(16)), agent=None)
        if agent:
            self.seat(agent)

    def seat(self, agent: OwnAgent) -> None:
        """Let the agent play this replication, once the model has all its agents."""
        agent.mind.own.agent = agent
        agent.start(**self.settings)

    def _seated(self, me: Any) -> OwnAgent:
        if me.agent is None:
            raise InputError(
                f"{self.agent.__name__} is a Mesa agent, and can play only in a model. Use "
                "`marketsim.run` or `marketsim.model`, or write it as an `OwnRule`."
            )
        return me.agent  # type: ignore[no-any-return]

    def decide(self, me: Any, state: int) -> int | Array:
        seen, options = self._seated(me).situations[state]
        return self._positions(me.agent.decide(seen, list(options)), options)

    def choose(self, me: Any, state: int) -> int | Array:
        seen, options = self._seated(me).situations[state]
        return self._positions(me.agent.choose(seen, list(options)), options)

    def learn(self, me: Any, step: Step) -> None:
        situations = me.agent.situations
        seen, options = situations[step.state]
        onward = None if step.next_state is None else situations[step.next_state][0]
        me.agent.learn(Step(seen, options[step.action], step.reward, step.discount, onward))

    def end_episode(self, me: Any) -> None:
        me.agent.end_episode()

    def _positions(self, chosen: Any, options: list[Any]) -> int | Array:
        if isinstance(chosen, Mapping):
            places = [self._positions(action, options) for action in chosen]
            return np.bincount(np.array(places, np.int64), list(chosen.values()), len(options))
        if chosen in options:
            return options.index(chosen)
        if isinstance(chosen, Real) and isinstance(options[0], Real) and np.isfinite(float(chosen)):
            return int(np.abs(np.array(options) - chosen).argmin())
        raise InputError(
            f"{self.agent.__name__} chose {chosen!r}, which is none of its options. "
            f"{suggestion(chosen, options)}"
        )
