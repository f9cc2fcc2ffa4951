"""A chain's linear equations, solved one class at a time.

Compiled code works through the small classes, and stops at each large one.
"""

import numpy as np

from marketsim.arrays import Booleans, Floats
from marketsim.dp.chains import Chain
from marketsim.dp.elimination import factorise, substitute, substitute_visits
from marketsim.dp.large_classes import class_gain, class_sums, class_visits
from marketsim.jit import compiled_in_place, unsigned

LARGEST_DENSE_CLASS = 200


def sums(chain: Chain, rewards: Floats, discount: float = 1.0) -> Floats:
    """Solve v = rewards + discount P v. Undiscounted, v = rewards in closed classes."""
    values, table = rewards.copy(), _table(chain)
    group = 0
    while (group := _sum_small(chain, group, discount, table, values)) < len(chain.closed):
        part = _part(chain, group)
        values[part] = class_sums(chain, group, discount, values[part])
        group += 1
    return values


def visits(chain: Chain, arrivals: Floats, wanted: Booleans) -> Floats:
    """Expected visits to passing states, and the long-run probability of those in closed classes.

    Classes that are not `wanted` are skipped, and pass nothing on.
    """
    result, table = arrivals.copy(), _table(chain)
    group, solved = len(chain.closed) - 1, False
    while (group := _visit_small(chain, group, solved, wanted, table, result)) >= 0:
        part, solved = _part(chain, group), True
        result[part] = class_visits(chain, group, result[part])
    return result


def stationary(chain: Chain) -> Floats:
    """Each state's long-run share of the periods in its closed class, or 0 if it is in none."""
    arrivals = np.zeros(len(chain.states))
    arrivals[chain.first_state[:-1]] = chain.closed
    return visits(chain, arrivals, chain.closed)


def closed_gains(chain: Chain) -> tuple[Floats, Floats]:
    """Each closed class's long-run reward per period, and its states' values up to a constant."""
    gains, relative = np.zeros(len(chain.closed)), np.zeros(len(chain.states))
    table, group = _table(chain), 0
    while (group := _gain_small(chain, group, table, gains, relative)) < len(gains):
        part = _part(chain, group)
        gains[group], relative[part] = class_gain(chain, group, chain.rewards[part])
        group += 1
    return gains, relative


def extremes(chain: Chain, by_class: Floats | Booleans) -> tuple[Floats, Floats]:
    """For each state, the least and greatest number of the closed classes that it can reach.

    The end of an episode counts as a closed class whose number is 0.
    """
    least = chain.for_states(np.where(chain.closed, by_class, np.inf))
    greatest = chain.for_states(np.where(chain.closed, by_class, -np.inf))
    _spread_extremes(chain, least, greatest)
    return least, greatest


def _part(chain: Chain, group: int) -> slice:
    return slice(chain.first_state[group], chain.first_state[group + 1])


def _table(chain: Chain) -> Floats:
    size = min(len(chain.states), LARGEST_DENSE_CLASS)
    return np.empty(size * (size + 1))


@compiled_in_place
def _sum_small(chain: Chain, start: int, discount: float, table: Floats, values: Floats) -> int:
    for group in range(start, len(chain.closed)):
        if chain.closed[group] and discount == 1:
            continue
        first, last = chain.first_state[group], chain.first_state[group + 1]
        for state in range(first, last):
            beyond = 0.0
            for entry in range(chain.first_entry[state], chain.first_entry[state + 1]):
                successor = chain.successors[unsigned(entry)]
                if successor < first:
                    beyond += chain.probabilities[unsigned(entry)] * values[successor]
            values[state] += discount * beyond
        if last - first > LARGEST_DENSE_CLASS:
            return group
        factorise(chain, first, last - first, discount, table, -1)
        substitute(table, first, last - first, values)
    return len(chain.closed)


@compiled_in_place
def _visit_small(
    chain: Chain, start: int, solved: bool, wanted: Booleans, table: Floats, visits: Floats
) -> int:
    """Work back from the class `start`, which the caller may have `solved`."""
    for group in range(start, -1, -1):
        if not wanted[group]:
            continue
        first, last = chain.first_state[group], chain.first_state[group + 1]
        if not (solved and group == start):
            if last - first > LARGEST_DENSE_CLASS:
                return group
            mass = 0.0
            for state in range(first, last):
                mass += visits[state]
            factorise(chain, first, last - first, 1.0, table, -1)
            substitute_visits(table, first, last - first, chain.closed[group], visits)
            for state in range(first, last):
                visits[state] *= mass if chain.closed[group] else 1.0
        for state in range(first, last):
            for entry in range(chain.first_entry[state], chain.first_entry[state + 1]):
                successor = chain.successors[unsigned(entry)]
                if successor < first:
                    visits[successor] += chain.probabilities[unsigned(entry)] * visits[state]
    return -1


@compiled_in_place
def _gain_small(chain: Chain, start: int, table: Floats, gains: Floats, relative: Floats) -> int:
    for group in range(start, len(chain.closed)):
        if not chain.closed[group]:
            continue
        first, last = chain.first_state[group], chain.first_state[group + 1]
        if last - first > LARGEST_DENSE_CLASS:
            return group
        # Rewards are summed until play reaches one state. That is well conditioned only if the
        # state is common, so a first pass finds the commonest.
        anchor = -1
        for _ in range(2):
            factorise(chain, first, last - first, 1.0, table, anchor)
            if anchor < 0:
                substitute_visits(table, first, last - first, True, relative)
                anchor = first
                for state in range(first, last):
                    gains[group] += relative[state] * chain.rewards[state]
                    anchor = state if relative[state] > relative[anchor] else anchor
        for state in range(first, last):
            relative[state] = 0.0 if state == anchor else chain.rewards[state] - gains[group]
        substitute(table, first, last - first, relative)
    return len(chain.closed)


@compiled_in_place
def _spread_extremes(chain: Chain, least: Floats, greatest: Floats) -> None:
    for group in range(len(chain.closed)):
        if chain.closed[group]:
            continue
        first, last = chain.first_state[group], chain.first_state[group + 1]
        low, high = np.inf, -np.inf
        for entry in range(chain.first_entry[first], chain.first_entry[last]):
            successor = chain.successors[unsigned(entry)]
            low, high = min(low, least[successor]), max(high, greatest[successor])
        for state in range(first, last):
            if chain.ending[state] > 0:
                low, high = min(low, 0.0), max(high, 0.0)
        for state in range(first, last):
            least[state], greatest[state] = low, high
