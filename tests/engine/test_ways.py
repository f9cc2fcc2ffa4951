"""Being told, watching, deduction and induction, and what each may know."""

import numpy as np
import pytest
from scipy.stats import poisson

import marketsim
from marketsim.engine.model import MarketModel

DEDUCING, INDUCING = {"deduce": "states"}, {"induce": "model"}
OWNERS = [("A", 60, 10), ("B", 50, 20), ("C", 40, 35)]
POOL = {
    "kind": "electricity",
    "units": [
        {"name": name, "capacity": size, "marginal_cost": cost} for name, size, cost in OWNERS
    ],
    "demand": [70, 100, 120, 140],
    "demand_bands": 2,
    "markups": [0, 0.5, 1, 3],
    "price_cap": 100,
}


def shop(learner, periods=3_000, **changes):
    rule = {"rule": "q-learning"} | learner
    return marketsim.model("inventory", {"learner": rule, "periods": periods} | changes)


def gap(model):
    model.run_model()
    return model.grade().metrics["optimality_gap", "market"]


def living_through(plan, demands):
    """What is learned from these demands, and the periods in which the shelf ran empty."""
    plan.market.series = demands
    model, emptied = MarketModel(plan), []
    [manager] = model.agents
    for _ in demands:
        stock = manager.stock
        model.step()
        emptied.append(manager.sales == stock)
    return model.simulation.memory.values.tobytes(), np.array(emptied)


@pytest.mark.parametrize("way", [DEDUCING, INDUCING], ids=str)
@pytest.mark.parametrize("sees", [False, True])
def test_demand_that_was_not_seen_changes_no_update(way, sees):
    plan = shop(way, 200, **{"market.sees_lost_demand": sees}).plan
    demands = np.random.default_rng(0).poisson(5, 200)
    values, emptied = living_through(plan, demands)
    assert emptied.sum() >= 5
    assert (living_through(plan, demands + 2 * emptied)[0] != values) == sees


@pytest.mark.parametrize("way", [DEDUCING, INDUCING], ids=str)
def test_a_few_thousand_periods_are_enough_for_one_who_reasons(way):
    assert gap(shop(way)) < 0.01 < 0.1 < gap(shop({}))


def test_induction_from_sales_does_not_take_them_for_demand():
    assert gap(shop(INDUCING, **{"market.sees_lost_demand": False})) < 0.01


def test_induction_plans_as_the_solver_does_on_the_demands_seen():
    demands = np.repeat(np.arange(13), np.round(200 * poisson.pmf(np.arange(13), 5)).astype(int))
    model = shop(INDUCING, len(demands), **{"market.demand": demands.tolist()})
    model.plan.market.series = np.random.default_rng(0).permutation(demands)
    assert gap(MarketModel(model.plan)) == pytest.approx(0, abs=1e-6)


def test_induction_starts_afresh_after_an_event():
    event = {"period": 3_000, "set": {"market.demand.mean": 2}}
    assert gap(shop(INDUCING, 5_000, events=[event])) < 0.01


def test_good_advice_is_kept_and_bad_advice_is_outgrown():
    assert gap(shop({"advice": "optimal"}, 20_000)) < 0.02
    assert gap(shop({"advice": {"base_stock": 12}}, 100)) > 0.5
    assert gap(shop({"advice": {"base_stock": 12}}, 10_000_000)) < 0.02


def test_exploration_stays_within_its_rail_and_off_forbidden_orders():
    model = shop({"advice": {"base_stock": 19}, "evidence": 10**9, "explore_within": 1})
    [manager], strays = model.agents, set()
    for _ in range(1_000):
        advised = max(19 - manager.position, 0)
        model.step()
        strays |= {manager.order - advised} if 2 <= advised <= 6 else set()
    assert strays == {-1, 0, 1}
    model = shop({"forbidden": [4, 5], "epsilon": 1})
    [manager], orders = model.agents, set()
    for _ in range(1_000):
        model.step()
        orders.add(manager.order)
    assert orders & {3, 4, 5, 6} == {3, 6}


