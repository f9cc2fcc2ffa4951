"""A game's payoffs, from nested lists, a table or a Python function."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from marketsim.arrays import Floats, Integers
from marketsim.callback import Callback, ask_python
from marketsim.errors import InputError, suggestion
from marketsim.jit import inline
from marketsim.markets.game.history import digits_of, number
from marketsim.tables import Column, Table

FIELD = "market.payoffs"
LARGEST = 1e15
type Menus = Sequence[Sequence[Any]]
"""Each player's actions: all words or all numbers."""


def from_lists(given: Any, counts: Sequence[int]) -> Floats:
    """By profile and player. Two like players may give the first one's payoffs alone."""
    payoffs, players = np.array(given, np.float64), len(counts)
    if players <= 2 and payoffs.shape == tuple(counts) and len(set(counts)) == 1:
        payoffs = np.stack([payoffs, payoffs.T][:players], axis=-1)
    if payoffs.shape != (*counts, players):
        raise InputError(
            f"{FIELD} has the shape {list(payoffs.shape)}, where the players' actions call for "
            f"{[*counts, players]}: a level of lists for each player's action, and innermost a "
            "payoff for each player."
        )
    return payoffs.reshape(-1, players)


def table_players(table: Table) -> list[str]:
    """Those that have a column `NAME` and a column `NAME payoff`."""
    headers = table.headers(field=FIELD)
    plain = {header.casefold().replace("_", " ") for header in headers}
    names = [name for name in headers if f"{name} payoff".casefold().replace("_", " ") in plain]
    if not names:
        raise InputError(
            f"{FIELD}: {table.name} needs two columns for each player, such as 'Incumbent' for its "
            f"action and 'Incumbent payoff'. It has {', '.join(map(repr, headers[:12]))}."
        )
    return names


def _as_numbers(words: Sequence[str]) -> list[Any]:
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        return list(words)
    return list(numbers) if np.isfinite(numbers).all() else list(words)


def from_table(table: Table, names: Sequence[str], menus: Menus | None) -> tuple[Menus, Floats]:
    """The actions, in their order of appearance unless given, and payoffs by profile and player."""
    paid = [Column(f"{name} payoff", "number", low=-LARGEST, high=LARGEST) for name in names]
    rows = table.rows([*(Column(name, "text") for name in names), *paid], field=FIELD)
    played = [_as_numbers(list(rows[name])) for name in names]
    menus = menus or [list(dict.fromkeys(column)) for column in played]
    counts, places = [len(menu) for menu in menus], []
    for name, menu, column in zip(names, menus, played, strict=True):
        known = {action: place for place, action in enumerate(menu)}
        for row, action in zip(rows.index, column, strict=True):
            if action not in known:
                raise InputError(
                    f"{FIELD}: {table.name}, row {row}: {action!r} is not among the `actions` of "
                    f"{name}. {suggestion(action, menu)}"
                )
        places.append([known[action] for action in column])
    seen: set[tuple[int, ...]] = set()
    for row, profile in zip(rows.index, zip(*places, strict=True), strict=True):
        if profile in seen:
            raise InputError(f"{FIELD}: {table.name}, row {row} repeats an earlier row's actions.")
        seen.add(profile)
    if len(seen) < math.prod(counts):
        missing = next(each for each in itertools.product(*map(range, counts)) if each not in seen)
        spelled = {name: menu[n] for name, menu, n in zip(names, menus, missing, strict=True)}
        raise InputError(f"{FIELD}: {table.name} has no row for {spelled}. Add every combination.")
    order = np.argsort(number(list(np.array(places)), counts))
    return menus, rows[[column.name for column in paid]].to_numpy(np.float64)[order]


class PayoffFunction:
    """A user's function, asked by the positions of the actions."""

    def __init__(self, function: Callable[..., Any], menus: Menus) -> None:
        self._function, self._menus = function, menus

    def __call__(self, profile: Sequence[int]) -> list[float]:
        actions = [menu[place] for menu, place in zip(self._menus, profile, strict=True)]
        given = self._function(*actions)
        try:
            payoffs = [float(payoff) for payoff in (given if np.ndim(given) else [given])]
        except TypeError, ValueError:
            payoffs = []
        if len(payoffs) != len(actions) or not all(abs(payoff) <= LARGEST for payoff in payoffs):
            raise InputError(
                f"{FIELD}: for the actions {actions[:12]} the function returned {given!r:.200}. "
                f"Return a finite number for each of the {len(actions)} players."
            )
        return payoffs

    def table(self) -> Floats:
        """By profile and player."""
        counts = [len(menu) for menu in self._menus]
        profiles = np.column_stack(digits_of(np.arange(math.prod(counts)), counts))
        return np.array([self(profile) for profile in profiles.tolist()])


class Question(NamedTuple):
    """The stage of a game that has too many profiles for a table."""

    address: Integers
    actions: Integers
    answer: Floats
    """The rewards, and then the outcomes."""


class Asker:
    """Answers one thread's questions."""

    def __init__(self, answer: Callable[[Integers], Floats], players: int, outcomes: int) -> None:
        self._answer, self._callback = answer, Callback(self._reply)
        self.question = Question(
            self._callback.address, np.zeros(players, np.int64), np.zeros(players + outcomes)
        )

    def _reply(self, _: int) -> int:
        self.question.answer[:] = self._answer(self.question.actions)
        return 0


@inline
def ask(
    stage: Question, actions: Integers, profile: int, level: int, rewards: Floats, outcomes: Floats
) -> None:
    for agent in range(len(actions)):
        stage.actions[agent] = actions[agent]
    ask_python(stage.address, 0)
    for agent in range(len(rewards)):
        rewards[agent] = stage.answer[agent]
    for outcome in range(len(outcomes)):
        outcomes[outcome] = stage.answer[len(rewards) + outcome]
