"""What a solver returns, and the count that it keeps meanwhile."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.dp.model import Model
from marketsim.dp.policies import for_pairs
from marketsim.dp.sweeps import Lookahead, greedy
from marketsim.errors import ConvergenceError, InputError

Method = Literal["value-iteration", "policy-iteration", "modified-policy-iteration"]

ROUNDING = 16 * float(np.finfo(np.float64).eps)
"""What rounding may do to one Bellman update, relative to the values that it reads."""
WORST_ERROR = 1e-5
"""Rounding may keep an answer from its tolerance, but not by more than this share of the values."""
MOST_KEPT_VALUES = 50_000_000


class Iteration(NamedTuple):
    """A solver's policy and its estimate of the values, after one iteration."""

    policy: Integers
    values: Floats


@dataclass(frozen=True, eq=False)
class Solution:
    """An optimal policy with its values."""

    policy: Integers
    """For each state, the position of its action."""
    values: Floats
    """For each state, its discounted value, episode total, or long-run reward per period."""
    error_bound: float
    """No value is further than this from the optimum."""
    iterations: int
    method: Method
    history: tuple[Iteration, ...] = field(repr=False)
    """Every iteration, if `keep_iterations` was set."""
    model: Model = field(repr=False)
    discount: float = field(repr=False)
    biases: Floats | None = field(repr=False)
    """For the long-run average, each state's relative value."""

    @cached_property
    def action_values(self) -> Floats:
        """For each pair, the value of playing it and then playing optimally.

        For the long-run average it is a relative value, and -inf for a pair that lowers the
        long-run reward for good.
        """
        lookahead = Lookahead(self.model)
        if self.biases is None:
            return lookahead(self.values, self.discount)
        gains = for_pairs(self.model, self.values)
        result = lookahead(self.biases) - gains
        if np.ptp(self.values) > 0:
            noise = self.error_bound + ROUNDING * np.abs(self.values).max()
            result[lookahead(self.values, rewarded=False) < gains - 2 * noise] = -np.inf
        return result

    @cached_property
    def shortfalls(self) -> Floats:
        """For each pair, the best action value in its state less its own."""
        best = for_pairs(self.model, greedy(self.model, self.action_values)[0])
        worse = self.action_values < best
        return np.subtract(best, self.action_values, out=np.zeros(len(best)), where=worse)


@dataclass
class Search:
    """A problem that is being solved."""

    model: Model
    discount: float
    method: Method
    may_switch: bool
    """Whether policy iteration may take over from a method that is slow on this model."""
    tolerance: float
    max_iterations: int
    keep_iterations: bool
    iterations: int = 0
    history: list[Iteration] = field(default_factory=list)

    @cached_property
    def lookahead(self) -> Lookahead:
        return Lookahead(self.model)

    def record(self, pairs: Integers, values: Floats) -> None:
        """Count an iteration."""
        if self.iterations >= self.max_iterations:
            raise ConvergenceError(
                f"The solver {self.method} did not converge in {self.max_iterations:,} "
                "iterations. Leave the choice of solver to the default, or lower `discount`."
            )
        self.iterations += 1
        if self.keep_iterations:
            if self.iterations * len(values) > MOST_KEPT_VALUES:
                raise InputError(
                    f"`keep_iterations` would keep over {MOST_KEPT_VALUES:,} values. Turn it off, "
                    "or use a smaller model."
                )
            self.history.append(Iteration(self._positions(pairs), values.copy()))

    def finish(
        self, pairs: Integers, values: Floats, error_bound: float, biases: Floats | None = None
    ) -> Solution:
        """The solution, if its error bound shows it to be one."""
        scale = max(np.abs(values[np.isfinite(values)]).max(), np.abs(self.model.rewards).max())
        if not error_bound <= max(self.tolerance, WORST_ERROR) * scale:
            raise ConvergenceError(
                f"Rounding leaves the values uncertain by {error_bound:.3g}, because rewards count "
                "over too many periods. Give a `discount` further below 1."
            )
        return Solution(
            self._positions(pairs),
            values,
            float(error_bound),
            self.iterations,
            self.method,
            tuple(self.history),
            self.model,
            self.discount,
            biases,
        )

    def _positions(self, pairs: Integers) -> Integers:
        return pairs - self.model.first_pair[:-1]
