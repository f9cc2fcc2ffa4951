"""What all settings share: strict keys, grids of numbers, and paths relative to the scenario."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from marketsim.errors import suggestion

MAX_GRID = 10_000

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]


class Settings(BaseModel):
    """One table of a scenario file. The string under each field is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    @classmethod
    def known_keys(cls) -> list[str]:
        """The keys of this table, as a scenario file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = cls.known_keys()
            for key in given:
                if key not in known and key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}. {suggestion(key, known)}")
        return given


class Span(Settings):
    """Evenly spaced numbers."""

    first: float = Field(alias="from")
    """The lowest."""
    last: float = Field(alias="to")
    """The highest."""
    count: int = Field(ge=1, le=MAX_GRID)
    """How many, both ends included."""

    @model_validator(mode="after")
    def _runs_upwards(self) -> Self:
        if self.last < self.first or (self.count == 1) != (self.last == self.first):
            raise ValueError("give `to` above `from` and a `count` of 2 or more, or give a list")
        return self


def _expand_grid(given: Any) -> Any:
    if isinstance(given, dict | Span):
        span = Span.model_validate(given)
        # Twelve digits turn 0.30000000000000004 back into the number that the user meant.
        return [float(f"{value:.12g}") for value in np.linspace(span.first, span.last, span.count)]
    if isinstance(given, int | float | str):
        raise ValueError("give a list of numbers, or { from = ..., to = ..., count = ... }")
    return given


Grid = Annotated[
    tuple[float, ...],
    Field(min_length=1, max_length=MAX_GRID),
    BeforeValidator(_expand_grid),
    AfterValidator(lambda values: tuple(sorted(set(values)))),
]
"""A list of numbers or a `Span`, as the sorted distinct numbers."""


def find_input(given: Path | str, info: ValidationInfo) -> Path:
    """The file or folder that a scenario names."""
    path = Path(str(given).replace("\\", "/"))  # as a scenario saved on Windows spells it
    folder = Path((info.context or {}).get("folder", "."))
    # A path given with --set for a shipped scenario is in the user's folder, not the scenario's.
    for candidate in (folder / path.expanduser(), path):
        if candidate.exists():
            return candidate.resolve()
    wanted = folder / path
    beside = [entry.name for entry in wanted.parent.glob(f"*{path.suffix}")]
    hint = suggestion(path.name, beside) if beside else "Paths are relative to the scenario file."
    raise ValueError(f"there is no file {str(path)!r} in {folder.resolve()}. {hint}")


InputPath = Annotated[Path, AfterValidator(find_input)]
"""A file or folder that exists. Results record a hash of every one in a scenario."""
