"""The ways of learning besides trial and error, as a rule asks the engine for them."""

from typing import Any, Literal, NamedTuple

from marketsim.arrays import Floats, Integers


class Ways(NamedTuple):
    """The engine makes the experiences, and gives them to the rule's `Behaviour.imagine`."""

    deduce: Literal["actions", "states"] | None = None
    watch: bool = False
    log: list[dict[str, Any]] | None = None
    """Rows of a history to learn from before the first period."""
    induce: bool = False


class Transitions(NamedTuple):
    """A logged history, in the numbers of one agent's observations and pairs."""

    rows: Integers
    pairs: Integers
    rewards: Floats
    next_rows: Integers
    """It is -1 where the episode ended."""
