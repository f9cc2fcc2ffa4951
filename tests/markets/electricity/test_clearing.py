"""The pool's rule and its best responses, against a slow auction that shares no code with them."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marketsim.engine.market import Objective
from marketsim.markets.electricity import Electricity
from marketsim.markets.electricity.cases import list_cases
from marketsim.markets.electricity.responses import respond
from marketsim.markets.electricity.tally import tally

CAP = 200.0
quick = settings(max_examples=60)


def build(market):
    checked = Electricity.model_validate(market)
    return checked.build(Objective(), [checked])


@st.composite
def games(draw):
    """A market with many ties, and an action for each owner."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    units = [
        {
            "name": f"unit {number}",
            "owner": "AB"[number] if number < 2 else str(rng.choice(list("ABCT"))),
            "capacity": float(rng.choice([0.1, 10, 20, 35, 50])),
            "marginal_cost": float(rng.choice([-10, 0, 5, 20, 20, 22, 30, 44, 60, 250])),
        }
        for number in range(rng.integers(2, 10))
    ]
    total = sum(unit["capacity"] for unit in units)
    exactly = sum(unit["capacity"] for unit in units if rng.random() < 0.5) or total
    market = {
        "units": units,
        "demand": float(rng.choice([exactly, *total * rng.uniform(0.05, 1.1, 2)])),
        "price_cap": CAP,
        "pricing": str(rng.choice(["uniform", "pay-as-bid"])),
        "price_takers": ["T"] if any(unit["owner"] == "T" for unit in units) else [],
    }
    menus = [
        ("markups", [0, 0.1, 0.5, 1, 50]),
        ("markups", [-0.5, 0, 2]),
        ("offers", [20, 44, 300]),
    ]
    market.update([menus[rng.choice(3, p=[0.6, 0.2, 0.2])]])
    if rng.random() < 0.3:
        market["withholding"] = [0, 0.5]
    if rng.random() < 0.4:
        share = float(rng.choice([0.3, 1]))
        market["demand_response"] = {"elasticity": 0.25, "at_price": 40, "share": share}
    if rng.random() < 0.3:
        market["contracts"] = [{"owner": "A", "quantity": float(rng.choice([5, 40])), "price": 33}]
    grid = market.get("markups") or market["offers"]
    menu = list(itertools.product(market.get("withholding", [0]), grid))
    owners = sorted({unit["owner"] for unit in units} - {"T"})
    return market, menu, {owner: int(rng.integers(len(menu))) for owner in owners}


def auction(market, offers):
    """The clearing price and each unit's output, from offers of (price, cost, quantity)."""
    curve = market.get("demand_response", {"elasticity": 0, "at_price": 1, "share": 0})

    def wanted(price):
        gone = curve["elasticity"] * (price / curve["at_price"] - 1)
        return market["demand"] * (1 - min(max(gone, -curve["share"]), curve["share"]))

    def clears(price):
        return sum(size for asked, _, size in offers if asked <= price) >= wanted(price) - 1e-9

    low, high = -1000.0, CAP
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if clears(middle) else (middle, high)
    left, outputs = wanted(high), [0.0] * len(offers)
    for rank in sorted({offer[:2] for offer in offers if offer[0] <= high}):
        equals = [number for number, offer in enumerate(offers) if offer[:2] == rank]
        size = sum(offers[number][2] for number in equals)
        for number in equals:
            outputs[number] = offers[number][2] * min(left / size, 1)
        left = max(left - size, 0)
    return high, outputs


def slow_pool(market, choices):
    """Price, outputs and profits, from each owner's (share withheld, level)."""
    units, as_bid = market["units"], market["pricing"] == "pay-as-bid"
    costs = [unit["marginal_cost"] for unit in units]
    positive = [cost for cost in costs if cost > 0]
    base, fair = np.mean(positive) if positive else CAP / 100, -np.inf
    if as_bid:
        at_cost = [(min(c, CAP), c, u["capacity"]) for c, u in zip(costs, units, strict=True)]
        fair = round(auction(market, at_cost)[0], 7)
    offers = []
    for unit, cost in zip(units, costs, strict=True):
        withheld, level = choices.get(unit["owner"], (0, 0))
        floor = max(cost, fair)
        price = floor + level * (floor if floor > 0 else base)
        if "offers" in market and unit["owner"] in choices:
            price = level
        offers.append((min(round(price, 9), CAP), cost, unit["capacity"] * (1 - withheld)))
    price, outputs = auction(market, offers)
    receipts = [q * (o[0] if as_bid else price) for q, o in zip(outputs, offers, strict=True)]
    if as_bid and sum(outputs) > 1e-6:
        price = sum(receipts) / sum(outputs)
    profits = dict.fromkeys((unit["owner"] for unit in units), 0.0)
    for unit, output, receipt in zip(units, outputs, receipts, strict=True):
        profits[unit["owner"]] += receipt - output * unit["marginal_cost"]
    for contract in market.get("contracts", ()):
        profits[contract["owner"]] += contract["quantity"] * (contract["price"] - price)
    return price, outputs, profits


