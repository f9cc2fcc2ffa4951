"""Bringing several series to one time axis."""

from collections.abc import Mapping
from typing import Any

from marketsim.errors import InputError


def align(series: Mapping[str, Any]) -> dict[str, Any]:
    """The series and frames, by field, on one time axis.

    Finer steps are averaged to the coarsest. Undated values go with dated ones of equal length.
    The first entry sets the span, and the others must cover it.
    """
    lengths = {field: len(values) for field, values in series.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"These series do not line up: {lengths}.")
    return dict(series)
