"""Whether a rule's schedules meet the textbook conditions for convergence.

The conditions are about limits. So a formula is judged by its far tail and, if it is scaled to the
run's length `T`, by the value at which it ends and then stays.
"""

import math
from functools import cache

import numpy as np

from marketsim.arrays import Floats
from marketsim.errors import ConvergenceError
from marketsim.learning import formulas
from marketsim.learning.mind import Mind

FAR = np.array([1e50, 1e100])
LEEWAY = 1_000
"""Values have diverged once they are this many times what the rewards could add up to."""


def _tail(schedule: float | str, total: int) -> Floats:
    """The schedule at two far counts."""
    scaled = isinstance(schedule, str) and "T" in formulas.variables(schedule)
    counts = {"n": FAR, "t": float(total) if scaled else FAR, "T": float(total)}
    tail = np.broadcast_to(formulas.evaluate(str(schedule), counts), FAR.shape)
    return np.nan_to_num(tail, posinf=1e100).clip(0, 1e100)


def _holds_up(tail: Floats) -> bool:
    """Whether it stays away from 0."""
    return bool(tail[1] > 0 and tail[1] >= 0.99 * tail[0])


def _sums_to_infinity(tail: Floats) -> bool:
    """By comparison with 1 / (n ln n), whose sum only just does."""
    return _holds_up(tail * FAR * np.log(FAR))


@cache
def judge_step_size(schedule: float | str, total: int) -> str:
    """On the Robbins-Monro conditions: Σ α is infinite, and Σ α² is not."""
    tail = _tail(schedule, total)
    if not _sums_to_infinity(tail):
        reason = "they shrink too fast to make up for a poor start"
    elif _sums_to_infinity(tail**2):
        reason = "they shrink too little for noise to average out"
    else:
        return "The step sizes meet the Robbins-Monro conditions."
    return f"The step sizes do not meet the Robbins-Monro conditions: {reason}."


@cache
def judge_exploration(explore: str, schedule: float | str, total: int, needs_greed: bool) -> str:
    """On being greedy in the limit, with infinite exploration."""
    tail = _tail(schedule, total)
    if explore == "epsilon-greedy":
        endless, greedy = _sums_to_infinity(tail), not _holds_up(tail)
    elif explore == "softmax":
        # A gap Δ is tried with chance exp(−Δ / τ), which needs τ ln n to pass any Δ.
        endless, greedy = bool(tail[1] > 0.51 * tail[0]), not _holds_up(tail)
    else:
        widths = tail * np.sqrt(np.log(FAR))
        endless, greedy = bool(widths[1] > 1.01 * widths[0]), not _holds_up(widths**2 / FAR)
    if not endless:
        return "Exploration is finite, so a better action may never be found."
    if greedy:
        return "Exploration is infinite, and greedy in the limit."
    effect = "so the values allow for it" if needs_greed else "which this rule does not need"
    return f"Exploration is infinite but not greedy in the limit, {effect}."


def check_bounded(mind: Mind, values: Floats) -> None:
    """Stop a rule whose values have outgrown all that they began with and were paid since."""
    me, periods = mind.me, int(mind.memory.clock["period"][0])
    horizon = min(periods, 1 / (1 - me["discount"]) if me["discount"] < 1 else math.inf)
    largest = np.abs(values[values != -np.inf]).max()
    if not largest <= LEEWAY * me["largest"] * (1 + horizon):
        raise diverged(mind)


def diverged(mind: Mind) -> ConvergenceError:
    return ConvergenceError(
        f"The values that {mind.task.name} learns have diverged, by period "
        f"{mind.memory.clock['period'][0]:,}. The likely cause is too large a `step_size`, above "
        "all with accumulating traces or off-line `updates`. Lower it, or `trace_decay`, or use "
        '`traces = "replacing"`.'
    )
