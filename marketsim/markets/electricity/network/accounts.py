"""Sums over cleared cases: by owner as in the pool, by bus and by line."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from marketsim.arrays import Floats
from marketsim.engine.findings import Findings
from marketsim.markets.electricity.cases import Cases
from marketsim.markets.electricity.fleet import Fleet
from marketsim.markets.electricity.industry import Industry
from marketsim.markets.electricity.network.clearings import Clearings, System
from marketsim.markets.electricity.network.rule import NEARLY_FULL
from marketsim.markets.electricity.supply import Supply
from marketsim.markets.electricity.tally import ACCOUNT, Tally

APART = 1e-6
"""Prices that differ by less than this are the same."""


def owners_tally(
    industry: Industry,
    system: System,
    supply: Supply,
    cases: Cases,
    cleared: Clearings,
    competitive: Clearings,
) -> Tally:
    """Each unit's revenue, competitive revenue and output gap are at the prices of its own bus."""
    fleet, situation, bands = industry.fleet, cases.situation, industry.bands
    outputs, prices = cleared.outputs[:, : len(fleet.units)], cleared.prices[:, system.unit_bus]
    actions = np.pad(cases.actions, ((0, 0), (0, 1)))[:, supply.units["agent"]]
    unused = fleet.capacity * fleet.availability[situation][:, fleet.profile] - outputs
    by_unit: dict[str, Callable[[], Floats]] = {
        "output": lambda: outputs,
        "revenue": lambda: outputs * prices,
        "fair_revenue": lambda: outputs * competitive.prices[situation][:, system.unit_bus],
        "level": lambda: outputs * supply.levels[supply.units["choices"] + actions][cases.row],
        "gap": lambda: unused * (fleet.costs[fleet.cost_row[situation]] < prices - APART),
    }
    weights = (bands.band[situation] == np.arange(bands.band.max() + 1)[:, None]) * cases.weight
    accounts = np.zeros((len(weights), len(fleet.owners)), ACCOUNT)
    accounts["profit"] = weights @ cleared.profits
    for name, values in by_unit.items():
        accounts[name] = np.add.reduceat(weights @ values(), fleet.first_unit[:-1], axis=1)
    return Tally(cleared.periods, accounts, outputs)


def overpayments(
    fleet: Fleet, system: System, cases: Cases, cleared: Clearings, competitive: Clearings
) -> Floats:
    """By case and bus, what the load that is served pays above the competitive price there."""
    above = cleared.prices - competitive.prices[cases.situation]
    served = system.loads[cases.situation] - system.unserved(cleared)
    return fleet.hours * served * np.where(np.abs(above) > APART, above, 0.0)


def bus_table(fleet: Fleet, system: System, cases: Cases, cleared: Clearings) -> pd.DataFrame:
    """A bus's price is weighted by its own demand or, if it has none, by all demand."""
    loads, buses = system.loads[cases.situation], system.topology.buses
    weights = np.where(loads.any(axis=0), loads, fleet.demand[cases.situation, None])
    outputs = cases.weight @ cleared.outputs[:, : len(fleet.units)]
    columns = {
        "bus": buses,
        "demand": cases.weight @ loads,
        "available": np.bincount(system.unit_bus, fleet.mean_available, len(buses)),
        "generation": np.bincount(system.unit_bus, outputs, len(buses)),
        "price": cases.weight @ (weights * cleared.prices) / (cases.weight @ weights),
        "unserved_energy": fleet.hours * cases.weight @ system.unserved(cleared),
    }
    return pd.DataFrame(columns)


def line_findings(fleet: Fleet, system: System, cases: Cases, cleared: Clearings) -> Findings:
    """Flows and congestion, for the market, for each line, and as the table `lines`."""
    topology, weight, prices = system.topology, cases.weight, cleared.prices
    lines, flows = topology.lines, system.flows(cleared, cases.situation)
    steps = prices[:, topology.ends[1]] - prices[:, topology.ends[0]]
    steps[np.abs(steps) < APART] = 0.0
    congested = np.asarray(steps.any(axis=1))
    room = np.minimum(lines["limit"].to_numpy() - flows, lines["reverse_limit"].to_numpy() + flows)
    matters = np.where(topology.is_link, steps != 0, congested[:, None])
    table = lines.replace(np.inf, np.nan).assign(
        flow=weight @ flows,
        highest_flow=np.abs(flows).max(axis=0),
        congested_share=weight @ (matters & (room < NEARLY_FULL * system.limits.peak)),
        congestion_rent=fleet.hours * weight @ (flows * steps),
    )
    found = Findings(tables={"lines": table.rename(columns={"name": "line"})})
    found.add(
        congested_share=weight[congested].sum(), congestion_rent=table["congestion_rent"].sum()
    )
    shown = ("flow", "congested_share", "congestion_rent")
    found.add_each(table["name"], **{metric: table[metric] for metric in shown})
    return found
