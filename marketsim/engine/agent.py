"""Mesa agents, which are views on the model's arrays."""

from __future__ import annotations  # so that `inspect.signature` needs no typing-only name

from typing import TYPE_CHECKING, Any

import mesa
import pandas as pd

from marketsim.engine.policy_tables import policy_table, value_table
from marketsim.learning.mind import Mind
from marketsim.learning.rule import Rule

if TYPE_CHECKING:
    from marketsim.engine.model import MarketModel


class MarketAgent(mesa.Agent):  # type: ignore[misc]
    """A market subclasses it with properties in its own words, such as `profit` or `stock`."""

    model: MarketModel

    def __init__(self, model: MarketModel, number: int) -> None:
        super().__init__(model)
        self.number = number
        """Its place among the market's roles."""
        self.name = model.market.roles[number].name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @property
    def rule(self) -> Rule:
        return self.model.plan.rules[self.number]

    @property
    def mind(self) -> Mind:
        return self.model.simulation.learners.minds[self.number]

    @property
    def action(self) -> Any:
        """The value of its last action, or None before the first period."""
        mind = self.mind
        pair = int(mind.me["pair"]) - mind.pair_span.start
        return mind.task.actions.item(pair) if self.model.simulation.period and pair >= 0 else None

    @property
    def reward(self) -> float:
        """What it got in the last period."""
        return float(self.model.simulation.world.rewards[self.number])

    @property
    def total_reward(self) -> float:
        return float(self.mind.me["total"])

    @property
    def policy(self) -> pd.DataFrame:
        """What it would play in each state, with exploration off."""
        return policy_table(self.model.market, self.number, self.rule.final_policy(self.mind))

    @property
    def action_values(self) -> pd.DataFrame | None:
        """Its Q-table, with a row for each state and action."""
        values = self.rule.action_values(self.mind)
        return None if values is None else value_table(self.model.market, self.number, values)
