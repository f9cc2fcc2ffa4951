"""Keeping each row's greedy action up to date, so that most periods never scan a row."""

from collections.abc import Callable

import numpy as np

from marketsim.arrays import Record
from marketsim.jit import inline, signed, unsigned
from marketsim.learning.memory import NO_ADVICE, Memory
from marketsim.learning.streams import below

type Revalue = Callable[[Memory, Record, int, int, float], None]
"""(memory, me, row, pair, change): the one way in which a rule changes a value."""


@inline
def rescan(memory: Memory, row: Record) -> int:
    """The best pair, which is the greedy one if none beats it. It renews the runner-up."""
    best = unsigned(row.greedy)
    top, second = memory.values[best], -np.inf
    for pair in range(unsigned(row.first), unsigned(row.first) + unsigned(row.count)):
        value = memory.values[pair]
        if value > top:
            best, top, second = pair, value, top
        elif value > second and pair != best:
            second = value
    row.runner_up = second
    return best  # type: ignore[no-any-return]


@inline
def crown(memory: Memory, row: Record, pair: int) -> None:
    """Make `pair` the row's greedy one."""
    if pair != row.greedy:
        row.greedy = pair
        memory.clock[0].changed = memory.clock[0].period


@inline
def revalue(memory: Memory, me: Record, number: int, pair: int, change: float) -> None:
    row = memory.rows[number]
    value = memory.values[pair] + change
    if value == memory.values[pair]:
        return
    memory.values[pair] = value
    if pair == row.greedy:
        if value <= row.runner_up:
            crown(memory, row, rescan(memory, row))
    elif value > row.runner_up:
        top = memory.values[row.greedy]
        row.runner_up = min(value, top)
        if value > top:
            crown(memory, row, pair)


@inline
def revalue_tried(memory: Memory, me: Record, number: int, pair: int, change: float) -> None:
    """Behind a guard rail only a tried action can become greedy, or first values would lure it."""
    row = memory.rows[number]
    memory.values[pair] += change
    best = unsigned(row.greedy)
    for other in range(unsigned(row.first), unsigned(row.first) + unsigned(row.count)):
        if memory.visits[other] and memory.values[other] > memory.values[best]:
            best = other
    row.runner_up = np.inf
    crown(memory, row, best)


@inline
def fair_greedy(memory: Memory, me: Record, row: Record) -> int:
    """The greedy pair or, where others have the same value, any of them with equal chance."""
    chosen = unsigned(row.greedy)
    top = memory.values[chosen]
    if top <= row.runner_up and row.advice == NO_ADVICE:
        first, count = unsigned(row.first), unsigned(row.count)
        # One guess is as fair as a search, and is all that a row of equal values needs.
        chosen = first + below(me, count)
        if memory.values[chosen] != top:
            ties = 0
            for pair in range(first, first + count):
                ties += memory.values[pair] == top
            skipped = signed(below(me, ties))
            for pair in range(first, first + count):
                chosen = pair if skipped >= 0 else chosen
                skipped -= memory.values[pair] == top
    return chosen  # type: ignore[no-any-return]


@inline
def settle_rows(memory: Memory, me: Record) -> None:
    """Find the greedy pair of each of an agent's rows afresh, breaking ties at random."""
    for number in range(me.first_row, me.first_row + me.row_count):
        row = memory.rows[number]
        if row.advice == NO_ADVICE:
            row.greedy = rescan(memory, row)
            row.greedy = fair_greedy(memory, me, row)
        else:
            row.greedy, row.runner_up = row.advice, np.inf
