import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pydantic import ValidationError

from marketsim import InputError
from marketsim.learning import formulas, schedules
from marketsim.learning.convergence import judge_exploration, judge_step_size
from marketsim.learning.rules.bandit import Bandit

COUNTS = {"t": 7.0, "T": 20.0, "n": 3.0}
WORDS = [*"+-*/().,=:[]{}<>@%~!^#'\"\\ \n\0_", "**", "//", "1", "0.5", "1e999", "9" * 40, "1j"]
WORDS += [*COUNTS, "exp", "max", "log", "lambda", " if ", " else ", " for ", " in ", "True", "é"]


def joined(parts):
    return st.one_of(
        st.tuples(parts, st.sampled_from("+-*"), parts).map(
            lambda each: "({} {} {})".format(*each)
        ),
        st.tuples(st.sampled_from(["min", "max"]), parts, parts).map(
            lambda each: "{}({}, {})".format(*each)
        ),
        st.tuples(parts, parts).map(lambda each: "{} / (1 + abs({}))".format(*each)),
        parts.map("-sqrt(abs({})) ** 0.7".format),
    )


@given(st.recursive(st.sampled_from(["t", "T", "n", "2", "0.25", "3e-2"]), joined, max_leaves=8))
def test_a_formula_means_what_python_means_by_it(formula):
    expected = eval(formula, {"sqrt": math.sqrt} | COUNTS)
    assert formulas.evaluate(formula, COUNTS) == pytest.approx(expected)


@settings(max_examples=600)
@given(st.one_of(st.lists(st.sampled_from(WORDS), max_size=10).map("".join), st.text(max_size=20)))
def test_any_text_is_a_number_or_a_plain_refusal(text):
    try:
        value = formulas.evaluate(text, COUNTS)
    except ValueError as error:
        refusal = str(error)
    else:
        assert (value.shape, value.dtype) == ((), np.float64)
        return
    assert "formula" in refusal or "power" in refusal


@pytest.mark.parametrize(
    "formula", ["-" * 299 + "1", "(" * 149 + "1" + ")" * 149, "9" + "**9" * 99, "1" + "+1" * 149]
)
def test_the_deepest_formulas_within_the_limit_have_a_value(formula):
    assert len(formula) <= formulas.MAX_FORMULA_LENGTH
    assert not np.isnan(formulas.evaluate(formula, COUNTS))


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("1" + "+1" * 150, "over 300 characters"),
        ("-" * 298 + "x", "cannot hold 'x'"),
        ("t" + ".a" * 149, "cannot hold"),
        ("t" + "()" * 149, "cannot hold"),
        ("print(1)", "cannot hold"),
        ("n ^ -1", r"\*\*"),
        ("1 / (t + n)", "both t and n"),
        (1.5, "from 0 to 1"),
        (True, "give a number"),
    ],
)
def test_a_wrong_schedule_is_refused_with_its_reason(given, reason):
    with pytest.raises(ValidationError, match=reason):
        Bandit(step_size=given)


@given(st.integers(1, 2**11) | st.integers(1, schedules.MAX_COUNT))
def test_a_schedule_is_exact_for_small_counts_and_then_lags_by_a_thousandth(count):
    tabulated = schedules.tabulate("n", 10)[schedules.knot(count)]
    assert tabulated == count if count <= 2**11 else 0.999 * count <= tabulated <= count


def test_time_stops_at_the_end_of_the_run():
    assert_allclose(schedules.tabulate("1 - t / T", 100)[[0, int(schedules.knot(500))]], [0.99, 0])


def test_a_schedule_that_leaves_its_range_is_refused_with_the_count():
    with pytest.raises(InputError, match=r"t = 101\. .*max\(0, 1 - t / 100\)"):
        schedules.check_range("epsilon", "1 - t / 100", schedules.tabulate("1 - t / 100", 999), 1)


@pytest.mark.parametrize(
    ("schedule", "verdict"),
    [
        ("1 / n", "sizes meet"),
        ("n ** -0.51", "sizes meet"),
        ("100 / (99 + t)", "sizes meet"),
        ("1 / (1 + n * log(n))", "sizes meet"),
        ("1 / (1 + n * log(n) ** 2)", "too fast"),
        ("n ** -1.1", "too fast"),
        ("exp(-1e-9 * t)", "too fast"),
        ("1 - t / T", "too fast"),
        ("1 / sqrt(n)", "too little"),
        ("max(0.01, 1 / n)", "too little"),
        ("0.01 ** (t / T)", "too little"),
        (0.1, "too little"),
    ],
)
def test_step_sizes_are_judged_by_robbins_and_monro(schedule, verdict):
    assert verdict in judge_step_size(schedule, 1_000)


@pytest.mark.parametrize(
    ("explore", "schedule", "verdict"),
    [
        ("epsilon-greedy", "1 / n", "and greedy"),
        ("epsilon-greedy", 0.1, "not greedy"),
        ("epsilon-greedy", "exp(-4e-6 * t)", "is finite"),
        ("epsilon-greedy", 0, "is finite"),
        ("softmax", 2.0, "not greedy"),
        ("softmax", "1 / sqrt(log(1 + n))", "and greedy"),
        ("softmax", "1 / n", "is finite"),
        ("ucb", 2.0, "and greedy"),
        ("ucb", "1 / n", "is finite"),
    ],
)
def test_exploration_is_judged_by_its_limit(explore, schedule, verdict):
    assert verdict in judge_exploration(explore, schedule, 1_000, False)
