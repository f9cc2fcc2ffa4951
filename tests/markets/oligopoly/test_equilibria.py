import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import minimize

from marketsim.markets.oligopoly import equilibria
from marketsim.markets.oligopoly.sales import Accounts, accounts


def linear(substitutability, intercept=1):
    return {"kind": "linear", "intercept": intercept, "substitutability": substitutability}


def mean_profits(market, choices):
    table = accounts(market.sales, np.atleast_2d(choices))
    return np.tensordot(market.chances, table, 1)[:, : len(market.roles)]


def test_calvanos_duopoly_has_the_published_benchmarks_and_grid(build):
    market = build()
    found = market.solve().metrics
    assert found["nash_price", "firm 1"] == pytest.approx(1.47293, abs=1e-5)
    assert found["monopoly_price", "firm 2"] == pytest.approx(1.92498, abs=1e-5)
    assert market.roles[0].actions == pytest.approx(np.linspace(1.42772, 1.97019, 15), abs=1e-5)


@pytest.mark.parametrize("firms", [2, 5, 200])
@pytest.mark.parametrize("alike", [0, 0.5, 0.9, 1])
def test_like_firms_with_linear_demand_meet_the_closed_forms(build, firms, alike):
    keys = {"firms": firms, "memory": 0, "marginal_cost": 0, "demand": linear(alike)}
    cournot = build(competition="quantity", **keys).solve().metrics
    bertrand = build(competition="price", **keys).solve().metrics
    crowding = 1 + alike * (firms - 1)
    assert cournot["nash_price", "market"] == pytest.approx(1 / (1 + crowding))
    assert bertrand["nash_price", "market"] == pytest.approx(
        (1 - alike) / (2 + alike * (firms - 3))
    )
    for found in (cournot, bertrand):
        assert found["monopoly_profit", "market"] == pytest.approx(firms / crowding / 4)
        assert found["monopoly_consumer_surplus", "market"] == pytest.approx(firms / crowding / 8)
        assert found["competitive_total_surplus", "market"] == pytest.approx(firms / crowding / 2)


def test_a_costly_cournot_firm_stays_out(build):
    market = build(competition="quantity", firms=3, marginal_cost=[1, 2, 9], demand=linear(1, 10))
    found = market.solve().metrics
    assert [found["nash_quantity", name] for name in market.names] == pytest.approx(
        [10 / 3, 7 / 3, 0]
    )


@pytest.mark.parametrize(("rival_cost", "price"), [(1, 1), (3, 3), (8, 5.5)])
def test_one_good_sells_at_the_second_cost_or_the_monopoly_price(build, rival_cost, price):
    found = build(marginal_cost=[1, rival_cost], demand=linear(1, 10)).solve().metrics
    assert found["nash_price", "market"] == pytest.approx(price)
    assert found["nash_profit", "market"] == pytest.approx((price - 1) * (10 - price))


def test_a_monopolist_of_unit_demand_weighs_a_sure_sale_against_a_high_price(build):
    keys = {"demand": {"kind": "unit", "reservation_price": 5, "size": 10}}
    for shock, price, profit in ((1, 4, 30), (3, 8, 35)):
        found = build(demand_shocks=[-shock, shock], **keys).solve().metrics
        assert found["monopoly_price", "market"] == pytest.approx(price)
        assert found["monopoly_profit", "market"] == pytest.approx(profit)


def test_benchmarks_under_an_observed_shock_are_means_over_its_levels(build):
    shocks = {"values": [-3, 3], "probabilities": [0.25, 0.75], "observed": True}
    market = build(competition="quantity", demand=linear(1, 10), demand_shocks=shocks)
    assert market.solve().metrics["nash_profit", "firm 1"] == pytest.approx(
        0.25 * 2**2 + 0.75 * 4**2
    )


