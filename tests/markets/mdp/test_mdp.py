import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from quantecon.markov import DiscreteDP

import marketsim
from marketsim import InputError

MACHINE = """state,action,next_state,probability,reward
good,run,good,0.7,10
good,run,worn,0.3,10
worn,run,worn,1,4
worn,repair,good,1,-5
"""


@pytest.fixture
def solved(tmp_path):
    def solve(text=MACHINE, source="transitions", top=(), **market):
        (tmp_path / "table.csv").write_text(text)
        market |= {"kind": "mdp", source: tmp_path / "table.csv"}
        return marketsim.solve({"market": market} | dict(top))

    return solve


def mean(results, metric="optimal_value"):
    return results.summary.set_index("metric")["mean"][metric]


def test_repairing_earns_its_renewal_rate(solved):
    results = solved()
    assert mean(results) == pytest.approx((10 - 0.3 * 5) / 1.3)
    assert list(results.policies["action"]) == ["run", "repair"]


def test_a_table_of_costs_is_reported_as_costs(solved):
    assert mean(solved(MACHINE.replace("reward", "cost")), "optimal_cost") == pytest.approx(4)


def test_a_shuffled_table_has_the_values_that_quantecon_finds():
    rng = np.random.default_rng(3)
    chances, rewards = rng.dirichlet(np.ones(12), (12, 3)), rng.normal(size=(12, 3, 12))
    table = pd.DataFrame(list(np.ndindex(12, 3, 12)), columns=["state", "action", "next_state"])
    table = table.assign(probability=chances.ravel(), reward=rewards.ravel())
    market = {"kind": "mdp", "transitions": table.sample(frac=1, random_state=1)}
    ours = marketsim.solve({"market": market, "discount": 0.9}).policies
    theirs = DiscreteDP((chances * rewards).sum(axis=2), chances, 0.9).solve()
    assert_allclose(ours["value"], theirs.v, atol=1e-8)
    assert list(ours["action"]) == list(theirs.sigma)


def test_terminal_states_end_an_episode_and_starts_can_be_mixed(solved):
    text = "state,next_state,probability,reward\n1,2,1,1\n2,2,0.5,1\n2,done,0.5,1\n"
    assert mean(solved(text, terminal=["done"], start={"1": 3, "2": 1})) == pytest.approx(2.75)
    assert mean(solved(text, terminal=["done"], start=2)) == pytest.approx(2)


def test_a_forecast_at_a_lag_is_a_power_of_the_transition_matrix(solved):
    chain = "state,next_state,probability,reward\na,a,0.9,0\na,b,0.1,1\nb,a,0.4,0\nb,b,0.6,1\n"
    values = solved(chain, forecast_lag=5).policies.set_index(["periods_ahead", "state"])["value"]
    for lag in range(1, 6):
        assert_allclose(values[lag], np.linalg.matrix_power([[0.9, 0.1], [0.4, 0.6]], lag)[:, 1])


def test_successive_predictions_forecast_better_than_outcomes():
    summary = marketsim.run("forecast", {"replications": 30}, workers=1).summary
    errors = summary[summary["metric"] == "value_error"].set_index("learner.rule")
    assert errors["ci_high"]["td"] < errors["ci_low"]["monte-carlo"]


def test_a_history_gives_the_model_of_its_frequencies(solved):
    log = "state,reward\ndry,0\ndry,0\ndry,0\nwet,6\ndry,0\nwet,6\ndry,0\nhail,1\nfog,1\n"
    assert mean(solved(log, "history")) == pytest.approx(2)


def test_gymnasiums_cliff_takes_thirteen_steps():
    market = {"kind": "mdp", "gymnasium": "CliffWalking-v1"}
    assert mean(marketsim.solve({"market": market})) == pytest.approx(-13)


@pytest.mark.parametrize(
    ("text", "market", "reason"),
    [
        (MACHINE.replace("0.3", "0.2"), {}, "row 2: for state 'good', action 'run'.* sums to 0.9"),
        (MACHINE + "worn,run,worn,1,4\n", {}, "row 6 repeats row 4"),
        (MACHINE.replace("run,worn,0.3", "run,wron,0.3"), {}, "row 3 .*Did you mean 'worn'"),
        (MACHINE.replace("0.7", "-0.7"), {}, "row 2.*between 0 and 1"),
        (MACHINE.replace("repair", ""), {}, "row 5 has no `action`"),
        (MACHINE.replace("reward", "gain"), {}, "no rewards"),
        (MACHINE, {"start": "new"}, "no state 'new'"),
        (MACHINE, {"terminal": ["scrap"]}, "no row leads to"),
        (MACHINE, {"forecast_lag": 10**12}, "the limit"),
        (MACHINE, {"gymnasium": "Taxi-v3"}, "give one of"),
    ],
)
def test_a_wrong_table_is_refused_with_the_row_named(solved, text, market, reason):
    with pytest.raises(InputError, match=reason):
        solved(text, **market)


@pytest.mark.parametrize(
    ("market", "reason"),
    [
        ({"gymnasium": "FrozenLake"}, "Did you mean 'FrozenLake-v1'"),
        ({"gymnasium": "json:FrozenLake-v1"}, "no environment"),
        ({"gymnasium": "CartPole-v1"}, "no table of transitions"),
        ({"gymnasium": "FrozenLake-v1", "options": {"slippery": True}}, "cannot be made"),
    ],
)
def test_only_a_registered_environment_with_a_table_is_read(market, reason):
    with pytest.raises(InputError, match=reason):
        marketsim.solve({"market": {"kind": "mdp"} | market})
