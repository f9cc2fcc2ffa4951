import numpy as np
import pytest
from quantecon.markov import DiscreteDP

import marketsim
from marketsim.engine.market import Objective
from marketsim.engine.play import Play
from marketsim.errors import InputError
from marketsim.markets.retail_pricing import RetailPricing

SHOP = {
    "captives": {"arrivals": 0.3, "low": 8, "high": 14},
    "bargain_hunters": {"arrivals": 0.4, "low": 5, "high": 9},
    "prices": [8, 9.5, 11, 12.5],
    "unit_cost": 4,
    "order_cost": 2,
    "holding_cost": 0.05,
    "backorder_cost": 0.2,
    "reorder_point": 2,
    "order_quantity": 4,
    "lead_time": 8,
    "max_backlog": 2,
}


def build(discount=None, **keys):
    settings = RetailPricing(**SHOP | keys)
    return settings.build(Objective(discount), [settings])


def test_the_optimum_is_quantecons_for_the_model_written_out():
    rewards, moves = np.zeros((9, 4)), np.zeros((9, 4, 9))
    for stock in range(-2, 7):
        for action, price in enumerate(SHOP["prices"]):
            captive = 0.3 * (14 - price) / 6 * (stock > -2)
            hunter = 0.4 * (9 - 2 * price / 3) / 4 * (stock >= 3)
            delivery = (stock <= 2) / 8
            sales = [(captive, 1, price), (hunter, 3, 2 * price), (1 - captive - hunter, 0, 0)]
            for chance, units, revenue in (sale for sale in sales if sale[0]):
                left = stock - units
                costs = 4 * units + 0.05 * max(left, 0) + 0.2 * max(-left, 0) + 2 * delivery
                rewards[stock + 2, action] += chance * (revenue - costs)
                moves[stock + 2, action, left + 2] += chance * (1 - delivery)
                moves[stock + 2, action, left + 2 + 4 * (stock <= 2)] += chance * delivery
    peer, market = DiscreteDP(rewards, moves, 0.98).solve(), build(0.98)
    assert market.state_values(market.optimal_policy()) == pytest.approx(peer.v)
    assert list(market.optimal_policy()[1:]) == list(peer.sigma[1:])


def test_with_ample_stock_the_best_price_is_the_static_monopolists():
    free = {"holding_cost": 0, "order_cost": 0, "bargain_hunters": None, "lead_time": 1}
    found = build(prices={"from": 8, "to": 14, "count": 13}, **free).solve().metrics
    assert found["fixed_price", "market"] == found["price", "market"] == pytest.approx(9)
    assert found["optimal_value", "market"] == pytest.approx(0.3 * (14 - 9) / 6 * (9 - 4))
    assert found["fixed_price_gap", "market"] == 0


def test_sellers_without_bargain_hunters_are_two_monopolists():
    alone = build(bargain_hunters=None, captives=SHOP["captives"] | {"arrivals": 0.15})
    found = build(sellers=2, bargain_hunters=None).solve().metrics
    assert found["nash_profit", "seller 2"] == pytest.approx(alone.optimal_value)
    assert found["monopoly_profit", "market"] == pytest.approx(2 * alone.optimal_value)


@pytest.mark.parametrize(("prices", "shares"), [((0, 1), (1, 0)), ((0, 0), (0.5, 0.5))])
def test_bargain_hunters_go_to_the_cheaper_seller_and_split_at_a_tie(prices, shares):
    ample = {"reorder_point": 6, "lead_time": 1, "holding_cost": 0, "order_cost": 0}
    market = build(sellers=2, captives=SHOP["captives"] | {"arrivals": 0}, **ample)
    policies = [np.full(len(market.roles[0].allowed), price) for price in prices]
    profit = 0.4 * (9 - 16 / 3) / 4 * (16 - 12)
    assert Play(market, policies).mean_rewards == pytest.approx(profit * np.array(shares))


def test_the_equilibrium_cannot_be_exploited_and_earns_less_than_one_owner():
    market = build(0.98, sellers=2, unit_cost=[4, 4.5])
    graded, solved = market.grade(market.equilibrium()).metrics, market.solve().metrics
    assert graded["exploitability", "market"] == pytest.approx(0, abs=1e-6)
    assert graded["profit", "market"] == solved["nash_profit", "market"]
    assert graded["profit", "market"] < solved["monopoly_profit", "market"]


def test_endless_undercutting_is_reported_as_no_pure_equilibrium():
    ample = {"reorder_point": 3, "lead_time": 1, "prices": {"from": 6, "to": 12, "count": 25}}
    found = build(sellers=2, **ample).solve()
    assert ("nash_profit", "market") not in found.metrics
    assert "No pure equilibrium" in found.notes[0]


def test_a_learner_beats_the_best_fixed_price():
    summary = marketsim.run("retail-pricing", workers=1).summary
    found = summary.set_index("metric")["mean"]
    assert found["optimality_gap"] < found["fixed_price_gap"] / 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sellers": 3}, "Give 1 or 2"),
        ({"unit_cost": [4, 5]}, "2 numbers for 1 seller"),
        ({"captives": {"arrivals": 0.7, "low": 1, "high": 2}}, r"sum to 1\.1"),
        ({"bargain_hunters": SHOP["bargain_hunters"] | {"bundle": 5}}, "`pays_for`"),
        ({"prices": None, "unit_cost": 20}, "No customer would pay"),
        ({"sellers": 2, "order_quantity": 100_000}, "lower `reorder_point`"),
    ],
)
def test_bad_settings_are_refused_with_a_remedy(keys, message):
    with pytest.raises(InputError, match=message):
        marketsim.solve({"market": {"kind": "retail-pricing"} | SHOP | keys})
