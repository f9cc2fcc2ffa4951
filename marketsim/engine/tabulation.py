"""A market's rule as a decision process, with any agents' policies held fixed."""

from typing import NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers, offsets
from marketsim.dp import Model
from marketsim.engine import limits
from marketsim.engine.expansion import (
    CURSOR,
    DONE,
    NO_ENTRIES,
    NO_PAIRS,
    NO_STATES,
    PAUSED,
    Players,
    Sheet,
    expander,
)
from marketsim.engine.lotteries import Lotteries
from marketsim.engine.market import Market, Policies
from marketsim.learning.policy import is_certain

WORK_BETWEEN_PAUSES = 2_000_000
"""Python gets control this often, so that Ctrl-C is heard."""


class Tabulated(NamedTuple):
    model: Model
    states: Integers
    """For each of the model's states, the market's. The given starts come first."""
    details: Floats
    """If no agent is free: for each state, the expected rewards and then outcomes."""


def tabulate(
    market: Market,
    starts: Integers,
    policies: Policies = (),
    free: int = -1,
    *,
    shocks: Lotteries | None = None,
) -> Tabulated:
    """Follow the rule from distinct `starts`, trying every action of the `free` agent.

    Raises `TooLargeError` past the limits. `shocks` stands in for the market's lotteries.
    """
    market, alone = market.fork(), len(market.roles) == 1
    expand = expander(market.dynamics, market.listed, market.separable)
    players, sheet = _players(market, policies, free), _blank_sheet(market, starts, free)
    most_states = limits.MAX_STATES if alone else limits.MAX_GRADING_STATES
    most_work = limits.MAX_WORK if alone else limits.MAX_GRADING_WORK
    cursor = sheet.cursor[0]
    while True:
        pause = int(cursor["work"]) + WORK_BETWEEN_PAUSES
        status = expand(market.data, shocks or market.lotteries, players, sheet, pause)
        if status == DONE:
            return _trimmed(sheet)
        too_large = cursor["states"] > most_states or cursor["work"] > most_work
        too_large |= (
            cursor["entries"] > limits.MAX_ENTRIES or cursor["pairs"] > limits.MAX_MODEL_PAIRS
        )
        if too_large or status not in (PAUSED, NO_STATES, NO_PAIRS, NO_ENTRIES):
            raise limits.TooLargeError(
                f"The model is too large to solve: it has at least {cursor['states']:,} states, "
                f"with {cursor['entries']:,} moves from the first {cursor['state']:,}. "
                f"{market.remedy}"
            )
        sheet = _with_room(sheet, status, market.listed)


def _players(market: Market, policies: Policies, free: int) -> Players:
    counts, positions, weights = [], [np.zeros(0, np.int64)], [np.zeros(0)]
    for agent, role in enumerate(market.roles):
        if agent == free:
            counts.append(np.zeros(0, np.int64))
        elif is_certain(policy := policies[agent]):
            counts.append(np.ones(len(policy), np.int64))
            positions.append(policy)
            weights.append(np.ones(len(policy)))
        else:
            pairs = np.flatnonzero(policy)
            counts.append(np.diff(np.searchsorted(pairs, role.first_pair)))
            positions.append(pairs - np.repeat(role.first_pair[:-1], counts[-1]))
            weights.append(policy[pairs])
    return Players(
        int(free),
        np.ascontiguousarray(market.roles[free].allowed, np.int64),
        offsets(np.array([len(count) for count in counts])),
        offsets(np.concatenate(counts)),
        np.concatenate(positions, dtype=np.int64),
        np.concatenate(weights),
    )


def _blank_sheet(market: Market, starts: Integers, free: int) -> Sheet:
    agents, (count, parts) = len(market.roles), starts.shape
    known = len(market.roles[0].allowed) if market.listed else 0
    room = count if count == known else 1 << max(count, 128).bit_length()
    pairs = int(market.roles[0].first_pair[-1]) if count == known and free == 0 else 16 * room
    entries = max(pairs, 4096)
    model = Model(
        np.zeros(room + 1, np.int64),
        np.empty(pairs),
        np.empty(pairs, np.uint32),
        np.empty(pairs, np.int32),
        np.zeros(pairs + 1, np.int64),
        np.empty(entries, np.uint32),
        np.empty(entries),
        np.empty(pairs),
    )
    cursor = np.zeros(1, CURSOR)
    cursor["states"] = count
    return Sheet(
        cursor,
        model,
        _longer(np.ascontiguousarray(starts, np.int64), room),
        np.full(known or 2 * room, -1, np.int32),
        np.zeros(room, np.int64),
        np.zeros(1 << min(16, pairs.bit_length()), np.int64),
        np.empty((room, agents + len(market.outcomes) if free < 0 else 0)),
        np.zeros(parts, np.int64),
        np.zeros(parts, np.int64),
        np.zeros(agents, np.int64),
        np.zeros((agents, 3), np.int64),
        np.zeros(agents),
        np.zeros(len(market.outcomes)),
    )


def _longer(array: Array, length: int) -> Array:
    if len(array) == length:
        return array
    result = np.zeros((length, *array.shape[1:]), array.dtype)
    result[: len(array)] = array
    return result


def _with_room(sheet: Sheet, status: int, listed: bool) -> Sheet:
    model = sheet.model
    if status == NO_STATES:
        room = 4 * len(sheet.states)
        if not listed:
            sheet.cursor["indexed"] = 0
            sheet = sheet._replace(slots=np.full(2 * room, -1, np.int32))
        return sheet._replace(
            model=model._replace(first_pair=_longer(model.first_pair, room + 1)),
            **{
                name: _longer(getattr(sheet, name), room)
                for name in ("states", "places", "details")
            },
        )
    grown = {}
    if status == NO_PAIRS:
        room = 2 * len(model.rewards)
        grown = {
            name: _longer(getattr(model, name), room)
            for name in ("rewards", "rows", "shifts", "ending")
        }
        grown["first_entry"] = _longer(model.first_entry, room + 1)
    elif status == NO_ENTRIES:
        room = 2 * len(model.successors)
        grown = {
            name: _longer(getattr(model, name), room) for name in ("successors", "probabilities")
        }
    return sheet._replace(model=model._replace(**grown))


def _trimmed(sheet: Sheet) -> Tabulated:
    states, pairs, rows, entries = sheet.cursor[["states", "pairs", "rows", "entries"]].item()
    lengths = states + 1, pairs, pairs, pairs, rows + 1, entries, entries, rows
    whole: tuple[Array, ...] = sheet.model
    arrays = [array[:length] for array, length in zip(whole, lengths, strict=True)]
    return Tabulated(Model(*arrays), sheet.states[:states], sheet.details[:states])
