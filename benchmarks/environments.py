"""A step of a market's Gymnasium environment against a step of FrozenLake."""

import gymnasium
import numpy as np
from timing import seconds

from marketsim.environments import gymnasium_env

STEPS = 30_000


def seconds_a_step(env: gymnasium.Env) -> float:
    """Random actions, with the resets that they bring. The best of three."""
    actions = np.random.default_rng(0).integers(env.action_space.n, size=STEPS).tolist()
    env.reset(seed=0)
    env.step(0)

    def play():
        for action in actions:
            _, _, ended, cut, _ = env.step(action)
            if ended or cut:
                env.reset()

    times = []
    for _ in range(3):
        env.reset(seed=0)
        times.append(seconds(play))
    return min(times) / STEPS


def measure() -> list[dict]:
    bare = seconds_a_step(gymnasium.make("FrozenLake-v1").unwrapped)
    lake = {"market": {"kind": "mdp", "gymnasium": "FrozenLake-v1"}, "max_steps": 100}
    works = {
        "A Gymnasium step of FrozenLake's own table": gymnasium_env(lake),
        "A Gymnasium step of the inventory market": gymnasium_env("inventory"),
        "A Gymnasium step against a learning rival": gymnasium_env("calvano", agent="firm 1"),
    }
    return [
        {
            "work": work,
            "peer": "FrozenLake-v1, without its wrappers",
            "ours_seconds": seconds_a_step(env),
            "peer_seconds": bare,
            "target_ratio": 1,
        }
        for work, env in works.items()
    ]


if __name__ == "__main__":
    for row in measure():
        print(row)
