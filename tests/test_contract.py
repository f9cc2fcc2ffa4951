"""What holds for every market and every rule. Markets are taken from the shipped scenarios."""

import pickle
import tomllib
from functools import cache

import numpy as np
import pandas as pd
import pytest

import marketsim
from marketsim.engine.decision import DecisionMarket
from marketsim.engine.model import MarketModel
from marketsim.engine.replay import roll_out
from marketsim.experiments.files import shipped
from marketsim.learning.rules import RULES
from marketsim.markets import MARKETS

SCENARIOS = {name: tomllib.loads(path.read_text("utf-8")) for name, path in shipped().items()}
PERIODS, EPISODES = 3_000, 200
ROLL_OUTS, WARM_UP = 20, 500

# Rules are tried in the maze, unless they need something else.
RULE_SETTINGS = {
    "fixed": ("slippery-maze", {"action": "up"}),
    "imitate-best": ("cournot", {}),
}


def shortened(name):
    """The changes that make a scenario a quick one."""
    scenario = SCENARIOS[name]
    if "episodes" in scenario:
        return {"episodes": min(scenario["episodes"], EPISODES), "replications": 2}
    cases = {name: with_early_events(case) for name, case in scenario.get("cases", {}).items()}
    return {
        "periods": min(scenario.get("periods", PERIODS), PERIODS),
        "replications": 2,
        "events": with_early_events(scenario).get("events", []),
        "cases": cases,
    }


def with_early_events(keys):
    events = enumerate(keys.get("events", []), 1)
    early = [event | {"period": 100 * number} for number, event in events]
    return keys | ({"events": early} if early else {})


@cache
def plan_of(name):
    if name in SCENARIOS:
        return marketsim.model(name, shortened(name)).plan
    rule = name.removeprefix("rule ")
    scenario, settings = RULE_SETTINGS.get(rule, ("slippery-maze", {}))
    changes = shortened(scenario) | {"learner": {"rule": rule, **settings}}
    return marketsim.model(scenario, changes).plan


def state_of(model):
    simulation, memory = model.simulation, model.simulation.memory
    arrays = memory.agents, memory.rows, memory.values, memory.spare, simulation.world.state
    return [array.tobytes() for array in arrays]


def played(name, periods, replication=0):
    model = MarketModel(plan_of(name), replication)
    model.run_for(periods)
    return model


everything = pytest.mark.parametrize("name", [*SCENARIOS, *(f"rule {rule}" for rule in RULES)])


def test_every_market_has_a_shipped_scenario():
    assert {scenario["market"]["kind"] for scenario in SCENARIOS.values()} == set(MARKETS)


@everything
def test_stepping_equals_the_compiled_run(name):
    stepped = MarketModel(plan_of(name))
    for _ in range(400):
        stepped.step()
    assert state_of(stepped) == state_of(played(name, 400))
    assert state_of(stepped) != state_of(played(name, 400, replication=1))


@everything
def test_a_pickled_model_resumes(name):
    copy = pickle.loads(pickle.dumps(played(name, 150)))
    copy.run_for(250)
    assert state_of(copy) == state_of(played(name, 400))


@everything
def test_a_replication_does_not_depend_on_those_before_it(name):
    used = MarketModel(plan_of(name))
    used.replicate(2)
    again, fresh = used.replicate(1), MarketModel(plan_of(name)).replicate(1)
    np.testing.assert_equal(again.findings.metrics, fresh.findings.metrics)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_shipped_scenario_runs_and_gives_the_same_numbers_on_two_workers(name, tmp_path):
    ends = {key: values[-2:] for key, values in SCENARIOS[name].get("sweep", {}).items()}
    changes = shortened(name) | {"sweep": ends}
    results = marketsim.run(name, changes, workers=2, out=tmp_path / "results")
    assert results.failures.empty
    assert list((tmp_path / "results").rglob("*.png"))
    pd.testing.assert_frame_equal(results.summary, marketsim.run(name, changes, workers=1).summary)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_simulated_mean_agrees_with_the_exact_value(name):
    model = played(name, PERIODS)
    market, policies = model.simulation.final, model.simulation.policies()
    if isinstance(market, DecisionMarket):
        # Half at random, so that episodes end and every part of the rule is met.
        policies = [half_random(market, policies[0])]
        exact = [market.value(policies[0])]
    else:
        exact = mean_rewards(market, market.grade(policies).metrics)
    draws = np.array([simulated(market, policies, seed) for seed in range(ROLL_OUTS)])
    error = draws.std(axis=0, ddof=1) / np.sqrt(ROLL_OUTS)
    unseen = 1e-5 * np.abs(exact).max() + 1e-9  # rewards too rare for the roll-outs to meet
    assert (abs(draws.mean(axis=0) - exact) <= 5 * error + 0.002 * np.abs(exact) + unseen).all()


def mean_rewards(market, metrics):
    if ("profit", market.names[0]) in metrics:
        return [metrics["profit", agent] for agent in market.names]
    if market.design.shared:
        return [-metrics["policy_cost", "market"] / len(market.names)] * len(market.names)
    return [-metrics["own_cost", agent] for agent in market.names]


def half_random(market, policy):
    allowed = np.tile(market.roles[0].allowed, market.objective.horizon or 1)
    if policy.dtype.kind != "f":
        policy = np.concatenate([np.arange(n) == a for n, a in zip(allowed, policy, strict=True)])
    return (policy + np.repeat(1 / allowed, allowed)) / 2


def simulated(market, policies, seed):
    """One estimate of each agent's value."""
    log, discount = roll_out(market, policies, PERIODS, seed), market.objective.discount
    if market.episodic or market.objective.horizon:
        steps = np.arange(PERIODS) - np.searchsorted(log.episodes, log.episodes)
        weights = (1 if discount is None else discount) ** steps * (log.episodes < log.episodes[-1])
        return weights @ log.rewards / log.episodes[-1]
    if discount is not None and isinstance(market, DecisionMarket):
        return discount ** np.arange(PERIODS) @ log.rewards
    return log.rewards[WARM_UP:].mean(axis=0)
