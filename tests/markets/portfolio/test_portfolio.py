from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import marketsim
from marketsim import dp
from marketsim.engine.market import Objective
from marketsim.engine.tabulation import tabulate
from marketsim.errors import InputError
from marketsim.markets.portfolio import Portfolio
from marketsim.markets.portfolio.drift import drift, mixes, return_points

MOMENTS = {"Calm": (0.008, 0.04), "Wild": (0.006, 0.08)}
SWITCHING = {
    "returns": [
        {"asset": "Stocks", "regime": regime, "mean": mean, "volatility": volatility}
        for regime, (mean, volatility) in MOMENTS.items()
    ],
    "transitions": [[0.9, 0.1], [0.3, 0.7]],
}
PAIR = [
    {"asset": "Stocks", "mean": 0.00885, "volatility": 0.05},
    {"asset": "Bonds", "mean": 0.00355, "volatility": 0.02},
]


def build(objective=None, **settings):
    given = {"risk_aversion": 5, "interest_rate": 0.002} | settings
    portfolio = Portfolio(**({} if "returns" in settings else SWITCHING) | given)
    return portfolio.build(objective or Objective(), [portfolio])


def test_free_trading_gives_mertons_weight_in_each_regime():
    found = build(weight_step=0.025).solve().metrics
    weights = {"Calm": 0.006 / (5 * 0.04**2), "Wild": 0.004 / (5 * 0.08**2)}
    for regime, metric in product(weights, ("myopic_weight", "no_trade_low", "no_trade_high")):
        assert found[metric, f"Stocks in {regime}"] == pytest.approx(weights[regime])
    value = 0.002 + 0.75 * weights["Calm"] * 0.006 / 2 + 0.25 * weights["Wild"] * 0.004 / 2
    assert found["optimal_value", "market"] == pytest.approx(value)
    assert found["myopic_value", "market"] == pytest.approx(value)


def test_free_trading_in_correlated_assets_gives_markowitzs_weights():
    found = build(returns=PAIR, correlation=0.3, weight_step=0.1).solve().metrics
    covariances = np.array([[0.05**2, 0.3 * 0.05 * 0.02], [0.3 * 0.05 * 0.02, 0.02**2]])
    excess = np.array([0.00685, 0.00155])
    weights = np.linalg.solve(5 * covariances, excess)
    assert [found["no_trade_low", name] for name in ("Stocks", "Bonds")] == pytest.approx(weights)
    assert found["optimal_value", "market"] == pytest.approx(0.002 + weights @ excess / 2)


@given(cost=st.floats(0, 0.03), aversion=st.floats(0, 12))
def test_the_optimum_is_that_of_plain_value_iteration(cost, aversion):
    market = build(
        Objective(discount=0.9), transaction_cost=cost, risk_aversion=aversion, weight_step=0.1
    )
    grid, values = np.linspace(0, 1, 11), np.zeros((2, 11))
    for _ in range(200):
        onward = SWITCHING["transitions"] @ values
        for regime, (mean, volatility) in enumerate(MOMENTS.values()):
            worth = 0.002 + grid * (mean - 0.002) - aversion / 2 * (grid * volatility) ** 2
            for growth in (1 + mean - volatility, 1 + mean + volatility):
                drifted = grid * growth / (grid * growth + (1 - grid) * 1.002)
                worth += 0.9 / 2 * np.interp(drifted, grid, onward[regime])
            values[regime] = (worth - cost * abs(grid - grid[:, None])).max(axis=1)
    assert market.solve().tables["optimal_policy"]["value"].tolist() == pytest.approx(
        values.ravel(), abs=1e-8
    )


def test_the_direct_model_is_the_one_that_the_rule_gives():
    returns = [row | {"regime": "Calm"} for row in PAIR]
    returns += [row | {"regime": "Wild", "volatility": 0.1} for row in PAIR[::-1]]
    market = build(
        returns=returns, transitions=[[0.9, 0.1], [1, 0]], transaction_cost=0.01, weight_step=0.2
    )
    general = tabulate(market, market.states(), free=0).model
    policy = np.random.default_rng(0).integers(market.roles[0].allowed)
    assert market.model.rewards == pytest.approx(general.rewards)
    assert dp.evaluate(market.model, policy, 0.9) == pytest.approx(
        dp.evaluate(general, policy, 0.9)
    )


def test_the_no_trade_region_has_the_width_of_the_cube_root_law():
    # For small costs ε the half-width is (3 ε π² (1 − π)² / 2γ) ** (1/3), about Merton's weight π.
    returns = [{"asset": "Stocks", "mean": 0.002 + 0.5 * 5 * 0.02**2, "volatility": 0.02}]
    found = build(returns=returns, transaction_cost=0.01, weight_step=0.0025).solve().metrics
    low, high = found["no_trade_low", "Stocks"], found["no_trade_high", "Stocks"]
    assert (high - low) / 2 == pytest.approx((3 * 0.01 * 0.5**4 / 10) ** (1 / 3), rel=0.1)
    assert low < 0.5 < high
    assert found["myopic_value", "market"] < found["optimal_value", "market"]


@given(assets=st.integers(1, 3), steps=st.integers(1, 8), correlation=st.floats(-0.5, 1))
def test_returns_have_their_moments_and_rounding_keeps_each_mean_weight(assets, steps, correlation):
    means, spreads = np.array([0.01, -0.02, 0.2])[:assets], np.array([0.1, 0, 0.3])[:assets]
    correlations = np.where(np.eye(assets), 1, correlation)
    returns = return_points(means, spreads, correlations)
    assert returns.mean(axis=0) == pytest.approx(means)
    covariances = (returns - means).T @ (returns - means) / len(returns)
    assert covariances == pytest.approx(correlations * np.outer(spreads, spreads))
    sums = mixes(assets, steps)
    weights, chances = np.diff(sums, prepend=0) / steps, drift(sums, steps, returns, 0.03)
    for mix, mean in zip(weights, chances @ weights, strict=True):
        wealth = (1 + returns) @ mix + 1.03 * (1 - mix.sum())
        assert mean == pytest.approx((mix * (1 + returns) / wealth[:, None]).mean(axis=0))
    assert chances.sum(axis=1) == pytest.approx(1)


def test_the_investor_is_a_mesa_agent_that_learns_to_within_one_percent():
    model = marketsim.model("portfolio")
    [investor] = model.agents
    assert (investor.regime, investor.weights) == ("Calm", {"Stocks": 0})
    model.run_for(20_000_000)
    assert model.grade().metrics["optimality_gap", "market"] < 0.01


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"returns": [PAIR[0], PAIR[0]]}, "2 rows for Stocks"),
        ({"returns": [PAIR[0] | {"volatility": 5}]}, "0.05 for 5%"),
        ({"returns": PAIR, "correlation": [[1, 0.5], [0.2, 1]]}, "symmetric"),
        ({"returns": PAIR, "correlation": [[1]]}, "2 rows of 2"),
        ({"returns": PAIR, "weight_step": 0.001}, "Raise `weight_step`"),
        ({"transitions": None}, "in the order Calm, Wild"),
    ],
)
def test_a_portfolio_that_cannot_be_built_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        build(**settings)
