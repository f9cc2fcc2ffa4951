import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from marketsim import dp
from marketsim.errors import InputError

seeds = st.integers(0, 2**32)
sizes = st.sampled_from([1, 2, 5, 9, 30, 30, 260])


def random_policy(problem, seed):
    rng = np.random.default_rng(seed)
    states, actions = problem.rewards.shape
    if rng.random() < 0.5:
        return rng.integers(actions, size=states)
    return (rng.multinomial(2, np.ones(actions) / actions, states) / 2).ravel()


def walk(size, up, down, *, ends=False):
    """A walk on a line that pays its position; or pays 1 a step and ends past either edge."""

    def outcomes(place):
        def step(to):
            if ends:
                return (to if 0 <= to < size else None), 1
            return min(max(to, 0), size - 1), place

        moves = [(up, 1), (down, -1), (1 - up - down, 0)]
        return {0: [(chance, *step(place + move)) for chance, move in moves]}

    return dp.from_function(outcomes, range(size)).model, np.zeros(size, int)


@given(seed=seeds, states=sizes, ends=st.booleans())
def test_discounted_values_solve_the_linear_equations(dense, seed, states, ends):
    problem = dense.random(seed, states=states, ends=ends)
    policy = random_policy(problem, seed)
    expected = problem.discounted(policy, 0.97)
    assert_allclose(dp.evaluate(problem.model, policy, 0.97), expected, atol=1e-10)
    by_pair = (problem.rewards + 0.97 * problem.transitions @ expected).ravel()
    assert_allclose(dp.action_values(problem.model, policy, 0.97), by_pair, atol=1e-10)


@given(seed=seeds, states=sizes)
def test_long_run_results_follow_from_the_limiting_matrix(dense, seed, states):
    problem = dense.random(seed, states=states)
    model, policy = problem.model, random_policy(problem, seed)
    start = np.random.default_rng(seed).multinomial(3, np.ones(states) / states) / 3
    gains = problem.gains(policy)
    assert_allclose(dp.evaluate(model, policy), gains, atol=1e-11)
    assert_allclose(dp.occupancy(model, policy, start), start @ problem.limit(policy), atol=1e-11)
    by_pair = problem.rewards - gains[:, None] + problem.transitions @ problem.biases(policy)
    assert_allclose(dp.action_values(model, policy), by_pair.ravel(), 1e-8, 1e-8)


@given(seed=seeds, states=sizes)
def test_episodes_have_the_right_totals_endings_and_visits(dense, seed, states):
    problem = dense.random(seed, states=states, ends=True)
    model, policy = problem.model, random_policy(problem, seed)
    totals, limit = dp.evaluate(model, policy), problem.limit(policy)
    finite = np.where(np.isfinite(totals), totals, np.nan)
    assert_allclose(finite, problem.totals(policy), 1e-8, 1e-9)
    assert_allclose(dp.finish_probability(model, policy), 1 - limit.sum(axis=1), atol=1e-10)
    shares = limit[0]
    if shares.sum() < 1e-12:
        shares = np.linalg.inv(np.eye(states) - problem.chain(policy)[0] + limit)[0]
    assert_allclose(
        dp.occupancy(model, policy, np.eye(states)[0]), shares / shares.sum(), atol=1e-9
    )


@given(seed=seeds)
def test_starts_limit_the_work_to_the_states_that_they_reach(dense, seed):
    problem = dense.random(seed, states=15)
    model, policy = problem.model, random_policy(problem, seed)

    def reached(moves):
        return np.linalg.matrix_power(np.eye(15) + moves, 15)[[2, 7]].any(axis=0)

    expected = reached(problem.chain(policy)[0])
    assert (dp.reachable(model, policy, [2, 7]) == expected).all()
    assert (dp.reachable(model, None, [2, 7]) == reached(problem.transitions.sum(axis=1))).all()
    values = np.where(expected, problem.gains(policy), np.nan)
    assert_allclose(dp.evaluate(model, policy, starts=[2, 7]), values, atol=1e-12)


