"""The operations and finance markets: a period of learning, and solving against QuantEcon.

Each side's time covers building the model and solving it. QuantEcon's models are built with NumPy
and SciPy, and it gets the accuracy that we reach and the fastest of several numbers of sweeps.
"""

from functools import partial

import numpy as np
from quantecon.markov import DiscreteDP, backward_induction
from scipy import sparse
from timing import best_time, timed

import marketsim
from marketsim.engine.market import Objective
from marketsim.markets.option import Option
from marketsim.markets.portfolio import Portfolio
from marketsim.markets.scheduling import Scheduling
from marketsim.markets.storage import Storage

LEARNING = "battery", "petroleum-reserve", "portfolio", "scheduling", "american-put", "supply-chain"
PERIODS, DISCOUNT = 2_000_000, 0.99
SWITCHES = np.array([[0.9, 0.07, 0.03], [0.3, 0.6, 0.1], [0.1, 0.3, 0.6]])
REGIMES = "Low", "Middle", "High"


def learning(name):
    model = marketsim.model(name)
    model.run_for(PERIODS)
    return {
        "work": f"One period of Q-learning, `{name}`",
        "peer": "target",
        "ours_seconds": best_time(partial(model.run_for, PERIODS)) / PERIODS,
        "peer_seconds": 100e-9,
        "target_ratio": 1,
    }


