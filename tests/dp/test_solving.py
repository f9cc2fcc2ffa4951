from typing import get_args

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from quantecon.markov import DiscreteDP, backward_induction

from marketsim import dp
from marketsim.arrays import offsets, positions
from marketsim.errors import ConvergenceError, InputError

seeds = st.integers(0, 2**32)
every_method = pytest.mark.parametrize("method", [None, *get_args(dp.Method)])


@every_method
@given(seed=seeds, discount=st.sampled_from([0, 0.5, 0.95, 0.99]), states=st.integers(1, 40))
def test_discounted_values_equal_quantecons(dense, method, seed, discount, states):
    problem = dense.random(seed, states=states, actions=1 + seed % 11)
    expected = DiscreteDP(problem.rewards, problem.transitions, discount).solve("pi").v
    solution = dp.solve(problem.model, discount, method=method)
    assert np.abs(solution.values - expected).max() <= solution.error_bound + 1e-12 < 1e-7
    assert_allclose(problem.discounted(solution.policy, discount), expected, 1e-9, 1e-11)
    action_values = problem.rewards + discount * problem.transitions @ expected
    assert_allclose(solution.action_values, action_values.ravel(), atol=1e-7)
    assert_allclose(solution.shortfalls, (expected[:, None] - action_values).ravel(), atol=1e-7)
    assert (solution.shortfalls >= 0).all()


@every_method
@given(seed=seeds)
def test_a_discounted_model_that_ends_has_the_best_value_of_any_policy(dense, method, seed):
    problem = dense.random(seed, ends=True)
    best = np.max([problem.discounted(policy, 0.9) for policy in problem.policies()], axis=0)
    solution = dp.solve(problem.model, 0.9, method=method)
    assert np.abs(solution.values - best).max() <= solution.error_bound + 1e-13 < 1e-8


@every_method
@given(seed=seeds)
def test_the_average_is_the_best_gain_of_any_policy_in_every_state(dense, method, seed):
    problem = dense.random(seed)
    best = np.max([problem.gains(policy) for policy in problem.policies()], axis=0)
    solution = dp.solve(problem.model, method=method)
    assert np.abs(solution.values - best).max() <= solution.error_bound + 1e-13 < 1e-9
    assert_allclose(problem.gains(solution.policy), best, atol=1e-10)
    assert solution.shortfalls[problem.model.first_pair[:-1] + solution.policy].max() < 1e-8


@every_method
@given(seed=seeds)
def test_the_total_is_the_best_of_any_policy_or_is_refused_as_unbounded(dense, method, seed):
    problem = dense.random(seed, ends=True)
    gains = np.max([problem.gains(policy) for policy in problem.policies()], axis=0)
    totals = np.array([problem.totals(policy) for policy in problem.policies()])
    best = np.nan_to_num(totals, nan=-np.inf).max(axis=0)
    swings = np.isinf(best) & (gains > -1e-9)
    if gains.max() > 1e-9 or swings.any() or np.isinf(best).all():
        with pytest.raises(InputError, match=r"unbounded.*`discount`"):
            dp.solve(problem.model, method=method)
        return
    solution, finite = dp.solve(problem.model, method=method), np.isfinite(best)
    assert_allclose(solution.values, best, atol=1e-10)
    assert_allclose(problem.totals(solution.policy)[finite], best[finite], atol=1e-10)
    ending = np.array([problem.limit(policy).sum(axis=1) < 1e-9 for policy in problem.policies()])
    can_end = (ending & (totals > best - 1e-10)).any(axis=0)
    assert (dp.finish_probability(problem.model, solution.policy)[can_end] == 1).all()
    assert (solution.shortfalls >= 0).all()


@every_method
@pytest.mark.parametrize("discount", [0.999, None])
@pytest.mark.parametrize("width", [1, 2, 6])
def test_solutions_of_large_models_satisfy_the_bellman_equation(dense, method, discount, width):
    problem = dense.random(width, states=700, actions=3, width=width)
    solution = dp.solve(problem.model, discount, method=method)
    if discount is None:
        left, values = solution.values + solution.biases, solution.biases
        assert_allclose(solution.values, problem.gains(solution.policy), atol=1e-10)
    else:
        left, values = solution.values, discount * solution.values
    prospects = problem.transitions @ solution.values
    allowed = (prospects > solution.values[:, None] - 1e-9) | (discount is not None)
    best = np.where(allowed, problem.rewards + problem.transitions @ values, -np.inf).max(axis=1)
    assert_allclose(best, left, atol=1e-8)


