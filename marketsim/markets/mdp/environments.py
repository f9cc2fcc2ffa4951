"""The transitions of a Gymnasium environment that lists its own, as the toy-text ones do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from marketsim.dp.policies import SUM_TOLERANCE
from marketsim.errors import InputError, suggestion
from marketsim.markets.mdp.reading import MOVE, PAIR


def environment_transitions(given: Any, options: Mapping[str, Any]) -> pd.DataFrame:
    """From its table `P`. `attrs["start"]` holds its `initial_state_distrib`, if it has one."""
    environment = (_make(given, options) if isinstance(given, str) else given).unwrapped
    if not isinstance(getattr(environment, "P", None), Mapping):
        raise InputError(
            f"market.gymnasium: {given} has no table of transitions, `P`. Those that have one "
            "include FrozenLake, CliffWalking and Taxi."
        )
    if getattr(environment, "fickle_passenger", False):
        raise InputError("market.options: the table `P` omits `fickle_passenger`. Leave it out.")
    rows = pd.DataFrame(
        [
            (state, action, probability, following, float(reward), bool(ends))
            for state, actions in environment.P.items()
            for action, moves in actions.items()
            for probability, following, reward, ends in moves
        ],
        columns=[*PAIR, "probability", "next_state", "reward", "ends"],
    )
    rows = rows.groupby(MOVE, as_index=False)[["probability"]].sum()
    wrong = (rows.groupby(PAIR)["probability"].transform("sum") - 1).abs() > SUM_TOLERANCE
    wrong |= (rows["probability"] < 0) | ~np.isfinite(rows["reward"])
    if (wrong := wrong | ~(rows["ends"] | rows["next_state"].isin(rows["state"]))).any():
        state, action = (rows[column][wrong].iloc[0] for column in PAIR)
        raise InputError(
            f"market.gymnasium: P[{state}][{action}] needs probabilities that sum to 1, finite "
            "rewards, and next states that are in `P`."
        )
    if (chances := getattr(environment, "initial_state_distrib", None)) is not None:
        rows.attrs["start"] = {state: chance for state, chance in enumerate(chances) if chance > 0}
    return rows


def _make(name: str, options: Mapping[str, Any]) -> Any:
    import gymnasium

    # `make` would import the module in "module:name", and a scenario must not run code.
    if name not in gymnasium.registry:
        hint = suggestion(name, gymnasium.registry)
        raise InputError(f"market.gymnasium: no environment {name!r} is registered. {hint}")
    try:
        return gymnasium.make(gymnasium.registry[name], **options)
    except Exception as error:  # each environment checks its options in its own way
        raise InputError(
            f"market.gymnasium: {name} cannot be made with the `options` {dict(options)}: "
            f"{type(error).__name__}: {error}"
        ) from None
