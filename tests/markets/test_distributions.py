import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from marketsim.errors import InputError
from marketsim.markets.distributions import (
    Distribution,
    expected_shortage,
    mean_of,
    quantile,
    total_of,
)


@pytest.mark.parametrize(
    ("given", "known"),
    [
        ({"distribution": "poisson", "mean": 63}, stats.poisson(63)),
        ({"distribution": "geometric", "mean": 5}, stats.geom(1 / 6, loc=-1)),
        ({"distribution": "negative-binomial", "mean": 4, "std": 3}, stats.nbinom(3.2, 4 / 9)),
        ({"distribution": "uniform", "low": 2, "high": 9}, stats.randint(2, 10)),
        (7, stats.randint(7, 8)),
    ],
)
def test_masses_are_those_of_scipy(given, known):
    masses = Distribution.model_validate(given).masses()
    np.testing.assert_allclose(masses, known.pmf(np.arange(len(masses))), atol=2e-9)
    assert masses.sum() == pytest.approx(1, abs=1e-14)


def test_a_normal_is_rounded_and_counts_as_nothing_below_zero():
    masses = Distribution(distribution="normal", mean=2, std=2).masses()
    np.testing.assert_allclose(masses.cumsum()[:4], stats.norm(2, 2).cdf([0.5, 1.5, 2.5, 3.5]))


@given(st.integers(2, 50))
def test_lots_keep_the_mean(lot_size):
    masses = Distribution(distribution="poisson", mean=3000).masses(lot_size)
    assert mean_of(masses) * lot_size == pytest.approx(3000, 1e-4)


def test_sums_quantiles_and_shortages_agree_with_a_poisson():
    total = total_of([Distribution(distribution="poisson", mean=2).masses()] * 3)
    levels, lots = np.array([-3, 0, 5, 500]), np.arange(99)
    short = np.maximum(lots - levels[:, None], 0) @ stats.poisson.pmf(lots, 6)
    assert quantile(total, 0.9) == stats.poisson.ppf(0.9, 6)
    np.testing.assert_allclose(expected_shortage(total, levels), short, atol=1e-7)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"distribution": "poisson", "mean": 5, "std": 2}, "takes `mean`, and no more"),
        ({"distribution": "negative-binomial", "mean": 9, "std": 3}, "`std` above 3"),
        ({"distribution": "uniform", "low": 5, "high": 2}, "at or above"),
        ({"distribution": "discrete", "values": [1, 2], "probabilities": [0.5, 0.4]}, "sum to 0.9"),
    ],
)
def test_wrong_parameters_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        Distribution.model_validate(given)


def test_too_many_lots_are_refused():
    with pytest.raises(InputError, match="lot_size"):
        Distribution(distribution="poisson", mean=1e9).masses()
