"""The DP solvers against QuantEcon's fastest method on the same models.

Both sides start from a built model. QuantEcon gets the sparse form with 32-bit indices, the
accuracy that we reach, and its fastest number of sweeps. Run this file to see the figures.
"""

import tracemalloc
from functools import partial

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse, stats
from timing import best_time

from marketsim import dp
from marketsim.arrays import offsets, positions

DISCOUNT = 0.99
PEER_SWEEPS = (5, 10, 20, 50)


def lost_sales(lead_time: int, bound: int) -> dp.Model:
    """Poisson demand of mean 5, holding cost 1 and penalty 4, with at most `bound` held or ordered.

    A state is the stock and then the orders on their way, so a state's pairs share one row.
    """
    states = np.zeros((1, 0), np.int64)
    for _ in range(lead_time):
        room = bound + 1 - states.sum(axis=1)
        states = np.column_stack((np.repeat(states, room, axis=0), positions(room)))
    place_values = (bound + 1) ** np.arange(lead_time)[::-1]
    stock, orders = states[:, 0], bound + 1 - states.sum(axis=1)
    owner, sold = np.repeat(np.arange(len(states)), stock + 1), positions(stock + 1)
    moved_up = states[:, 1:] @ place_values[:-1]
    following = moved_up[owner] + (stock[owner] - sold) * place_values[0]
    demand, levels = stats.poisson(5), np.arange(bound + 1)
    chances = np.where(sold == stock[owner], demand.sf(levels - 1)[sold], demand.pmf(levels)[sold])
    left = np.bincount(owner, chances * (stock[owner] - sold))
    return dp.Model(
        offsets(orders),
        np.repeat(-left - 4 * (5 - stock + left), orders),
        np.repeat(np.arange(len(states), dtype=np.uint32), orders),
        positions(orders).astype(np.int32),
        offsets(stock + 1),
        np.searchsorted(states @ place_values, following).astype(np.uint32),
        chances,
        np.zeros(len(states)),
    )


def random_model(states: int, actions: int, length: int, rows: int) -> dp.Model:
    """Pairs that draw on `rows` rows, each with `length` scattered successors."""
    rng, pairs = np.random.default_rng(0), states * actions
    gaps = rng.integers(1, states // length, (rows, length))
    successors = (rng.integers(states, size=(rows, 1)) + gaps.cumsum(axis=1)) % states
    return dp.Model(
        np.arange(states + 1) * actions,
        rng.random(pairs),
        (np.arange(pairs) if rows == pairs else rng.integers(rows, size=pairs)).astype(np.uint32),
        np.zeros(pairs, np.int32),
        np.arange(rows + 1) * length,
        successors.astype(np.uint32).ravel(),
        rng.dirichlet(np.ones(length), rows).ravel(),
        np.zeros(rows),
    )


def peer_model(model: dp.Model) -> DiscreteDP:
    lengths, actions = np.diff(model.first_entry)[model.rows], np.diff(model.first_pair)
    entries = np.repeat(model.first_entry[model.rows], lengths) + positions(lengths)
    successors = model.successors[entries].astype(np.int32) + np.repeat(model.shifts, lengths)
    matrix = sparse.csr_matrix(
        (model.probabilities[entries], successors, offsets(lengths).astype(np.int32)),
        shape=(model.pairs, model.states),
    )
    states = np.repeat(np.arange(model.states), actions)
    return DiscreteDP(model.rewards, matrix, DISCOUNT, states, positions(actions))


def compare(work: str, model: dp.Model) -> dict[str, object]:
    ours = dp.solve(model, DISCOUNT)
    # Its value iteration and policy iteration take tens of times longer on each of these models.
    peer = partial(peer_model(model).solve, "mpi", epsilon=2 * ours.error_bound)
    np.testing.assert_allclose(peer().v, ours.values, rtol=1e-9)
    return {
        "work": work,
        "peer": "QuantEcon, modified policy iteration",
        "ours_seconds": best_time(partial(dp.solve, model, DISCOUNT), 5),
        "peer_seconds": min(best_time(partial(peer, k=sweeps), 3) for sweeps in PEER_SWEEPS),
        "target_ratio": 2.0,
    }


def measure() -> list[dict[str, object]]:
    return [
        compare("Solve lost sales at lead time 4, 58,905 states", lost_sales(4, 32)),
        compare("Solve 20,000 states that share rows", random_model(20_000, 20, 15, 20_000)),
        compare("Solve 20,000 states that share nothing", random_model(20_000, 10, 10, 200_000)),
    ]


def report_scale(work: str, model: dp.Model) -> None:
    for discount in (DISCOUNT, None):
        solving = best_time(partial(dp.solve, model, discount), 2)
        tracemalloc.start()
        policy = dp.solve(model, discount).policy
        memory = tracemalloc.get_traced_memory()[1] + sum(array.nbytes for array in model)
        tracemalloc.stop()
        grading = best_time(partial(dp.evaluate, model, policy, discount, starts=[0]), 2)
        print(
            f"{work}, {model.states:,} states, discount {discount}: solve {solving:.3g} s in "
            f"{memory / 1e6:.0f} MB with the model; evaluate {grading:.3g} s"
        )


if __name__ == "__main__":
    for row in measure():
        print(row)
    report_scale("Lead time 2", lost_sales(2, 20))
    report_scale("Lead time 4", lost_sales(4, 32))
    report_scale("Lead time 5", lost_sales(5, 39))
