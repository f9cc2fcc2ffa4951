"""A decision process whose every move is listed."""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from marketsim import dp
from marketsim.arrays import Floats, Integers
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.dynamics import ENDED, GO_ON, Dynamics, first_part
from marketsim.engine.findings import Findings
from marketsim.engine.lotteries import Lotteries
from marketsim.engine.market import Objective, Role
from marketsim.errors import InputError
from marketsim.figures.solvers import compare_solvers
from marketsim.jit import inline, unsigned

END = -1
"""The successor of a move that ends the episode."""


class Moves(NamedTuple):
    """A pair has one move for each shock of its lottery."""

    first_pair: Integers
    lotteries: Integers
    """For each pair."""
    first_move: Integers
    """For each pair."""
    successors: Integers
    rewards: Floats


@inline
def pair_of(moves: Moves, state: Integers, actions: Integers) -> int:
    return unsigned(moves.first_pair[unsigned(state[0])] + actions[0])  # type: ignore[no-any-return]


@inline
def lottery(moves: Moves, state: Integers, actions: Integers) -> int:
    return moves.lotteries[pair_of(moves, state, actions)]  # type: ignore[no-any-return]


@inline
def settle(
    moves: Moves,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    move = unsigned(moves.first_move[pair_of(moves, state, actions)] + shock)
    rewards[0], successor = moves.rewards[move], moves.successors[move]
    following[0] = state[0] if successor == END else successor
    return ENDED if successor == END else GO_ON


class ListedMarket(DecisionMarket):
    """One agent, and a list of moves."""

    dynamics = Dynamics(first_part, settle, lottery)
    data: Moves
    keeps_iterations = False
    """Whether `solve` also compares value iteration with policy iteration."""

    def __init__(
        self,
        moves: Moves,
        shocks: Lotteries,
        role: Role,
        states: pd.DataFrame,
        start_weights: Floats,
        objective: Objective,
    ) -> None:
        """`states` names each state, and `start_weights` says how often play begins there."""
        self._states, self.episodic = states, bool((moves.successors == END).any())
        starts = np.flatnonzero(start_weights)
        whole = (np.array(part, np.int64) for part in moves[:-1])
        data = Moves._make((*whole, np.array(moves.rewards, np.float64)))
        super().__init__(data, [role], starts[:, None], objective, shocks, start_weights[starts])

    def observations(self, agent: int) -> pd.DataFrame:
        return self._states

    @cached_property
    def solution(self) -> dp.Solution:
        try:
            solution = super().solution
        except InputError as error:
            named = re.sub(r"state (\d+)", lambda found: self._name(int(found[1])), str(error))
            raise type(error)(named) from None
        for start in self.start_numbers[np.isneginf(solution.values[self.start_numbers])]:
            raise InputError(
                f"The total reward is unbounded: from {self._name(start)}, play may lose for ever "
                "whatever it does. Open a way to an end, or give a `discount` below 1."
            )
        return solution

    def solve(self) -> Findings:
        found = super().solve()
        if self.keeps_iterations:
            if self.objective.horizon:
                raise InputError("`keep_iterations` needs a problem without a `horizon`.")
            found.tables["iterations"] = compare_solvers(self.model, self.objective.discount)
        return found

    def _name(self, state: int) -> str:
        named = self._states.iloc[[state]].to_dict("records")[0]
        return ", ".join(f"{column} {value!r}" for column, value in named.items())
