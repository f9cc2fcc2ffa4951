"""Policies, and the ways in which users describe them."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, ValidationInfo

from marketsim.arrays import Array, Floats, Integers
from marketsim.settings import find_input

type Policy = Array
"""Integers give the position of each observation's action; floats give each pair's probability."""


def is_certain(policy: Policy) -> bool:
    """Whether the policy is held as one action for each observation."""
    return policy.dtype.kind in "iu"


def probabilities(policy: Policy, first_pair: Integers) -> Floats:
    """Each pair's probability."""
    if not is_certain(policy):
        return policy
    result = np.zeros(first_pair[-1])
    result[first_pair[:-1] + policy] = 1
    return result


def likeliest(policy: Policy, first_pair: Integers) -> Integers:
    """The position of each observation's most likely action."""
    if is_certain(policy):
        return policy
    starts = first_pair[:-1]
    best = np.repeat(np.maximum.reduceat(policy, starts), np.diff(first_pair))
    leading = np.flatnonzero(policy == best)
    return leading[np.searchsorted(leading, starts)] - starts


def _check(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, str) and any(mark in given for mark in "./\\"):
        given = {"file": given}
    if isinstance(given, dict):
        return {
            key: find_input(value, info) if key in ("file", "results") else value
            for key, value in given.items()
        }
    if isinstance(given, str | list | np.ndarray | int | float) or callable(given):
        return given
    if hasattr(given, "columns"):
        return given.to_dict("records")
    raise ValueError('give a name such as "uniform", a rule of thumb, a file or rows of a table')


PolicyDescription = Annotated[
    str | float | dict[str, Any] | list[Any] | Array | Callable[..., Any], PlainValidator(_check)
]
"""A policy as a user gives it. `Task.named_policy` says which forms there are."""
