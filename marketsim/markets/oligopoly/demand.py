"""The `demand` and `demand_shocks` of an oligopoly."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from marketsim.arrays import Floats
from marketsim.errors import suggestion
from marketsim.markets.game.seats import LARGEST, Amount, ByAgent
from marketsim.markets.oligopoly.sales import LINEAR, LOGIT, UNIT, Curve
from marketsim.settings import NonNegative, Positive, Settings, Share

MAX_LEVELS = 100

Scale = Annotated[Positive, Field(ge=1 / LARGEST, le=LARGEST)]


class Logit(Settings):
    """Each buyer takes one unit of the good that suits it best, or the outside good."""

    kind: Literal["logit"] = "logit"
    quality: ByAgent = (2.0,)
    """What a buyer with no taste either way would pay: one number, or one for each firm."""
    outside_quality: Amount = 0.0
    """What buying from none of the firms is worth."""
    differentiation: Scale = 0.25
    """The scale of buyers' tastes, in money. Near 0 the goods are perfect substitutes."""
    size: Scale = 1.0
    """The number of buyers in a period."""

    quality_key: ClassVar[str] = "quality"

    @property
    def curve(self) -> Curve:
        return Curve(LOGIT, self.size, self.differentiation, 0.0, self.outside_quality)


class Linear(Settings):
    """price = intercept − slope × (own quantity + substitutability × rivals' quantities)."""

    kind: Literal["linear"] = "linear"
    intercept: ByAgent = (1.0,)
    """The price at which nothing sells: one number, or one for each firm."""
    slope: Scale = 1.0
    """How far one more unit lowers a firm's own price."""
    substitutability: Share = 1.0
    """From 0 for independent goods to 1 for one good, whose lowest price takes the market."""

    quality_key: ClassVar[str] = "intercept"

    @property
    def curve(self) -> Curve:
        return Curve(LINEAR, slope=self.slope, substitutability=self.substitutability)


class Unit(Settings):
    """Each buyer takes one unit at the lowest price, if that is not above the reservation price."""

    kind: Literal["unit"] = "unit"
    reservation_price: ByAgent = (1.0,)
    """The most that a buyer would pay: one number, or one for each firm's good."""
    size: Scale = 1.0
    """The number of buyers in a period."""

    quality_key: ClassVar[str] = "reservation_price"

    @property
    def curve(self) -> Curve:
        return Curve(UNIT, self.size)


def _known_kind(given: Any) -> Any:
    kinds = ("logit", "linear", "unit")
    if isinstance(given, str):
        given = {"kind": given}
    if isinstance(given, dict) and given.keys() <= Logit.model_fields.keys():
        given = {"kind": "logit"} | given
    if isinstance(given, dict) and given.get("kind") not in kinds:
        raise ValueError(f"give the `kind` of demand. {suggestion(given.get('kind', ''), kinds)}")
    return given


Demand = Annotated[Logit | Linear | Unit, Field(discriminator="kind"), BeforeValidator(_known_kind)]


class DemandShocks(Settings):
    """Random changes in what buyers would pay. A plain list gives equally likely `values`."""

    values: tuple[Amount, ...] = Field(min_length=1, max_length=MAX_LEVELS)
    """What is added to every firm's quality, intercept or reservation price."""
    probabilities: tuple[NonNegative, ...] | None = None
    """One for each value. By default they are equal."""
    observed: bool = False
    """Whether firms see the period's shock before they choose."""
    persistence: float = Field(default=0.0, ge=0, lt=1)
    """The chance that an observed shock stays for another period instead of being drawn anew."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_list(cls, given: Any) -> Any:
        return {"values": given} if isinstance(given, list | tuple | np.ndarray) else given

    @model_validator(mode="after")
    def _is_a_distribution(self) -> Self:
        if self.probabilities is not None:
            if len(self.probabilities) != len(self.values):
                raise ValueError("give one of `probabilities` for each of `values`")
            if abs(sum(self.probabilities) - 1) > 1e-6:
                raise ValueError(f"`probabilities` sum to {sum(self.probabilities):g}. Make that 1")
        if len(set(self.values)) < len(self.values):
            raise ValueError("give each of `values` once, and weigh them with `probabilities`")
        if self.persistence and not self.observed:
            raise ValueError("`persistence` needs `observed = true`")
        return self

    @property
    def chances(self) -> Floats:
        weights = np.array(self.probabilities or [1.0] * len(self.values))
        return weights / weights.sum()  # type: ignore[no-any-return]