@every_method
@pytest.mark.parametrize(("discount", "value"), [(1, 14 / 17), (0.99, 0.542026)])
def test_frozen_lake_has_its_known_values(method, discount, value):
    lake = gymnasium.make("FrozenLake-v1").unwrapped.P
    model = dp.from_function(
        lambda state: {
            action: [(chance, None if ends else to, reward) for chance, to, reward, ends in moves]
            for action, moves in lake[state].items()
        },
        [0],
    ).model
    solution = dp.solve(model, discount, method=method)
    assert solution.values[0] == pytest.approx(value, abs=1e-6)
    assert dp.evaluate(model, solution.policy, discount)[0] == pytest.approx(value, abs=1e-6)


@every_method
def test_bold_play_is_optimal_for_a_gambler_with_the_odds_against(method):
    def bets(capital):
        def after(total):
            return (total if 0 < total < 100 else None), float(total == 100)

        return {
            stake: [(0.4, *after(capital + stake)), (0.6, *after(capital - stake))]
            for stake in range(min(capital, 100 - capital) + 1)
        }

    model = dp.from_function(bets, [25, 50, 75]).model
    solution = dp.solve(model, method=method)
    assert_allclose(solution.values[:3], [0.16, 0.4, 0.64], 1e-11)
    assert solution.policy.all(), "a stake of 0 ties with the best, but never ends"


@every_method
def test_idling_beats_a_reward_that_must_be_paid_back(table, method):
    # Value iteration from 0 keeps state 0 at 1: it forever plans to take the reward last.
    model = table((0, 0, 1, 1, 1, False), (0, 1, 0, 1, 0, False), (1, 0, 1, 1, -2, True))
    solution = dp.solve(model, method=method)
    assert solution.values.tolist() == [0, -2]
    assert solution.policy[0] == 1


@every_method
@pytest.mark.parametrize("discount", [0.9, None])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_the_lowest_of_tied_actions_is_chosen_at_any_scale(table, method, discount, scale):
    rewards = [0.29, 0.3, 0.1 + 0.2]
    model = table(*[(0, action, 0, 1, scale * reward) for action, reward in enumerate(rewards)])
    assert dp.solve(model, discount, method=method).policy.tolist() == [1]


@every_method
def test_an_action_that_lowers_the_gain_falls_short_without_limit(table, method):
    model = table((0, 0, 1, 1, 1000), (0, 1, 0, 1, 2), (1, 0, 1, 1, 1))
    solution = dp.solve(model, method=method)
    assert_allclose(solution.values, [2, 1])
    assert solution.shortfalls.tolist() == [np.inf, 0, 0]


@pytest.mark.parametrize("discount", [0.999999, None])
def test_the_default_solves_a_long_cycle_in_a_few_iterations(discount):
    model = dp.from_function(
        lambda hour: {"on": [(1, (hour + 1) % 1000, 1000.0 * (hour == 0))]}, [0]
    ).model
    solution = dp.solve(model, discount)
    expected = 1 if discount is None else 1000 / (1 - discount**1000)
    assert solution.values[0] == pytest.approx(expected, rel=1e-9)
    assert solution.iterations < 20


def test_kept_iterations_are_the_textbook_ones(dense):
    problem = dense.random(3, states=30, actions=3, width=2)
    values = np.zeros(30)
    swept = dp.solve(problem.model, 0.9, method="value-iteration", keep_iterations=True)
    assert len(swept.history) == swept.iterations > 10
    for iteration in swept.history:
        values = (problem.rewards + 0.9 * problem.transitions @ values).max(axis=1)
        assert_allclose(iteration.values, values, atol=1e-12)
    improved = dp.solve(problem.model, 0.9, method="policy-iteration", keep_iterations=True)
    assert 1 < len(improved.history) < 10
    for iteration in improved.history:
        assert_allclose(iteration.values, problem.discounted(iteration.policy, 0.9), atol=1e-12)
    assert dp.solve(problem.model, 0.9).history == ()


def test_running_out_of_iterations_is_an_error(table):
    model = table((0, 0, 1, 1, 1), (1, 0, 0, 1, 0))
    with pytest.raises(ConvergenceError, match="did not converge in 50"):
        dp.solve(model, 0.999, method="value-iteration", max_iterations=50)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"discount": 1}, "`discount` is 1 but the process never ends"),
        ({"discount": -0.1}, "`discount` is -0.1"),
        ({"discount": np.nan}, "`discount` is nan"),
        ({"method": "value_iteration"}, "Did you mean 'value-iteration'"),
        ({"tolerance": 0}, "`tolerance` is 0"),
    ],
)
def test_wrong_settings_are_named(table, settings, message):
    with pytest.raises(InputError, match=message):
        dp.solve(table((0, 0, 0, 1, 1)), **settings)


