"""Networks: five buses against PyPSA, lines with room against the pool, and a year on 100 buses."""

import logging
import time
import warnings

import numpy as np
import pandas as pd
from electricity import per_period, system
from timing import best_time

import marketsim
from marketsim.markets.electricity import Electricity
from marketsim.markets.electricity.assembly import competitive_exchange
from marketsim.markets.electricity.industry import read_industry
from marketsim.markets.electricity.network.clearings import alike, read_system

HOURS, BATCH = 8760, 1000
UNITS = pd.DataFrame(
    {
        "name": ["Alta", "Park City", "Solitude", "Sundance", "Brighton"],
        "bus": list("AACDE"),
        "capacity": [40, 170, 520, 200, 600],
        "marginal_cost": [14, 15, 30, 40, 10],
    }
)
LINES = pd.DataFrame(
    {
        "from": list("AAABCD"),
        "to": list("BDECDE"),
        "reactance": [0.0281, 0.0304, 0.0064, 0.0108, 0.0297, 0.0297],
        "limit": [400, 1e4, 1e4, 1e4, 1e4, 240],
    }
)
LOADS = {"B": 300, "C": 300, "D": 400}
MARKUPS = np.linspace(0, 1, 6)


def learning(periods, **market):
    market = {"kind": "electricity", "markups": list(MARKUPS), **market}
    return marketsim.model({"periods": periods, "market": market})


def pypsa_per_clearing():
    """One program for a batch of periods, each with its own markups, as PyPSA is fastest."""
    import pypsa

    network, rng = pypsa.Network(), np.random.default_rng(1)
    network.set_snapshots(range(BATCH))
    offers = UNITS["marginal_cost"].to_numpy() * (1 + rng.choice(MARKUPS, (BATCH, len(UNITS))))
    units, lines = UNITS.to_dict("list"), LINES.to_dict("list")
    network.add("Bus", list("ABCDE"))
    network.add("Load", list(LOADS), bus=list(LOADS), p_set=list(LOADS.values()))
    network.add(
        "Generator",
        units["name"],
        bus=units["bus"],
        p_nom=units["capacity"],
        marginal_cost=pd.DataFrame(offers, network.snapshots, units["name"]),
    )
    ends = {"bus0": lines["from"], "bus1": lines["to"]}
    network.add("Line", list("123456"), **ends, x=lines["reactance"], s_nom=lines["limit"])
    return best_time(lambda: network.optimize(log_to_console=False, io_api="direct"), 2) / BATCH


def placed(buses, limit):
    """The pool's benchmark fleet on a mesh of near neighbours. `limit` is over peak demand."""
    (fleet, demand), rng = system(), np.random.default_rng(2)
    places = rng.random((buses, 2))
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    ends = sorted({(a, b) for b in range(1, buses) for a in apart[b, :b].argsort()[:2]})
    lines = [
        {"from": f"b{a}", "to": f"b{b}", "reactance": apart[a, b], "limit": limit * demand.max()}
        for a, b in ends
    ]
    units = fleet.assign(
        name=fleet.index.map("u{}".format),
        owner="o" + fleet.owner.map(str),
        bus=[f"b{bus}" for bus in rng.integers(buses, size=len(fleet))],
    )
    shares = rng.dirichlet(np.full(buses, 4)) * rng.normal(1, 0.05, (HOURS, buses))
    loads = pd.DataFrame(demand[:, None] * shares, columns=[f"b{bus}" for bus in range(buses)])
    return {"units": units, "lines": lines, "demand": {"buses": loads}, "demand_bands": 8}


def year_on_100_buses():
    """The seconds to clear it, and the share of its hours with a full line."""
    settings = Electricity.model_validate(placed(100, 0.008))
    industry = read_industry(settings, [settings])
    grid, exchange, fleet = read_system(industry), competitive_exchange(industry), industry.fleet
    year = alike(np.arange(HOURS), fleet.weight, np.zeros(fleet.learners, np.int64))
    prices = grid.clear(exchange, year, details=True).prices
    seconds = best_time(lambda: grid.clear(exchange, year, details=True), 1)
    return seconds, (np.ptp(prices, axis=1) > 1e-6).mean()


def measure() -> list[dict]:
    five = per_period(learning(200_000, units=UNITS, lines=LINES, demand={"buses": LOADS}))
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        peer = pypsa_per_clearing()
    roomy = placed(5, 10)
    free, pool = (per_period(learning(200_000, **roomy | keys)) for keys in ({}, {"lines": []}))
    year, congested = year_on_100_buses()
    rows = [
        ("Five buses with a full line, per period of learning", "PyPSA in batches", five, peer, 20),
        (
            "262 units on five buses with no full line: 1.5 pool periods",
            "target",
            free,
            1.5 * pool,
            1,
        ),
        (f"A year of hours on 100 buses, {congested:.0%} with full lines", "target", year, 10.0, 1),
    ]
    keys = ("work", "peer", "ours_seconds", "peer_seconds", "target_ratio")
    return [dict(zip(keys, row, strict=True)) for row in rows]


if __name__ == "__main__":
    start = time.process_time()
    for record in measure():
        print(record)
    print(time.process_time() - start)
