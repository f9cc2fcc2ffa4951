"""The time of a period, for every market with every kind of learner."""

from run import spell_seconds
from samples import SAMPLES, scenario
from timing import seconds_each

import marketsim

LEARNERS = {
    "Bandit": {"rule": "bandit"},
    "Q-learning": {"rule": "q-learning"},
    "Expected Sarsa, softmax": {"rule": "expected-sarsa", "explore": "softmax"},
    "Sarsa(0.7)": {"rule": "sarsa", "trace_decay": 0.7, "traces": "replacing"},
    "Roth-Erev": {"rule": "roth-erev"},
    "Deducing actions": {"rule": "q-learning", "deduce": "actions"},
}


def period(name, learner):
    try:
        model = marketsim.model(scenario(name, learner=learner, periods=1_000_000))
    except marketsim.InputError:
        return "refused"
    return spell_seconds(seconds_each(model.run_for))


def table():
    return [
        {"Market": name} | {kind: period(name, learner) for kind, learner in LEARNERS.items()}
        for name in SAMPLES
    ]
