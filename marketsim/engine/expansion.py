"""The compiled walk that turns a market's rule into the arrays of a decision process."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from marketsim.arrays import Array, Floats, Integers, Record
from marketsim.dp import Model
from marketsim.engine.dynamics import ENDED, Dynamics
from marketsim.engine.lotteries import Lotteries
from marketsim.jit import Compiled, compiled_in_place, inline, signed, unsigned
from marketsim.learning.streams import scramble

DONE, PAUSED, NO_STATES, NO_PAIRS, NO_ENTRIES, TOO_WIDE = range(6)
WIDEST = 20_000_000
"""The most combinations of rivals' actions in one state."""
CURSOR = np.dtype(
    [(name, "i8") for name in ("state", "states", "indexed", "pairs", "rows", "entries", "work")]
    + [("reward", "f8"), ("ending", "f8"), ("shock", "i8"), ("landing", "i8"), ("earned", "f8")]
)


class Players(NamedTuple):
    """What each agent plays. A *row* is an observation, numbered across all agents."""

    free: int
    """The agent whose actions are all tried, or -1."""
    allowed: Integers
    """For each of the free agent's observations."""
    first_row: Integers
    first_choice: Integers
    positions: Integers
    weights: Floats


class Sheet(NamedTuple):
    """The model so far, in arrays with room to spare, and scratch space."""

    cursor: Array
    model: Model
    states: Integers
    slots: Integers
    """A hash table of state numbers, with -1 where it is empty."""
    places: Integers
    """For each state, the entry that it last had as a successor."""
    known_rows: Integers
    """Earlier rows by hash. A collision only costs a repeated row."""
    details: Floats
    """If no agent is free: for each state, the expected rewards and then outcomes."""
    state: Integers
    following: Integers
    actions: Integers
    choices: Integers
    """For each agent, its first choice here, the one after its last, and the present one."""
    rewards: Floats
    outcomes: Floats


@inline
def hashed_slot(data: Any, sheet: Sheet, state: Integers) -> int:
    key, mask = unsigned(0), unsigned(len(sheet.slots) - 1)
    for part in range(len(state)):
        key = scramble(key + unsigned(state[part] + 1))
    while True:
        number = sheet.slots[key & mask]
        same = True
        if number >= 0:
            for part in range(len(state)):
                same &= sheet.states[unsigned(number), part] == state[part]
        if same:
            return key & mask  # type: ignore[no-any-return]
        key += unsigned(1)


@inline
def copy_state(sheet: Sheet, number: int) -> None:
    for part in range(len(sheet.state)):
        sheet.state[part] = sheet.states[number, part]


@inline
def add_entry(sheet: Sheet, cursor: Record, successor: int, probability: float) -> None:
    model, place = sheet.model, sheet.places[unsigned(successor)]
    within = model.first_entry[cursor.rows] <= place < cursor.entries
    if within and model.successors[unsigned(place)] == successor:
        model.probabilities[unsigned(place)] += probability
    else:
        sheet.places[unsigned(successor)] = cursor.entries
        model.successors[unsigned(cursor.entries)] = successor
        model.probabilities[unsigned(cursor.entries)] = probability
        cursor.entries += 1


@inline
def is_repeat(model: Model, cursor: Record, row: int) -> bool:
    start, other = model.first_entry[cursor.rows], model.first_entry[row]
    if model.first_entry[row + 1] - other != cursor.entries - start:
        return False
    for step in range(cursor.entries - start):
        ours, theirs = unsigned(start + step), unsigned(other + step)
        if model.successors[ours] != model.successors[theirs]:
            return False
        if model.probabilities[ours] != model.probabilities[theirs]:
            return False
    return model.ending[row] == cursor.ending  # type: ignore[no-any-return]


