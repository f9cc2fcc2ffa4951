"""The periods in which the lines cannot bring enough power to the load without an owner."""

from dataclasses import replace

import numpy as np

from marketsim.arrays import Booleans, Floats, Integers
from marketsim.markets.electricity import assembly
from marketsim.markets.electricity.bands import PIVOTAL_OWNERS, read_bands
from marketsim.markets.electricity.industry import Industry
from marketsim.markets.electricity.menu import Menu
from marketsim.markets.electricity.network.clearings import System, alike

DIRE = 1e3
"""Shedding costs this many times the cap here, so that any redispatch comes before it."""
SHORT = 1e-7
"""A shortfall below this share of peak demand is rounding."""
GROUP_SHARE = 0.1
"""Owners with up to this share of capacity are first taken out together."""


def pivotal_periods(industry: Industry, system: System) -> Booleans:
    """By situation and owner.

    Where load is met without a whole group, none of the group is pivotal. So only the situations
    that fall short are cleared again, for each half of it.
    """
    fleet = industry.fleet
    in_or_out = [
        Menu(np.zeros(2), np.zeros((2, count)), np.array([1.0, 0.0]))
        for count in np.diff(fleet.first_unit)
    ]
    supply = assembly.lay_out(industry, in_or_out, assembly.AT_COST, naming_prices=0)
    supply.units["agent"] = fleet.owner
    exchange = assembly.competitive_exchange(industry)
    exchange = exchange._replace(supply=supply._replace(cap=DIRE * supply.cap))
    pivotal = np.zeros((len(fleet.demand), len(fleet.owners)), bool)
    capacity = np.bincount(fleet.owner, fleet.mean_available)

    def search(group: Integers, situations: Integers) -> None:
        if len(group) == 1 or capacity[group].sum() <= GROUP_SHARE * capacity.sum():
            out = np.isin(np.arange(len(capacity)), group).astype(np.int64)
            periods = system.clear(exchange, alike(situations, fleet.weight, out)).periods
            situations = situations[periods["unserved"] > SHORT * system.limits.peak]
        if len(group) == 1:
            pivotal[situations, group[0]] = True
        elif len(situations):
            search(group[::2], situations)
            search(group[1::2], situations)

    # Alternate owners are at different buses, and so are seldom missed together.
    everything, nobody = np.arange(len(pivotal)), np.zeros(len(capacity), np.int64)
    periods = system.clear(exchange, alike(everything, fleet.weight, nobody)).periods
    short = periods["unserved"] > SHORT * system.limits.peak
    pivotal[short] = True
    search(np.argsort(system.unit_bus[fleet.first_unit[:-1]], kind="stable"), everything[~short])
    return pivotal


def with_local_bands(industry: Industry, pivotal: Booleans) -> Industry:
    """Also cut the default bands where the owners that are most often pivotal become so."""
    fleet, settings = industry.fleet, industry.settings
    order = np.argsort(fleet.net_demand, kind="stable")
    net, cuts = fleet.net_demand[order], list(industry.bands.highest[:-1])
    shares: Floats = fleet.weight @ pivotal[:, : fleet.learners]
    for owner in np.argsort(-shares, kind="stable")[:PIVOTAL_OWNERS]:
        # The cut that puts the fewest periods on the wrong side.
        wrong = np.cumsum(np.where(pivotal[order, owner], 1, -1) * fleet.weight[order])
        cuts.append(net[wrong.argmin()] if wrong.min() < 0 else net[-1])
    settings = settings.model_copy(update={"demand_bands": tuple(cuts)})
    return replace(industry, bands=read_bands(settings, fleet, [(settings, fleet)]))
