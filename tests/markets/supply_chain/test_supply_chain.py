from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import marketsim
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.supply_chain import SupplyChain
from marketsim.markets.supply_chain.base_stocks import stock_and_backlog

COIN = {"distribution": "discrete", "values": [0, 1, 3], "probabilities": [0.3, 0.5, 0.2]}
HALVES = COIN | {"values": [0, 0.5, 1.5]}


def build(holding, leads, delays=None, demand=COIN, shortage_cost=9, **settings):
    stages = [
        {"name": f"S{n}", "holding_cost": cost, "lead_time": lead, "order_delay": delay}
        for n, (cost, lead, delay) in enumerate(
            zip(holding, leads, delays or [0] * len(leads), strict=True)
        )
    ]
    chain = SupplyChain(demand=demand, shortage_cost=shortage_cost, stages=stages, **settings)
    return chain.build(Objective(), [chain])


def by_stage(found, metric):
    return [
        value for (name, who), value in found.metrics.items() if name == metric and who != "market"
    ]


def optimum(market):
    return [market.optimal_policy(stage) for stage in range(len(market.roles))]


# From stockpyl's ssm_serial.optimize_base_stock_levels, with tails cut at 1e-10.
@pytest.mark.parametrize(
    ("holding", "leads", "mean", "shortage", "levels", "cost"),
    [
        ([2, 1], [1, 1], 5, 9, [8, 13], 14.113947),
        ([7, 4, 2], [1, 1, 2], 5, 37.12, [9, 15, 26], 72.046741),
        ([1, 0.75, 0.5, 0.25], [2, 1, 3, 1], 2, 19, [9, 12, 20, 21], 12.949634),
    ],
)
def test_the_optimum_agrees_with_stockpyl(holding, leads, mean, shortage, levels, cost):
    demand = {"distribution": "poisson", "mean": mean}
    found = build(holding, leads, demand=demand, shortage_cost=shortage).solve()
    assert by_stage(found, "echelon_base_stock") == levels
    assert found.metrics["optimal_cost", "market"] == pytest.approx(cost, rel=1e-6)


@given(
    holding=st.lists(st.sampled_from([0.5, 1, 2, 3]), min_size=3, max_size=3),
    leads=st.tuples(st.integers(1, 2), st.integers(0, 1), st.integers(0, 1)),
    shortage=st.sampled_from([0.2, 1, 9]),
)
def test_no_base_stocks_beat_the_optimum_even_where_upstream_stock_is_dearer(
    holding, leads, shortage
):
    market = build(holding, leads, shortage_cost=shortage)
    design = market.design
    costs = [
        design.chain_cost(*stock_and_backlog(design.exposures, np.array(stocks)))
        for stocks in product(range(10), range(5), range(4))
    ]
    assert market.optimal_cost == pytest.approx(min(costs))


def test_no_stage_gains_by_leaving_its_selfish_base_stock():
    design = build([2, 1, 0.5], [1, 2, 1], costs="own", information="local").design
    settled = design.own_costs(*stock_and_backlog(design.exposures, design.selfish_stocks))
    for stage, stock in product(range(3), range(12)):
        stocks = design.selfish_stocks.copy()
        stocks[stage] = stock
        costs = design.own_costs(*stock_and_backlog(design.exposures, stocks))
        assert costs[stage] >= settled[stage] - 1e-12


@pytest.mark.parametrize("information", ["echelon", "local"])
@pytest.mark.parametrize("delays", [[0, 0], [1, 0], [0, 1]])
def test_playing_the_optimal_base_stocks_costs_what_the_recursion_says(information, delays):
    market = build([2, 1], [1, 2], delays, information=information, lot_size=0.5, demand=HALVES)
    found, solved = market.grade(optimum(market)), market.solve()
    assert not found.notes
    assert found.metrics["optimality_gap", "market"] == 0
    for metric in ("stock", "backlog", "own_cost"):
        assert by_stage(found, metric) == pytest.approx(by_stage(solved, f"optimal_{metric}"))
    assert by_stage(found, "bullwhip_ratio") == pytest.approx([1, 1])


