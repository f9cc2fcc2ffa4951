import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.electricity import Electricity
from marketsim.markets.electricity.network import operator, responses
from marketsim.markets.electricity.network.clearings import alike

CAP = 200


def build(**keys):
    market = Electricity.model_validate({"price_cap": CAP, **keys})
    return market.build(Objective(), [market])


def unit(name, bus, capacity, cost, **more):
    return {"name": name, "bus": bus, "capacity": capacity, "marginal_cost": cost, **more}


def line(start, end, limit=None, reactance=None, **more):
    return {"from": start, "to": end, "limit": limit, "reactance": reactance, **more}


def pocket(**changes):
    units = [unit("Far", "North", 200, 10), unit("Rival", "North", 200, 12)]
    return {
        "units": [*units, unit("Near", "South", 80, 30)],
        "lines": [line("North", "South", 100)],
        "demand": {"buses": {"South": 150}},
        "markups": [0, 1, 9],
    } | changes


def cleared(market, actions):
    return market.clear(alike(market.situations.situation, market.fleet.weight, np.array(actions)))


def graded(market, actions):
    return market.grade(
        [np.full(len(market.industry.observations), each) for each in actions]
    ).metrics


def random_network(seed):
    """Round numbers, so that offers tie and limits are met exactly. Some lines are links."""
    rng = np.random.default_rng(seed)
    count, links = int(rng.integers(2, 9)), rng.choice([0, 0.4, 1])
    ends = [(rng.integers(bus), bus) for bus in range(1, count)]
    ends += [rng.choice(count, 2, replace=False) for _ in range(rng.integers(count))]
    lines = [
        line(
            f"b{a}", f"b{b}", 25 * rng.integers(1, 5), (rng.random() >= links) * rng.integers(1, 4)
        )
        for a, b in ends
    ]
    units = [
        unit(
            f"u{n}", f"b{rng.integers(count)}", *rng.integers(1, 5, 2) * (25, 10), owner=f"o{n % 3}"
        )
        for n in range(count + 2)
    ]
    loads = {f"b{bus}": list(25.0 * rng.integers(bus == 0, 4, 3)) for bus in range(count)}
    return {"units": units, "lines": lines, "demand": {"buses": loads}, "markups": [0, 1, 20]}


def least_cost(market, offers, capacity, load, shedding=CAP):
    """The textbook program, with an angle for each bus and a flow for each line."""
    lines, buses = market.system.topology.lines, market.system.topology.buses
    at, each = buses.get_indexer, np.eye(len(buses))
    leaves, wired = each[at(lines["from"])] - each[at(lines["to"])], lines["reactance"].notna()
    balance = np.hstack([each[at(market.fleet.units["bus"])].T, each, -leaves.T, 0 * each])
    drops = np.diag(lines["reactance"].fillna(0))
    ohm = np.hstack([np.zeros((len(lines), len(offers) + len(buses))), drops, -leaves])[wired]
    bounds = [(0, most) for most in (*capacity, *load)]
    bounds += [(-most, most) for most in lines["limit"]] + [(None, None)] * len(buses)
    costs = np.concatenate(
        [offers, np.full(len(buses), shedding), np.zeros(len(lines) + len(buses))]
    )
    needs = np.append(load, np.zeros(len(ohm)))
    return linprog(costs, A_eq=np.vstack([balance, ohm]), b_eq=needs, bounds=bounds).fun


def test_the_five_bus_case_has_its_known_prices_and_cost():
    units = [("A", 40, 14), ("A", 170, 15), ("C", 520, 30), ("D", 200, 40), ("E", 600, 10)]
    lines = [("A", "B", 400, 281), ("A", "D", None, 304), ("A", "E", None, 64)]
    lines += [("B", "C", None, 108), ("C", "D", None, 297), ("D", "E", 240, 297)]
    found = build(
        units=[unit(f"u{n}", *each) for n, each in enumerate(units)],
        lines=[line(*each) for each in lines],
        demand={"buses": {"B": 300, "C": 300, "D": 400}},
    ).solve()
    prices = [found.metrics["competitive_price", bus] for bus in "ABCDE"]
    assert prices == pytest.approx([16.9774, 26.3845, 30, 39.9427, 10], abs=1e-4)
    assert found.metrics["competitive_cost", "market"] == pytest.approx(17479.9, abs=0.01)
    assert found.metrics["flow", "D to E"] == pytest.approx(-240)
    assert [found.metrics["congested_share", name] for name in ("D to E", "A to B")] == [1, 0]


