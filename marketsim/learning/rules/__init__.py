"""The learning rules, by the name that a scenario gives as `rule`."""

from marketsim.learning.rule import Rule
from marketsim.registry import Registry

RULES: Registry[Rule] = Registry(
    __name__,
    "rule",
    {
        "bandit": "bandit.Bandit",
        "q-learning": "q_learning.QLearning",
        "sarsa": "sarsa.Sarsa",
        "expected-sarsa": "expected_sarsa.ExpectedSarsa",
        "td": "td.Td",
        "n-step-td": "n_step_td.NStepTd",
        "monte-carlo": "monte_carlo.MonteCarlo",
        "roth-erev": "roth_erev.RothErev",
        "arthur": "arthur.Arthur",
        "imitate-best": "imitate_best.ImitateBest",
        "fixed": "fixed.Fixed",
        "optimal": "optimal.Optimal",
        "follow": "follow.Follow",
    },
)
