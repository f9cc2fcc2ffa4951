from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import marketsim
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.storage import Storage

REGIMES = {
    "regimes": [{"name": "Low", "price": 10}, {"name": "High", "price": 30}],
    "transitions": [[0.8, 0.2], [0.4, 0.6]],
}
HOURS = pd.date_range("2024-01-01", periods=24 * 60, freq="h")


def build(objective=None, **settings):
    store = Storage(**{"capacity": 1} | ({} if "prices" in settings else REGIMES) | settings)
    return store.build(objective or Objective(), [store])


def solved(market):
    return {name: value for (name, _), value in market.solve().metrics.items()}


def noisy_prices():
    daily = 40 + 15 * np.sin(2 * np.pi * HOURS.hour / 24)
    return pd.Series(daily + np.random.default_rng(1).normal(0, 10, len(HOURS)), HOURS)


@pytest.mark.parametrize("efficiency", [1, 0.8, 0.5])
def test_a_unit_store_earns_the_spread_each_time_that_the_price_rises(efficiency):
    found = solved(build(charge_efficiency=efficiency, discharge_efficiency=efficiency))
    rises, spread = 2 / 3 * 0.2, 30 * efficiency - 10 / efficiency
    assert found["optimal_value"] == pytest.approx(rises * max(spread, 0), abs=1e-9)
    assert found["sold"] == pytest.approx(rises * efficiency * (spread > 0))
    assert found["stock"] == pytest.approx(2 / 3 * (spread > 0))


@given(
    rates=st.tuples(st.integers(1, 5), st.integers(1, 5)),
    efficiency=st.floats(0.7, 1),
    loss=st.floats(0, 0.05),
    costs=st.tuples(st.floats(0, 1), st.floats(0, 3)),
    impact=st.floats(0, 2),
    consumption=st.sampled_from([0, 6]),
)
def test_the_optimum_is_that_of_plain_value_iteration(
    rates, efficiency, loss, costs, impact, consumption
):
    market = build(
        Objective(discount=0.9),
        capacity=10,
        lot_size=2,
        charge_rate=2 * rates[0],
        discharge_rate=2 * rates[1],
        charge_efficiency=efficiency,
        discharge_efficiency=0.9,
        loss=loss,
        holding_cost=costs[0],
        discharge_cost=costs[1],
        price_impact=impact,
        consumption=consumption,
    )
    rewards = np.full((2, 6, 6), -np.inf)
    for (regime, price), old, new in product(enumerate([10, 30]), range(6), range(6)):
        if -rates[1] <= new - old <= rates[0]:
            put_in, taken_out = 2 * max(new - old, 0), 2 * max(old - new, 0)
            net = (put_in + loss * 2 * new) / efficiency - 0.9 * taken_out
            paid = net * (price + impact * net) + consumption * impact * net
            rewards[regime, old, new] = -paid - costs[0] * 2 * new - costs[1] * taken_out
    values = np.zeros((2, 6))
    for _ in range(300):
        values = (rewards + 0.9 * (REGIMES["transitions"] @ values)[:, None, :]).max(axis=2)
    assert market.solve().tables["optimal_policy"]["value"].tolist() == pytest.approx(
        values.ravel(), abs=1e-6
    )


def test_perfect_foresight_is_the_linear_program_and_bounds_the_replay():
    prices = noisy_prices().clip(lower=0)[:480]
    found = solved(build(prices=prices, capacity=4, charge_rate=1, charge_efficiency=0.9))
    stocks = np.tril(np.ones((480, 480))) @ np.hstack([np.eye(480), -np.eye(480)])
    program = linprog(
        np.append(prices / 0.9, -prices),
        np.vstack([stocks, -stocks]),
        np.repeat([4, 0], 480),
        bounds=(0, 1),
    )
    assert found["foresight_value"] == pytest.approx(-program.fun / 480)
    assert 0 < found["replayed_value"] < found["foresight_value"]


def test_prices_that_repeat_each_day_are_as_good_as_foreseen():
    prices = pd.Series(np.where(HOURS.hour < 12, 20.0, 50.0), HOURS)
    found = solved(build(prices=prices, capacity=4, charge_rate=1))
    for metric in ("optimal_value", "replayed_value", "foresight_value", "backtest_value"):
        assert found[metric] == pytest.approx(4 * 30 / 24)
    assert found["backtest_capture"] == pytest.approx(1)


def test_the_price_model_of_a_long_series_is_the_chain_that_made_it():
    rng, high = np.random.default_rng(2), [False]
    for chance in rng.random(50_000):
        high.append(chance < (0.6 if high[-1] else 0.2))
    estimated = build(prices=np.where(high, 30.0, 10.0).tolist())
    assert estimated.chain.states["price"].tolist() == [10, 30]
    assert estimated.optimal_value == pytest.approx(build().optimal_value, rel=0.02)


def test_the_back_test_is_fitted_without_the_prices_that_it_is_scored_on():
    cheap = np.where(HOURS.hour < 12, 20.0, 50.0)
    prices = pd.Series(np.where(np.arange(len(HOURS)) < 24 * 40, cheap, 70 - cheap), HOURS)
    assert solved(build(prices=prices))["backtest_value"] == pytest.approx(-30 / 24)


def test_a_replay_keeps_the_limits_and_its_accounts_add_up():
    market = build(prices=noisy_prices(), capacity=6, charge_rate=1, discharge_rate=2)
    played = market.replay([market.optimal_policy()], 0)
    changes = np.diff(played["stock"], prepend=0)
    assert (changes.min(), changes.max(), played["stock"].max()) == (-2, 1, 6)
    assert played["reward"].tolist() == pytest.approx(-changes * noisy_prices().to_numpy())


def test_buying_low_and_selling_high_is_a_rule_of_thumb():
    market = build()
    assert market.value(market.buy_sell([10, 30])) == pytest.approx(market.optimal_value)
    assert market.value(market.buy_sell([5, 30])) == 0


def test_the_operator_is_a_mesa_agent_whose_reserve_learns_to_within_one_percent():
    model = marketsim.model("petroleum-reserve")
    [operator] = model.agents
    assert (operator.stock, operator.price) == (0, 70)
    model.run_for(20_000_000)
    assert model.grade().metrics["optimality_gap", "market"] < 0.01


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"lot_size": 2}, "Lower it to 1"),
        ({"transitions": [[0.5, 0.4], [0.4, 0.6]]}, "from Low sum to 0.9"),
        ({"transitions": [[1]]}, "2 rows of 2"),
        ({"prices": [1, 2, 3]}, "too few"),
        ({"prices": list(range(99)), "season": "day"}, "needs dates"),
        ({"capacity": 1e6, "lot_size": 1}, "lot_size"),
    ],
)
def test_a_store_that_cannot_be_built_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        build(**settings)
