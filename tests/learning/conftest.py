from typing import NamedTuple

import numpy as np
import pytest

import marketsim
from marketsim.engine.dynamics import ENDED
from marketsim.engine.world import CUT

STATES, ACTIONS = 6, 3


class Period(NamedTuple):
    state: int
    action: int
    reward: float
    following: int
    ended: bool
    cut: bool
    table: np.ndarray
    """What the rule held once the period was over."""


def random_process(ends):
    rng = np.random.default_rng(5)
    rows = [
        {
            "state": state,
            "action": action,
            "next_state": int(following),
            "probability": chance,
            "reward": round(rng.normal(0.3, 1), 3),
            "ends": ends and place == 0,
        }
        for state in range(STATES)
        for action in range(ACTIONS)
        for place, (following, chance) in enumerate(
            zip(rng.permutation(STATES), (0.1, 0.3, 0.6), strict=False)
        )
    ]
    return {"kind": "mdp", "transitions": rows}


@pytest.fixture(scope="session")
def scenario():
    """A small random process. All rules meet the same one, so that few loops are compiled."""

    def make(learner, ends=True, **top):
        defaults = {"discount": 0.9, "periods": 1_000, "replications": 1, "max_steps": 10_000}
        return defaults | {"market": random_process(ends), "learner": learner} | top

    return make


@pytest.fixture(scope="session")
def play(scenario):
    def periods(learner, count=400, **top):
        simulation = marketsim.model(scenario(learner, **top)).simulation
        world, rule, mind = simulation.world, *simulation.learners.rules, *simulation.learners.minds
        played = []
        for _ in range(count):
            state = int(world.state[0])
            simulation.advance(1)
            table, status = rule.predictions(mind), world.control["status"][0]
            if table is None:
                table = rule.action_values(mind).reshape(STATES, ACTIONS)
            move = int(world.actions[0]), float(world.rewards[0]), int(world.following[0])
            played.append(Period(state, *move, status == ENDED, status == CUT, table))
        return played

    return periods
