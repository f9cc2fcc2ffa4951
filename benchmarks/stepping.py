"""`model.step()` alone, against idiomatic Mesa models of the same markets."""

import math
from collections import defaultdict

import mesa
from timing import seconds_each

import marketsim

PRICES = [1.43 + 0.0387 * number for number in range(15)]


class Learner(mesa.Agent):
    """Q-learning on lists, which for a few actions are quicker than NumPy."""

    def __init__(self, model, actions):
        super().__init__(model)
        self.values = defaultdict(lambda: [0.0] * actions)

    def choose(self):
        self.row = self.values[self.model.state]
        if self.random.random() < 0.1:
            self.action = self.random.randrange(len(self.row))
        else:
            self.action = self.row.index(max(self.row))

    def learn(self):
        target = self.reward + 0.95 * max(self.values[self.model.state])
        self.row[self.action] += 0.15 * (target - self.row[self.action])


class Duopoly(mesa.Model):
    def __init__(self):
        super().__init__(rng=1)
        self.firms, self.state = [Learner(self, len(PRICES)) for _ in range(2)], (0, 0)

    def step(self):
        self.agents.do("choose")
        appeals = [math.exp((2 - PRICES[firm.action]) / 0.25) for firm in self.firms]
        for firm, appeal in zip(self.firms, appeals, strict=True):
            firm.reward = (PRICES[firm.action] - 1) * appeal / (1 + sum(appeals))
        self.state = tuple(firm.action for firm in self.firms)
        self.agents.do("learn")


class Shop(mesa.Model):
    def __init__(self):
        super().__init__(rng=1)
        self.manager, self.state = Learner(self, 15), (0, 0)

    def step(self):
        self.agents.do("choose")
        (stock, due), demand = self.state, int(self.rng.poisson(5))
        left = max(stock - demand, 0)
        self.manager.reward = -left - 9 * max(demand - stock, 0)
        self.state = min(left + due, 30), self.manager.action
        self.agents.do("learn")


def a_step(model):
    def work(count):
        for _ in range(count):
            model.step()

    return seconds_each(work, 0.5)


def measure() -> list[dict]:
    return [
        {
            "work": f"`model.step()` of {name}",
            "peer": "an idiomatic Mesa model",
            "ours_seconds": a_step(marketsim.model(scenario)),
            "peer_seconds": a_step(peer()),
            "target_ratio": 1,
        }
        for name, scenario, peer in (
            ("a duopoly", "calvano", Duopoly),
            ("a shop", "inventory", Shop),
        )
    ]
