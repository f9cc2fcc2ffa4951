"""Arithmetic formulas, as papers write them. They are parsed and never run as code."""

import ast
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any

import numpy as np

from marketsim.arrays import Floats

MAX_FORMULA_LENGTH = 300
VARIABLES = ("t", "T", "n")

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_OF_ONE: dict[str, np.ufunc] = {
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
}
_OF_MANY: dict[str, np.ufunc] = {"min": np.minimum, "max": np.maximum}


def variables(formula: str) -> set[str]:
    """The variables that `formula` uses. A `ValueError` says what is wrong with it."""
    evaluate(formula, dict.fromkeys(VARIABLES, 1.0))
    names = {node.id for node in ast.walk(_parse(formula)) if isinstance(node, ast.Name)}
    return names.intersection(VARIABLES)


def evaluate(formula: str, values: Mapping[str, Floats | float]) -> Floats:
    """The formula's value, which may be infinite or NaN."""
    with np.errstate(all="ignore"):
        return np.asarray(_value(_parse(formula), values), np.float64)


@cache
def _parse(formula: str) -> ast.expr:
    if len(formula) > MAX_FORMULA_LENGTH:
        raise ValueError(f"the formula is over {MAX_FORMULA_LENGTH} characters long. Shorten it")
    if "^" in formula:
        raise ValueError(f"write a power with **, not ^, in {formula!r}")
    # Quotes and backslashes make Python's parser warn, and a hash would hide what follows it.
    if not set(formula) & set("'\"\\#"):
        try:
            return ast.parse(formula.strip(), mode="eval").body
        except SyntaxError, ValueError:
            pass
    raise ValueError(f'{formula!r} is not a formula. Write one like "1 / n" or "exp(-4e-6 * t)"')


def _value(node: ast.expr, values: Mapping[str, Floats | float]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return float(number) if abs(number) < 1e308 else np.inf
        case ast.Name(id=name) if name in values:
            return values[name]
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](_value(left, values), _value(right, values))
        case ast.UnaryOp(op=operator, operand=operand) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](_value(operand, values))
        case ast.Call(func=ast.Name(id=name), args=[operand], keywords=[]) if name in _OF_ONE:
            return _OF_ONE[name](_value(operand, values))
        case ast.Call(func=ast.Name(id=name), args=[_, _, *_], keywords=[]) if name in _OF_MANY:
            return reduce(_OF_MANY[name], (_value(operand, values) for operand in node.args))
    raise ValueError(
        f"a formula cannot hold {ast.unparse(node)!r}. Use numbers, the counts t, T and n, "
        f"+ - * / ** and the functions {', '.join([*_OF_ONE, *_OF_MANY])}"
    )
