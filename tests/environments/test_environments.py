import copy
import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest

import marketsim
from marketsim import InputError
from marketsim.environments import gymnasium_env, pettingzoo_env

pytest.importorskip("pettingzoo")


def row(state, action, following, reward):
    keys = "state", "action", "next_state", "reward", "probability"
    return dict(zip(keys, (state, action, following, reward, 1), strict=True))


# Staying at home earns 1 a period. Going out and back earns 0 and then 6, or 3 a period.
ERRAND = {
    "market": {
        "kind": "mdp",
        "start": "home",
        "transitions": [
            row("home", "stay", "home", 1),
            row("home", "go", "away", 0),
            row("away", "return", "home", 6),
        ],
    }
}
CLIFF = {"sweep": {}}
DUOPOLY = {
    "discount": 0.9,
    "market": {
        "kind": "oligopoly",
        "competition": "price",
        "firms": 2,
        "marginal_cost": 0,
        "demand": {"kind": "linear", "intercept": 1, "slope": 1},
        "actions": [0.25, 0.5],
    },
}


def walk(env, seed, steps=200):
    seen = [env.reset(seed=seed)[0]]
    for step in range(steps):
        seen += env.step(step % 3 // 2)[:2]
    return seen


def test_steps_follow_the_table_of_transitions():
    env = gymnasium_env(ERRAND, max_steps=3)
    names = env.observations["state"]
    seen, info = env.reset(seed=0)
    assert (names[seen], env.actions()) == ("home", ["stay", "go"])
    played = []
    for action in (0, 1, 0):
        seen, reward, ended, cut, info = env.step(action)
        played.append((names[seen], reward, ended, cut, info["action_mask"].tolist()))
    assert played == [
        ("home", 1, False, False, [1, 1]),
        ("away", 0, False, False, [1, 0]),
        ("home", 6, False, True, [1, 1]),
    ]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_a_cut_shows_the_state_that_play_had_reached():
    env = gymnasium_env(ERRAND, max_steps=1)
    env.reset(seed=0)
    assert env.observations["state"][env.step(1)[0]] == "away"
    assert env.observations["state"][env.reset()[0]] == "home"


def test_an_action_that_is_not_allowed_plays_the_last_that_is_in_steps_and_in_grades():
    env = gymnasium_env(ERRAND)
    env.reset(seed=0)
    assert [env.step(1)[1] for _ in range(4)] == [0, 6, 0, 6]
    assert env.grade(lambda seen: 1).loc["market", "policy_value"] == pytest.approx(3)


def test_the_cliff_pays_what_gymnasiums_own_cliff_pays():
    ours, theirs = gymnasium_env("cliff", CLIFF), gymnasium.make("CliffWalking-v1")
    ours.reset(seed=0), theirs.reset(seed=0)
    moves = ["up", "right", "down", "left"]
    drifting = np.random.default_rng(0).choice(4, 3000, p=[0.3, 0.4, 0.2, 0.1]).tolist()
    endings = 0
    for move in drifting:
        _, reward, ended, _, _ = ours.step(ours.actions().index(moves[move]))
        assert (reward, ended) == theirs.step(move)[1:3]
        if ended:
            endings += 1
            ours.reset(), theirs.reset()
    assert endings > 3


def test_a_seed_fixes_the_shocks():
    env = gymnasium_env("machine-repair")
    assert walk(env, 1) == walk(env, 1) != walk(env, 2)


def test_steps_average_to_the_exact_value():
    env = gymnasium_env("machine-repair", max_steps=10**6)
    env.reset(seed=0)
    mean = np.mean([env.step(0)[1] for _ in range(40_000)])
    assert mean == pytest.approx(env.grade(lambda seen: 0).loc["market", "policy_value"], rel=0.04)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_as_the_original_does(duplicate):
    env = gymnasium_env("machine-repair")
    walk(env, 3, 10)
    twin = duplicate(env)
    actions = [0, 0, 1] * 20
    assert [twin.step(each)[:2] for each in actions] == [env.step(each)[:2] for each in actions]


def test_gymnasium_makes_and_vectorises_it_by_name():
    name = "marketsim.environments.single:marketsim/Market-v0"
    envs = gymnasium.make_vec(name, 2, scenario=ERRAND, max_steps=5)
    envs.reset(seed=0)
    assert envs.step(np.array([0, 1]))[1].tolist() == [1, 0]


def test_a_horizon_shows_the_stage_and_ends_the_episode():
    env = gymnasium_env(ERRAND, {"horizon": 3})
    seen = [env.reset(seed=0)[0], env.step(1)[0], env.step(0)[0]]
    shown = env.observations.loc[seen].to_numpy().tolist()
    assert shown == [[1, "home"], [2, "away"], [3, "home"]]
    assert env.step(0)[1:4] == (1, True, False)
    assert env.grade("optimal").loc["market", "policy_value"] == 7


@pytest.mark.parametrize(
    ("policy", "value"),
    [
        (lambda seen: 0, 1),
        (np.array([1, 0]), 3),
        ([0, 0], 1),
        # Half of the decisions at home earn 1 in a period, and half earn 6 in two.
        (np.array([[0.5, 0.5], [0.5, 0.5]]), 3.5 / 1.5),
        (pd.DataFrame({"state": ["home", "away"], "action": ["go", "return"]}), 3),
        ("uniform", 3.5 / 1.5),
    ],
)
def test_a_policy_in_any_form_gets_its_exact_gap(policy, value):
    graded = gymnasium_env(ERRAND).grade(policy).loc["market"]
    assert graded["policy_value"] == pytest.approx(value)
    assert graded["optimality_gap"] == pytest.approx(1 - value / 3)


def test_a_function_of_features_is_graded_on_what_steps_show():
    env = gymnasium_env(ERRAND, observation="features")
    home = env.reset(seed=0)[0]
    graded = env.grade(lambda seen: int(np.array_equal(seen, home)))
    assert graded.loc["market", "optimality_gap"] == 0


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda env: env.step(2), "from 0 to 1"),
        (lambda env: env.step(0.5), "whole number"),
        (lambda env: env.grade(np.zeros(7, int)), "each of 2 observations"),
        (lambda env: env.grade(np.array([[3.0, 4.0], [1.0, 0.0]])), "argmax"),
        (lambda env: gymnasium_env(ERRAND, observation="feature"), "'features'"),
        (lambda env: gymnasium_env(ERRAND, max_steps=0), "max_steps"),
        (lambda env: gymnasium_env(DUOPOLY), "pettingzoo_env"),
        (lambda env: pettingzoo_env(DUOPOLY, agents=["firm1"]), "'firm 1'"),
        (lambda env: pettingzoo_env(DUOPOLY).grade({"firm 1": "uniform"}), "none for firm 2"),
    ],
)
def test_a_mistake_is_told_with_its_remedy(act, words):
    env = gymnasium_env(ERRAND)
    env.reset(seed=0)
    with pytest.raises(InputError, match=words):
        act(env)


