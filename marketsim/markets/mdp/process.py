"""From checked transitions to a market.

Transitions are a DataFrame of `state`, `action`, `next_state`, `probability`, `reward` and `ends`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from marketsim.arrays import offsets
from marketsim.engine.limits import check_size
from marketsim.engine.lotteries import ragged_lotteries
from marketsim.engine.market import Objective, Role
from marketsim.markets.mdp.market import END, ListedMarket, Moves

MAX_TRANSITIONS = 20_000_000


def in_order(labels: pd.Series[Any]) -> pd.Index[Any]:
    """The distinct labels: numbers from the lowest, and words as they first appear."""
    distinct: pd.Index[Any] = pd.Index(labels.unique())
    return distinct.sort_values() if pd.api.types.is_numeric_dtype(distinct) else distinct


def listed_market(
    transitions: pd.DataFrame, start: Mapping[Any, float], objective: Objective, lag: int | None
) -> ListedMarket:
    """With a `lag`, an episode lasts that many periods and pays only the last one's reward."""
    states, actions = in_order(transitions["state"]), in_order(transitions["action"])
    transitions = transitions[transitions["probability"] > 0]
    keys = states.get_indexer(pd.Index(transitions["state"])) * len(actions)
    keys += actions.get_indexer(pd.Index(transitions["action"]))
    transitions = transitions.iloc[np.argsort(keys, kind="stable")]
    pairs, counts = np.unique(keys, return_counts=True)
    allowed = np.bincount(pairs // len(actions))
    labels = np.array(actions.tolist())[pairs % len(actions)]
    successors = states.get_indexer(pd.Index(transitions["next_state"]))
    successors[transitions["ends"].to_numpy()] = END
    rewards, lotteries = transitions["reward"].to_numpy(), np.arange(len(pairs))
    shocks = ragged_lotteries(counts, transitions["probability"].to_numpy(np.float64))
    named, weights = pd.DataFrame({"state": states}), np.zeros(len(states) * (lag or 1))
    weights[states.get_indexer(pd.Index(list(start)))] = list(start.values())
    if lag:
        check_size(len(weights), "Lower `forecast_lag`.")
        later = successors + len(states) * np.arange(1, lag)[:, None]
        successors = np.append(np.where(successors == END, END, later), np.full(len(rewards), END))
        rewards = np.append(np.zeros(later.size), rewards)
        allowed, labels, counts, lotteries = (
            np.tile(part, lag) for part in (allowed, labels, counts, lotteries)
        )
        ahead = np.repeat(np.arange(lag, 0, -1), len(states))
        named = pd.DataFrame({"state": np.tile(states, lag), "periods_ahead": ahead})
    moves = Moves(offsets(allowed), lotteries, offsets(counts), successors, rewards)
    role = Role("agent", allowed, labels, by_pair=True)
    return ListedMarket(moves, shocks, role, named, weights, objective)
