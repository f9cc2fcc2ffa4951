"""The general route to an optimal power flow: HiGHS, called back from compiled code."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.errors import ConvergenceError
from marketsim.markets.electricity.network.program import SLACK, STRETCH, Basis, Limits, Program

TOLERANCE = 1e-9
MAGNIFIED = 1e3
"""Ranks are multiplied by this, so that what breaks their ties is well above the tolerance."""


@dataclass(frozen=True, eq=False)
class Highs:
    """Solves one thread's program when it is called, and gives the size of the basis."""

    limits: Limits
    program: Program
    basis: Basis

    def __call__(self, _: int = 0) -> int:
        import highspy

        limits, program = self.limits, self.program
        columns = np.flatnonzero(program.capacity > 0)
        program.output[:], program.flow[:], program.price[:], program.worth[:] = 0, 0, 0, 0
        if not len(columns):
            return 0
        solver, rows = self._solve(columns)
        found = solver.getBasis()
        basic, full = (
            np.array([each == highspy.HighsBasisStatus.kBasic for each in statuses])
            for statuses in (found.col_status, found.row_status)
        )
        full = ~full | (rows == 0)
        solution = solver.getSolution()
        program.output[columns] = np.clip(solution.col_value, 0, program.capacity[columns])
        rows, duals = rows[full], np.array(solution.row_dual)[full] / MAGNIFIED
        size, basics, factors = len(rows), columns[basic], limits.by_row[rows]
        flows = self._flows()[rows]
        at_lower = flows - limits.lower[rows] <= limits.upper[rows] - flows
        # HiGHS saw stretched capacities and ranks. Its basis gives the true outputs and prices.
        matrix = factors[:, limits.site[basics]]
        lacks = np.where(at_lower, limits.lower[rows], limits.upper[rows]) - flows
        program.output[basics] += np.linalg.lstsq(matrix, lacks)[0]
        program.output[:] = program.output.clip(0, program.capacity)
        for offers, prices in ((program.offer, program.price), (program.rank, program.worth)):
            duals += np.linalg.lstsq(matrix.T, offers[basics] - duals @ matrix)[0]
            prices[:] = duals @ factors
        program.flow[:] = self._flows()
        self.basis.rows[:size], self.basis.duals[:size] = rows, duals
        return size

    def _flows(self) -> Floats:
        limits, program = self.limits, self.program
        made = np.bincount(limits.site, program.output, len(program.load))
        return limits.by_row @ (made - program.load)

    def _solve(self, columns: Integers) -> tuple[Any, Integers]:
        """Add lines to the program as they are found to be overloaded, since most never are."""
        import highspy

        limits, program = self.limits, self.program
        solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        for option, value in {
            "output_flag": False,
            "presolve": "off",
            "solver": "simplex",
            "primal_feasibility_tolerance": TOLERANCE,
            "dual_feasibility_tolerance": 100 * TOLERANCE,
            "small_matrix_value": 1e-12,
        }.items():
            solver.setOptionValue(option, value)
        count, sites = len(columns), limits.site[columns]
        room = program.capacity[columns] + (columns < limits.first_link) * STRETCH * limits.peak
        solver.addVars(count, np.zeros(count), room)
        solver.changeColsCost(count, np.arange(count), MAGNIFIED * program.rank[columns])
        drawn = limits.by_row @ program.load
        rows, more = np.zeros(0, np.int64), np.zeros(1, np.int64)
        while len(more):
            factors = limits.by_row[np.ix_(more, sites)]
            row, column = np.nonzero(factors)
            lower, upper = limits.lower[more] + drawn[more], limits.upper[more] + drawn[more]
            starts = np.searchsorted(row, np.arange(len(more)))
            solver.addRows(len(more), lower, upper, len(row), starts, column, factors[row, column])
            solver.run()
            if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                status = solver.modelStatusToString(solver.getModelStatus())
                raise ConvergenceError(
                    f"HiGHS found no optimal power flow ({status}). Check `lines` for reactances "
                    "that differ by many powers of ten."
                )
            rows = np.append(rows, more)
            program.output[columns] = solver.getSolution().col_value
            flows = self._flows()
            excess = np.maximum(flows - limits.upper, limits.lower - flows)
            more = np.setdiff1d(np.flatnonzero(excess > SLACK * limits.peak), rows)
        return solver, rows