def test_the_lower_price_takes_the_market():
    env = pettingzoo_env(DUOPOLY)
    env.reset(seed=0)
    assert env.step({"firm 1": 0, "firm 2": 1})[1] == {"firm 1": 0.25 * 0.75, "firm 2": 0}
    assert env.step({"firm 1": 1, "firm 2": 1})[1] == {"firm 1": 0.125, "firm 2": 0.125}
    with pytest.raises(InputError, match="turn of firm 2"):
        env.step({"firm 1": 0})


def test_policies_handed_back_get_their_exploitability():
    env = pettingzoo_env(DUOPOLY)
    high = env.grade(dict.fromkeys(env.possible_agents, lambda seen: 1))
    low = env.grade(dict.fromkeys(env.possible_agents, lambda seen: 0))
    # Undercutting a rival who never answers earns 0.1875 a period in place of 0.125.
    assert high.loc["firm 1", "exploitability"] == pytest.approx(0.5)
    assert low.loc["firm 1", "exploitability"] == 0


def test_rivals_learn_against_the_outside_agent():
    env = gymnasium_env(DUOPOLY, {"periods": 5000}, agent="firm 1", max_steps=5000)
    env.reset(seed=0)
    for _ in range(5000):
        env.step(1)
    graded = env.grade(lambda seen: 1)
    assert graded.loc[["firm 1", "firm 2"], "profit"].tolist() == pytest.approx([0, 0.1875])


def test_a_step_gathers_the_discounted_rewards_until_the_agents_next_turn():
    changes = {"market.timing": "alternating", "learner": {"rule": "fixed", "action": 0.5}}
    env = gymnasium_env(DUOPOLY, changes, agent="firm 1")
    env.reset(seed=0)
    env.step(0)
    assert env.step(0)[1] == pytest.approx(0.1875 * 1.9)


def test_the_package_offers_both_environments():
    assert (marketsim.gymnasium_env, marketsim.pettingzoo_env) == (gymnasium_env, pettingzoo_env)