def test_endless_rewards_give_infinite_or_undefined_totals(table):
    model = table(
        (0, 0, 0, 1, 1, False),
        (1, 0, 1, 1, -1, False),
        (2, 0, 0, 0.5, 0, False),
        (2, 0, 1, 0.5, 0, False),
        (3, 0, 1, 0.01, 5, False),
        (3, 0, 3, 0.99, 5, True),
        (4, 0, 5, 1, 1, False),
        (5, 0, 4, 1, -1, False),
        (6, 0, 7, 1, 3, False),
        (7, 0, 7, 1, 0, False),
    )
    expected = [np.inf, -np.inf, np.nan, -np.inf, np.nan, np.nan, 3, 0]
    assert_allclose(dp.evaluate(model, np.zeros(8, int)), expected)


@pytest.mark.parametrize("size", [5, 3000])
def test_a_fair_walk_lasts_the_product_of_its_distances_from_the_edges(size):
    model, policy = walk(size, 0.5, 0.5, ends=True)
    left = np.arange(1, size + 1)
    assert_allclose(dp.evaluate(model, policy), left * (size + 1 - left), 1e-9)
    visits = dp.occupancy(model, policy, np.eye(1, size)[0])
    assert_allclose(visits, left[::-1] / left.sum(), 1e-9)


@pytest.mark.parametrize(("size", "up"), [(150, 0.001), (3000, 0.499)])
def test_a_queue_has_geometric_shares(size, up):
    model, policy = walk(size, up, 0.5)
    shares = (2 * up) ** np.arange(size)
    shares /= shares.sum()
    assert_allclose(dp.occupancy(model, policy, np.eye(1, size)[0]), shares, 1e-8, 1e-300)
    assert_allclose(dp.evaluate(model, policy), shares @ np.arange(size), 1e-9)
    # Detailed balance gives the steps between neighbouring relative values.
    excess = shares * (np.arange(size) - shares @ np.arange(size))
    steps = excess[::-1].cumsum()[::-1][1:50] / (up * shares[:49])
    assert_allclose(np.diff(dp.action_values(model, policy))[:49], steps, 1e-6)


@pytest.mark.parametrize("size", [3, 400])
def test_a_leak_below_rounding_error_still_decides_the_long_run(size):
    def outcomes(state):
        if state in ("low", "high"):
            return {0: [(1, state, 4.0 * (state == "high"))]}
        leaks = [(3e-30, "low", 0), (1e-30, "high", 0)] * (state == 0)
        return {0: [(0.3, (state + 1) % size, 9), (0.7, 2 * state % size, 9), *leaks]}

    model = dp.from_function(outcomes, [0, "low", "high"]).model
    policy = np.zeros(model.states, int)
    assert dp.evaluate(model, policy)[0] == pytest.approx(1, rel=1e-11)
    assert_allclose(dp.occupancy(model, policy, np.eye(model.states)[0])[:3], [0, 0.75, 0.25])


def test_an_end_that_is_reached_only_against_a_strong_drift_takes_its_exact_time():
    def outcomes(place):
        return {0: [(0.4, place + 1 if place < 299 else None, 1), (0.6, max(place - 1, 0), 1)]}

    model, policy = dp.from_function(outcomes, [0]).model, np.zeros(300, int)
    visits = 5 * (1.5 ** np.arange(300, 0, -1) - 1)
    assert dp.evaluate(model, policy)[0] == pytest.approx(visits.sum(), rel=1e-11)
    assert_allclose(dp.occupancy(model, policy, np.eye(300)[0]), visits / visits.sum(), 1e-11)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: dp.evaluate(model, [0, 1]), "action 1 in state 1"),
        (lambda model: dp.evaluate(model, [-1, 0]), "action -1 in state 0"),
        (lambda model: dp.evaluate(model, [0.0, 0.0]), "2 integers .* or 3 floats"),
        (lambda model: dp.evaluate(model, [0.5, 0.4, 1.0]), "state 0 .* sum to 1"),
        (lambda model: dp.evaluate(model, [1.5, -0.5, 1.0]), "state 0 .* at least 0"),
        (lambda model: dp.evaluate(model, [1.0, 0.0, np.nan]), "state 1"),
        (lambda model: dp.evaluate(model, [0, 0], starts=[2]), "`starts`"),
        (lambda model: dp.occupancy(model, [0, 0], [0.5, 0.2]), "`start`"),
    ],
)
def test_wrong_arguments_are_named(table, call, message):
    with pytest.raises(InputError, match=message):
        call(table((0, 0, 1, 1, 1), (0, 1, 0, 1, 2), (1, 0, 0, 1, 3)))
