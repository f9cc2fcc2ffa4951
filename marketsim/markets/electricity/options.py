"""The small tables inside the pool's settings, and the settings that take several forms."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from marketsim.settings import (
    Count,
    Grid,
    InputPath,
    NonNegative,
    Positive,
    Settings,
    Share,
    Span,
    Whole,
)
from marketsim.tables import Table

MAX_BANDS = 1_000


def _is_number(given: Any) -> bool:
    return isinstance(given, int | float)


def _series_form(given: Any) -> str:
    if _is_number(given):
        return "number"
    if isinstance(given, BusDemand) or (isinstance(given, dict) and "buses" in given):
        return "by bus"
    return "table"


def _named_form(given: Any) -> str:
    if _is_number(given):
        return "number"
    named = isinstance(given, dict) and set(given).isdisjoint(Table.model_fields)
    return "by name" if named else "table"


Series = Annotated[
    Annotated[float, Tag("number")] | Annotated[Table, Tag("table")],
    Discriminator(lambda given: "number" if _is_number(given) else "table"),
]
"""A number, or a table with a value for each period."""

NamedSeries = Annotated[
    Annotated[dict[str, Series], Tag("by name")] | Annotated[Table, Tag("table")],
    Discriminator(lambda given: "by name" if _named_form(given) == "by name" else "table"),
]
"""A `Series` for each name, or a table with a column for each."""


class BusDemand(Settings):
    """Demand at each bus of a network."""

    buses: NamedSeries
    """MW by bus: numbers or series by name, or a table with a column for each bus."""
    total: Series | None = None
    """MW in all: a number or a series. With it, `buses` are weights that share it out."""


class InputFolder(Settings):
    """Another tool's input files."""

    path: InputPath
    """The folder."""
    network: bool = True
    """Whether its lines are read. If not, all units and loads meet in one pool."""
    renewables_learn: bool = False
    """Whether owners of renewable units alone learn. If not, they join the `price_takers`."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | Path) else given


Demand = Annotated[
    Annotated[Positive, Tag("number")]
    | Annotated[BusDemand, Tag("by bus")]
    | Annotated[Table, Tag("table")],
    Discriminator(_series_form),
]

Availability = Annotated[
    Annotated[Share, Tag("number")]
    | Annotated[dict[str, Series], Tag("by name")]
    | Annotated[Table, Tag("table")],
    Discriminator(_named_form),
]


def _markup_form(given: Any) -> str:
    spans = {*Span.known_keys(), *Span.model_fields}
    return "by technology" if isinstance(given, dict) and spans.isdisjoint(given) else "grid"


Markups = Annotated[
    Annotated[Grid, Tag("grid")] | Annotated[dict[str, Grid], Tag("by technology")],
    Discriminator(_markup_form),
]

Cuts = Annotated[
    Annotated[Annotated[Count, Field(le=MAX_BANDS)], Tag("number")]
    | Annotated[Annotated[Grid, Field(max_length=MAX_BANDS)], Tag("grid")],
    Discriminator(lambda given: "number" if _is_number(given) else "grid"),
]
"""A number of ranges, or the values at which one range ends and the next begins."""

OptionalRows = Annotated[
    Table | None,
    BeforeValidator(lambda given: None if isinstance(given, list | tuple) and not given else given),
]
"""A table, where an empty list means none."""


class DemandResponse(Settings):
    """Demand that falls in a straight line as the price rises."""

    elasticity: NonNegative
    """The share of demand that goes for each 100% by which the price passes `at_price`."""
    at_price: Positive | None = None
    """The price per MWh at which load is `demand`. Left out: the mean competitive price."""
    share: Share = 1.0
    """The most that can go, as a share of `demand`."""


class Forecast(Settings):
    """The price that owners expect when they are paid as bid."""

    lag: Whole = 0
    """They expect the competitive price of this many periods ago. The series wraps round."""
    noise: Share = 0.0
    """The standard deviation of each owner's own error, as a share of that price."""