@given(
    st.sampled_from(["price", "quantity"]),
    st.sampled_from(["logit", 0.3, 0.8, 0.95]),
    st.lists(st.tuples(st.floats(0, 2.5), st.floats(3, 4)), min_size=1, max_size=3),
    st.sampled_from([None, [-0.5, 0.5], [-2, 0, 2]]),
)
def test_no_firm_can_beat_nash_and_no_cartel_the_monopoly(build, competition, form, firms, shocks):
    costs, qualities = map(list, zip(*firms, strict=True))
    demand = {"quality": qualities} if form == "logit" else linear(form, qualities)
    market = build(
        competition=competition,
        firms=len(firms),
        marginal_cost=costs,
        demand=demand,
        demand_shocks=shocks,
        actions={"count": 2},
    )
    nash, monopoly = (equilibria.benchmark(market.industry, each) for each in ("nash", "monopoly"))
    # Only a kink in demand that moves with an unseen shock can leave no pure equilibrium.
    assume(nash or not (competition == "price" and form != "logit" and shocks))
    for firm in range(len(firms)):
        tried = np.tile(nash.choices[0], (2_000, 1))
        tried[:, firm] = np.linspace(1e-9, 6, 2_000)
        assert mean_profits(market, tried)[:, firm].max() <= nash.accounts.profits[firm] + 1e-9
    tried = np.random.default_rng(0).uniform(0.5, 1.5, (2_000, len(firms))) * monopoly.choices[0]
    best = mean_profits(market, np.vstack([tried, nash.choices])).sum(axis=1).max()
    assert best <= monopoly.accounts.profits.sum() + 1e-7


def test_a_market_with_no_pure_equilibrium_says_so(build):
    market = build(marginal_cost=[0, 1], demand=linear(0.8, 3), demand_shocks=[-0.5, 0.5])
    pairs = np.indices((301, 301)).reshape(2, -1).T / 100
    first, second = mean_profits(market, pairs).T.reshape(2, 301, 301)
    gains = np.maximum(first.max(axis=0) - first, second.max(axis=1)[:, None] - second)
    assert gains.min() > 5e-4
    found = market.solve()
    assert ("nash_price", "market") not in found.metrics
    assert ("monopoly_price", "market") in found.metrics
    assert "No pure equilibrium was found" in found.notes[0]


def test_a_coarse_grid_adds_equilibria_above_cost(build):
    found = build(
        marginal_cost=0, demand=linear(1), actions={"from": 0, "to": 1, "count": 7}
    ).solve()
    assert sorted(set(found.tables["equilibria"]["price"])) == pytest.approx([0, 1 / 6])
    assert found.metrics["grid_nash_profit_gain", "market"] == pytest.approx(5 / 9)


@given(st.floats(0, 0.95), st.lists(st.floats(0, 5), min_size=3, max_size=3))
def test_linear_demand_is_what_a_buyer_with_quadratic_utility_chooses(build, alike, prices):
    intercepts = np.array([3, 4, 2.5])
    market = build(firms=3, demand=linear(alike, list(intercepts)), actions=[1, 2])
    found = Accounts.of(accounts(market.sales, np.array([prices]))[0, 0])
    curvature, offers = alike + (1 - alike) * np.eye(3), intercepts - prices
    best = minimize(
        lambda q: (q @ curvature @ q / 2 - offers @ q, curvature @ q - offers),
        np.ones(3),
        jac=True,
        bounds=[(0, None)] * 3,
        tol=1e-14,
    )
    assert found.quantities == pytest.approx(best.x, abs=1e-5)
    assert found.consumer_surplus == pytest.approx(-best.fun, abs=1e-8)


@pytest.mark.parametrize("demand", [{"quality": [2, 2.5], "size": 7}, linear(0.5, [3, 4])])
def test_quantities_fetch_the_prices_at_which_they_were_sold(build, demand):
    by_price = accounts(build(demand=demand).sales, np.array([[1.5, 1.8]]))[0, 0]
    sales = build(demand=demand, competition="quantity").sales
    assert accounts(sales, Accounts.of(by_price).quantities[None])[0, 0] == pytest.approx(by_price)


def test_logit_surplus_falls_with_a_price_by_the_quantity_sold(build):
    sales = build(demand={"outside_quality": 0.3, "size": 5}).sales
    low, high = map(Accounts.of, accounts(sales, np.array([[1.5, 1.7], [1.500001, 1.7]]))[0])
    assert (low.consumer_surplus - high.consumer_surplus) / 1e-6 == pytest.approx(
        low.quantities[0], 1e-5
    )
