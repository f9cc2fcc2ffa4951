"""The pool on a made-up fleet of Germany's size, against a Mesa model that clears in NumPy."""

import mesa
import numpy as np
import pandas as pd
from timing import best_time

import marketsim

HOURS, BANDS, CAP = 8760, 8, 3000.0
MARKUPS = np.linspace(0, 1, 11)
STEP_SIZE = 0.1


def system(scale=1):
    """262 units of 62 owners, times `scale`. A few owners have most, and big units are cheap."""
    rng, units, owners = np.random.default_rng(1), 262 * scale, 62 * scale
    sizes = 1 / (np.arange(owners) // scale + 1)
    owner = np.append(np.arange(owners), rng.choice(owners, units - owners, p=sizes / sizes.sum()))
    capacity = rng.lognormal(5.3, 0.9, units).clip(max=1500).round()
    cost = (50 * (capacity / 250) ** -0.35 * rng.lognormal(0, 0.2, units)).round(2)
    fleet = pd.DataFrame({"owner": owner, "capacity": capacity, "marginal_cost": cost})
    demand = capacity.sum() * rng.normal(0.42, 0.14, HOURS).clip(0.02, 0.85)
    return fleet, demand


def ours(scale=1, periods=300_000, **options):
    fleet, demand = system(scale)
    market = {
        "kind": "electricity",
        "units": fleet.assign(name=fleet.index.map("u{}".format), owner="o" + fleet.owner.map(str)),
        "demand": pd.DataFrame({"demand": demand}),
        "markups": list(MARKUPS),
        "demand_bands": BANDS,
        **options,
    }
    learner = {"rule": "bandit", "step_size": STEP_SIZE, "initial_value": 0}
    learner["epsilon"] = "0.01 ** (t / T)"  # as the peer explores
    return marketsim.model({"periods": periods, "market": market, "learner": learner})


class Bidder(mesa.Agent):
    """Its values are plain lists, which are faster than arrays of this size."""

    def __init__(self, model):
        super().__init__(model)
        self.values = [[0.0] * len(MARKUPS) for _ in range(BANDS)]

    def choose(self, band, epsilon):
        row = self.row = self.values[band]
        explores = self.random.random() < epsilon
        self.action = self.random.randrange(len(row)) if explores else row.index(max(row))
        return self.action

    def learn(self, profit):
        self.row[self.action] += STEP_SIZE * (profit - self.row[self.action])


class MesaPool(mesa.Model):
    def __init__(self, periods):
        super().__init__(rng=1)
        fleet, self.demand = system()
        self.owner, self.capacity, self.cost = (fleet[name].to_numpy() for name in fleet)
        cuts = np.quantile(self.demand, np.arange(1, BANDS) / BANDS)
        self.band, self.periods = np.searchsorted(cuts, self.demand).tolist(), periods
        self.bidders = [Bidder(self) for _ in range(self.owner.max() + 1)]

    def step(self):
        hour, epsilon = self.random.randrange(HOURS), 0.01 ** (self.steps / self.periods)
        actions = [bidder.choose(self.band[hour], epsilon) for bidder in self.bidders]
        profits = self.clear(hour, actions)
        for bidder, profit in zip(self.bidders, profits.tolist(), strict=True):
            bidder.learn(profit)

    def clear(self, hour, actions):
        offers = np.minimum(self.cost * (1 + MARKUPS[actions][self.owner]), CAP)
        order = offers.argsort()
        quantities = self.capacity[order]
        reached = quantities.cumsum()
        last = reached.searchsorted(self.demand[hour])
        quantities[last] -= reached[last] - self.demand[hour]
        running = order[: last + 1]
        margins = (offers[order[last]] - self.cost[running]) * quantities[: last + 1]
        return np.bincount(self.owner[running], margins, len(actions))


def per_period(model):
    """Over a whole run, since exploring costs more than playing the greedy action."""

    def learn():
        model.reset()
        model.run_model()

    model.step()
    return best_time(learn) / model.plan.total


def peer_per_period(periods=8_000):
    def learn():
        model = MesaPool(periods)
        for _ in range(periods):
            model.step()

    return best_time(learn) / periods


def measure() -> list[dict]:
    model = ours()
    plain, peer = per_period(model), peer_per_period()
    as_bid = per_period(ours(periods=100_000, pricing="pay-as-bid"))
    larger = per_period(ours(10, periods=30_000))
    policies = model.simulation.policies()
    grading = best_time(lambda: model.market.grade(policies), repeats=2)
    mesa_model = "a Mesa model that clears in NumPy"
    rows = [
        ("Pool of 262 units and 62 bandits, per period", mesa_model, plain, peer, 50),
        ("The same under pay-as-bid", mesa_model, as_bid, peer, 2),
        ("Pool of 2,620 units and 620 bandits, per period", "target", larger, 12 * plain, 1),
        ("Exploitability and unrestricted gain over a year", "target", grading, 1.0, 1),
    ]
    keys = ("work", "peer", "ours_seconds", "peer_seconds", "target_ratio")
    return [dict(zip(keys, row, strict=True)) for row in rows]


if __name__ == "__main__":
    for record in measure():
        print(record)
