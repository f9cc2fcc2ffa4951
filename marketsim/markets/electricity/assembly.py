"""The arrays of the pool's rule, made from an industry."""

from collections.abc import Sequence

import numpy as np

from marketsim.arrays import Array, Floats, Integers, buffer, offsets
from marketsim.markets.electricity.auction import Load
from marketsim.markets.electricity.contracts import NO_CONTRACTS
from marketsim.markets.electricity.course import plan_course
from marketsim.markets.electricity.fleet import Fleet
from marketsim.markets.electricity.industry import Industry
from marketsim.markets.electricity.menu import Menu
from marketsim.markets.electricity.offers import on_tick
from marketsim.markets.electricity.outages import check_cells, even_chances
from marketsim.markets.electricity.rule import Exchange
from marketsim.markets.electricity.supply import ENTRANT, RUNG, UNIT, Supply, clean_desk

RUNGS_PER_UNIT = 256
"""On a longer ladder, looking for the chosen rungs takes longer than sorting them."""
BATCH = 32
"""Units are marked this many at a time, which the processor predicts well."""
FIXED_DEMAND = Load(1.0, 0.0, 0.0, 0.0)
AT_COST = np.full((1, 1), -np.inf)
"""The reference price under uniform pricing, where the competitive offer is the cost."""


def competitive_exchange(industry: Industry) -> Exchange:
    """Uniform pricing, fixed demand and no contracts, where every unit offers at cost."""
    fleet = industry.fleet
    menus = [Menu(np.zeros(1), np.zeros((1, n)), np.ones(1)) for n in np.diff(fleet.first_unit)]
    supply = lay_out(industry, menus, AT_COST, naming_prices=0)
    return Exchange(
        supply,
        fleet.demand,
        FIXED_DEMAND,
        False,
        float(fleet.hours),
        NO_CONTRACTS,
        plan_course(industry)[0],
        clean_desk(supply),
        buffer(len(fleet.owners)),
    )


def with_own_desk(exchange: Exchange) -> Exchange:
    """A copy that one thread may clear."""
    desk, profits = clean_desk(exchange.supply), buffer(len(exchange.profits))
    return exchange._replace(desk=desk, profits=profits)


def lay_out(
    industry: Industry, menus: Sequence[Menu], reference: Floats, naming_prices: int
) -> Supply:
    """Every offer on the owners' menus."""
    fleet = industry.fleet
    actions = np.array([len(menu.offered) for menu in menus])[fleet.owner]
    units = np.zeros(len(actions), UNIT)
    units["capacity"], units["owner"], units["profile"] = fleet.capacity, fleet.owner, fleet.profile
    units["choices"], units["agent"] = offsets(actions)[:-1], fleet.owner.clip(max=fleet.learners)
    supply = Supply(
        units,
        np.argsort(fleet.mean_cost, kind="stable"),
        _plain(fleet.availability),
        _plain(on_tick(fleet.costs)),  # type: ignore[arg-type]
        fleet.cost_row,
        _plain(reference),
        np.concatenate([menu.levels.T.ravel() for menu in menus]),
        np.concatenate([np.tile(menu.offered, menu.levels.shape[1]) for menu in menus]),
        np.zeros(0, np.uint32),
        np.zeros(0, RUNG),
        np.zeros(0, ENTRANT),
        np.zeros(0, np.uint32),
        naming_prices,
        industry.markup_base,
        float(industry.settings.price_cap),
    )
    if len(fleet.costs) == 1 and reference is AT_COST:
        ladder, rungs = _ladder(supply, np.repeat(np.arange(len(units)), actions))
        if len(ladder) <= RUNGS_PER_UNIT * len(units):
            return _with_ladder(supply, ladder, rungs)
    return supply


def _plain(values: object) -> Floats:
    """Writable and in C order, since Numba would compile other layouts anew."""
    return np.require(values, np.float64, ["C", "W"])


def _ladder(supply: Supply, unit: Integers) -> tuple[Array, Integers]:
    """The distinct offers in merit order, and each choice's place, from each choice's unit."""
    units, cost = supply.units[unit], supply.costs[0, unit]
    marked_up = cost + np.where(cost > 0, cost, supply.base) * supply.levels
    asked = np.where(units["owner"] < supply.naming_prices, supply.levels, marked_up)
    price = np.minimum(on_tick(asked), supply.cap)  # type: ignore[arg-type]
    capacity = units["capacity"] * supply.offered
    keys = np.array([capacity, unit, cost, price])
    order = np.lexsort(keys)
    new = np.append(True, np.diff(keys[:, order]).any(axis=0))
    rungs = np.empty_like(order)
    rungs[order] = np.cumsum(new) - 1
    kept, ladder = order[new], np.zeros(new.sum(), RUNG)
    ladder["price"], ladder["cost"], ladder["capacity"] = price[kept], cost[kept], capacity[kept]
    ladder["profile"], ladder["owner"] = units["profile"][kept], units["owner"][kept]
    ladder["unit"] = unit[kept]
    return ladder, rungs


def _with_ladder(supply: Supply, ladder: Array, rungs: Integers) -> Supply:
    lowest = np.minimum.reduceat(rungs, supply.units["choices"])
    order = np.argsort(lowest)
    entrants = supply.units[["choices", "agent"]][order].astype(ENTRANT)
    needed = np.searchsorted(lowest[order], np.arange(0, len(ladder), 64) + 64)
    entered = np.minimum(-(-needed // BATCH) * BATCH, len(order)).astype(np.uint32)
    return supply._replace(
        ladder=ladder, rungs=rungs.astype(np.uint32), entrants=entrants, entered=entered
    )


def forecasts(fleet: Fleet, prices: Floats, lag: int, noise: float) -> Floats:
    """By situation and owner, the price that it expects, from the competitive `prices`."""
    expected = np.roll(prices, lag * fleet.variants)[:, None]
    if not noise:
        return expected
    from scipy.special import ndtri

    check_cells(len(prices), len(fleet.owners), "Lower `draws`, or use a shorter series.")
    errors = [ndtri(even_chances(f"forecast {name}", len(prices))) for name in fleet.owners]
    return expected * (1 + noise * np.column_stack(errors))
