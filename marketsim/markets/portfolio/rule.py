"""One period of a portfolio. The state is the regime, and the number of the mix that it holds.

The action is the mix to trade to. A shock is the next regime with the mix that returns leave.
"""

from typing import NamedTuple

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics
from marketsim.jit import inline, unsigned

OUTCOMES = ("expected_return", "variance", "turnover")


class Book(NamedTuple):
    """A *holding* is a regime with a mix, numbered as the states are."""

    weights: Floats
    """By mix and risky asset."""
    means: Floats
    """By holding."""
    variances: Floats
    first_move: Integers
    """By holding, where the states that can follow begin in `moves`."""
    moves: Integers
    """Rows of a regime and a mix."""
    risk_aversion: float
    transaction_cost: float


@inline
def observe(book: Book, state: Integers, agent: int) -> int:
    return state[0] * len(book.weights) + state[1]  # type: ignore[no-any-return]


@inline
def lottery(book: Book, state: Integers, actions: Integers) -> int:
    return state[0] * len(book.weights) + actions[0]  # type: ignore[no-any-return]


@inline
def settle(
    book: Book,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    held, wanted, turnover = unsigned(state[1]), unsigned(actions[0]), 0.0
    for asset in range(book.weights.shape[1]):
        turnover += abs(book.weights[wanted, asset] - book.weights[held, asset])
    holding = unsigned(lottery(book, state, actions))
    mean, variance = book.means[holding], book.variances[holding]
    rewards[0] = mean - book.risk_aversion / 2 * variance - book.transaction_cost * turnover
    outcomes[0], outcomes[1], outcomes[2] = mean, variance, turnover
    move = unsigned(book.first_move[holding] + shock)
    following[0], following[1] = book.moves[move, 0], book.moves[move, 1]
    return GO_ON


DYNAMICS = Dynamics(observe, settle, lottery)
