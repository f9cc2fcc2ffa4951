"""One period's optimal power flow, as a linear program.

    minimise    Σ offer[j] output[j],    0 ≤ output[j] ≤ capacity[j]
    such that   lower[r] ≤ Σ factor[r, site] (output at site − load at site) ≤ upper[r]

A *column* j is a unit, some load that can go unserved, or one direction of a loop of links. Row 0
is the balance of power, and each other row is a line that can fill.
"""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers, buffer
from marketsim.jit import inline, unsigned
from marketsim.markets.electricity.network.topology import Topology

STRETCH = 1e-10
"""Capacities are raised by this share of peak demand while prices are found. So where load uses up
a unit exactly, that unit sets the price and not the next, as in the pool."""
SLACK = STRETCH / 50
"""The share of peak demand by which a bound may be passed."""
COST_WEIGHT = 1e-7
"""The weight of a unit's cost in its rank, which puts the cheaper of two equal offers first."""
NEGLIGIBLE = 1e-9
"""A factor below this is rounding."""


class Limits(NamedTuple):
    """What is the same in every period."""

    by_row: Floats
    """The factors, by row and site."""
    by_site: Floats
    lower: Floats
    upper: Floats
    site: Integers
    """For each column."""
    first_link: int
    """The columns from here on are loops."""
    peak: float
    """The highest demand, in MW."""
    tie: float
    """Ranks this close are equal."""


class Program(NamedTuple):
    """One thread's program and its solution. Write each column with `offer_at`."""

    offer: Floats
    rank: Floats
    """The offer, with ties broken."""
    capacity: Floats
    load: Floats
    """For each site."""
    output: Floats
    price: Floats
    """For each site, what one more MW of load there would cost at the offers."""
    worth: Floats
    """The same at the ranks."""
    flow: Floats
    """For each row."""
    pending: Floats
    """For each site, the change of injection that `flow` does not yet show."""


class Basis(NamedTuple):
    """The rows that are at a limit, and as many columns that are between their bounds."""

    rows: Integers
    sides: Floats
    """For each of `rows`, the way in which it could move: 1 from its lower limit, or −1."""
    duals: Floats
    columns: Integers
    matrix: Floats
    """Room for a square matrix, row after row."""
    vector: Floats
    swaps: Integers


def limits_of(topology: Topology, sites: Integers, peak: float, dearest: float) -> Limits:
    """The limits for columns at `sites`, followed by a column for each direction of each loop."""
    lines, buses = topology.lines, len(topology.buses)
    upper, lower = lines["limit"].to_numpy(), -lines["reverse_limit"].to_numpy()
    factors = topology.factors
    # No transfer between buses passes peak demand, so a wide line never fills.
    widest = np.ptp(factors[:, :buses], axis=1) * peak
    can_fill = (np.minimum(upper, -lower) <= widest * (1 + NEGLIGIBLE)) | factors[:, buses:].any(1)
    can_fill &= np.isfinite(upper) | np.isfinite(lower)
    can_fill[topology.loops] = False
    by_row = np.vstack([np.arange(factors.shape[1]) < buses, factors[can_fill]])
    return Limits(
        np.ascontiguousarray(by_row),
        np.array(by_row.T, order="C"),
        np.append(0.0, lower[can_fill]),
        np.append(0.0, upper[can_fill]),
        np.append(sites, np.arange(buses, factors.shape[1])).astype(np.uint32),
        len(sites),
        float(peak),
        1e-13 * float(dearest),
    )


def empty_program(limits: Limits, topology: Topology) -> Program:
    (rows, sites), columns = limits.by_row.shape, len(limits.site)
    program = Program(
        *map(buffer, (columns, columns, columns, sites, columns, sites, sites, rows, sites))
    )
    loops = topology.lines.iloc[topology.loops][["limit", "reverse_limit"]].to_numpy()
    program.capacity[limits.first_link :] = loops.T.ravel().clip(max=2 * limits.peak)
    return program


def empty_basis(limits: Limits) -> Basis:
    size = min(len(limits.lower), len(limits.site)) + 1
    rows, columns, swaps = (buffer(size, np.uint32) for _ in range(3))
    return Basis(rows, buffer(size), buffer(size), columns, buffer(size**2), buffer(size), swaps)


@inline
def offer_at(program: Program, column: int, offer: float, cost: float, capacity: float) -> None:
    program.offer[column], program.rank[column] = offer, offer + COST_WEIGHT * cost
    program.capacity[column] = capacity


@inline
def move(limits: Limits, program: Program, column: int, output: float) -> None:
    program.pending[limits.site[column]] += output - program.output[column]
    program.output[column] = output


@inline
def add_row(total: Floats, matrix: Floats, row: int, times: float) -> None:
    for entry in range(unsigned(len(total))):
        total[entry] += times * matrix[unsigned(row), entry]


@inline
def update_flows(limits: Limits, program: Program) -> None:
    for site in range(unsigned(len(program.pending))):
        if program.pending[site] != 0:
            add_row(program.flow, limits.by_site, site, program.pending[site])
            program.pending[site] = 0.0


@inline
def invert(matrix: Floats, size: int, swaps: Integers) -> bool:
    """Gauss-Jordan elimination in place. False if the matrix is singular."""
    width = unsigned(size)
    for step in range(width):
        best = step
        for row in range(step, width):
            if abs(matrix[row * width + step]) > abs(matrix[best * width + step]):
                best = row
        swaps[step], pivot = best, matrix[best * width + step]
        if abs(pivot) < NEGLIGIBLE**1.25:
            return False
        matrix[best * width + step] = 1.0
        for column in range(width):
            scaled = matrix[best * width + column] / pivot
            matrix[best * width + column] = matrix[step * width + column]
            matrix[step * width + column] = scaled
        for row in range(width):
            times = matrix[row * width + step]
            if row != step and times != 0:
                matrix[row * width + step] = 0.0
                for column in range(width):
                    matrix[row * width + column] -= times * matrix[step * width + column]
    for back in range(size):
        step = unsigned(size - 1 - back)
        for row in range(width):
            here, there = row * width + step, row * width + swaps[step]
            matrix[here], matrix[there] = matrix[there], matrix[here]
    return True
