"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

LISTED_NAMES = 12


class MarketsimError(Exception):
    """A run cannot give a trustworthy answer. The message says why, and what to change."""


class InputError(MarketsimError, ValueError):
    """A setting, file or model is wrong, or is past a stated limit."""


class ConvergenceError(MarketsimError):
    """A solver did not reach its error bound, or learned values diverged."""


def suggestion(given: object, known: Iterable[object]) -> str:
    """A sentence that offers the known name nearest to `given`, or else lists the names."""
    names = {str(name).casefold(): str(name) for name in known}
    if nearest := get_close_matches(str(given).casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    listed = ", ".join(repr(name) for name in list(names.values())[:LISTED_NAMES])
    more = len(names) - LISTED_NAMES
    return f"Choose from {listed}{f' and {more} more' if more > 0 else ''}."
