import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import marketsim
from marketsim.experiments.groups import find_groups
from marketsim.experiments.statistics import describe
from marketsim.markets.presentation import Presentation


@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), min_size=2, max_size=30))
def test_a_description_is_that_of_the_values_that_are_there(values):
    known = np.array(values)[~np.isnan(values)]
    mean, low, high, median, least, most, count = describe(np.array(values)[:, None])[0]
    assert count == len(known)
    if len(known) > 1:
        margin = stats.t.ppf(0.975, count - 1) * known.std(ddof=1) / count**0.5
        expected = known.mean() + np.array([0, -margin, margin])
        assert [mean, low, high] == pytest.approx(expected, abs=1e-6)
        assert [least, median, most] == pytest.approx(np.quantile(known, [0, 0.5, 1]), abs=1e-6)
    else:
        assert np.isnan([low, high]).all()


def sizes(values, metric="policy_value"):
    grouping = find_groups([(metric, "market")], np.array(values, float)[:, None], Presentation())
    return [len(rows) for rows in grouping.rows]


def test_distinct_outcomes_are_told_apart():
    noise = np.random.default_rng(1).normal(size=60)
    assert sizes(np.repeat([40, 120], [45, 15]) + noise) == [45, 15]
    assert sizes(np.repeat([40, 80, 120], [10, 30, 20]) + noise) == [30, 20, 10]
    assert sizes([*0.01 + noise[:49] / 500, 6.38], "optimality_gap") == [49, 1]
    assert sizes([7, 7, 7, 2]) == [3, 1]
    assert sizes([7, 7, np.nan, 7]) == [3, 1]


def test_differences_that_do_not_matter_make_no_groups():
    assert not sizes([100] * 10 + [101] * 10)
    assert not sizes([0] * 10 + [0.002] * 10, "optimality_gap")
    assert not sizes([1, 50])


@pytest.mark.parametrize("count", [4, 8, 30, 1000])
@pytest.mark.parametrize(("shape", "most"), [("normal", 0.05), ("exponential", 0.08)])
def test_one_distribution_is_seldom_taken_for_groups(count, shape, most):
    samples = getattr(np.random.default_rng(2), shape)(size=(300, count))
    assert np.mean([bool(sizes(sample)) for sample in samples]) < most


def test_results_show_the_groups_behind_a_mean_that_describes_none(machine):
    # Without exploration, a learner keeps whichever action its random first values favour.
    start = {"distribution": "uniform", "low": -100, "high": 100}
    learner = {"epsilon": 0, "step_size": 1e-6, "initial_value": start}
    results = marketsim.run(machine, {"learner": learner, "replications": 30, "periods": 10})
    values = results.replications.query("metric == 'policy_value'")["value"]
    groups = results.groups.query("metric == by").sort_values("mean")
    assert groups["mean"].tolist() == pytest.approx([2, 7])
    assert groups["share"].tolist() == [(values < 4).mean(), (values > 4).mean()]
