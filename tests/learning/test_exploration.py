import numpy as np
import pytest
from numpy.testing import assert_allclose

import marketsim
from marketsim import InputError

MEANS = np.array([0.0, 1.0, 3.0, 2.5, -1.0])


def bandit(learner, means=MEANS, **top):
    market = {"kind": "testbed", "means": list(means), "noise": 0}
    model = marketsim.model({"market": market, "learner": learner, "periods": 1_000} | top)
    return model, model.agent("agent")


def arms_pulled(model, agent, count):
    return [model.step() or agent.action for _ in range(count)]


@pytest.mark.parametrize(
    ("learner", "weights"),
    [
        ({"epsilon": 0.5}, [1, 1, 6, 1, 1]),
        ({"epsilon": 0.6, "forbidden": [1, 3]}, [0, 1, 0, 3, 1]),
        ({"epsilon": 0.6, "explore_within": 1}, [0, 1, 3, 1, 0]),
        ({"temperature": 1.5}, np.exp(MEANS / 1.5)),
        ({"temperature": 1.5, "explore_within": 1}, np.exp(MEANS / 1.5) * [0, 1, 1, 1, 0]),
    ],
)
def test_play_and_the_exploring_policy_have_the_stated_chances(learner, weights):
    model, agent = bandit(learner)
    model.run_for(2_000)
    before = agent.mind.visits.copy()
    model.run_for(200_000)
    chances = np.divide(weights, np.sum(weights))
    assert_allclose((agent.mind.visits - before) / 200_000, chances, atol=0.005)
    assert_allclose(agent.rule.exploring_policy(agent.mind), chances)


def test_equal_values_are_played_equally_often():
    model, agent = bandit({"epsilon": 0, "initial_value": 1}, [1, 1, 0, 1])
    model.run_for(30_000)
    assert_allclose(agent.mind.visits / 30_000, [1 / 3, 1 / 3, 0, 1 / 3], atol=0.015)
    assert_allclose(agent.rule.exploring_policy(agent.mind), [1 / 3, 1 / 3, 0, 1 / 3])


def test_ucb_tries_every_arm_and_then_the_highest_bound():
    pulled = arms_pulled(*bandit({"confidence": 2}), 300)
    assert sorted(pulled[:5]) == [1, 2, 3, 4, 5]
    for period in range(5, 300):
        bounds = MEANS + 2 * np.sqrt(np.log(period + 1) / np.bincount(pulled[:period])[1:])
        assert pulled[period] == bounds.argmax() + 1


def test_optimistic_first_values_make_a_greedy_learner_try_everything():
    pulled = arms_pulled(*bandit({"epsilon": 0, "initial_value": 10}), 8)
    assert (sorted(pulled[:5]), pulled[5:]) == ([1, 2, 3, 4, 5], [3, 3, 3])


def test_random_first_values_follow_their_distribution_and_the_replication():
    first = {"distribution": "uniform", "low": 2, "high": 4}
    model, agent = bandit({"initial_value": first}, np.zeros(2_000))
    values = agent.mind.values.copy()
    assert_allclose(np.quantile(values, [0, 0.5, 1]), [2, 3, 4], atol=0.08)
    model.reset(1)
    assert not (agent.mind.values == values).any()


def test_behind_a_guard_rail_play_climbs_by_small_steps_though_untried_actions_look_better():
    costs = -10 - np.abs(np.arange(40) - 7.0)
    model, agent = bandit({"epsilon": 0.5, "explore_within": 2}, costs)
    pulled = [agent.mind.greedy().item() + 1]
    for _ in range(600):
        model.step()
        assert np.abs(np.subtract(pulled, agent.action)).min() <= 2
        pulled.append(agent.action)
    assert agent.policy["arm"].item() == 8
    assert len(set(pulled)) < 40


def test_forbidding_every_action_is_refused():
    with pytest.raises(InputError, match="without any action"):
        bandit({"forbidden": [1, 2, 3, 4, 5]})
