"""What a caller expects of a column."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Column:
    """One column of a table of rows. With a `default` it is optional, and blank cells take it.

    Attributes:
        name: Our name, which a header matches in any case and with any unit.
        kind: What the cells hold.
        default: The value of a blank cell. For numbers, None gives NaN.
        aliases: Other headers that are taken if none matches `name`, in order of preference.
        unit: What numbers are converted to if they state another: "MW", "MWh" or "per MWh".
        low: The lowest value allowed.
        high: The highest value allowed.
        unique: Whether a value may appear only once.
    """

    name: str
    kind: Literal["text", "number", "whole", "flag", "time"]
    default: Any = ...
    aliases: tuple[str, ...] = ()
    unit: str | None = None
    low: float | None = None
    high: float | None = None
    unique: bool = False


def outside(
    values: NDArray[np.float64], low: float | None, high: float | None
) -> NDArray[np.bool_]:
    """Which values pass a bound. Blanks do not."""
    return (values < (-np.inf if low is None else low)) | (
        values > (np.inf if high is None else high)
    )


def bounds_in_words(low: float | None, high: float | None) -> str:
    """The end of a sentence that begins "it must be"."""
    if low is None or high is None:
        return f"at least {low:g}" if high is None else f"at most {high:g}"
    return f"between {low:g} and {high:g}"