@given(
    information=st.sampled_from(["echelon", "local", "stock"]),
    leads=st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 3)),
    delays=st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 2)),
    seed=st.integers(0, 99),
)
def test_any_replay_is_the_plain_game_on_one_calendar(information, leads, delays, seed):
    try:
        market = build([3, 2, 1], leads, delays, information=information)
    except InputError:
        assume(False)
    role, rng = market.roles[0], np.random.default_rng(seed)
    policies = [rng.integers(role.allowed) for _ in range(3)]
    table = market.replay(policies, seed, 60)
    order, stock, backlog = (
        [table[f"{part}[S{n}]"] for n in range(3)] for part in ("order", "stock", "backlog")
    )
    backlog.append(0 * backlog[0])  # the source owes nothing
    asked = [table["demand"], *(order[n].shift(delays[n]) for n in range(3))]
    shipped = [asked[n + 1] - backlog[n + 1].diff() for n in range(3)]

    def recent(flow, periods):
        return sum(flow.shift(age) for age in range(periods))

    below = -backlog[0]
    for n in range(3):
        net = stock[n] - backlog[n]
        assert (net.diff() == shipped[n].shift(leads[n]) - asked[n])[10:].all()
        assert (stock[n] * backlog[n] == 0).all()
        below = below + stock[n] + recent(shipped[n], leads[n])
        awaited = recent(order[n], delays[n]) + backlog[n + 1] - order[n]
        local = net + recent(shipped[n], leads[n]) + awaited
        seen = {"echelon": below + awaited, "local": local, "stock": net}[information][10:]
        rows = np.searchsorted(market.levels[:-1], seen)
        assert role.label(rows, policies[n][rows]).tolist() == order[n][10:].tolist()


@pytest.mark.parametrize("share", [0.5, 1.3])
def test_partial_adjustment_has_the_bullwhip_of_its_closed_form(share):
    demand = {"distribution": "normal", "mean": 100, "std": 15}
    market = build([1], [3], demand=demand)
    found = market.grade([market.rules_of_thumb(0)["adjustment"](share)])
    assert found.metrics["bullwhip_ratio", "S0"] == pytest.approx(share / (2 - share), rel=0.03)


def test_simulated_grading_agrees_with_the_exact_cost_of_other_base_stocks():
    market = build([3, 2, 1], [4, 4, 4], information="local")
    stocks = market.design.optimal_stocks + np.array([2, -1, 1])
    found = market.grade([market.rules_of_thumb(0)["base_stock"](stock) for stock in stocks])
    exact = market.design.chain_cost(*stock_and_backlog(market.design.exposures, stocks))
    assert "simulated" in found.notes[0]
    assert found.metrics["policy_cost", "market"] == pytest.approx(exact, rel=0.005)


def test_the_beer_game_shows_what_selfishness_secrecy_and_forgetting_cost():
    summary = marketsim.run("beer-game", {"replications": 1}, workers=1).summary
    means = summary[summary["subject"] == "market"].pivot(index="metric", columns="case")["mean"]
    base = means.columns.difference(["one team", "one team, sales shared", "orders forgotten"])[0]
    costs = means.loc[
        "policy_cost", ["one team, sales shared", "one team", base, "orders forgotten"]
    ]
    assert costs.is_monotonic_increasing
    assert means.loc["optimality_gap", "one team, sales shared"] < 0.01
    assert costs[base] == pytest.approx(means.loc["selfish_cost", base], rel=0.05)


def test_stages_are_mesa_agents_that_speak_of_stock_and_orders():
    model = marketsim.model("supply-chain", {"market.costs": "own"})
    model.run_for(50)
    retailer = model.agent("Retailer")
    before = retailer.position
    model.step()
    assert retailer.position == before + retailer.order - model.outcomes["demand"]
    assert retailer.cost == 2 * retailer.stock + 9 * retailer.backlog


def test_a_history_gives_the_demand_of_its_frequencies():
    history = build([2, 1], [1, 1], demand=[0, 0, 0, 1, 1, 1, 1, 1, 3, 3])
    assert history.optimal_cost == pytest.approx(build([2, 1], [1, 1]).optimal_cost)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"leads": [0, 1]}, "S0 orders after it meets demand"),
        ({"leads": [1, 0], "information": "local"}, "S1 orders after"),
        ({"leads": [1, 1], "delays": [3, 0]}, "shorten the `order_delay` of S0"),
        ({"leads": [1, -1]}, "lead_time"),
        ({"leads": [1, 1], "demand": 0}, "always 0"),
        ({"leads": [50, 50], "demand": 5000}, "lot_size"),
    ],
)
def test_a_chain_that_cannot_be_played_is_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        build([2, 1], **arguments)
