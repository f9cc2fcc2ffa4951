"""From the merit order to the optimal power flow, by steps of the dual simplex method.

The first step meets demand from the lowest offers. Each further step takes the line or unit that is
furthest past a bound, and relieves it by the cheapest redispatch that keeps the full lines full.
Few lines are full at once, so a step is small. Every period starts afresh: none depends on another.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers, buffer
from marketsim.jit import inline, signed, unsigned
from marketsim.markets.electricity.network.program import (
    NEGLIGIBLE,
    SLACK,
    STRETCH,
    Basis,
    Limits,
    Program,
    add_row,
    invert,
    move,
    update_flows,
)

GAVE_UP = -1
MAX_FULL_LINES = 80
"""A step's work grows with the cube of this, and past it HiGHS is faster."""


class Steps(NamedTuple):
    """Scratch space."""

    room: Floats
    """For each column, its stretched capacity."""
    way: Floats
    """For each column, how it could move: 1 from nothing, −1 from capacity, 0 if it is basic."""
    slope: Floats
    """For each site, how a MW there moves what is past its bound."""
    remedy: Integers
    """What could relieve it: a column, or the number of columns plus a place in the basis."""
    dearness: Floats
    """For each remedy, its cost per MW of relief."""
    relief: Floats
    """For each remedy, the most that it can give."""


def empty_steps(limits: Limits) -> Steps:
    (rows, sites), columns = limits.by_row.shape, len(limits.site)
    most = columns + rows
    first = buffer(columns), buffer(columns), buffer(sites)
    return Steps(*first, buffer(most, np.uint32), buffer(most), buffer(most))


@inline
def _begin(limits: Limits, program: Program, steps: Steps) -> None:
    for column in range(unsigned(len(limits.site))):
        capacity = program.capacity[column]
        steps.room[column] = capacity + (column < limits.first_link) * STRETCH * limits.peak
        steps.way[column], program.output[column] = capacity > 0, 0.0
    for site in range(unsigned(len(program.load))):
        program.pending[site], program.worth[site] = -program.load[site], 0.0
    for row in range(unsigned(len(program.flow))):
        program.flow[row] = 0.0


@inline
def _find_slopes(
    limits: Limits, basis: Basis, steps: Steps, size: int, row: int, place: int
) -> None:
    """How each site, and each full line in `basis.vector`, moves a row or else a basic column."""
    for site in range(unsigned(len(steps.slope))):
        steps.slope[site] = limits.by_row[unsigned(row), site] if row >= 0 else 0.0
    for full in range(size):
        pull = 0.0 if row >= 0 else basis.matrix[place * size + full]
        for basic in range(size if row >= 0 else 0):
            factor = limits.by_row[row, limits.site[basis.columns[basic]]]
            pull += factor * basis.matrix[basic * size + full]
        basis.vector[full] = pull
        add_row(steps.slope, limits.by_row, basis.rows[full], -pull)


@inline
def _list_remedies(
    limits: Limits, program: Program, basis: Basis, steps: Steps, size: int, sign: float
) -> int:
    count, columns = unsigned(0), unsigned(len(limits.site))
    for column in range(columns):
        site, way = limits.site[column], steps.way[column]
        effect = sign * way * steps.slope[site]
        steps.remedy[count], steps.relief[count] = column, effect * steps.room[column]
        steps.dearness[count] = way * (program.rank[column] - program.worth[site]) / effect
        count += unsigned(effect > NEGLIGIBLE)
    for full in range(1, size):
        effect = sign * basis.sides[full] * basis.vector[full]
        steps.remedy[count], steps.relief[count] = columns + unsigned(full), np.inf
        steps.dearness[count] = basis.sides[full] * basis.duals[full] / effect
        count += unsigned(effect > NEGLIGIBLE)
    return signed(count)  # type: ignore[no-any-return]


@inline
def _swap(steps: Steps, one: int, other: int) -> None:
    steps.remedy[one], steps.remedy[other] = steps.remedy[other], steps.remedy[one]
    steps.relief[one], steps.relief[other] = steps.relief[other], steps.relief[one]
    steps.dearness[one], steps.dearness[other] = steps.dearness[other], steps.dearness[one]


@inline
def _cheapest_first(steps: Steps, count: int, wanted: float) -> int:
    """Quickselect: the place of the last remedy needed, with the cheaper ones put before it."""
    first, end, one = unsigned(0), unsigned(count), unsigned(1)
    while first < end:
        last = end - one
        _swap(steps, (first + end) >> one, last)
        bar, split, given = steps.dearness[last], first, 0.0
        for place in range(first, last):
            # Equal remedies go to each side in turn, or a run of them would take quadratic time.
            dearness = steps.dearness[place]
            cheaper = (dearness < bar) | ((dearness == bar) & (place & one == one))
            given += steps.relief[place] if cheaper else 0.0
            _swap(steps, place, split)
            split += unsigned(cheaper)
        _swap(steps, split, last)
        if given >= wanted and split > first:
            end = split
        elif given + steps.relief[split] >= wanted:
            return signed(split)  # type: ignore[no-any-return]
        else:
            first, wanted = split + one, wanted - given - steps.relief[split]
    return signed(end) - 1 if end < count else GAVE_UP


