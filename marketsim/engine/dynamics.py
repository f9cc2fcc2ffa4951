"""A market's rule: pure `inline` functions over buffers that the caller owns.

`data` is the market's own named tuple of arrays and numbers. `state` is a vector of integers.
`actions` holds each agent's choice, as a position among its allowed actions.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from marketsim.arrays import Floats, Integers, Record
from marketsim.jit import inline

GO_ON, ENDED = 0, 1
IDLE = -1
"""What `observe` gives for an agent that does not act now."""


@inline
def first_part(data: Any, state: Integers, agent: int) -> int:
    """An `observe` for markets whose state starts with what every agent sees."""
    return state[0]  # type: ignore[no-any-return]


@inline
def only_lottery(data: Any, state: Integers, actions: Integers) -> int:
    return 0


@inline
def true_rewards(
    data: Any, state: Integers, actions: Integers, shock: int, rewards: Floats, chance: Record
) -> None:
    pass


@inline
def full_sight(data: Any, state: Integers, actions: Integers) -> int:
    return 2**62


class Dynamics(NamedTuple):
    """The functions from which simulation, DP and best responses are all derived."""

    observe: Callable[..., int]
    """(data, state, agent) -> the number of what the agent sees, or `IDLE`. `agent` is signed."""
    settle: Callable[..., int]
    """(data, state, actions, shock, following, rewards, outcomes) -> `GO_ON` or `ENDED`.

    It writes the whole next state, every agent's reward and every outcome. `shock` is a position
    in its lottery. A part that needs Python, such as a linear program, uses `ask_python`.
    """
    lottery: Callable[..., int] = only_lottery
    """(data, state, actions) -> which of the market's lotteries gives the shock."""
    perceive: Callable[..., None] = true_rewards
    """(data, state, actions, shock, rewards, chance) turns true rewards into those that agents get.

    It may add noise drawn with `uniform(chance)`, or hide what they cannot see. Grading ignores it.
    """
    sight: Callable[..., int] = full_sight
    """(data, state, actions) -> a limit: agents learn only `min(shock, limit)` about the shock."""
