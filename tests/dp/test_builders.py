import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from marketsim import dp
from marketsim.errors import InputError


def expanded(model):
    moves = np.zeros((model.pairs, model.states))
    for pair, (row, shift) in enumerate(zip(model.rows, model.shifts, strict=True)):
        entries = slice(model.first_entry[row], model.first_entry[row + 1])
        moves[pair, model.successors[entries].astype(int) + shift] = model.probabilities[entries]
    return moves


@given(seed=st.integers(0, 2**32), ends=st.booleans())
def test_every_builder_stores_the_model_that_it_is_given(dense, seed, ends):
    problem = dense.random(seed, ends=ends)
    size, actions = problem.rewards.shape
    rewards, moves = problem.rewards.ravel(), problem.transitions.reshape(-1, size)
    ending = (1 - moves.sum(axis=1)).round(12)
    whole = np.column_stack((moves, ending))
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(moves))
    pairs, targets = rng.permutation(np.argwhere(whole)).T

    def outcomes(state):
        return {
            pair: zip(whole[pair], [*range(size), None], [rewards[pair]] * (size + 1), strict=True)
            for pair in range(state * actions, (state + 1) * actions)
        }

    for model, _, _ in (
        dp.from_arrays(problem.transitions, problem.rewards, ending=ending.reshape(size, -1)),
        dp.from_sparse(
            sparse.csr_array(moves[order]),
            rewards[order],
            *divmod(order, actions),
            ending=ending[order],
        ),
        dp.from_transitions(
            *divmod(pairs, actions), targets, whole[pairs, targets], rewards[pairs], targets == size
        ),
        dp.from_function(outcomes, range(size)),
    ):
        assert_allclose(expanded(model), moves, atol=1e-11)
        assert_allclose(model.rewards, rewards)
        assert_allclose(model.ending[model.rows], ending, atol=1e-11)
        assert (model.probabilities > 0).all()


def test_rows_that_are_shifts_of_one_another_are_stored_once():
    built = dp.from_function(
        lambda _: {order: [(0.3, order, 0), (0.7, order + 2, 0)] for order in range(5)}, range(7)
    )
    assert (built.model.pairs, len(built.model.probabilities)) == (35, 2)


def test_a_forbidden_action_is_left_out_and_labels_keep_the_users_numbers():
    # The two-state example of QuantEcon's documentation, with state 1's actions swapped.
    built = dp.from_arrays([[[0.5, 0.5], [0, 1]], [[0, 0], [0, 1]]], [[5, 10], [-np.inf, -1]])
    solution = dp.solve(built.model, 0.95)
    assert_allclose(solution.values, [(5 - 5.5 * 0.95) / (0.525 * 0.05), -20])
    assert built.chosen_actions(solution.policy).tolist() == [0, 1]


@pytest.mark.parametrize("kind", [str, object])
def test_a_table_may_name_its_states_and_give_one_move_two_rewards(kind):
    built = dp.from_transitions(
        np.array(["worn", "good", "good", "good", "worn"], kind),
        np.array(["run", "run", "run", "run", "repair"], kind),
        np.array(["worn", "good", "good", "worn", "good"], kind),
        [1, 0.35, 0.35, 0.3, 1],
        [4, 5, 15, 10, -5],
    )
    solution = dp.solve(built.model)
    assert built.states.tolist() == ["good", "worn"]
    assert built.chosen_actions(solution.policy).tolist() == ["run", "repair"]
    assert_allclose(solution.values, (10 - 0.3 * 5) / 1.3)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            ("b", "go", "a", 0.9, 0),
            "State 'b', action 'go' (from row 1) has probabilities that sum to 0.9",
        ),
        (("a", "go", "a", 1, 2), "Row 1 repeats the transition of row 0"),
        (("b", "go", "a", -1, 0), "Row 1 has -1.0 for its probability"),
        (("b", "go", "a", np.nan, 0), "Row 1 has nan for its probability"),
        (("b", "go", "a", 1, np.inf), "Row 1 has inf for its reward"),
        (("b", "go", "c", 1, 0), "Row 1 leads to state 'c', which has no rows"),
        (("b", "go", "a", "half", 0), "`probabilities` must be an array of numbers"),
    ],
)
def test_a_wrong_row_of_a_table_is_named(table, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        table(("a", "go", "a", 1, 2), row)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: dp.from_arrays(np.eye(2), [1, 2]), "(states, actions, states)"),
        (lambda: dp.from_arrays([[[1.0]]], [1, 2]), "`rewards` has shape (2,)"),
        (lambda: dp.from_arrays([[[1.0]]], [[np.nan]]), "State 0, action 0 has a reward of nan"),
        (lambda: dp.from_arrays([[[1.0]]], [[-np.inf]]), "State 0 has no action"),
        (lambda: dp.from_arrays([[[1.5]]], [[0]], ending=-0.5), "probability of -0.5"),
        (lambda: dp.from_sparse(sparse.eye(2), 0, [1, 1], [4, 4]), "Row 1 repeats the state and"),
        (lambda: dp.from_sparse(sparse.eye(2), 0, [0, 2], [0, 0]), "from 0 to 1"),
        (lambda: dp.from_sparse(sparse.eye(2) / 2, 0, [1, 0], [0, 0]), "(row 1) has probabilities"),
        (lambda: dp.from_sparse(sparse.coo_array((1, 10**9)), 0, [0], [0]), "1,000,000,000 states"),
        (lambda: dp.from_transitions([], [], [], [], []), "0 states"),
        (lambda: dp.from_function(lambda _: {}, [(1, 2)]), "State (1, 2) has no action"),
        (
            lambda: dp.from_function(lambda _: {"go": []}, [0]),
            "'go' has probabilities that sum to 0",
        ),
        (
            lambda: dp.from_function(lambda n: {0: [(1, n + 1, 0)]}, [0], max_states=99),
            "More than 99 states",
        ),
    ],
)
def test_a_wrong_model_is_refused_with_the_fault_named(build, message):
    with pytest.raises(InputError, match=re.escape(message)):
        build()