def test_a_log_teaches_as_living_it_would():
    teacher = shop({})
    log = teacher.market.replay([teacher.plan.tasks[0].named_policy("uniform")], 1, 50)
    model = shop({"observe": log, "step_size": 0.5}, discount=0.9)
    keys = list(model.market.observations(0))
    [blank] = shop({"step_size": 0.5}, discount=0.9).agents
    values = blank.action_values.set_index([*keys, "order"])["value"].dropna().sort_index()
    states = list(log[keys].itertuples(index=False, name=None))
    for state, onward, order, cost in zip(
        states, states[1:], log["order"], log["cost"], strict=False
    ):
        if (*state, order) in values.index:
            target = -cost + 0.9 * values[onward].max()
            values[*state, order] += 0.5 * (target - values[*state, order])
    [manager] = model.agents
    read = manager.action_values.set_index([*keys, "order"])["value"]
    assert (values != 0).sum() > 20
    np.testing.assert_allclose(read[values.index], values)


def test_what_others_did_beyond_the_guard_rails_is_passed_over():
    log = [{"stock": 0, "due_in_1": 0, "position": 0, "order": 4, "cost": 45}] * 3
    model = shop({"observe": log, "forbidden": [4], "step_size": 0.5}, discount=0.9)
    assert not np.isnan(model.simulation.memory.values).any()
    watcher = {"rule": "bandit", "observe": True, "advice": 5, "forbidden": [10]}
    model = cournot(watcher, {"firm 2": {"rule": "fixed", "action": 10}})
    assert not np.isnan(model.simulation.memory.values).any()


def cournot(learner, agents=None):
    changes = {"learner": learner, "agents": agents or {}, "periods": 2_000}
    model = marketsim.model("cournot", changes)
    model.run_model()
    return model


def test_deducing_actions_gives_what_each_would_have_earned():
    rival = {"firm 2": {"rule": "fixed", "action": 10}}
    model = cournot({"rule": "bandit", "deduce": "actions"}, rival)
    quantities = np.arange(41)
    profits = quantities * (np.maximum(40 - 10 - quantities, 0) - 4)
    np.testing.assert_allclose(model.agent("firm 1").action_values["value"], profits, atol=1e-9)


def test_a_watcher_learns_of_an_action_that_only_its_rival_tried():
    others = [quantity for quantity in range(41) if quantity not in (5, 10)]
    watcher = {"rule": "bandit", "observe": True, "epsilon": 0, "advice": 5, "evidence": 10**9}
    model = cournot(watcher, {"firm 2": {"rule": "fixed", "action": 10}})
    values = model.agent("firm 1").action_values["value"]
    assert values[[5, 10]].tolist() == pytest.approx([5 * 21, 10 * 21])
    assert not values[others].any()


def test_imitating_the_best_drives_output_to_the_competitive_level():
    results = marketsim.run(
        "cournot", {"learner": {"rule": "imitate-best"}, "periods": 50_000, "replications": 10}
    )
    [total] = results.summary.query("metric == 'total_quantity'")["mean"]
    assert total == pytest.approx(36, abs=2)


def test_a_generator_that_induces_finds_its_best_response():
    scenario = {
        "market": POOL | {"publishes_offers": True},
        "learner": {"rule": "follow", "policy": "uniform"},
        "agents": {"A": {"rule": "bandit", **INDUCING}},
        "periods": 2_000,
    }
    model = marketsim.model(scenario)
    model.run_model()
    metrics = model.grade().metrics
    assert metrics["exploitability", "A"] < 0.002 < metrics["exploitability", "B"]


@pytest.mark.parametrize(
    ("scenario", "way", "cause"),
    [
        ({"market": POOL}, {"deduce": "actions"}, "publishes_offers"),
        ({"market": POOL}, INDUCING, "publishes_offers"),
        ({"market": POOL}, {"observe": True}, "publishes_offers"),
        ("testbed", {"deduce": "actions"}, "only what the arm"),
        ("cournot", DEDUCING, "needs a lone agent"),
        ("inventory", {"observe": True}, "nobody to watch"),
    ],
)
def test_a_way_that_needs_what_the_agent_cannot_see_is_refused(scenario, way, cause):
    with pytest.raises(marketsim.InputError, match=cause):
        marketsim.model(scenario, {"learner": {"rule": "bandit", **way}})
