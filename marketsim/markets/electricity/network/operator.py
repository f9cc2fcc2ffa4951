"""The system operator, which turns a period's offers and loads into outputs and nodal prices."""

from typing import NamedTuple

from marketsim.arrays import Integers
from marketsim.callback import Callback, ask_python
from marketsim.jit import compiled_in_place
from marketsim.linking import Link, no_address
from marketsim.markets.electricity.network.highs import Highs
from marketsim.markets.electricity.network.pivots import (
    GAVE_UP,
    Steps,
    conclude,
    empty_steps,
    pivot,
)
from marketsim.markets.electricity.network.program import (
    Basis,
    Limits,
    Program,
    empty_basis,
    empty_program,
)
from marketsim.markets.electricity.network.ties import Ties, empty_ties, share_ties
from marketsim.markets.electricity.network.topology import Topology

PATIENCE = 400
"""The compiled steps after which a period goes to HiGHS."""


class Operator(NamedTuple):
    """One thread's means of clearing."""

    limits: Limits
    program: Program
    basis: Basis
    steps: Steps
    ties: Ties
    patience: int
    highs: Integers
    """The address of its `Callback`."""
    solver: Integers
    """The address of `clear`, for `call_linked`."""


def new_operator(limits: Limits, topology: Topology) -> tuple[Operator, object]:
    """An operator and what its addresses point to. Keep the two, and pickle them, together."""
    program, basis = empty_program(limits, topology), empty_basis(limits)
    callback = Callback(Highs(limits, program, basis))
    scratch = empty_steps(limits), empty_ties(limits)
    operator = Operator(limits, program, basis, *scratch, PATIENCE, callback.address, no_address())
    return operator, (callback, Link(clear, operator, operator.solver))


@compiled_in_place
def clear(operator: Operator) -> None:
    """Solve `operator.program`."""
    limits, program, basis = operator.limits, operator.program, operator.basis
    size = pivot(limits, program, basis, operator.steps, operator.patience)
    if size == GAVE_UP:
        size = ask_python(operator.highs, 0)
    else:
        conclude(limits, program, basis, operator.steps, size)
    share_ties(limits, program, basis, operator.ties, size)
