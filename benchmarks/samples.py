"""A made-up market of each kind, at a usual size (1) and at ten times it (10)."""

import math

import numpy as np


def rows(count, name, **ranges):
    rng = np.random.default_rng(count)
    return [
        {"name": f"{name} {number}"}
        | {key: round(rng.uniform(*bounds), 1) for key, bounds in ranges.items()}
        for number in range(count)
    ]


def cycle(mean, swing, hours=2_016):
    noise = np.random.default_rng(0).normal(0, 0.3, hours)
    return (mean * (1 + swing * (np.sin(np.arange(hours) * math.tau / 24) + noise))).tolist()


def electricity(size):
    units = rows(60 * size, "Unit", capacity=(100, 600), marginal_cost=(5, 90))
    owned = [unit | {"owner": f"Owner {n % (12 * size)}"} for n, unit in enumerate(units)]
    demand = cycle(13_000 * size, 0.2)
    return {"kind": "electricity", "units": owned, "demand": demand, "publishes_offers": True}


def network(size):
    buses, market = [f"Bus {number}" for number in range(6 * size)], electricity(size)
    ring = zip(buses, buses[1:] + buses[:1], strict=True)
    return market | {
        "units": [unit | {"bus": buses[n % len(buses)]} for n, unit in enumerate(market["units"])],
        "lines": [{"from": a, "to": b, "reactance": 0.1, "limit": 700} for a, b in ring],
        "demand": {"total": market["demand"], "buses": dict.fromkeys(buses, 1 / len(buses))},
    }


def double_auction(size):
    buyers = rows(4 * size, "Buyer", value=(20, 60), capacity=(10, 10))
    sellers = rows(4 * size, "Seller", marginal_cost=(10, 50), capacity=(10, 10))
    return {"kind": "double-auction", "buyers": buyers, "sellers": sellers}


def oligopoly(size):
    return {"kind": "oligopoly", "marginal_cost": 1, "actions": {"count": round(12 * size**0.5)}}


def game(size):
    count = round(6 * size**0.5)
    payoffs = np.random.default_rng(0).uniform(0, 10, (count, count)).round(1).tolist()
    return {"kind": "game", "actions": list(range(count)), "payoffs": payoffs}


def retail_pricing(size):
    return {
        "kind": "retail-pricing",
        "captives": {"arrivals": 0.5, "low": 10, "high": 20},
        "unit_cost": 6,
        "holding_cost": 0.01,
        "reorder_point": 8 * size,
        "order_quantity": 30 * size,
        "lead_time": 10,
        "willingness_seen": True,
    }


def inventory(size):
    demand = {"distribution": "poisson", "mean": 12 * size}
    costs = {"holding_cost": 0.5, "shortage_cost": 7}
    return {"kind": "inventory", "demand": demand, "lead_time": 1, **costs}


def supply_chain(size):
    count = 2 * size
    stages = [{"name": f"S{n}", "holding_cost": count - n, "lead_time": 1} for n in range(count)]
    demand = {"distribution": "poisson", "mean": 4}
    return {"kind": "supply-chain", "demand": demand, "shortage_cost": 10 * count, "stages": stages}


def storage(size):
    sizes = {"capacity": 8 * size, "charge_rate": 2, "lot_size": 1, "season": 24}
    return {"kind": "storage", "prices": cycle(50, 0.4), "charge_efficiency": 0.9, **sizes}


def portfolio(size):
    returns = [{"asset": "Stocks", "mean": 0.007, "volatility": 0.05}]
    terms = {"risk_aversion": 4, "transaction_cost": 0.005, "weight_step": 0.05 / size}
    return {"kind": "portfolio", "returns": returns, **terms}


def option(size):
    terms = {"spot": 36, "strike": 40, "interest_rate": 0.06, "volatility": 0.2, "years": 1}
    return {"kind": "option", "right": "put", "steps": 40 * size, **terms}


def scheduling(size):
    rate = 0.5 - 0.2 / size**0.5  # queues, and so states, grow as the machine gets busier
    job = {"arrival_rate": rate, "service_rate": 1, "setup_time": 0.3}
    classes = [job | {"name": f"Class {cost}", "holding_cost": cost} for cost in (1, 2)]
    return {"kind": "scheduling", "classes": classes}


def grid(size):
    side = round(12 * size**0.5)
    floor = ["S".ljust(side, "."), *["." * side] * (side - 2), "G".rjust(side, ".")]
    cells = {"G": {"reward": 10, "ends": True}}
    return {"kind": "grid", "map": floor, "cells": cells, "step_reward": -1, "slip": 0.2}


def mdp(size):
    rng, states = np.random.default_rng(0), 300 * size
    transitions = [
        {"state": state, "action": action, "next_state": onward}
        | {"probability": 0.25, "reward": rng.normal()}
        for state in range(states)
        for action in range(4)
        for onward in rng.choice(states, 4, replace=False).tolist()
    ]
    return {"kind": "mdp", "transitions": transitions}


SAMPLES = {
    "electricity": ("60 units", electricity),
    "electricity, with lines": ("6 buses, 60 units", network),
    "double-auction": ("8 traders", double_auction),
    "bilateral": ("60 units", lambda size: electricity(size) | {"kind": "bilateral"}),
    "oligopoly": ("144 states", oligopoly),
    "retail-pricing": ("orders of 30", retail_pricing),
    "game": ("36 states", game),
    "inventory": ("a mean demand of 12", inventory),
    "supply-chain": ("2 stages", supply_chain),
    "storage": ("8 lots", storage),
    "portfolio": ("20 weights", portfolio),
    "option": ("40 steps", option),
    "scheduling": ("a load of 60%", scheduling),
    "testbed": ("20 arms", lambda size: {"kind": "testbed", "arms": 20 * size}),
    "grid": ("144 cells", grid),
    "mdp": ("300 states", mdp),
}
"""By name: what grows tenfold, and the function that makes the market."""


def scenario(name, size=1, **keys):
    return {"market": SAMPLES[name][1](size), "periods": 100_000, "replications": 1} | keys
