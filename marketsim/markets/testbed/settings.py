"""The `[market]` table of the testbed."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.learning.values import RandomValues
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.markets.testbed.market import TestbedMarket
from marketsim.markets.testbed.presentation import PRESENTATION
from marketsim.settings import NonNegative

MAX_ARMS = 100_000


class Testbed(MarketSettings):
    """Each period the agent pulls one arm, which pays its mean plus normal noise."""

    kind: Literal["testbed"] = "testbed"
    arms: int = Field(default=10, ge=1, le=MAX_ARMS)
    """How many there are. With a list of `means`, its length."""
    means: RandomValues | tuple[float, ...] = RandomValues(distribution="normal", mean=0, std=1)
    """The distribution from which each replication draws its arms' means, or a list of them."""
    noise: NonNegative = 1.0
    """The standard deviation of a reward around its arm's mean."""
    drift: NonNegative = 0.0
    """The standard deviation of the step that every mean takes in each period."""

    presentation: ClassVar[Presentation] = PRESENTATION
    default_rule: ClassVar[str] = "bandit"

    @model_validator(mode="before")
    @classmethod
    def _count_listed_means(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(means := given.get("means"), list | tuple):
            if given.get("arms", len(means)) != len(means):
                raise ValueError(
                    f"`means` has {len(means)} arms but `arms` is {given['arms']}. Make them agree"
                )
            return given | {"arms": len(means)}
        return given

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        if objective.horizon or objective.discount == 1:
            raise InputError(
                "The testbed never ends, so it takes no `horizon` and no `discount` of 1. Give the "
                "number of pulls as `periods`."
            )
        return TestbedMarket(self.means, self.arms, self.noise, self.drift, objective)
