"""Sharing load among tied columns, as near to pro rata as the lines allow.

Of all the cheapest dispatches, this finds the one with the least Σ output² / capacity, which is
pro rata wherever no line is in the way. It is the active-set method for that quadratic program,
and every step stays feasible and cheapest.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers, buffer
from marketsim.jit import inline, signed, unsigned
from marketsim.markets.electricity.network.program import (
    Basis,
    Limits,
    Program,
    add_row,
    invert,
)

LINK_EASE = 1e3
"""A loop weighs this many times peak demand, so that it hardly bends the shares."""
LEAST_STEP = 1e-8
"""A step below this share of peak demand is rounding."""
ARRIVED, UNSOUND = -1, -2


class Ties(NamedTuple):
    """Scratch space, with an entry for each tied column but in `drift`."""

    columns: Integers
    weight: Floats
    held: Floats
    """0 if it is free. If it is held at a bound, the way in which it could move."""
    share: Floats
    """The share of its weight at which it would run, if no bound were in the way."""
    drift: Floats
    """For each row, how the step to those shares would move it."""


def empty_ties(limits: Limits) -> Ties:
    size = len(limits.site)
    return Ties(buffer(size, np.uint32), *map(buffer, (size, size, size, len(limits.lower))))


@inline
def _list_ties(limits: Limits, program: Program, ties: Ties) -> int:
    """Their number, or 0 if fewer than two are more than links."""
    count = links = 0
    for column in range(unsigned(len(limits.site))):
        capacity, link = program.capacity[column], column >= limits.first_link
        apart = program.rank[column] - program.worth[limits.site[column]]
        if abs(apart) <= limits.tie and capacity > 0:
            ties.columns[count], ties.held[count] = column, 0.0
            ties.weight[count] = LINK_EASE if link else capacity / limits.peak
            count, links = count + 1, links + link
    return count if count - links > 1 else 0


@inline
def _aim(limits: Limits, program: Program, basis: Basis, ties: Ties, count: int, size: int) -> bool:
    """Set the shares that leave the basis' rows where they are, with their multipliers."""
    for entry in range(size * size):
        basis.matrix[entry] = 0.0
    for full in range(size):
        basis.vector[full] = 0.0
        for tie in range(count):
            site = limits.site[ties.columns[tie]]
            factor = limits.by_site[site, basis.rows[full]] * (ties.held[tie] == 0)
            basis.vector[full] += factor * program.output[ties.columns[tie]]
            for other in range(size):
                weighted = ties.weight[tie] * limits.by_site[site, basis.rows[other]]
                basis.matrix[full * size + other] += factor * weighted
    if not invert(basis.matrix, size, basis.swaps):
        return False
    for tie in range(count):
        ties.share[tie] = 0.0
    for full in range(size):
        dual = 0.0
        for other in range(size):
            dual += basis.matrix[full * size + other] * basis.vector[other]
        basis.duals[full] = dual
        for tie in range(count):
            ties.share[tie] += (
                dual * limits.by_row[basis.rows[full], limits.site[ties.columns[tie]]]
            )
    return True


@inline
def _change(program: Program, ties: Ties, tie: int) -> float:
    aim = ties.share[tie] * ties.weight[tie]
    return aim - program.output[ties.columns[tie]] if ties.held[tie] == 0 else 0.0


@inline
def _advance(
    limits: Limits, program: Program, basis: Basis, ties: Ties, count: int, size: int
) -> tuple[int, float]:
    """Step towards the shares. Gives what stops it (a tie, or `count` plus a row) and its way."""
    reach, stop, way, least = 1.0, ARRIVED, 0.0, LEAST_STEP * limits.peak
    for row in range(unsigned(len(ties.drift))):
        ties.drift[row] = 0.0
    for tie in range(count):
        change, column = _change(program, ties, tie), ties.columns[tie]
        add_row(ties.drift, limits.by_site, limits.site[column], change)
        room = program.capacity[column] * (change > 0) - program.output[column]
        if abs(change) > least and room / change < reach:
            reach, stop, way = room / change, tie, -np.sign(change)
    for full in range(size):
        if abs(ties.drift[basis.rows[full]]) > least:
            return UNSOUND, 0.0
    for row in range(unsigned(len(ties.drift))):
        change = ties.drift[row]
        room = (limits.upper[row] if change > 0 else limits.lower[row]) - program.flow[row]
        if abs(change) > least and room / change < reach:
            reach, stop, way = room / change, count + signed(row), -np.sign(change)
    reach = max(reach, 0.0)
    for tie in range(count):
        column = ties.columns[tie]
        output = program.output[column] + reach * _change(program, ties, tie)
        program.output[column] = min(max(output, 0.0), program.capacity[column])
    for row in range(unsigned(len(ties.drift))):
        program.flow[row] += reach * ties.drift[row]
    return stop, way


@inline
def share_ties(limits: Limits, program: Program, basis: Basis, ties: Ties, size: int) -> None:
    """Reshare the outputs of a solved program, whose basis has `size` rows. Prices stay."""
    count, priced = _list_ties(limits, program, ties), min(size, 1)
    for full in range(1, size):
        if abs(basis.duals[full]) > limits.tie:
            basis.rows[priced] = basis.rows[full]
            priced += 1
    size = priced
    for _ in range(4 * count + 8 if count > priced else 0):
        if size >= len(basis.rows) or not _aim(limits, program, basis, ties, count, size):
            return
        stop, way = _advance(limits, program, basis, ties, count, size)
        if stop == UNSOUND:  # rounding has spoilt the step, so keep the shares as they are
            return
        if stop >= count:
            basis.rows[size], basis.sides[size] = stop - count, way
            size += 1
        elif stop >= 0:
            ties.held[stop] = way
        else:
            # Let go of the bound that most holds the shares back, if any does.
            worst = LEAST_STEP * limits.peak
            for tie in range(count):
                at = program.output[ties.columns[tie]] / ties.weight[tie]
                if ties.held[tie] * (ties.share[tie] - at) > worst:
                    stop, worst = tie, ties.held[tie] * (ties.share[tie] - at)
            for full in range(priced, size):
                if -basis.sides[full] * basis.duals[full] > worst:
                    stop, worst = count + full, -basis.sides[full] * basis.duals[full]
            if stop == ARRIVED:
                return
            if stop < count:
                ties.held[stop] = 0.0
            else:
                size -= 1
                basis.rows[stop - count] = basis.rows[size]
                basis.sides[stop - count] = basis.sides[size]