@given(seed=seeds, discount=st.sampled_from([0, 0.7, 0.99]))
def test_backward_induction_equals_quantecons(dense, seed, discount):
    problem = dense.random(seed, states=12)
    expected, _ = backward_induction(DiscreteDP(problem.rewards, problem.transitions, discount), 6)
    solution = dp.solve_stages(problem.model, 6, discount)
    assert_allclose(solution.values, expected[:-1], atol=1e-12)
    assert_allclose(
        dp.evaluate_stages(problem.model, solution.policy, discount), expected[:-1], atol=1e-12
    )


def test_the_chances_at_each_stage_follow_the_chain(dense):
    problem = dense.random(3, states=5, actions=2, ends=True)
    policy = np.random.default_rng(0).dirichlet([1, 1], (3, 5)).reshape(3, -1)
    expected = [np.eye(5)[0]]
    for stage in policy[:-1]:
        expected.append(expected[-1] @ problem.chain(stage)[0])
    assert_allclose(dp.stage_occupancy(problem.model, policy, expected[0]), expected)


def test_stages_of_a_mixed_policy_add_its_expected_rewards(dense):
    problem = dense.random(5, states=4, actions=2, ends=True)
    policy = np.random.default_rng(0).dirichlet([1, 1], (2, 4)).reshape(2, 8)
    (moves, now), (_, later) = map(problem.chain, policy)
    assert_allclose(dp.evaluate_stages(problem.model, policy), [now + moves @ later, later])


@pytest.mark.parametrize("horizon", [0, 10**12])
def test_a_horizon_out_of_range_is_refused(table, horizon):
    with pytest.raises(InputError, match="`horizon`"):
        dp.solve_stages(table((0, 0, 0, 1, 1)), horizon)


@pytest.mark.parametrize("discount", [None, 0.9])
@given(seed=seeds)
def test_counting_time_in_the_state_gives_the_stage_values_in_one_sweep(dense, discount, seed):
    problem = dense.random(seed, states=4)

    def outcomes(state):
        stage, place = state
        following = [(stage + 1, to) if stage < 4 else None for to in range(4)]
        return {
            action: zip(chances, following, [problem.rewards[place, action]] * 4, strict=True)
            for action, chances in enumerate(problem.transitions[place])
        }

    solution = dp.solve(dp.from_function(outcomes, np.ndindex(5, 4)).model, discount)
    stages = dp.solve_stages(problem.model, 5, discount)
    assert_allclose(solution.values, stages.values.ravel(), atol=1e-13)
    assert solution.iterations == 1


@every_method
@pytest.mark.parametrize("discount", [None, 0.95])
def test_pairs_that_share_a_shifted_row_solve_as_if_each_had_its_own(method, discount):
    def outcomes(stock):
        return {
            order: [
                (
                    chance,
                    max(stock - demand, 0) + order,
                    5 * min(stock, demand) - stock - (order > 0),
                )
                for demand, chance in enumerate([0.1, 0.2, 0.4, 0.3])
            ]
            for order in range(13 - stock)
        }

    shared = dp.from_function(outcomes, range(13)).model
    lengths = np.diff(shared.first_entry)[shared.rows]
    entries = np.repeat(shared.first_entry[shared.rows], lengths) + positions(lengths)
    separate = shared._replace(
        rows=np.arange(shared.pairs, dtype=np.uint32),
        shifts=np.zeros_like(shared.shifts),
        first_entry=offsets(lengths),
        successors=(shared.successors[entries] + np.repeat(shared.shifts, lengths)).astype(
            np.uint32
        ),
        probabilities=shared.probabilities[entries],
        ending=np.zeros(shared.pairs),
    )
    one, other = (dp.solve(model, discount, method=method) for model in (shared, separate))
    assert len(shared.ending) == 4
    assert (one.policy == other.policy).all()
    assert_allclose(one.action_values, other.action_values, atol=1e-9)


def test_values_that_rounding_would_swamp_are_an_error(table):
    with pytest.raises(ConvergenceError, match="Rounding"):
        dp.solve(table((0, 0, 1, 1, 1), (1, 0, 0, 1, 0)), 1 - 1e-13)
