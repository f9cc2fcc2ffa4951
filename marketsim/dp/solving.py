"""The optimal policy of a model over an unending horizon."""

from typing import get_args

from marketsim.dp.acyclic import solve_acyclic
from marketsim.dp.criteria import criterion, discount_factor
from marketsim.dp.episodes import maximise_total
from marketsim.dp.improvement import improve_average, improve_discounted
from marketsim.dp.iteration import iterate
from marketsim.dp.model import Model
from marketsim.dp.solution import Method, Search, Solution
from marketsim.dp.sweeps import greedy
from marketsim.errors import InputError, suggestion


def solve(
    model: Model,
    discount: float | None = None,
    *,
    method: Method | None = None,
    tolerance: float = 1e-10,
    max_iterations: int = 100_000,
    keep_iterations: bool = False,
) -> Solution:
    """Maximise discounted reward or else an episode's total or the long-run average.

    The default `method` is modified policy iteration, which hands over to policy iteration where
    it is slow; a model without loops takes one backward sweep.
    Iteration stops when every value is known to within `tolerance` of its own size, or
    as well as rounding allows.
    """
    kind = criterion(model, discount)
    if method is not None and method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. {suggestion(method, get_args(Method))}")
    if not 0 < tolerance < 1:
        raise InputError(f"`tolerance` is {tolerance}. Give a number between 0 and 1.")
    search = Search(
        model,
        discount_factor(discount),
        method or "modified-policy-iteration",
        method is None,
        tolerance,
        max_iterations,
        keep_iterations,
    )
    if method is None and (solution := solve_acyclic(search)):
        return solution
    if kind == "total":
        return maximise_total(search)
    found = greedy(model, model.rewards)[1] if method == "policy-iteration" else iterate(search)
    if isinstance(found, Solution):
        return found
    return (improve_average if kind == "average" else improve_discounted)(search, found)
