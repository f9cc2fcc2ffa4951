"""How large a model may be, and the refusal of one that is larger."""

from marketsim.errors import InputError

MAX_STATES = 20_000_000
MAX_MODEL_PAIRS = 200_000_000
MAX_ENTRIES = 400_000_000
MAX_WORK = 5_000_000_000
"""Calls of `settle` to tabulate a model: states × actions × shocks. That is about a minute."""
MAX_GRADING_STATES = 2_000_000
MAX_GRADING_WORK = 50_000_000
"""Past these two, play among several agents is simulated rather than computed exactly."""


class TooLargeError(InputError):
    """A model is past a limit."""


def check_size(states: float, remedy: str, pairs: float = 0, work: float = 0) -> None:
    """Refuse a model that is too large. A market calls it before it allocates anything."""
    for size, limit, what in (
        (states, MAX_STATES, "states"),
        (pairs, MAX_MODEL_PAIRS, "pairs of a state and an action"),
        (work, MAX_WORK, "combinations of a state, an action and a shock"),
    ):
        if size > limit:
            also = "" if what == "states" else f" and {_spell(size)} {what}"
            raise TooLargeError(
                f"The model is too large to solve: it has {_spell(states)} states{also}, and the "
                f"limit is {limit:,}. {remedy}"
            )


def _spell(count: float) -> str:
    if count < 1e12:
        return f"{int(count):,}"
    return f"{count:.2g}" if count < 1e300 else "over 1e300"
