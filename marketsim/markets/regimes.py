"""Regimes that switch as a Markov chain, as several markets' settings give them."""

from collections.abc import Sequence

import numpy as np

from marketsim.arrays import Floats
from marketsim.errors import InputError
from marketsim.settings import Share

Transitions = tuple[tuple[Share, ...], ...]
"""For each regime, the chance of each in the next period."""


def transition_matrix(transitions: Transitions | None, names: Sequence[str]) -> Floats:
    """The checked matrix. A lone regime needs none."""
    count = len(names)
    rows = transitions or (((1.0,),) if count == 1 else ())
    if len(rows) != count or any(len(row) != count for row in rows):
        raise InputError(
            f"market.transitions needs {count} rows of {count} chances: from each regime to each, "
            f"in the order {', '.join(names[:8])}{', ...' if count > 8 else ''}."
        )
    for name, row in zip(names, rows, strict=True):
        if abs(sum(row) - 1) > 1e-6:
            raise InputError(
                f"market.transitions: the chances from {name} sum to {sum(row):g}. Make that 1."
            )
    return np.array(rows) / np.sum(rows, axis=1, keepdims=True)  # type: ignore[no-any-return]
