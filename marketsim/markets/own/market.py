"""A user's own market, built from the list of its moves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import ENDED, GO_ON, IDLE, Dynamics
from marketsim.engine.lotteries import lotteries
from marketsim.engine.market import Market, Objective, Role
from marketsim.errors import InputError
from marketsim.jit import inline
from marketsim.markets.mdp.market import END, ListedMarket, Moves
from marketsim.markets.own.listing import Listing

if TYPE_CHECKING:
    from marketsim.markets.own.settings import OwnMarket


class JointMoves(NamedTuple):
    """As `Moves`, for a choice of one action by each agent."""

    first_choice: Integers
    lotteries: Integers
    first_move: Integers
    successors: Integers
    rewards: Floats
    """By move and agent."""
    observations: Integers
    """By state and agent."""
    counts: Integers
    """By state and agent, the number of actions. It is 0 for one that sits out."""


@inline
def observe(moves: JointMoves, state: Integers, agent: int) -> int:
    return moves.observations[state[0], agent]  # type: ignore[no-any-return]


@inline
def choice_of(moves: JointMoves, state: Integers, actions: Integers) -> int:
    choice = 0
    for agent in range(len(actions)):
        if moves.counts[state[0], agent]:
            choice = choice * moves.counts[state[0], agent] + actions[agent]
    return moves.first_choice[state[0]] + choice  # type: ignore[no-any-return]


@inline
def lottery(moves: JointMoves, state: Integers, actions: Integers) -> int:
    return moves.lotteries[choice_of(moves, state, actions)]  # type: ignore[no-any-return]


@inline
def settle(
    moves: JointMoves,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    move = moves.first_move[choice_of(moves, state, actions)] + shock
    for agent in range(len(actions)):
        rewards[agent] = moves.rewards[move, agent]
    successor = moves.successors[move]
    following[0] = state[0] if successor == END else successor
    return ENDED if successor == END else GO_ON


class JointMarket(Market):
    """Several agents, or one that does not see the whole state."""

    dynamics = Dynamics(observe, settle, lottery)
    tables: list[pd.DataFrame]

    def observations(self, agent: int) -> pd.DataFrame:
        return self.tables[agent]


def built(settings: OwnMarket, regimes: Sequence[OwnMarket], objective: Objective) -> Market:
    listing = Listing(settings, regimes)
    agents, states = len(listing.names), len(listing.states)
    observations = np.full((states, agents), IDLE)
    seats = [_seat(settings, listing, agent, observations[:, agent]) for agent in range(agents)]
    roles, tables = [role for role, _ in seats], [table for _, table in seats]
    shocks, rewards = lotteries(list(listing.distributions)), np.array(listing.rewards)
    first_choice, drawn, first_move, successors = (
        np.array(part, np.int64)
        for part in (
            listing.first_choice,
            listing.lotteries,
            listing.first_move,
            listing.successors,
        )
    )
    if agents == 1 and len(tables[0]) == states:
        moves = Moves(first_choice, drawn, first_move, successors, rewards)
        weights = np.pad(np.array(listing.start, np.float64), (0, states - len(listing.start)))
        return ListedMarket(moves, shocks, roles[0], tables[0], weights, objective)
    counts = np.array([[len(each) for each in options] for options in listing.options])
    by_agent = rewards.reshape(-1, agents)
    data = JointMoves(first_choice, drawn, first_move, successors, by_agent, observations, counts)
    starts = np.arange(len(listing.start))[:, None]
    market = JointMarket(data, roles, starts, objective, shocks, listing.start)
    market.tables, market.episodic = tables, bool((successors == END).any())
    if any(len(table) < (counts[:, agent] > 0).sum() for agent, table in enumerate(tables)):
        market.hidden = f"{listing.title}.observe hides part of the state."
    return market


def _seat(
    settings: OwnMarket, listing: Listing, agent: int, observations: Integers
) -> tuple[Role, pd.DataFrame]:
    """The agent's role and its table of observations. It writes each state's to `observations`."""
    name = listing.names[agent]
    known: dict[Any, tuple[int, tuple[Any, ...]]] = {}
    for number, (state, options) in enumerate(zip(listing.states, listing.options, strict=True)):
        if options[agent]:
            seen = settings.observe(state, name)
            observations[number], expected = known.setdefault(seen, (len(known), options[agent]))
            if expected != options[agent]:
                raise InputError(
                    f"{listing.title}.actions gives {name} different actions in states that it "
                    f"sees alike, as {seen!r}. Let `observe` tell them apart."
                )
    actions = [action for _, options in known.values() for action in options]
    if not actions:
        raise InputError(f"{listing.title}.actions never gives {name} an action.")
    numeric = all(isinstance(action, int | float | np.number) for action in actions)
    labels = np.array(actions if numeric else [str(action) for action in actions])
    allowed = np.array([len(options) for _, options in known.values()])
    return Role(name, allowed, labels, by_pair=True), _table(list(known))


def _table(seen: list[Any]) -> pd.DataFrame:
    """The fields of named tuples are columns. What a table cannot hold is spelled out."""
    fields = {getattr(each, "_fields", None) for each in seen}
    if len(fields) == 1 and (names := fields.pop()):
        columns = dict(zip(names, zip(*seen, strict=True), strict=True))
    else:
        columns = {"state": tuple(seen)}
    table = pd.DataFrame({name: pd.Series(cells) for name, cells in columns.items()})
    return table.assign(
        **{name: table[name].map(str) for name in table.columns if table[name].dtype == object}
    )
