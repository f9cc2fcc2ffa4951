"""What the settings of repeated games share."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag

from marketsim.engine.findings import MARKET
from marketsim.errors import InputError
from marketsim.markets.game.history import MAX_PLAYERS

Number = Annotated[int, Field(ge=1, le=MAX_PLAYERS)]
Names = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...], Field(min_length=1, max_length=MAX_PLAYERS)
]

LARGEST = 1e12
Amount = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]


def form_of_seats(given: Any) -> str:
    return "names" if isinstance(given, list | tuple) else "a number"


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) or np.ndim(given) else [given]


Seats = Annotated[
    Annotated[Number, Tag("a number")] | Annotated[Names, Tag("names")],
    Discriminator(form_of_seats),
]
ByAgent = Annotated[tuple[Amount, ...], BeforeValidator(as_list), Field(min_length=1)]
"""One number for all agents, or a list with one for each."""

LEARNER_DEFAULTS = {"step_size": 0.15, "epsilon": "0.0001 ** (t / T)"}
"""Rivals keep changing, so steps must not shrink; and play settles only as exploration dies out."""


def named(given: int | Sequence[str], noun: str, field: str) -> list[str]:
    """The agents' names, from their number or from a list that is checked."""
    if isinstance(given, int):
        return [f"{noun} {number}" for number in range(1, given + 1)]
    if len(given) > MAX_PLAYERS:
        raise InputError(f"{field} has {len(given):,} {noun}s, and the limit is {MAX_PLAYERS:,}.")
    taken = {MARKET}
    for name in given:
        if name in taken:
            raise InputError(
                f"{field}: the name {name!r} is taken, by another {noun} or by the whole {MARKET}. "
                "Rename it."
            )
        taken.add(name)
    return list(given)


def for_each(given: Sequence[Any], names: Sequence[str], noun: str, field: str) -> tuple[Any, ...]:
    """A setting that is `ByAgent`, with one number for each."""
    if len(given) not in (1, len(names)):
        raise InputError(
            f"{field} has {len(given)} numbers for {len(names)} {noun}{'s' * (len(names) > 1)}. "
            "Give one for all, or one for each."
        )
    return tuple(given) * (len(names) // len(given))


def check_regimes(regimes: Sequence[Any], *keys: str) -> None:
    """Refuse events that change what the agents' states or actions mean."""
    for key in keys:
        if any(getattr(regime, key) != getattr(regimes[0], key) for regime in regimes):
            raise InputError(
                f"events: one changes market.{key}, so the agents could not carry on. Compare such "
                "settings with `[cases]`."
            )
