"""The `[market]` table of an American option."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from marketsim.engine.limits import check_size
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError
from marketsim.markets.option.market import OptionMarket
from marketsim.markets.option.presentation import PRESENTATION
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import Count, Positive

WIDEST_TREE = 600
"""The logarithm of the highest price over the spot, past which floats would overflow."""


class Option(MarketSettings):
    """A holder decides at each step of a binomial tree whether to exercise."""

    kind: Literal["option"] = "option"
    right: Literal["put", "call"]
    """The right to sell at the strike, or to buy."""
    underlying: Literal["stock", "futures"] = "stock"
    """A stock grows at the interest rate less its dividend yield. A futures price does not grow."""
    spot: Positive
    """Today's stock price or futures price."""
    strike: Positive
    """The price at which the holder may sell or buy."""
    interest_rate: float = Field(gt=-1, lt=1)
    """Per year, continuously compounded: 0.05 is 5%. It sets the discount."""
    dividend_yield: float = Field(default=0.0, gt=-1, lt=1)
    """Of a stock, per year and continuous. For a currency it is the foreign interest rate."""
    volatility: float = Field(gt=0, le=5)
    """The standard deviation of a year's log return: 0.4 is 40%."""
    years: float = Field(gt=0, le=200)
    """The time to expiry."""
    steps: Count = 50
    """How many times the price moves before expiry."""

    presentation: ClassVar[Presentation] = PRESENTATION

    @property
    def growth(self) -> float:
        """The price's risk-neutral growth per year."""
        return 0.0 if self.underlying == "futures" else self.interest_rate - self.dividend_yield

    @model_validator(mode="after")
    def _makes_a_tree(self) -> Self:
        if self.underlying == "futures" and self.dividend_yield:
            raise ValueError("a futures price has no `dividend_yield`. Leave it out")
        if self.steps <= (fewest := self.years * (self.growth / self.volatility) ** 2):
            raise ValueError(
                "in one step the price would grow by more than it can move, so the tree has no "
                f"probabilities. Raise `steps` above {int(fewest):,}, or raise `volatility`"
            )
        return self

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        for key, instead in (("discount", "interest_rate"), ("horizon", "steps")):
            if getattr(objective, key) is not None:
                raise InputError(f"An option takes no `{key}`: market.{instead} sets it.")
        check_size((self.steps + 1) * (self.steps + 2) / 2, OptionMarket.remedy)
        if self.volatility * np.sqrt(self.years * self.steps) > WIDEST_TREE:
            raise InputError("The tree's prices overflow. Lower market.steps or market.volatility.")
        return OptionMarket(self, objective)