@inline
def close_pair(sheet: Sheet, cursor: Record) -> None:
    """Store the pair whose entries were just added, on an earlier row if it is a shift of one."""
    model, start = sheet.model, sheet.model.first_entry[cursor.rows]
    shift, key = (signed(model.successors[start]) if start < cursor.entries else 0), unsigned(0)
    for entry in range(unsigned(start), unsigned(cursor.entries)):
        shift = min(shift, signed(model.successors[entry]))
    for entry in range(unsigned(start), unsigned(cursor.entries)):
        model.successors[entry] -= shift
        bits = np.float64(model.probabilities[entry]).view(np.uint64)
        key = key * unsigned(31) + bits + unsigned(model.successors[entry])
    slot = scramble(key) & unsigned(len(sheet.known_rows) - 1)
    row = sheet.known_rows[slot]
    if row < cursor.rows and is_repeat(model, cursor, row):
        cursor.entries = start
    else:
        row = sheet.known_rows[slot] = cursor.rows
        model.ending[row], model.first_entry[row + 1] = cursor.ending, cursor.entries
        cursor.rows += 1
    add_pair(model, cursor, row, shift, cursor.reward)


@inline
def add_pair(model: Model, cursor: Record, row: int, shift: int, reward: float) -> None:
    pair = unsigned(cursor.pairs)
    model.rows[pair], model.shifts[pair], model.rewards[pair] = row, shift, reward
    cursor.pairs += 1


@inline
def combination_weight(players: Players, sheet: Sheet) -> float:
    """Write the present combination of the fixed agents' actions, and return its probability."""
    weight = 1.0
    for agent in range(len(sheet.actions)):
        if sheet.choices[agent, 0] < sheet.choices[agent, 1]:
            sheet.actions[agent] = players.positions[sheet.choices[agent, 2]]
            weight *= players.weights[sheet.choices[agent, 2]]
    return weight


@inline
def next_combination(choices: Integers) -> bool:
    for agent in range(len(choices)):
        choices[agent, 2] += 1
        if choices[agent, 2] < choices[agent, 1]:
            return True
        choices[agent, 2] = choices[agent, 0]
    return False


@inline
def add_details(sheet: Sheet, number: int, probability: float) -> None:
    agents = len(sheet.rewards)
    for agent in range(agents):
        sheet.details[number, agent] += probability * sheet.rewards[agent]
    for outcome in range(len(sheet.outcomes)):
        sheet.details[number, agents + outcome] += probability * sheet.outcomes[outcome]


