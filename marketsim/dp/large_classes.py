"""Linear equations over one large class of a chain.

The class's matrix A = I - discount P is singular if play stays in it for ever, and nearly so if
play rarely leaves. So we solve with M = A + 1 w', for weights w that sum to 1, which moves the
eigenvalue near 0 away from it. The Sherman-Morrison formula gives the rest from the probabilities
of leaving, A 1, which are known without subtraction.

GMRES solves a class that mixes well in a few dozen passes, where elimination would fill in. A class
that mixes slowly is thin, like a line, a ring or a grid, and sparse LU suits it.
"""

from typing import Literal

import numpy as np

from marketsim.arrays import Floats
from marketsim.dp.chains import Chain
from marketsim.dp.elimination import eliminate
from marketsim.dp.gmres import Block, gmres
from marketsim.errors import ConvergenceError

RAREST_EXIT = 1e-8
"""Where play leaves at less than this share of its greatest rate, only elimination is accurate."""
LARGEST_ELIMINATED_CLASS = 5000


def class_sums(chain: Chain, group: int, discount: float, rewards: Floats) -> Floats:
    """The expected sum of discounted `rewards` until play leaves the class."""
    block = _block(chain, group, discount, transposed=False)
    if chain.closed[group]:
        weights, (relative,) = _solve(block, rewards)
        return relative + _dot(weights, relative) / (1 - discount)
    leaving = _leaving(chain, block)
    weights, (relative, leaks) = _solve(block, rewards, leaving)
    if not _dot(weights, leaks) > RAREST_EXIT * leaving.max():
        return _eliminate(chain, block, rewards)
    return relative + _dot(weights, relative) / _dot(weights, leaks) * (1 - leaks)


def class_gain(chain: Chain, group: int, rewards: Floats) -> tuple[float, Floats]:
    """A closed class's long-run reward per period, and its states' relative values."""
    weights, (relative,) = _solve(_block(chain, group, 1.0, transposed=False), rewards)
    return _dot(weights, relative), relative


def class_visits(chain: Chain, group: int, arrivals: Floats) -> Floats:
    """Expected visits or, in a closed class, the long-run shares of those that arrive."""
    block = _block(chain, group, 1.0, transposed=True)
    if chain.closed[group]:
        _, (shares,) = _solve(block, None)
        return (shares * float(arrivals.sum())).clip(0)
    leaving = _leaving(chain, block)
    _, (early, shares) = _solve(block, arrivals, None)
    if not _dot(leaving, shares) > RAREST_EXIT * leaving.max():
        return _eliminate(chain, block, arrivals)
    staying = (float(arrivals.sum()) - _dot(leaving, early)) / _dot(leaving, shares)
    return (early + staying * shares).clip(0)


def _dot(one: Floats, other: Floats) -> float:
    # BLAS would start threads of its own, and round differently with their number.
    return float((one * other).sum())


def _block(chain: Chain, group: int, discount: float, *, transposed: bool) -> Block:
    first, last = chain.first_state[group : group + 2].tolist()
    rows = chain.first_entry[first : last + 1], chain.successors, chain.probabilities
    return Block(*rows, first, discount, transposed)


def _leaving(chain: Chain, block: Block) -> Floats:
    """For each state, the probability of leaving the class, ending, or being discounted away."""
    starts = block.first_entry[:-1] - block.first_entry[0]
    entries = slice(block.first_entry[0], block.first_entry[-1])
    exits = block.probabilities[entries] * (block.successors[entries] < block.first)
    ending = chain.ending[block.first : block.first + len(starts)]
    return 1 - block.discount + block.discount * (np.add.reduceat(exits, starts) + ending)


def _solve(block: Block, *rights: Floats | None) -> tuple[Floats, list[Floats]]:
    """The weights of M, and its solution for each right-hand side. None stands for the weights."""
    size = len(block.first_entry) - 1
    weights, solutions = np.full(size, 1 / size), []
    for right in rights:
        if (solution := gmres(block, weights if right is None else right)) is None:
            return _factorise(block, rights)
        solutions.append(solution)
    return weights, solutions


def _factorise(block: Block, rights: tuple[Floats | None, ...]) -> tuple[Floats, list[Floats]]:
    """As `_solve`, with all the weight on one state so that M stays sparse."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    size = len(block.first_entry) - 1
    entries = slice(block.first_entry[0], block.first_entry[-1])
    moves = sparse.csr_array(
        (
            block.probabilities[entries],
            block.successors[entries],
            block.first_entry - entries.start,
        ),
        shape=(size, block.first + size),
    )[:, block.first :]
    ones = sparse.coo_array(
        (np.ones(size), (np.arange(size), np.zeros(size, np.int64))), shape=(size, size)
    )
    matrix = sparse.csc_array(sparse.eye_array(size) - block.discount * moves + ones)
    try:
        factors = splu(matrix, relax=1, panel_size=1)  # too thin to gain from dense blocks
    except RuntimeError:
        raise _too_rare(size) from None
    weights = np.eye(1, size)[0]
    side: Literal["N", "T"] = "T" if block.transposed else "N"
    return weights, [factors.solve(weights if right is None else right, side) for right in rights]


def _eliminate(chain: Chain, block: Block, right: Floats) -> Floats:
    size = len(right)
    if size > LARGEST_ELIMINATED_CLASS:
        raise _too_rare(size)
    values, table = np.pad(right, (block.first, 0)), np.empty(size * (size + 1))
    eliminate(chain, block.first, size, block.discount, block.transposed, table, values)
    return values[block.first :]


def _too_rare(size: int) -> ConvergenceError:
    return ConvergenceError(
        f"Play leaves a set of {size:,} states too rarely for its value to be computed. Give a "
        "`discount` further below 1."
    )
