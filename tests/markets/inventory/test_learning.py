import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import marketsim
from marketsim.figures.style import figure_of

LOST_SALES = {
    "kind": "inventory",
    "demand": {"distribution": "poisson", "mean": 5},
    "lead_time": 2,
    "holding_cost": 1,
    "shortage_cost": 9,
}


def run(market=(), **scenario):
    scenario = {"replications": 1, "periods": 1_000, "market": LOST_SALES | dict(market)} | scenario
    return marketsim.run(scenario, workers=1)


def mean(results, metric):
    return results.summary.set_index("metric").loc[metric, "mean"]


def test_default_q_learning_comes_within_one_percent():
    assert 0 <= mean(run(periods=10_000_000), "optimality_gap") < 0.01


def test_an_event_is_graded_by_the_last_regime_within_bounds_for_both(solve):
    events = [{"period": 500, "set": {"market.demand.mean": 8}}]
    wanted = solve(lead_time=2, demand={"distribution": "poisson", "mean": 8})["optimal_cost"]
    assert mean(run(events=events), "optimal_cost") == pytest.approx(wanted)


def test_the_manager_keeps_account_of_its_stock():
    model = marketsim.model({"periods": 50, "market": LOST_SALES})
    (manager,) = model.agents
    orders = [0, 0]
    for _ in range(50):
        before = manager.stock
        model.step()
        orders.append(manager.order)
        assert manager.sales == min(before, manager.demand)
        assert (manager.stock, manager.on_order) == (
            before - manager.sales + orders[-2],
            orders[-1],
        )
        assert manager.reward == -(before - manager.sales) - 9 * (manager.demand - manager.sales)


@pytest.fixture(scope="module")
def censored(build):
    terms = {"holding_cost": 0.1, "shortage_cost": 7.3, "order_cost": 0.7, "waste_cost": 1.1}
    kinds = {"lead_time": 0}, {"lead_time": 2}, {"shelf_life": 2, "lead_time": 1}
    return [build(sees_lost_demand=False, **terms, **kind) for kind in kinds]


@given(st.integers(0, 2), st.integers(0, 10**6), st.integers(0, 10**6), st.integers(0, 30))
def test_lost_demand_changes_nothing_that_the_manager_sees(censored, kind, place, choice, demand):
    market = censored[kind]
    rule, allowed = market.dynamics, market.roles[0].allowed
    shop = market.data._replace(places=market.data.places.view(np.recarray))
    state = np.array([place % len(allowed)])
    actions = np.array([choice % allowed[state[0]]])

    def seen(shock):
        following, rewards, outcomes = np.zeros(1, int), np.zeros(1), np.zeros(6)
        rule.settle(shop, state, actions, shock, following, rewards, outcomes)
        true = rewards[0]
        rule.perceive(shop, state, actions, shock, rewards, None)
        assert rewards[0] == pytest.approx(true + 7.3 * shock)
        return following[0], rewards[0], outcomes[1]

    sales = min(demand, rule.sight(shop, state, actions))
    assert seen(demand) == seen(sales)
    assert seen(demand)[2] == sales


@pytest.mark.parametrize("terms", [{"order_cost": 25}, {"order_cost": 500}, {"unit_cost": 10}])
def test_no_optimal_order_is_ruled_out(build, terms):
    market = build(lead_time=1, **terms)
    optimal = market.roles[0].first_pair[:-1] + market.optimal_policy()
    assert len(market.dominated()) > 0
    assert not np.isin(optimal, market.dominated()).any()


def test_a_manager_with_nothing_must_order(build):
    market = build(lead_time=2)
    assert market.roles[0].first_pair[market.start_numbers[0]] in market.dominated()


def test_rules_of_thumb_order_what_they_say(build):
    market = build(lead_time=2, case_pack=2, current_rule={"base_stock": 30})
    rules, position = market.rules_of_thumb(), market.observations()["position"].to_numpy()
    for policy, orders in (
        (rules["current_rule"](), np.maximum(30 - position + position % 2, 0)),
        (rules["min_max"]([7, 20]), (position <= 7) * (20 - position + position % 2)),
    ):
        np.testing.assert_array_equal(market.orders(policy), orders)
    assert set(market.orders(rules["constant_order"](4))[position < 20]) == {4}


def test_a_rule_that_the_bounds_cut_short_is_noted(build):
    market = build(lead_time=2)
    rule = market.rules_of_thumb()["base_stock"]
    assert "held to them" in str(market.grade([rule(60)]).notes)
    assert not market.grade([rule(19)]).notes


@pytest.mark.parametrize(
    "market",
    [
        {},
        {"shelf_life": 3, "lead_time": 1, "stock": [1, 0, 4]},
        {"unmet_demand": "backordered", "order_days": ["Mon", "Fri"]},
        {"demand": [3, 5, 0, 8] * 20, "lead_time": 0, "shortage_cost": None, "fill_rate": 0.9},
    ],
)
def test_every_figure_draws_and_the_finding_has_the_gap(market):
    results = run(market)
    view, presentation = results.views()[0][1], results.presentation
    charts = [panel.of(view) for panel in presentation.panels if panel.suits(view)]
    assert all(axes.has_data() for axes in figure_of(charts).axes)
    assert {"policy", "replay"} <= {chart.name for chart in charts}
    assert "final policy" in presentation.finding(view)
    assert all(presentation.metric(name).definition for name in results.summary["metric"])