@cache
def expander(
    dynamics: Dynamics, listed: bool, separable: bool
) -> Compiled[[Any, Lotteries, Players, Sheet, int], int]:
    """A function that expands states until it is done, needs room, or has done `work` in all.

    If states are `listed`, the lone agent's observation numbers them, and no hashing is needed.
    """
    observe, settle, lottery, _, _ = dynamics

    @inline
    def observed_slot(data: Any, sheet: Sheet, state: Integers) -> int:
        return unsigned(observe(data, state, 0))  # type: ignore[no-any-return]

    slot_of: Callable[[Any, Sheet, Integers], int] = observed_slot if listed else hashed_slot

    @inline
    def look(data: Any, players: Players, sheet: Sheet) -> int:
        """Find the fixed agents' choices. Returns the free agent's actions, or 0 if too wide."""
        count, combinations = 1, 1.0
        for agent in range(len(sheet.actions)):
            seen, first, last = signed(observe(data, sheet.state, agent)), 0, 0
            sheet.actions[agent] = 0
            if seen >= 0 and agent == players.free:
                count = players.allowed[seen]
            elif seen >= 0:
                row = players.first_row[agent] + seen
                first, last = players.first_choice[row], players.first_choice[row + 1]
                combinations *= last - first
            sheet.choices[agent, 0], sheet.choices[agent, 1] = first, last
            sheet.choices[agent, 2] = first
        return count if combinations <= WIDEST else 0

    @inline
    def try_shocks(data: Any, shocks: Lotteries, free: int, sheet: Sheet, weight: float) -> int:
        cursor, state, following = sheet.cursor[0], sheet.state, sheet.following
        which = lottery(data, state, sheet.actions)
        first, count = shocks.first[which], shocks.first[which + 1] - shocks.first[which]
        if cursor.entries + count > len(sheet.model.successors):
            return NO_ENTRIES
        cursor.work += count
        reward, last, pending = 0.0, -1, 0.0
        for shock in range(count):
            probability = weight * shocks.probabilities[unsigned(first + shock)]
            if probability == 0:
                continue
            status = settle(
                data, state, sheet.actions, shock, following, sheet.rewards, sheet.outcomes
            )
            if free >= 0:
                reward += probability * sheet.rewards[unsigned(free)]
            else:
                add_details(sheet, cursor.state, probability)
            if status == ENDED:
                cursor.ending += probability
                continue
            slot = slot_of(data, sheet, following)
            if sheet.slots[slot] < 0:
                if cursor.states == len(sheet.states):
                    return NO_STATES
                for part in range(len(following)):
                    sheet.states[cursor.states, part] = following[part]
                sheet.slots[slot] = cursor.states
                cursor.states = cursor.indexed = cursor.states + 1
            if sheet.slots[slot] != last:
                if last >= 0:
                    add_entry(sheet, cursor, last, pending)
                last, pending = signed(sheet.slots[slot]), 0.0
            pending += probability
            if separable:
                cursor.shock, cursor.landing, cursor.earned = shock, last, sheet.rewards[0]
        if last >= 0:
            add_entry(sheet, cursor, last, pending)
        cursor.reward += reward
        return DONE

    @inline
    def shift_pairs(data: Any, sheet: Sheet, count: int) -> None:
        """Add a state's other actions from its first, by trying one shock."""
        cursor, model = sheet.cursor[0], sheet.model
        row, shift = model.rows[cursor.pairs - 1], model.shifts[cursor.pairs - 1]
        for action in range(1, count):
            sheet.actions[0] = action
            settle(
                data,
                sheet.state,
                sheet.actions,
                cursor.shock,
                sheet.following,
                sheet.rewards,
                sheet.outcomes,
            )
            moved = signed(slot_of(data, sheet, sheet.following)) - cursor.landing
            add_pair(
                model, cursor, row, shift + moved, cursor.reward + sheet.rewards[0] - cursor.earned
            )

    @inline
    def expand_state(data: Any, shocks: Lotteries, players: Players, sheet: Sheet) -> int:
        cursor, count = sheet.cursor[0], look(data, players, sheet)
        if not count:
            return TOO_WIDE
        if cursor.pairs + count > len(sheet.model.rewards):
            return NO_PAIRS
        for action in range(1 if separable else count):
            if players.free >= 0:
                sheet.actions[players.free] = action
            cursor.reward, cursor.ending, more = 0.0, 0.0, True
            while more:
                weight = combination_weight(players, sheet)
                status = try_shocks(data, shocks, players.free, sheet, weight)
                if status != DONE:
                    return status
                more = next_combination(sheet.choices)
            close_pair(sheet, cursor)
        if separable:
            shift_pairs(data, sheet, count)
        return DONE

    def expand(data: Any, shocks: Lotteries, players: Players, sheet: Sheet, work: int) -> int:
        cursor = sheet.cursor[0]
        for number in range(cursor.indexed, cursor.states):
            copy_state(sheet, number)
            sheet.slots[slot_of(data, sheet, sheet.state)] = number
        cursor.indexed = cursor.states
        while cursor.state < cursor.states:
            if cursor.work > work:
                return PAUSED
            pairs, rows, entries = cursor.pairs, cursor.rows, cursor.entries
            copy_state(sheet, cursor.state)
            if players.free < 0:
                for column in range(sheet.details.shape[1]):
                    sheet.details[cursor.state, column] = 0.0
            status = expand_state(data, shocks, players, sheet)
            if status != DONE:
                cursor.pairs, cursor.rows, cursor.entries = pairs, rows, entries
                return status
            cursor.state += 1
            sheet.model.first_pair[cursor.state] = cursor.pairs
        return DONE

    return compiled_in_place(expand)
