"""Restarted GMRES for the matrix I - discount P + 11'/n of one class of a chain."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.jit import compiled_in_place, inline, unsigned

RESIDUAL = 1e-13
"""The largest residual allowed, relative to the right-hand side."""
ROUNDING = 1e-14
"""The residual that rounding leaves, relative to the solution."""
RESTART = 30
SLOWEST_PROGRESS = 0.2
"""GMRES is abandoned when a restart leaves more than this share of the residual."""


class Block(NamedTuple):
    """The matrix of one class, or its transpose."""

    first_entry: Integers
    successors: Integers
    probabilities: Floats
    first: int
    discount: float
    transposed: bool


def gmres(block: Block, right: Floats) -> Floats | None:
    """The solution, with a residual near rounding error; or None if progress is slow."""
    size = len(right)
    solution, basis = np.zeros(size), np.empty((RESTART + 1, size))
    triangle, rotations = np.empty((RESTART, RESTART + 1)), np.empty((3, RESTART + 1))
    basis[0] = right
    scale, previous = np.abs(right).max(), np.inf
    while True:
        allowed = RESIDUAL * scale + ROUNDING * np.abs(solution).max()
        largest = np.abs(basis[0]).max()
        if largest <= allowed:
            return solution
        length = np.sqrt(np.square(basis[0]).sum())
        if not length < SLOWEST_PROGRESS * previous:
            return None
        previous = length
        _restart(
            block, right, 0.3 * allowed * length / largest, solution, basis, triangle, rotations
        )


@inline
def _multiply(block: Block, basis: Floats, source: int, target: int) -> None:
    size = basis.shape[1]
    mean = 0.0
    for row in range(size):
        mean += basis[source, row] / size
    for row in range(size):
        basis[target, row] = basis[source, row] + mean
    for row in range(size):
        total, sent = 0.0, block.discount * basis[source, row]
        for entry in range(block.first_entry[row], block.first_entry[row + 1]):
            column = block.successors[unsigned(entry)] - block.first
            probability = block.probabilities[unsigned(entry)]
            if column < 0:
                continue
            if block.transposed:
                basis[target, unsigned(column)] -= probability * sent
            else:
                total += probability * basis[source, unsigned(column)]
        basis[target, row] -= block.discount * total


@inline
def _dot(basis: Floats, one: int, other: int) -> float:
    # Four sums, so that each addition need not wait for the last.
    size = basis.shape[1]
    first = second = third = fourth = 0.0
    for quarter in range(size // 4):
        at = 4 * quarter
        first += basis[one, unsigned(at)] * basis[other, unsigned(at)]
        second += basis[one, unsigned(at + 1)] * basis[other, unsigned(at + 1)]
        third += basis[one, unsigned(at + 2)] * basis[other, unsigned(at + 2)]
        fourth += basis[one, unsigned(at + 3)] * basis[other, unsigned(at + 3)]
    for at in range(size - size % 4, size):
        first += basis[one, at] * basis[other, at]
    return first + second + third + fourth


@inline
def _normalise(basis: Floats, which: int) -> float:
    length: float = np.sqrt(_dot(basis, which, which))
    factor = 1 / length if length > 0 else 0.0
    for row in range(basis.shape[1]):
        basis[which, row] *= factor
    return length


@compiled_in_place
def _restart(
    block: Block,
    right: Floats,
    target: float,
    solution: Floats,
    basis: Floats,
    triangle: Floats,
    rotations: Floats,
) -> None:
    """One cycle of GMRES. `basis[0]` holds the residual, before and after."""
    cosines, sines, weights = 0, 1, 2
    size, steps = len(right), 0
    rotations[weights, 0] = _normalise(basis, 0)
    while steps < RESTART and abs(rotations[weights, steps]) > target:
        step, steps = steps, steps + 1
        _multiply(block, basis, step, steps)
        for earlier in range(steps):
            overlap = triangle[step, earlier] = _dot(basis, earlier, steps)
            for row in range(size):
                basis[steps, row] -= overlap * basis[earlier, row]
        length = _normalise(basis, steps)
        for earlier in range(step):
            cosine, sine = rotations[cosines, earlier], rotations[sines, earlier]
            upper, lower = triangle[step, earlier], triangle[step, earlier + 1]
            triangle[step, earlier] = cosine * upper + sine * lower
            triangle[step, earlier + 1] = cosine * lower - sine * upper
        diagonal = np.sqrt(triangle[step, step] * triangle[step, step] + length * length)
        cosine, sine = triangle[step, step] / diagonal, length / diagonal
        rotations[cosines, step], rotations[sines, step] = cosine, sine
        triangle[step, step] = diagonal
        rotations[weights, steps] = -sine * rotations[weights, step]
        rotations[weights, step] *= cosine
    for step in range(steps - 1, -1, -1):
        weight = rotations[weights, step] / triangle[step, step]
        for earlier in range(step):
            rotations[weights, earlier] -= weight * triangle[step, earlier]
        for row in range(size):
            solution[row] += weight * basis[step, row]
    for row in range(size):
        basis[1, row] = solution[row]
    _multiply(block, basis, 1, 0)
    for row in range(size):
        basis[0, row] = right[row] - basis[0, row]