def played(market, actions):
    pool = build(market)
    return pool, list_cases(pool, [np.array([actions[name]]) for name in pool.names]).cases


@quick
@given(games())
def test_prices_outputs_and_profits_equal_a_slow_auction(game):
    market, menu, actions = game
    pool, cases = played(market, actions)
    (period,), (accounts,), (outputs,) = tally(pool.data, cases, np.zeros(1, int), by_unit=True)
    price, slow_outputs, profits = slow_pool(market, {o: menu[a] for o, a in actions.items()})
    by_name = dict(zip(pool.fleet.units["name"], outputs, strict=True))
    assert [by_name[u["name"]] for u in market["units"]] == pytest.approx(slow_outputs, abs=1e-5)
    assert period["price"] == pytest.approx(price, abs=1e-5)
    assert accounts["profit"] == pytest.approx([profits[o] for o in pool.fleet.owners], abs=1e-3)


@quick
@given(games())
def test_energy_and_money_balance(game):
    market, _, actions = game
    pool, cases = played(market, actions)
    (period,), (accounts,), _ = pool.tally(cases)
    assert accounts["output"].sum() == pytest.approx(period["served"])
    if "demand_response" not in market:
        assert period["served"] + period["unserved"] == pytest.approx(market["demand"])
    hedges = sum(
        c["quantity"] * (c["price"] - period["price"]) for c in market.get("contracts", ())
    )
    bill = period["price"] * period["served"] + hedges
    assert accounts["profit"].sum() + period["cost"] == pytest.approx(bill, abs=1e-6)


@quick
@given(games())
def test_each_action_gains_what_holding_the_auction_again_gives(game):
    market, menu, actions = game
    pool, cases = played(market, actions)
    choices = {owner: menu[action] for owner, action in actions.items()}
    now = slow_pool(market, choices)[2]
    gains = [
        slow_pool(market, choices | {owner: choice})[2][owner] - now[owner]
        for owner in pool.names
        for choice in menu
    ]
    assert respond(pool.industry, pool.data, cases).gains[0] == pytest.approx(gains, abs=1e-3)


@quick
@given(games())
def test_the_unrestricted_gain_is_what_a_very_fine_menu_comes_to(game):
    market, menu, actions = game
    pool, cases = played(market, actions)
    found = respond(pool.industry, pool.data, cases)
    key = "offers" if "offers" in market else "markups"
    if key == "offers":
        cheapest = min(0, *(unit["marginal_cost"] for unit in market["units"]))
        fine = np.linspace(cheapest, CAP, 2000)
    else:
        fine = np.geomspace(0.2, 120, 2000) - 0.2 + min(0, *market[key])
    grid = sorted({*fine, *market[key]})
    shares = market.get("withholding", [0])
    same = {
        o: shares.index(menu[a][0]) * len(grid) + grid.index(menu[a][1]) for o, a in actions.items()
    }
    finer, cases = played(market | {key: grid}, same)
    gains = respond(finer.industry, finer.data, cases).gains.reshape(len(same), -1)
    on_menu = found.gains.reshape(len(same), -1).max(axis=1)
    near = np.maximum(gains[:, : len(grid)].max(axis=1), on_menu)
    step = 0.006 * CAP * (market["demand"] + 40)
    assert (found.unrestricted >= near - 1e-2).all()
    assert (found.unrestricted <= near + step).all()


@settings(quick, max_examples=20)
@given(games())
def test_results_do_not_depend_on_the_order_of_rows(game):
    market, _, actions = game
    results = []
    for units in (market["units"], market["units"][::-1]):
        pool = build(market | {"units": units})
        found = pool.solve().absorb(pool.grade([np.array([actions[n]]) for n in pool.names]))
        results.append(pd.Series(found.metrics))
    pd.testing.assert_series_equal(*results, check_exact=True)


def test_the_ladder_and_sorting_agree_on_a_large_fleet():
    rng = np.random.default_rng(1)
    units = pd.DataFrame(
        {
            "name": [f"unit {number}" for number in range(300)],
            "owner": rng.choice(list("ABCDEFGHIJ"), 300),
            "capacity": rng.uniform(5, 500, 300),
            "marginal_cost": rng.integers(-5, 90, 300),
        }
    )
    demand = pd.DataFrame({"demand": rng.uniform(0, 80_000, 400)})
    pool = build({"units": units, "demand": demand, "withholding": [0, 0.2]})
    cases = list_cases(pool, [rng.integers(role.allowed) for role in pool.roles]).cases
    supply = pool.data.supply
    assert len(supply.ladder)
    sorting = pool.data._replace(supply=supply._replace(ladder=supply.ladder[:0]))
    climbed, sorted_ = (
        tally(each, cases, pool.industry.bands.band, by_unit=True) for each in (pool.data, sorting)
    )
    assert (climbed.periods["price"] == sorted_.periods["price"]).all()
    np.testing.assert_allclose(climbed.outputs, sorted_.outputs, atol=1e-6)
