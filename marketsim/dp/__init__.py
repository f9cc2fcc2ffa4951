"""Dynamic programming on finite Markov decision processes. It knows no market."""

from marketsim.dp.assembly import LabelledModel
from marketsim.dp.builders import from_arrays, from_function, from_sparse, from_transitions
from marketsim.dp.criteria import Criterion, criterion
from marketsim.dp.evaluation import (
    action_values,
    evaluate,
    finish_probability,
    occupancy,
    reachable,
)
from marketsim.dp.model import Model
from marketsim.dp.solution import Iteration, Method, Solution
from marketsim.dp.solving import solve
from marketsim.dp.stages import (
    StageSolution,
    evaluate_stages,
    solve_stages,
    stage_occupancy,
    stage_shortfalls,
)

__all__ = [
    "Criterion",
    "Iteration",
    "LabelledModel",
    "Method",
    "Model",
    "Solution",
    "StageSolution",
    "action_values",
    "criterion",
    "evaluate",
    "evaluate_stages",
    "finish_probability",
    "from_arrays",
    "from_function",
    "from_sparse",
    "from_transitions",
    "occupancy",
    "reachable",
    "solve",
    "solve_stages",
    "stage_occupancy",
    "stage_shortfalls",
]
