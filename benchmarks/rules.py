"""The learning rules against a Gymnasium Q-learning loop on the same grid, and the testbed."""

import random

import gymnasium
import numpy as np
from timing import best_time

import marketsim

STEP_SIZE, EPSILON, DISCOUNT = 0.1, 0.1, 0.99
PEER_STEPS, OUR_STEPS = 100_000, 2_000_000
LEARNERS = {
    "Q-learning": ({"rule": "q-learning"}, 100),
    "Sarsa": ({"rule": "sarsa"}, 100),
    "Expected Sarsa": ({"rule": "expected-sarsa"}, 100),
    "Watkins's Q(0.8)": ({"rule": "q-learning", "trace_decay": 0.8}, 20),
    "Sarsa(0.8)": ({"rule": "sarsa", "trace_decay": 0.8}, 20),
}


def gymnasium_loop():
    environment = gymnasium.make("CliffWalking-v1", disable_env_checker=True)
    values = np.zeros((environment.observation_space.n, environment.action_space.n))
    rng, (state, _) = random.Random(1), environment.reset(seed=1)
    for _ in range(PEER_STEPS):
        action = rng.randrange(4) if rng.random() < EPSILON else int(values[state].argmax())
        following, reward, ended, cut, _ = environment.step(action)
        onward = 0 if ended else values[following].max()
        values[state, action] += STEP_SIZE * (reward + DISCOUNT * onward - values[state, action])
        state = environment.reset()[0] if ended or cut else following


def our_time(learner):
    """For as many steps as the peer takes."""
    learner = learner | {"step_size": STEP_SIZE, "epsilon": EPSILON}
    model = marketsim.model("cliff", {"sweep": {}, "learner": learner, "discount": DISCOUNT})
    model.step()
    return best_time(lambda: model.run_for(OUR_STEPS)) * PEER_STEPS / OUR_STEPS


def testbed(replications):
    changes = {"sweep": {}, "learner.epsilon": 0.1, "replications": replications}
    return marketsim.run("testbed", changes, workers=1).summary


def measure() -> list[dict]:
    peer = best_time(gymnasium_loop)
    records = [
        {
            "work": f"{name}, {PEER_STEPS:,} steps on the cliff",
            "peer": "a Gymnasium Q-learning loop",
            "ours_seconds": our_time(learner),
            "peer_seconds": peer,
            "target_ratio": target,
        }
        for name, (learner, target) in LEARNERS.items()
    ]
    testbed(10)
    whole = {
        "work": "10,000 replications of the testbed, set-up and grading included",
        "peer": "target",
        "ours_seconds": best_time(lambda: testbed(10_000), 2),
        "peer_seconds": 3.0,
        "target_ratio": 1,
    }
    return [*records, whole]


if __name__ == "__main__":
    for record in measure():
        print(record)