@inline
def _rebalance(limits: Limits, program: Program, basis: Basis, size: int) -> None:
    """Move the basic columns so that the full rows are at their limits."""
    update_flows(limits, program)
    for full in range(size):
        row = basis.rows[full]
        limit = limits.lower[row] if basis.sides[full] > 0 else limits.upper[row]
        basis.vector[full] = limit - program.flow[row]
    for basic in range(size):
        output = program.output[basis.columns[basic]]
        for full in range(size):
            output += basis.matrix[basic * size + full] * basis.vector[full]
        move(limits, program, basis.columns[basic], output)
    update_flows(limits, program)


@inline
def _price(limits: Limits, basis: Basis, size: int, offers: Floats, prices: Floats) -> None:
    """The prices at which every basic column just breaks even."""
    for site in range(unsigned(len(prices))):
        prices[site] = 0.0
    for full in range(size):
        dual = 0.0
        for basic in range(size):
            dual += offers[basis.columns[basic]] * basis.matrix[basic * size + full]
        basis.duals[full] = dual
        add_row(prices, limits.by_row, basis.rows[full], dual)


@inline
def _worst(
    limits: Limits, program: Program, basis: Basis, steps: Steps, size: int
) -> tuple[int, int, float]:
    """The row, or else the place of the basic column, that is furthest out, and what it lacks."""
    row, place, worst, lack = -1, -1, SLACK * limits.peak, 0.0
    for basic in range(size):
        output = program.output[basis.columns[basic]]
        gap = min(max(output, 0.0), steps.room[basis.columns[basic]]) - output
        if abs(gap) > worst:
            place, worst, lack = basic, abs(gap), gap
    for line in range(unsigned(1), unsigned(len(program.flow))):
        flow = program.flow[line]
        gap = min(max(flow, limits.lower[line]), limits.upper[line]) - flow
        if abs(gap) > worst:
            row, place, worst, lack = signed(line), -1, abs(gap), gap
    return row, place, lack


@inline
def _exchange(
    limits: Limits, basis: Basis, size: int, row: int, place: int, remedy: int, sign: float
) -> int:
    """Hold the row or the basic column at its bound, free the remedy, and give the new size."""
    full = remedy - len(limits.site)
    if row >= 0 and full >= 0:
        basis.rows[full], basis.sides[full] = row, sign
    elif row >= 0:
        basis.rows[size], basis.sides[size], basis.columns[size] = row, sign, remedy
        size += 1
    elif full >= 0:
        size -= 1
        basis.rows[full], basis.sides[full] = basis.rows[size], basis.sides[size]
        basis.columns[place] = basis.columns[size]
    else:
        basis.columns[place] = remedy
    return size


@inline
def pivot(limits: Limits, program: Program, basis: Basis, steps: Steps, patience: int) -> int:
    """Solve the program in at most `patience` steps. Gives the basis' size, or `GAVE_UP`."""
    _begin(limits, program, steps)
    size, row, place, lack = 0, 0, -1, -0.0
    for site in range(unsigned(len(program.load))):
        lack += program.load[site]
    for _ in range(patience):
        sign = 1.0 if lack >= 0 else -1.0
        _find_slopes(limits, basis, steps, size, row, place)
        count = _list_remedies(limits, program, basis, steps, size, sign)
        last = _cheapest_first(steps, count, abs(lack) - SLACK * limits.peak / 2)
        if last == GAVE_UP or size > MAX_FULL_LINES:
            return GAVE_UP
        for used in range(unsigned(last)):
            column = steps.remedy[used]
            move(limits, program, column, steps.room[column] * (steps.way[column] > 0))
            steps.way[column] = -steps.way[column]
        if row < 0:
            column = basis.columns[place]
            move(limits, program, column, steps.room[column] * (sign < 0))
            steps.way[column] = sign
        remedy = signed(steps.remedy[last])
        if remedy < len(limits.site):
            steps.way[remedy] = 0.0
        size = _exchange(limits, basis, size, row, place, remedy, sign)
        for full in range(size):
            for basic in range(size):
                site = limits.site[basis.columns[basic]]
                basis.matrix[full * size + basic] = limits.by_row[basis.rows[full], site]
        if not invert(basis.matrix, size, basis.swaps):
            return GAVE_UP
        _rebalance(limits, program, basis, size)
        _price(limits, basis, size, program.rank, program.worth)
        row, place, lack = _worst(limits, program, basis, steps, size)
        if lack == 0:
            return size
    return GAVE_UP


@inline
def conclude(limits: Limits, program: Program, basis: Basis, steps: Steps, size: int) -> None:
    """The outputs at the true capacities, and the prices at the true offers."""
    for column in range(unsigned(limits.first_link)):
        if steps.way[column] < 0:
            move(limits, program, column, program.capacity[column])
    _rebalance(limits, program, basis, size)
    for basic in range(size):
        column = basis.columns[basic]
        program.output[column] = min(max(program.output[column], 0.0), program.capacity[column])
        steps.slope[basic] = basis.duals[basic]
    _price(limits, basis, size, program.offer, program.price)
    for full in range(size):
        basis.duals[full] = steps.slope[full]
