"""A user's table of transitions, or of logged history, checked row by row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from marketsim.dp.policies import SUM_TOLERANCE
from marketsim.errors import InputError, suggestion
from marketsim.tables import Column, Table

ONLY_ACTION = "wait"
PAIR = ["state", "action"]
MOVE = [*PAIR, "next_state", "reward", "ends"]
LARGEST_REWARD = 1e50
COLUMNS = (
    Column("state", "text", aliases=("from", "from_state")),
    Column("action", "text", None),
    Column("next_state", "text", None, aliases=("to", "to_state", "next")),
    Column("reward", "number", None, aliases=("profit",), low=-LARGEST_REWARD, high=LARGEST_REWARD),
    Column("cost", "number", None, low=-LARGEST_REWARD, high=LARGEST_REWARD),
    Column("ends", "flag", False, aliases=("done", "terminated", "terminal")),
)
PROBABILITY = Column("probability", "number", 1.0, aliases=("prob", "p"), low=0, high=1)
EPISODE = Column("episode", "text", None)


def read_transitions(table: Table, terminal: Sequence[Any]) -> pd.DataFrame:
    """A row for each transition. `attrs["costs"]` is whether it gave costs and no rewards."""
    place = f"market.transitions: {table.name}"
    rows = table.rows([*COLUMNS, PROBABILITY], field="market.transitions")
    rows = _tidy(rows, terminal, place)
    if (twice := rows.duplicated(MOVE)).any():
        later: Any = twice.idxmax()
        earlier = rows.index[(groups := rows.groupby(MOVE).ngroup()) == groups[later]][0]
        raise InputError(
            f"{place}, row {later} repeats row {earlier}: {_name(rows, later)} has the same next "
            "state and reward twice. Delete one, or add up their `probability`."
        )
    sums = rows.groupby(PAIR)["probability"].transform("sum")
    if (wrong := (sums - 1).abs() > SUM_TOLERANCE).any():
        first: Any = wrong.idxmax()
        same = rows.index[(rows[PAIR] == rows[PAIR].loc[first]).all(axis=1)]
        listed = ", ".join(map(str, same[:8])) + ("..." if len(same) > 8 else "")
        raise InputError(
            f"{place}, row {first}: for {_name(rows, first)} the `probability` column sums to "
            f"{sums[first]:.9g}. The probabilities must sum to 1 (rows: {listed})."
        )
    return _with_numbers(rows)


def estimate_transitions(table: Table, terminal: Sequence[Any]) -> pd.DataFrame:
    """The transitions at their frequencies in a log. `attrs["start"]` counts where play began."""
    place, rows = (
        f"market.history: {table.name}",
        table.rows([*COLUMNS, EPISODE], field="market.history"),
    )
    if rows["next_state"].isna().all():
        episodes = rows["episode"].fillna("")
        if not rows["ends"].any():
            rows["ends"] = episodes != episodes.shift(-1, fill_value=episodes.iloc[-1])
        rows["next_state"] = rows["state"].shift(-1)
        if not rows["ends"].iloc[-1]:
            rows = rows.iloc[:-1]
    rows = _tidy(rows.copy(), terminal, place)
    # What follows a state that the log only arrives in is unknown, so the way there is left out.
    while (unknown := ~rows["ends"] & ~rows["next_state"].isin(rows["state"])).any():
        rows = rows[~unknown]
    if rows.empty:
        raise InputError(f"{place} never ends an episode or returns to a state. Give a longer log.")
    rows = _with_numbers(rows)
    counted = rows.groupby(MOVE, sort=False).size().rename("probability").reset_index()
    counted["probability"] /= counted.groupby(PAIR)["probability"].transform("sum")
    began = rows["state"][rows["ends"].shift(fill_value=True)]
    counted.attrs = rows.attrs | {"start": began.value_counts().to_dict()}
    return counted


def _tidy(rows: pd.DataFrame, terminal: Sequence[Any], place: str) -> pd.DataFrame:
    if rows["reward"].isna().all() and rows["cost"].isna().all():
        raise InputError(f"{place} has no rewards. Add a column `reward` or `cost`.")
    rows.attrs = {"costs": bool(rows["reward"].isna().all())}
    rows["reward"] = rows["reward"].fillna(0) - rows["cost"].fillna(0)
    blank = rows["action"].isna()
    if blank.any() and not blank.all():
        raise InputError(f"{place}, row {blank.idxmax()} has no `action`. Fill it in.")
    rows["action"] = rows["action"].fillna(ONLY_ACTION)
    last = [str(name) for name in terminal]
    for name in last:
        if not rows["next_state"].eq(name).any():
            hint = suggestion(name, rows["next_state"].dropna().unique())
            raise InputError(f"market.terminal: no row leads to the state {name!r}. {hint}")
    rows = rows[~rows["state"].isin(last)].copy()
    if rows.empty:
        raise InputError("market.terminal names every state. Leave some out.")
    rows["ends"] |= rows["next_state"].isin(last)
    if (blank := rows["next_state"].isna() & ~rows["ends"]).any():
        raise InputError(
            f"{place}, row {blank.idxmax()} has no `next_state`. Fill it in, or set `ends` to true."
        )
    rows["next_state"] = rows["next_state"].fillna(rows["state"])
    if "probability" in rows:
        stranded = ~rows["next_state"].isin(rows["state"]) & ~rows["ends"]
        if (stranded := stranded & (rows["probability"] > 0)).any():
            name = rows["next_state"][stranded].iloc[0]
            raise InputError(
                f"{place}, row {stranded.idxmax()} leads to the state {name!r}, which has no rows. "
                f"{suggestion(name, rows['state'].unique())} If play ends there, list it in "
                "`terminal`."
            )
    return rows


def _name(rows: pd.DataFrame, row: Any) -> str:
    return f"state {rows['state'][row]!r}, action {rows['action'][row]!r}"


def _with_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """States and actions become numbers where all of them are, and stay distinct."""
    rows = rows.assign(next_state=rows["next_state"].where(rows["next_state"].isin(rows["state"])))
    rows["next_state"] = rows["next_state"].fillna(rows["state"])
    for columns in (["state", "next_state"], ["action"]):
        words = rows[columns[0]].unique()
        numbers = pd.to_numeric(pd.Series(words, words), errors="coerce")
        if np.isfinite(numbers).all() and numbers.is_unique:
            for column in columns:
                rows[column] = rows[column].map(numbers)
    return rows
