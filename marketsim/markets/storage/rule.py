"""One period of a store. The state is the level in lots, and the number of the price state."""

from typing import NamedTuple

from marketsim.arrays import Floats, Integers
from marketsim.engine.dynamics import GO_ON, Dynamics
from marketsim.jit import inline, unsigned

OUTCOMES = ("stock", "bought", "sold", "trading_profit", "consumer_saving")


class Plant(NamedTuple):
    """The store itself. Levels and rates are in lots, and the rest is per unit."""

    levels: int
    charge: int
    discharge: int
    lot_size: float
    bought_per_unit: float
    """To put one unit in store."""
    sold_per_unit: float
    """From taking one unit out."""
    loss: float
    holding_cost: float
    discharge_cost: float
    consumption: float


class Store(NamedTuple):
    plant: Plant
    prices: Floats
    """By price state."""
    impacts: Floats
    first_move: Integers
    """By price state, where its possible next states begin in `moves`."""
    moves: Integers


@inline
def trade(
    plant: Plant, level: int, target: int, price: float, impact: float, outcomes: Floats
) -> float:
    """The reward for going from one level to another. It also writes the outcomes."""
    stock, change = target * plant.lot_size, (target - level) * plant.lot_size
    released = max(-change, 0.0)
    bought = (max(change, 0.0) + plant.loss * stock) * plant.bought_per_unit
    sold = released * plant.sold_per_unit
    rise = impact * (bought - sold)
    profit = (sold - bought) * (price + rise)
    profit -= plant.holding_cost * stock + plant.discharge_cost * released
    saving = 0.0 - plant.consumption * rise
    outcomes[0], outcomes[1], outcomes[2], outcomes[3], outcomes[4] = (
        stock,
        bought,
        sold,
        profit,
        saving,
    )
    return profit + saving


@inline
def observe(store: Store, state: Integers, agent: int) -> int:
    return state[1] * store.plant.levels + state[0]  # type: ignore[no-any-return]


@inline
def lottery(store: Store, state: Integers, actions: Integers) -> int:
    return state[1]  # type: ignore[no-any-return]


@inline
def settle(
    store: Store,
    state: Integers,
    actions: Integers,
    shock: int,
    following: Integers,
    rewards: Floats,
    outcomes: Floats,
) -> int:
    level, now = state[0], unsigned(state[1])
    target = max(level - store.plant.discharge, 0) + actions[0]
    rewards[0] = trade(store.plant, level, target, store.prices[now], store.impacts[now], outcomes)
    following[0], following[1] = target, store.moves[unsigned(store.first_move[now] + shock)]
    return GO_ON


DYNAMICS = Dynamics(observe, settle, lottery)
