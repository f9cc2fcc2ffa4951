"""What a caller expects of a column."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Column:
    """One column of a table of rows. With a `default` it is optional, and blank cells take it."""

    name: str
    kind: Literal["text", "number", "whole", "flag", "time"]
    default: Any = ...
    aliases: tuple[str, ...] = ()
    unit: str | None = None
    low: float | None = None
    high: float | None = None
    unique: bool = False
