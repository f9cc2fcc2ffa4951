"""Where a model can be steered, whatever its rewards and however small its probabilities.

Each question is answered by sweeping the states in alternate directions until nothing changes,
which needs no reversed copy of the transitions.
"""

import numpy as np

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.dp.model import Model
from marketsim.dp.policies import for_pairs
from marketsim.dp.sweeps import Lookahead, greedy
from marketsim.jit import compiled_in_place, signed, unsigned


def sustainable(model: Model, allowed: Booleans, goals: Booleans) -> Booleans:
    """The `allowed` pairs after which play can keep to them: to a goal, the end, or for ever."""
    kept = allowed.copy()
    inside = goals | np.logical_or.reduceat(kept, model.first_pair[:-1])
    backwards = True
    while _prune(model, backwards, goals, kept, inside):
        backwards = not backwards
    return kept


def steer(model: Model, allowed: Booleans, goals: Booleans) -> tuple[Booleans, Integers]:
    """The states from which `allowed` pairs surely reach a goal or the end, and the pairs to play.

    At a goal the pair means nothing.
    """
    lookahead = Lookahead(model)
    nearest = np.empty(model.pairs)
    while True:
        distances, backwards = np.where(goals, 0.0, np.inf), True
        while _shorten(model, backwards, allowed, nearest, distances):
            backwards = not backwards
        # A pair that risks a state with no way out has an infinite mean distance.
        means = lookahead(distances, rewarded=False)
        risky = allowed & np.isinf(means)
        finite = np.isfinite(distances)
        if not (risky & for_pairs(model, finite & ~goals)).any():
            nearer = allowed & (nearest < for_pairs(model, distances))
            return finite, greedy(model, np.where(nearer, -means, -np.inf))[1]
        allowed = sustainable(model, allowed & ~risky, goals)


@compiled_in_place
def _prune(
    model: Model, backwards: bool, goals: Booleans, kept: Booleans, inside: Booleans
) -> bool:
    changed, size = False, len(inside)
    for step in range(size):
        state = size - 1 - step if backwards else step
        if not inside[state]:
            continue
        stays = False
        for pair in range(model.first_pair[state], model.first_pair[state + 1]):
            if kept[pair]:
                row, shift = model.rows[pair], model.shifts[pair]
                for entry in range(model.first_entry[row], model.first_entry[row + 1]):
                    if not inside[signed(model.successors[entry]) + shift]:
                        kept[pair] = False
                        break
                stays |= kept[pair]
        if not (stays or goals[state]):
            inside[state], changed = False, True
    return changed


@compiled_in_place
def _shorten(
    model: Model, backwards: bool, allowed: Booleans, nearest: Floats, distances: Floats
) -> bool:
    """Lower each state's least number of steps to a goal or the end."""
    changed, size = False, len(distances)
    for step in range(size):
        state = size - 1 - step if backwards else step
        for pair in range(model.first_pair[state], model.first_pair[state + 1]):
            row, shift = model.rows[pair], model.shifts[pair]
            least = 0.0 if model.ending[row] > 0 else np.inf
            if allowed[pair] and least > 0:
                for entry in range(model.first_entry[row], model.first_entry[row + 1]):
                    successor = signed(model.successors[unsigned(entry)]) + shift
                    least = min(least, distances[unsigned(successor)])
            nearest[pair] = least
            if allowed[pair] and least + 1 < distances[state]:
                distances[state], changed = least + 1, True
    return changed
