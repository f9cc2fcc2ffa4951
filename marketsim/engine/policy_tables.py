"""Policies as tidy tables in the user's terms, and back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats, Integers, offsets
from marketsim.engine.market import Market
from marketsim.errors import InputError, suggestion
from marketsim.learning.policy import Policy, is_certain, likeliest


def layout(market: Market, agent: int) -> tuple[pd.DataFrame, Integers, Array]:
    """The agent's observations, their counts of actions and the pairs' actions, stage by stage."""
    role, seen, horizon = market.roles[agent], market.observations(agent), market.objective.horizon
    if not horizon:
        return seen, role.allowed, role.pair_actions
    staged = seen.iloc[np.tile(np.arange(len(seen)), horizon)].reset_index(drop=True)
    staged.insert(0, "stage", np.repeat(np.arange(1, horizon + 1), len(seen)))
    return staged, np.tile(role.allowed, horizon), np.tile(role.pair_actions, horizon)


def policy_table(market: Market, agent: int, policy: Policy) -> pd.DataFrame:
    """A row for each observation and action that the policy plays, with its `probability`.

    The index is the number of the observation.
    """
    seen, allowed, actions = layout(market, agent)
    first = offsets(allowed)
    pairs = first[:-1] + policy if is_certain(policy) else np.flatnonzero(policy)
    table = seen.iloc[np.searchsorted(first, pairs, side="right") - 1]
    chances = 1.0 if is_certain(policy) else policy[pairs]
    return table.assign(**{market.roles[agent].action_name: actions[pairs]}, probability=chances)


def value_table(market: Market, agent: int, values: Floats) -> pd.DataFrame:
    """A row for each observation and allowed action, with its `value`."""
    seen, allowed, actions = layout(market, agent)
    table = seen.iloc[np.repeat(np.arange(len(seen)), allowed)].reset_index(drop=True)
    return table.assign(**{market.roles[agent].action_name: actions}, value=values)


def policy_from_function(market: Market, agent: int, function: Callable[..., Any]) -> Policy:
    """From a function that takes an observation's columns by name and gives an action."""
    seen = layout(market, agent)[0]
    rows = [{str(key): value for key, value in row.items()} for row in seen.to_dict("records")]
    name = market.roles[agent].action_name
    return policy_from_rows(market, agent, [row | {name: function(**row)} for row in rows])


def policy_from_rows(market: Market, agent: int, rows: Sequence[Mapping[str, Any]]) -> Policy:
    """From rows such as `policy_table` gives. A column left out means "whatever its value".

    In a state that no row matches, every allowed action is as likely. An action that is a number
    stands for the nearest that is allowed.
    """
    role, given = market.roles[agent], pd.DataFrame(rows)
    seen, allowed, actions = layout(market, agent)
    given = tidy_columns(given)
    if "agent" in given and role.name in set(given["agent"]):
        given = given[given["agent"] == role.name]
    action = role.action_name if role.action_name in given else "action"
    if action not in given:
        raise InputError(
            f"A policy's table needs a column {role.action_name!r}, beside any of "
            f"{', '.join(map(repr, seen))}. {suggestion(role.action_name, given)}"
        )
    keys = [column for column in seen if column in given]
    matched = (
        comparable(seen[keys])
        .assign(_row=np.arange(len(seen)), _all=0)
        .merge(
            comparable(given[keys]).assign(
                _action=given[action], _weight=given.get("probability", np.nan), _all=0
            )
        )
    )
    if matched.empty:
        raise InputError(
            f"No row of the policy's table is a state of {role.name}, such as "
            f"{seen.iloc[:1].to_dict('records')[0]}. Check its columns."
        )
    if "probability" not in given and (twice := matched["_row"].duplicated()).any():
        state = seen.iloc[matched["_row"][twice]].to_dict("records")[0]
        raise InputError(
            f"The policy's table has several rows for {state}. Keep one, add the columns that tell "
            "them apart, or add a column `probability`."
        )
    numbers = matched["_row"].to_numpy()
    pairs = nearest_pairs(numbers, matched["_action"].to_numpy(), allowed, actions)
    weights = np.zeros(len(actions))
    np.add.at(weights, pairs, matched["_weight"].fillna(1.0).to_numpy(np.float64))
    first = offsets(allowed)
    weights += np.repeat(np.add.reduceat(weights, first[:-1]) == 0, allowed)
    weights /= np.repeat(np.add.reduceat(weights, first[:-1]), allowed)
    return weights if np.any(weights % 1) else likeliest(weights, first)


def tidy_columns(table: pd.DataFrame) -> pd.DataFrame:
    """With headers spelled as the package spells its own."""
    return table.rename(columns=lambda column: str(column).strip().lower().replace(" ", "_"))


def comparable(table: pd.DataFrame) -> pd.DataFrame:
    """Columns as text in which 3 and 3.0 are the same, and so are Monday and monday."""

    def spell(column: pd.Series) -> pd.Series:
        codes, distinct = pd.factorize(column)
        numbers = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce")
        words = [
            str(word).strip().lower() if pd.isna(number) else f"{number + 0.0:.6g}"
            for word, number in zip(distinct, numbers, strict=True)
        ]
        return pd.Series(np.array([*words, ""])[codes], column.index)

    return pd.DataFrame({name: spell(table[name]) for name in table}, table.index)


def nearest_pairs(rows: Integers, wanted: Array, allowed: Integers, actions: Array) -> Integers:
    """For each of these observations, the pair whose action is nearest to the wanted one."""
    counts = allowed[rows]
    first = offsets(counts)
    candidates = np.repeat(offsets(allowed)[rows] - first[:-1], counts) + np.arange(first[-1])
    if actions.dtype.kind in "iuf":
        numbers = pd.to_numeric(pd.Series(wanted), errors="coerce").to_numpy(np.float64)
        distances = np.abs(actions[candidates] - np.repeat(numbers, counts))
    else:
        words = np.repeat(np.char.lower(wanted.astype(str)), counts)
        distances = np.where(np.char.lower(actions[candidates].astype(str)) == words, 0.0, np.inf)
    if len(unknown := np.flatnonzero(~np.isfinite(np.minimum.reduceat(distances, first[:-1])))):
        choices = actions[candidates[first[unknown[0]] : first[unknown[0] + 1]]]
        raise InputError(
            f"The policy plays {wanted[unknown[0]]!r} where that is no action. "
            f"{suggestion(wanted[unknown[0]], choices)}"
        )
    return candidates[first[:-1] + likeliest(-distances, first)]  # type: ignore[no-any-return]
