"""The `[market]` table of a repeated game."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Discriminator, Field, PlainValidator, Tag, TypeAdapter

from marketsim.arrays import Floats
from marketsim.engine.market import Market, Objective
from marketsim.errors import InputError, suggestion
from marketsim.markets.game.history import MAX_MEMORY, History
from marketsim.markets.game.market import GameMarket
from marketsim.markets.game.payoffs import (
    LARGEST,
    Menus,
    PayoffFunction,
    from_lists,
    from_table,
    table_players,
)
from marketsim.markets.game.presentation import PRESENTATION
from marketsim.markets.game.seats import LEARNER_DEFAULTS, Seats, check_regimes, named
from marketsim.markets.presentation import Presentation
from marketsim.markets.settings import MarketSettings
from marketsim.settings import MAX_GRID, Grid
from marketsim.tables import Table

MOST_TABLED_CALLS = 200_000
"""A function with more profiles than this is called in every period instead."""
MOST_CALLS_WITH_TURNS = 2_000_000


def _menu(given: Any) -> tuple[Any, ...]:
    if isinstance(given, dict):
        given = TypeAdapter(Grid).validate_python(given)
    listed = isinstance(given, list | tuple | range | np.ndarray) and 0 < len(given) <= MAX_GRID
    if listed and all(isinstance(each, str) and each for each in given):
        menu: tuple[Any, ...] = tuple(map(str, given))
    elif listed and all(isinstance(each, int | float | np.number) for each in given):
        menu = tuple(np.array(given).tolist()) if np.isfinite(given).all() else ()
    else:
        menu = ()
    if not menu or len(set(menu)) < len(menu):
        raise ValueError(f"give a list of 1 to {MAX_GRID:,} distinct words, or of distinct numbers")
    return menu


def _menus(given: Any) -> Any:
    if isinstance(given, dict) and given.keys() != {"from", "to", "count"}:
        return {str(name): _menu(menu) for name, menu in given.items()}
    return _menu(given)


def _nested(given: Any) -> Any:
    try:
        numbers = np.array(given, np.float64)
    except TypeError, ValueError:
        raise ValueError("give nested lists of numbers, of equal length at each level") from None
    if not (np.abs(numbers) <= LARGEST).all():
        raise ValueError(f"give finite payoffs, of at most {LARGEST:g} either way")
    return numbers.tolist()


def _form_of_payoffs(given: Any) -> str:
    rows = isinstance(given, list | tuple) and any(isinstance(row, dict) for row in given)
    if isinstance(given, list | tuple | np.ndarray) and not rows:
        return "nested lists"
    return "a function" if callable(given) else "a table"


Actions = Annotated[
    tuple[str | float, ...] | dict[str, tuple[str | float, ...]], PlainValidator(_menus)
]


class Stage(NamedTuple):
    names: list[str]
    menus: Menus
    payoffs: Floats | PayoffFunction


class Game(MarketSettings):
    """Players meet in the same game, period after period."""

    kind: Literal["game"] = "game"
    players: Seats | None = None
    """Their number or their names. By default, those that `payoffs` or `actions` name, or two."""
    actions: Actions | None = None
    """A list or grid for all players, or one for each by name. A table of payoffs needs none."""
    payoffs: Annotated[
        Annotated[list[Any], PlainValidator(_nested), Tag("nested lists")]
        | Annotated[Callable[..., Any], Tag("a function")]
        | Annotated[Table, Tag("a table")],
        Discriminator(_form_of_payoffs),
    ]
    """Nested lists, by each player's action in turn and then by player; for two like players, the
    first one's matrix; a table with the columns `NAME` and `NAME payoff` for each player; or, in
    Python, a function from each player's action to each player's payoff."""
    memory: int = Field(default=1, ge=0, le=MAX_MEMORY)
    """For how many past periods a player sees everyone's actions. With turns, 1 shows the others'
    standing actions, and each more shows one earlier move."""
    timing: Literal["simultaneous", "alternating"] = "simultaneous"
    """All players choose in every period, or they take turns while the others' actions stand."""

    presentation: ClassVar[Presentation] = PRESENTATION
    learner_defaults: ClassVar[Mapping[str, Any]] = LEARNER_DEFAULTS

    def _names(self) -> list[str]:
        if self.players is not None:
            return named(self.players, "player", "market.players")
        if isinstance(self.payoffs, Table):
            return named(table_players(self.payoffs), "player", "market.payoffs")
        if isinstance(self.actions, dict):
            return named(list(self.actions), "player", "market.actions")
        nested = max(np.ndim(self.payoffs) - 1, 2) if isinstance(self.payoffs, list) else 2
        return named(nested, "player", "market.payoffs")

    def _menus(self, names: Sequence[str]) -> Menus | None:
        if not isinstance(self.actions, dict):
            return None if self.actions is None else [self.actions] * len(names)
        for name in self.actions.keys() - set(names):
            raise InputError(f"market.actions: there is no {name!r}. {suggestion(name, names)}")
        for name in sorted(set(names) - self.actions.keys()):
            raise InputError(f"market.actions has none for {name}. Give a list for each player.")
        return [self.actions[name] for name in names]

    def _stage(self) -> Stage:
        names = self._names()
        menus = self._menus(names)
        if isinstance(self.payoffs, Table):
            return Stage(names, *from_table(self.payoffs, names, menus))
        if menus is None:
            raise InputError('market.actions: name the actions, such as ["cooperate", "defect"].')
        if isinstance(self.payoffs, list):
            return Stage(names, menus, from_lists(self.payoffs, [len(menu) for menu in menus]))
        return Stage(names, menus, PayoffFunction(self.payoffs, menus))

    def build(self, objective: Objective, regimes: Sequence[Self]) -> Market:
        check_regimes(regimes, "memory", "timing")
        names, menus, payoffs = self._stage()
        counts = tuple(map(len, menus))
        alternating = self.timing == "alternating" and len(names) > 1
        History(counts, self.memory, alternating).check_size(GameMarket.remedy)
        if isinstance(payoffs, PayoffFunction):
            if math.prod(counts) <= (MOST_CALLS_WITH_TURNS if alternating else MOST_TABLED_CALLS):
                payoffs = payoffs.table()
            elif alternating:
                raise InputError(
                    f"Players who take turns can have {MOST_CALLS_WITH_TURNS:,} combinations of "
                    "actions at most. Use fewer `players` or `actions`."
                )
        alike = len(set(map(tuple, menus))) == 1 and _symmetric(payoffs, counts)
        history = History(counts, self.memory, alternating, kinds=(0,) * len(names) * alike)
        return GameMarket(names, menus, payoffs, history, objective)


def _symmetric(payoffs: Floats | PayoffFunction, counts: Sequence[int]) -> bool:
    """Whether players who swap actions swap payoffs. A function is tried on some profiles."""
    players = len(counts)
    # A swap and a rotation generate every permutation.
    orders = [np.r_[1, 0, 2:players], np.roll(np.arange(players), 1)] if players > 1 else []
    if isinstance(payoffs, PayoffFunction):
        tried = np.random.default_rng(0).integers(counts, size=(100, players))
        return all(
            np.allclose(payoffs(row[order].tolist()), np.take(payoffs(row.tolist()), order), atol=0)
            for row in tried
            for order in orders
        )
    cube = payoffs.reshape(*(count for count in counts if count > 1), players)
    return counts[0] == 1 or all(
        np.allclose(cube.transpose(*order, players)[..., order], cube, atol=0) for order in orders
    )