@given(st.integers(0, 10**6), st.tuples(*[st.integers(0, 2)] * 3))
def test_dispatch_is_cheapest_and_energy_and_money_balance(seed, actions):
    market = build(**random_network(seed))
    fleet, system, found = market.fleet, market.system, cleared(market, actions)
    costs, ends = fleet.costs[0], system.topology.ends
    offers = np.minimum(costs * (1 + np.array([0, 1, 20])[list(actions)][fleet.owner]), CAP)
    flows, unserved = system.flows(found, np.arange(3)), system.unserved(found)
    assert (abs(flows) <= system.topology.lines["limit"].to_numpy() + 1e-6).all()
    for period, (load, prices) in enumerate(zip(system.loads, found.prices, strict=True)):
        output, served = found.outputs[period, : len(costs)], load - unserved[period]
        spent = offers @ output + CAP * unserved[period].sum()
        assert spent == pytest.approx(least_cost(market, offers, fleet.capacity, load))
        arriving = np.bincount(system.unit_bus, output, len(load))
        np.add.at(arriving, ends, [-flows[period], flows[period]])
        assert arriving == pytest.approx(served, abs=1e-6)
        rent = flows[period] @ (prices[ends[1]] - prices[ends[0]])
        assert served @ prices == pytest.approx(found.profits[period].sum() + costs @ output + rent)
        margins = prices[system.unit_bus] - offers
        assert output[margins > 1e-6] == pytest.approx(fleet.capacity[margins > 1e-6])
        assert output[margins < -1e-6] == pytest.approx(0, abs=1e-6)
        assert prices[unserved[period] > 1e-6] == pytest.approx(CAP)


