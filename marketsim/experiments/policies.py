"""Final policies as results keep them: rows in the user's terms, from which they can be rebuilt."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import offsets
from marketsim.engine.market import Market, Profile
from marketsim.engine.policy_tables import layout, policy_from_rows
from marketsim.learning.policy import Policy, is_certain

BOOKKEEPING = ("part", "replication", "agent", "pair")


def tabulate_policies(market: Market, policies: Mapping[int, Profile], rows: int) -> pd.DataFrame:
    """As `policy_table`, for every agent and as many replications as fit in about `rows`."""
    size = sum(len(policy) for policy in next(iter(policies.values())))
    numbers = list(policies)[: max(1, rows // size)]
    pieces = [
        _columns(market, agent, {number: policies[number][agent] for number in numbers})
        for agent in range(len(market.roles))
    ]
    if all(piece.keys() == pieces[0].keys() for piece in pieces):
        # One table costs much the same to make, however long it is.
        table = pd.DataFrame({name: _join([each[name] for each in pieces]) for name in pieces[0]})
    else:
        table = pd.concat(map(pd.DataFrame, pieces))
    if len(pieces) == 1:
        return table
    return table.sort_values("replication", kind="stable", ignore_index=True)


def _columns(market: Market, agent: int, policies: Mapping[int, Policy]) -> dict[str, Any]:
    seen, allowed, actions = layout(market, agent)
    first, own = offsets(allowed), policies.values()
    played = [first[:-1] + each if is_certain(each) else np.flatnonzero(each) for each in own]
    chances = [np.ones(len(each)) if is_certain(each) else each[each != 0] for each in own]
    pairs = np.concatenate(played)
    states = np.searchsorted(first, pairs, side="right") - 1
    return {
        "replication": np.repeat(list(policies), [len(each) for each in played]),
        "agent": np.repeat(np.array([market.roles[agent].name], object), len(pairs)),
        **{str(name): column.to_numpy()[states] for name, column in seen.items()},
        market.roles[agent].action_name: actions[pairs],
        "probability": np.concatenate(chances),
        "pair": pairs,
    }


def _join(columns: Sequence[Any]) -> Any:
    kinds = {column.dtype.kind for column in columns}
    alike = len(kinds) == 1 or kinds <= set("iuf")
    return np.concatenate(columns, dtype=None if alike else object)


def read_policy(market: Market, agent: int, rows: pd.DataFrame) -> Policy:
    """One agent's policy from its stored rows, in this market or one with like states."""
    exact = _by_pair(market, agent, rows)
    if exact is not None:
        return exact
    terms: Any = rows.dropna(axis=1, how="all").drop(columns=list(BOOKKEEPING), errors="ignore")
    return policy_from_rows(market, agent, terms)


def _by_pair(market: Market, agent: int, rows: pd.DataFrame) -> Policy | None:
    """None unless the rows were made in a market with the same states and actions."""
    seen, allowed, actions = layout(market, agent)
    name = market.roles[agent].action_name
    if not {"pair", name, *seen} <= set(rows) or rows["pair"].max() >= len(actions):
        return None
    first, pairs = offsets(allowed), rows["pair"].to_numpy(np.int64)
    states = np.searchsorted(first, pairs, side="right") - 1
    expected = {str(key): seen[key].to_numpy()[states] for key in seen} | {name: actions[pairs]}
    same = all(_equal(rows[key].to_numpy(), values) for key, values in expected.items())
    if not same or len(np.unique(states)) < len(seen):
        return None
    if len(pairs) == len(seen):
        return pairs - first[:-1]
    return np.bincount(pairs, rows["probability"].to_numpy(np.float64), len(actions))


def _equal(stored: Any, expected: Any) -> bool:
    return bool(((stored == expected) | (pd.isna(stored) & pd.isna(expected))).all())
