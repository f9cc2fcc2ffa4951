"""A fleet placed on a network, cleared in each of a list of cases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from marketsim.arrays import Array, Floats, Integers
from marketsim.errors import InputError
from marketsim.jit import compiled_in_place, unsigned
from marketsim.markets.electricity.assembly import with_own_desk
from marketsim.markets.electricity.auction import output_of
from marketsim.markets.electricity.cases import Cases
from marketsim.markets.electricity.industry import Industry
from marketsim.markets.electricity.network.operator import new_operator
from marketsim.markets.electricity.network.program import Limits, limits_of
from marketsim.markets.electricity.network.rule import Nodal, clear_period
from marketsim.markets.electricity.network.topology import Topology, read_topology
from marketsim.markets.electricity.outages import check_cells
from marketsim.markets.electricity.rule import Exchange
from marketsim.markets.electricity.tally import PERIOD, choose

COLUMNS_PER_CALL = 200_000
"""Python gets control this often, so that Ctrl-C is heard."""


class Clearings(NamedTuple):
    """A row for each case. Power and money are for an hour."""

    periods: Array
    profits: Floats
    """By owner."""
    prices: Floats
    """By bus, if details were asked for."""
    outputs: Floats
    """By the program's column, likewise."""


@dataclass(frozen=True, eq=False)
class System:
    """Where the units and loads are."""

    topology: Topology
    limits: Limits
    loads: Floats
    """By situation and bus, in MW."""
    unit_bus: Integers

    def with_operator(self, exchange: Exchange) -> tuple[Nodal, object]:
        """The rule's data for one thread. As for `new_operator`, keep the second with it."""
        operator, targets = new_operator(self.limits, self.topology)
        last_resort = float(np.abs(exchange.supply.costs).max() + 1)
        return Nodal(with_own_desk(exchange), self.loads, last_resort, operator), targets

    def clear(self, exchange: Exchange, cases: Cases, *, details: bool = False) -> Clearings:
        count, columns = len(cases.row), len(self.limits.site)
        kept = count if details else 0
        check_cells(kept, columns, "Use a shorter series, or fewer units and buses.")
        found = Clearings(
            np.zeros(count, PERIOD),
            np.zeros((count, len(exchange.profits))),
            np.zeros((kept, self.loads.shape[1])),
            np.zeros((kept, columns)),
        )
        (market, _targets), step = self.with_operator(exchange), COLUMNS_PER_CALL // columns + 1
        cases = Cases._make(np.array(part, order="C") for part in cases)
        for start in range(0, count, step):
            _clear_each(market, cases, found, start, min(start + step, count))
        return found

    def unserved(self, cleared: Clearings) -> Floats:
        """By case and bus, in MW."""
        loads = slice(len(self.unit_bus), self.limits.first_link)
        unserved = np.zeros_like(cleared.prices)
        unserved[:, self.limits.site[loads]] = cleared.outputs[:, loads]
        return unserved

    def flows(self, cleared: Clearings, situations: Integers) -> Floats:
        """By case and line, the MW from its first bus to its second."""
        factors = self.topology.factors.T
        made = np.zeros((len(factors), len(situations)))
        np.add.at(made, self.limits.site, cleared.outputs.T)
        made[: self.loads.shape[1]] -= self.loads[situations].T
        return made.T @ factors


def read_system(industry: Industry) -> System:
    fleet, lines = industry.fleet, industry.settings.lines
    assert lines is not None
    units, given = fleet.units, fleet.bus_demand
    if (nowhere := units["bus"].isna()).any():
        raise InputError(
            f"units: {units['name'][nowhere].iloc[0]!r} has no `bus`. With `lines`, each needs one."
        )
    if given is None:
        raise InputError(
            "demand: with `lines`, give it by bus, as in `demand = { buses = { North = 300 } }`."
        )
    if (negative := given.min() < 0).any():
        raise InputError(
            f"demand.buses: it is sometimes negative at {negative.idxmax()!r}. Give what flows in "
            "there as a unit, with an `availability`."
        )
    places = {
        f"units: {name!r}": bus for name, bus in zip(units["name"], units["bus"], strict=True)
    }
    places |= {f"demand.buses: the load {bus!r}": str(bus) for bus in given}
    topology = read_topology(lines, places)
    check_cells(len(given), len(topology.buses), "Use a shorter series, or fewer buses.")
    loads = np.array(given.reindex(columns=topology.buses, fill_value=0), np.float64, order="C")
    unit_bus = topology.buses.get_indexer(pd.Index(units["bus"]))
    sites = np.append(unit_bus, np.flatnonzero(loads.any(axis=0)))
    limits = limits_of(topology, sites, fleet.demand.max(), industry.settings.price_cap)
    return System(topology, limits, loads, unit_bus)


def alike(situations: Integers, weight: Floats, actions: Integers) -> Cases:
    """The situations, with the same actions in all."""
    return Cases(situations, 0 * situations, weight[situations], 0 * situations, actions[None])


@compiled_in_place
def _clear_each(market: Nodal, cases: Cases, found: Clearings, start: int, stop: int) -> None:
    exchange, limits, program = market.exchange, market.operator.limits, market.operator.program
    for case in range(start, stop):
        situation = choose(exchange, cases, case)
        cleared, struck = clear_period(market, situation)
        period = found.periods[case]
        period.price, period.cost = cleared.price, cleared.cost
        period.served, period.unserved = cleared.served, cleared.unserved
        for owner in range(len(exchange.profits)):
            found.profits[case, owner] = exchange.profits[owner]
        if not len(found.prices):
            continue
        for bus in range(found.prices.shape[1]):
            found.prices[case, bus] = program.price[bus] if cleared.nodal else cleared.price
        if cleared.nodal:
            for column in range(len(program.output)):
                found.outputs[case, column] = program.output[column]
            continue
        for place in range(1, struck.last):
            unit = exchange.desk.book[unsigned(place)].unit
            found.outputs[case, unit] = output_of(exchange.desk.book, place, struck)
        for column in range(
            len(exchange.supply.units), limits.first_link if struck.unserved else 0
        ):
            share = market.loads[situation, limits.site[column]] / exchange.demand[situation]
            found.outputs[case, column] = share * struck.unserved