@pytest.mark.parametrize("seed", range(12))
def test_highs_and_the_compiled_steps_agree(seed, monkeypatch):
    market = build(**random_network(seed))
    fast = cleared(market, [seed % 3, 1, 0])
    monkeypatch.setattr(operator, "PATIENCE", 0)
    general, columns = cleared(market, [seed % 3, 1, 0]), market.system.limits.first_link
    assert general.outputs[:, :columns] == pytest.approx(fast.outputs[:, :columns], abs=1e-4)
    assert general.profits == pytest.approx(fast.profits, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_exploitability_equals_trying_every_action_in_every_period(seed):
    market = build(**random_network(seed), withholding=[0, 0.5], demand_bands=1)
    actions = list(np.random.default_rng(seed).integers(6, size=3))
    found = graded(market, actions)
    for agent, name in enumerate(market.names):
        tried = [[*actions[:agent], action, *actions[agent + 1 :]] for action in range(6)]
        profits = [cleared(market, each).profits[:, agent].mean() for each in tried]
        own, gain = profits[actions[agent]], max(profits) - profits[actions[agent]]
        expected = 0 if gain < 1e-6 else gain / own if own else np.inf
        assert found["exploitability", name] == pytest.approx(expected)
        assert found["unrestricted_gain", name] >= expected - 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_an_owner_is_pivotal_when_no_dispatch_without_it_serves_all_load(seed):
    market = build(**random_network(seed), demand_scale=0.5)
    fleet = market.fleet
    for (period, load), owner in itertools.product(enumerate(market.system.loads), range(3)):
        capacity = fleet.capacity * (fleet.owner != owner)
        short = least_cost(market, 0 * capacity, capacity, load, shedding=1)
        assert market.pivotal[period, owner] == (short > 1e-6)


def test_a_large_network_estimates_exploitability_from_a_sample_and_says_so(monkeypatch):
    loads = {"South": list(np.linspace(60, 170, 2000))}
    market = build(**pocket(demand={"buses": loads}, demand_bands=2))
    policies, key = [np.zeros(2, np.int64)] * 3, ("exploitability", "market")
    exact = market.grade(policies)
    monkeypatch.setattr(responses, "MOST_COLUMNS", 20_000)
    estimated = market.grade(policies)
    assert [any("a sample" in note for note in each.notes) for each in (exact, estimated)] == [0, 1]
    assert estimated.metrics[key] == pytest.approx(exact.metrics[key], rel=0.02)
    assert estimated.metrics["price", "market"] == exact.metrics["price", "market"]


def test_power_behind_a_full_line_is_as_worked_out_by_hand():
    market = build(**pocket())
    known, found = market.solve().metrics, graded(market, [0, 2, 0])
    assert [known["competitive_price", bus] for bus in ("North", "South")] == [10, 30]
    assert known["congestion_rent", "market"] == pytest.approx(100 * 20)
    assert (known["pivotal_share", "Near"], known["unconstrained_pivotal_share", "Near"]) == (1, 0)
    assert found["profit", "Near"] == pytest.approx(50 * (CAP - 30))
    assert found["lerner_index", "South"] == pytest.approx(1 - 30 / CAP)
    assert found["lerner_index", "North"] == 0
    assert found["overpayment", "market"] == pytest.approx(150 * (CAP - 30))


def test_load_that_cannot_be_served_prices_at_the_cap_at_its_own_bus():
    found = build(**pocket(demand={"buses": {"South": 200}})).solve().metrics
    assert [found["competitive_price", bus] for bus in ("North", "South")] == [10, CAP]
    assert found["unserved_energy", "market"] == pytest.approx(20)


def test_a_unit_that_is_used_up_exactly_sets_the_price_and_not_the_next():
    units = [unit("A", "North", 100, 10), unit("B", "North", 100, 20)]
    units += [unit("C", "South", 50, 30), unit("D", "South", 50, 90)]
    assert build(**pocket(units=units)).at_cost.prices.tolist() == [[10, 30]]


def test_equal_offers_at_different_buses_share_pro_rata_as_far_as_the_lines_allow():
    units = [unit("A", "East", 100, 10), unit("B", "West", 300, 10), unit("C", "Hub", 100, 10)]
    lines = [line("East", "Hub"), line("West", "Hub", 60)]
    market = build(units=units, lines=lines, demand={"buses": {"Hub": 200}})
    assert market.at_cost.outputs[0, :3] == pytest.approx([70, 60, 70])


def test_zones_take_any_route_where_lines_with_reactance_cannot():
    units, demand = [unit("Cheap", "A", 300, 10), unit("Dear", "C", 300, 50)], {"buses": {"C": 150}}
    for reactance, imported in ((None, 150), (1, 90)):
        ends = [("A", "C", 60), ("A", "B", 100), ("B", "C", 100)]
        market = build(units=units, lines=[line(*each, reactance) for each in ends], demand=demand)
        assert market.at_cost.outputs[0, 0] == pytest.approx(imported)


def test_a_line_can_have_another_limit_in_reverse():
    market = build(**pocket(lines=[line("South", "North", 500, reverse_limit=90)]))
    assert market.solve().metrics["flow", "South to North"] == pytest.approx(-90)


def test_lines_that_never_fill_give_the_pools_results():
    keys = random_network(3) | {"contracts": [{"owner": "o1", "share": 0.5}], "demand_bands": 2}
    wide = [each | {"limit": 1e4} for each in keys["lines"]]
    ours, pool = graded(build(**keys | {"lines": wide}), [1, 0, 1]), build(**keys | {"lines": []})
    for key, value in graded(pool, [1, 0, 1]).items():
        if not key[0].startswith("unrestricted"):
            assert ours[key] == pytest.approx(value, nan_ok=True), key


def test_the_order_of_the_rows_does_not_matter():
    keys = random_network(5)
    turned = keys | {key: keys[key][::-1] for key in ("units", "lines")}
    turned["demand"] = {"buses": dict(reversed(keys["demand"]["buses"].items()))}
    found = [pd.Series(graded(build(**each), [1, 2, 1])) for each in (keys, turned)]
    pd.testing.assert_series_equal(*found, check_exact=True)


def test_a_total_is_shared_out_among_the_buses():
    market = build(**pocket(demand={"total": [100, 200], "buses": {"North": 1, "South": 3}}))
    assert market.system.loads.tolist() == [[25, 75], [50, 150]]


def test_default_bands_are_cut_where_an_owner_becomes_pivotal_behind_the_line():
    market = build(**pocket(demand={"buses": {"South": list(range(4, 104))}}))
    assert market.industry.bands.lowest[-1] == 101


def test_a_bus_and_an_owner_of_one_name_keep_their_own_indices():
    market = build(**pocket(units=[unit("South", "North", 200, 10), unit("Near", "South", 80, 30)]))
    found = graded(market, [1, 0])
    assert (found["lerner_index", "bus South"], found["lerner_index", "South"]) == (0.5, 0)


def test_a_pickled_network_renews_the_address_of_its_solver():
    market = build(**pocket())
    market.data.operator.solver[0] = 0
    loaded = pickle.loads(pickle.dumps(market))
    assert loaded.data.operator.solver[0] == market.fork().data.operator.solver[0] != 0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"lines": [line("North", "South"), line("Skye", "Mull")]},
            "'North', 'South' are an island",
        ),
        ({"lines": [line("North", "Sauth")]}, "'Near' is at the bus 'South'.*'Sauth'"),
        ({"demand": {"buses": {"Soth": 5}}}, "'Soth', which no line reaches"),
        ({"lines": [line("North", "South"), line("North", "North")]}, "'North' to itself"),
        ({"lines": [line("North", "South", 9, x) for x in (1, -1)]}, "reactances round a loop"),
        ({"lines": [line("North", "South", -5)]}, "at least 0"),
        ({"units": [unit("Lost", None, 5, 5)]}, "'Lost' has no `bus`"),
        ({"demand": 100}, "give it by bus"),
        ({"demand": {"buses": {"North": -5, "South": 50}}}, "negative at 'North'"),
        ({"demand": {"buses": {"North": [1, 2], "South": [1, 2, 3]}}}, "buses.South.*3 rows"),
        ({"pricing": "pay-as-bid"}, "pricing"),
        ({"demand_response": {"elasticity": 0.1}}, "demand_response"),
    ],
)
def test_a_faulty_network_is_refused_by_name(changes, words):
    with pytest.raises(InputError, match=words):
        build(**pocket(**changes))
