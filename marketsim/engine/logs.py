"""A user's logged history, as one agent's transitions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Integers
from marketsim.engine.market import Market
from marketsim.engine.policy_tables import comparable, layout, nearest_pairs, tidy_columns
from marketsim.errors import InputError
from marketsim.learning.ways import Transitions


def read_transitions(market: Market, agent: int, rows: Sequence[Mapping[str, Any]]) -> Transitions:
    """From the columns of the agent's observation, its action, and `reward` or `cost`.

    The next state is in the same columns with `next_` before their names, or else in the next row.
    A true `ends`, or a change of `episode`, ends an episode. Replays have this form.
    """
    role, log = market.roles[agent], tidy_columns(pd.DataFrame(rows))
    seen, allowed, actions = layout(market, agent)
    action = role.action_name if role.action_name in log else "action"
    if action not in log and (allowed == 1).all():
        log[action] = actions[0]
    if "reward" not in log and "cost" in log:
        log["reward"] = -pd.to_numeric(log["cost"], errors="coerce")
    if missing := [name for name in (*seen, action, "reward") if name not in log]:
        raise InputError(
            f"The logged history has no column {missing[0]!r}. It needs "
            f"{', '.join(map(repr, (*seen, role.action_name)))}, and 'reward' or 'cost'."
        )
    rewards = pd.to_numeric(log["reward"], errors="coerce").to_numpy(np.float64)
    if not np.isfinite(rewards).all():
        line = np.isfinite(rewards).argmin() + 1
        raise InputError(f"Record {line} of the logged history has no reward. Fill it in.")
    numbers = _numbers(seen, log[list(seen)])
    ends, kept = np.zeros(len(log), np.bool_), np.ones(len(log), np.bool_)
    if "ends" in log:
        ends = comparable(log[["ends"]])["ends"].isin(["1", "true", "yes"]).to_numpy()
    elif "episode" in log:
        ends = np.append(log["episode"].to_numpy()[1:] != log["episode"].to_numpy()[:-1], False)
    onward = np.full(len(log), -1)
    if all(f"next_{name}" in log for name in seen):
        following = log[[f"next_{name}" for name in seen]].set_axis(seen.columns, axis=1)
        onward[~ends] = _numbers(seen, following[~ends])
    else:
        onward[:-1], kept[-1] = np.where(ends[:-1], -1, numbers[1:]), ends[-1]
    pairs = nearest_pairs(numbers, log[action].to_numpy(), allowed, actions)
    return Transitions(numbers[kept], pairs[kept], rewards[kept], onward[kept])


def _numbers(seen: pd.DataFrame, given: pd.DataFrame) -> Integers:
    known = comparable(seen).assign(_row=np.arange(len(seen))).drop_duplicates(list(seen))
    found = comparable(given).merge(known, how="left")["_row"]
    if found.isna().any():
        at = int(found.isna().to_numpy().argmax())
        raise InputError(
            f"Record {given.index[at] + 1} of the logged history is in "
            f"{given.iloc[[at]].to_dict('records')[0]}, which is no state of this market. Correct "
            "it, or widen the market's bounds."
        )
    return found.to_numpy(np.int64)