def pairs_model(rewards, columns, chances, owners, actions):
    """From each pair's successors and their chances, as rows of equal length."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    shape = len(columns), owners[-1] + 1
    moves = sparse.csr_matrix((chances.ravel(), columns.ravel(), starts), shape)
    return DiscreteDP(rewards, moves, DISCOUNT, owners, actions)


def storage(capacity=1000, rate=50, impact=0.05):
    prices = np.array([50, 70, 110])
    regimes = [{"name": n, "price": int(p)} for n, p in zip(REGIMES, prices, strict=True)]
    ours = Storage(
        capacity=capacity,
        charge_rate=rate,
        lot_size=1,
        price_impact=impact,
        regimes=regimes,
        transitions=SWITCHES.tolist(),
    )

    def peer():
        targets = np.arange(capacity + 1)[:, None] + np.arange(-rate, rate + 1)
        allowed = np.tile((targets >= 0) & (targets <= capacity), (3, 1))
        owners, actions = np.nonzero(allowed)
        (regime, level), change = np.divmod(owners, capacity + 1), actions - rate
        columns = (level + change)[:, None] + np.arange(3) * (capacity + 1)
        rewards = -change * (prices[regime] + impact * change)
        return pairs_model(rewards, columns, SWITCHES[regime], owners, actions)

    return "a store", ours, peer


def portfolio(steps=200, cost=0.005, aversion=5):
    means, spreads = np.array([0.007, 0.005, 0.003]), np.array([0.04, 0.06, 0.09])
    returns = [
        {"asset": "Stocks", "regime": name, "mean": mean, "volatility": spread}
        for name, mean, spread in zip(REGIMES, means.tolist(), spreads.tolist(), strict=True)
    ]
    ours = Portfolio(
        returns=returns,
        transitions=SWITCHES.tolist(),
        risk_aversion=aversion,
        transaction_cost=cost,
        weight_step=1 / steps,
    )

    def peer():
        count, grid = steps + 1, np.linspace(0, 1, steps + 1)
        grown = grid[:, None] * (1 + means[:, None] + np.outer(spreads, [-1, 1]))[:, None]
        exact = steps * grown / (grown + 1 - grid[:, None])
        low = np.minimum(exact.astype(int), steps - 1)
        mixes, shares = np.dstack([low, low + 1]), np.dstack([low + 1 - exact, exact - low]) / 2
        columns = (mixes[:, :, None] + count * np.arange(3)[:, None]).reshape(3 * count, -1)
        chances = (shares[:, :, None] * SWITCHES[:, None, :, None]).reshape(3 * count, -1)
        worth = np.outer(means, grid) - aversion / 2 * np.outer(spreads, grid) ** 2
        rewards = worth[:, None] - cost * abs(grid - grid[:, None])
        owners, actions = np.divmod(np.arange(3 * count**2), count)
        held = owners // count * count + actions
        return pairs_model(rewards.ravel(), columns[held], chances[held], owners, actions)

    return "a portfolio", ours, peer


def scheduling(limit=100, arrivals=(0.5, 0.7), service=2.0, holding=(3, 1), setup_time=0.5):
    same = {"service_rate": service, "setup_time": setup_time, "queue_limit": limit}
    classes = [
        same | {"name": name, "arrival_rate": arrival, "holding_cost": cost}
        for name, arrival, cost in zip("AB", arrivals, holding, strict=True)
    ]

    def peer():
        side = limit + 1
        mode, first, second, chosen = np.indices((4, side, side, 2)).reshape(4, -1)
        ready = mode == chosen
        here = (np.where(ready, chosen, chosen + 2) * side + first) * side + second
        served = np.where(chosen, second > 0, side * (first > 0))
        finished = here - np.where(ready, served, 2 * side**2)
        columns = np.column_stack(
            [here + side * (first < limit), here + (second < limit), finished]
        )
        # Jobs and set-ups end at the same rate, so no tick is empty.
        chances = np.tile(
            np.array([*arrivals, service]) / (sum(arrivals) + service), (len(here), 1)
        )
        rewards = -1.0 * (holding[0] * first + holding[1] * second)
        return pairs_model(rewards, columns, chances, np.arange(len(here)) // 2, chosen)

    return "a machine", Scheduling(classes=classes), peer


def record(work, settings, objective, peers):
    def ours():
        market = settings.build(objective, [settings])
        market.optimal_policy()
        return market

    seconds, market = timed(ours)
    peer_seconds, value = min(timed(peer, 2) for peer in peers(market))
    assert np.isclose(value, market.optimal_value, rtol=1e-5), (work, value, market.optimal_value)
    return {
        "work": f"Build and solve {work} of {market.model.states:,} states",
        "peer": "QuantEcon",
        "ours_seconds": seconds,
        "peer_seconds": peer_seconds,
        "target_ratio": 2,
    }


def solving(work, settings, peer_model):
    def peer(accuracy, sweeps):
        return peer_model().solve("mpi", epsilon=accuracy, k=sweeps, max_iter=10_000).v[0]

    def peers(market):
        accuracy = max(2 * market.solution.error_bound, 1e-9 * abs(market.optimal_value))
        return [partial(peer, accuracy, sweeps) for sweeps in (20, 60, 180)]

    return record(work, settings, Objective(discount=DISCOUNT), peers)


def option(steps=1000, strike=50, interest=0.1, volatility=0.4):
    def peer():
        """As in QuantEcon's own example: a state for each price, and backward induction."""
        up, growth = np.exp(volatility / steps**0.5), np.exp(interest / steps)
        rise, over = (growth - 1 / up) / (up - 1 / up), 2 * steps + 1
        payoffs = np.append(strike - strike * up ** np.arange(-steps, steps + 1), 0).clip(0)
        owners, exercises = np.divmod(np.arange(2 * over + 2), 2)
        moved = (owners[:, None] + [-1, 1]).clip(0, over - 1)
        columns = np.where(((exercises == 1) | (owners == over))[:, None], over, moved)
        chances = np.tile([1 - rise, rise], (len(owners), 1))
        model = pairs_model(payoffs[owners] * exercises, columns, chances, owners, exercises)
        model.beta = 1 / growth
        return backward_induction(model, steps, payoffs)[0][0, steps]

    terms = {"interest_rate": interest, "volatility": volatility, "years": 1, "steps": steps}
    put = Option(right="put", spot=strike, strike=strike, **terms)
    return record("an option", put, Objective(), lambda market: [peer])


def measure() -> list[dict]:
    solved = [solving(*case()) for case in (storage, portfolio, scheduling)]
    return [*map(learning, LEARNING), *solved, option()]


if __name__ == "__main__":
    for each in measure():
        print(each)
