import gymnasium
import pytest
from numpy.testing import assert_allclose

import marketsim
from marketsim import InputError

GOAL = {"G": {"reward": 1, "ends": True}}


def solved(market, **top):
    return marketsim.solve({"market": {"kind": "grid", "cells": GOAL} | market} | top)


def mean(results, metric):
    return results.summary.set_index("metric")["mean"][metric]


def test_the_maze_is_worth_four_steps_and_the_coin():
    assert mean(marketsim.solve("maze"), "optimal_value") == pytest.approx(
        -(1 + 0.9 + 0.9**2 + 0.9**3) + 10 * 0.9**4
    )


def test_on_ice_the_best_move_beside_the_lightning_is_into_the_wall():
    policy = marketsim.solve("slippery-maze").policies.set_index(["row", "column"])
    assert policy["action"][2, 3] == "left"


def test_a_slippery_map_has_the_values_of_gymnasiums_frozen_lake():
    lake = gymnasium.make("FrozenLake-v1", map_name="8x8")
    rows = [row.tobytes().decode() for row in lake.unwrapped.desc]
    cells = GOAL | {"H": {"ends": True}, "F": {}}
    ours = solved({"map": rows, "cells": cells, "slip": 2 / 3}, discount=0.95).policies
    theirs = marketsim.solve({"market": {"kind": "mdp", "gymnasium": lake}, "discount": 0.95})
    numbers = 8 * (ours["row"] - 1) + ours["column"] - 1
    assert_allclose(ours["value"], theirs.policies["value"][numbers], atol=1e-9)


def test_a_cell_that_restarts_sends_the_walker_to_any_start():
    market = {"map": ["SX#SG"], "cells": GOAL | {"X": {"reward": -3, "restarts": True}}}
    values = solved(market | {"moves": ["right"]}).policies["value"]
    assert_allclose(values, [-5, 1])  # v = -3 + (v + 1) / 2


def test_a_bump_pays_the_step_and_not_the_cell_again():
    market = {"map": "S$", "cells": {"$": {"reward": 6}}, "step_reward": -1}
    assert mean(solved(market), "optimal_value") == pytest.approx(2.5)


def test_on_the_cliff_q_learning_finds_the_best_path_and_sarsa_explores_more_safely():
    results = marketsim.run("cliff", {"replications": 12}, workers=1)
    medians = results.summary.set_index(["metric", "learner.rule"])["median"]
    assert medians["policy_value", "q-learning"] == pytest.approx(-13)
    assert medians["policy_value", "sarsa"] < -14
    assert medians["exploring_value", "sarsa"] > medians["exploring_value", "q-learning"] + 15
    assert {"row", "column", "action", "value"} < set(results.tables["action_values"])
    axes = results.plot("learned-map", cell={"learner.rule": "q-learning"}).axes[0]
    assert {"−13", "−100", "X", "S"} <= {text.get_text() for text in axes.texts}


def test_policy_iteration_needs_fewer_iterations_than_value_iteration():
    results = marketsim.solve("solvers")
    last = results.tables["iterations"].groupby("method").last()
    assert last["iteration"]["policy-iteration"] < last["iteration"]["value-iteration"] / 5
    assert_allclose(last[["error", "wrong_share"]], 0, atol=1e-7)
    assert len(results.plot("solvers").axes[0].get_legend().texts) == 2


@pytest.mark.parametrize(
    ("market", "reason"),
    [
        ({"map": ["S.G", ".."]}, "row 2 of `map` has 2 cells"),
        ({"map": ["S?G"]}, "symbol '\\?'"),
        ({"map": ["..G"]}, "no start"),
        ({"map": ["S" * 1_000_001]}, "the limit"),
        ({"map": ["SG"], "cells": {"G": {"ends": True, "restarts": True}}}, "not both"),
        ({"map": ["S.G"], "step_reward": 1}, "unbounded: from row 1, column"),
        ({"map": ["S#.G"], "step_reward": -1}, "from row 1, column 1, play may lose for ever"),
    ],
)
def test_a_wrong_map_is_refused_with_its_reason(market, reason):
    with pytest.raises(InputError, match=reason):
        solved(market)
