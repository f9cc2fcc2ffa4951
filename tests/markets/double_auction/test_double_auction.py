import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marketsim.engine.grading import grade_play
from marketsim.engine.market import Objective
from marketsim.engine.model import MarketModel
from marketsim.engine.plan import Plan
from marketsim.errors import InputError
from marketsim.learning.rules.follow import Follow
from marketsim.markets.double_auction import DoubleAuction
from marketsim.markets.double_auction.book import clear, empty_book, to_lots

BUYERS, SELLERS = [(37, 10), (17, 10), (12, 10)], [(35, 20), (16, 20), (11, 20)]


def auction(buyers=BUYERS, sellers=SELLERS, **keys):
    rows = {
        side: [
            {"name": f"{side} {number:02}", price: worth, "capacity": capacity}
            for number, (worth, capacity) in enumerate(traders)
        ]
        for side, price, traders in (
            ("buyers", "value", buyers),
            ("sellers", "marginal_cost", sellers),
        )
    }
    described = DoubleAuction(**(rows | keys))
    return described.build(Objective(), [described])


def cleared(bids, asks, uniform):
    book = empty_book(len(bids), len(asks))
    book.quotes[:], quantities = np.transpose(bids + asks)
    book.lots[:] = to_lots(quantities)
    return clear(book, uniform), book


def test_truthful_traders_get_the_structural_power_worked_out_by_hand():
    market = auction()
    found = market.solve().absorb(market.grade([np.zeros(1, int)] * 6)).metrics
    assert found["competitive_price", "market"] == 14
    # Buyers pay 24 and 14 for ten each, where competition would charge 14 for all twenty.
    assert found["buyer_market_power", "market"] == pytest.approx(160 / 260 - 1)
    assert found["seller_structural_power", "market"] == pytest.approx(160 / 60 - 1)
    assert found["seller_strategic_power", "market"] == pytest.approx(0, abs=1e-12)
    assert found["price", "market"] == pytest.approx(19)
    assert found["efficiency", "market"] == pytest.approx(1)
    assert ("market_power", "sellers 00") not in found


def test_a_uniform_price_gives_truthful_traders_no_power():
    found = auction(pricing="uniform").solve().metrics
    assert found["buyer_structural_power", "market"] == 0
    assert found["seller_structural_power", "market"] == 0


def test_no_rounding_residue_sets_the_price():
    assert cleared([(50, 0.1), (50, 0.2)], [(10, 0.3), (40, 1)], uniform=True)[0] == 25


orders = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 4)), min_size=1, max_size=5)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(orders, orders, st.booleans())
def test_the_book_clears_as_if_each_megawatt_were_matched_alone(bids, asks, uniform):
    price, book = cleared(bids, asks, uniform)
    demand = np.sort(np.repeat(*np.transpose(bids)))[::-1]
    supply = np.sort(np.repeat(*np.transpose(asks)))
    pairs = [(bid, ask) for bid, ask in zip(demand, supply, strict=False) if bid >= ask]
    turnover = len(pairs) * price if uniform and pairs else np.sum(pairs) / 2
    for side in (slice(len(bids)), slice(len(bids), None)):
        assert book.traded[side].sum() == pytest.approx(len(pairs))
        assert book.money[side].sum() == pytest.approx(turnover)
    if len(demand) and len(supply):
        clearing = [
            level
            for level in range(7)
            if (demand > level).sum() <= (supply <= level).sum()
            and (supply < level).sum() <= (demand >= level).sum()
        ]
        assert price == (clearing[0] + clearing[-1]) / 2


@pytest.mark.parametrize("pricing", ["midpoint", "uniform"])
@pytest.mark.parametrize("seed", range(12))
def test_convolution_equals_the_sum_over_every_joint_action(pricing, seed):
    rng = np.random.default_rng(seed)
    buyers = [(9, 2), *zip(rng.integers(5, 10, 2), rng.choice([1, 2, 2.5], 2), strict=True)]
    sellers = list(zip(rng.integers(2, 7, 3), rng.choice([1, 2, 3], 3), strict=True))
    market = auction(buyers, sellers, margins=[-1, 0, 1, 2], pricing=pricing)
    policies = list(rng.dirichlet(np.ones(4), 6))
    ours, general = market.grade(policies).metrics, grade_play(market, policies).metrics
    turnover = general.pop(("turnover", "market"))
    assert ours["price", "market"] == pytest.approx(turnover / general["volume", "market"])
    assert {key: ours[key] for key in general} == pytest.approx(general, abs=1e-7)


def test_capacities_with_too_many_sums_are_simulated_if_mixed_and_exact_if_pure():
    buyers = [(30, 2.0**number) for number in range(11)]
    market = auction(buyers, [(10, 5000)], margins=[0, 4])
    mixed = market.grade([np.array([0.5, 0.5])] * 12)
    assert "simulated" in mixed.notes[0]
    assert mixed.metrics["price", "market"] == pytest.approx(20, abs=0.05)
    pure = market.grade([np.zeros(1, int)] * 12)
    assert not any("simulated" in note for note in pure.notes)
    assert pure.metrics["exploitability", "market"] == pytest.approx(2 / 10)


def test_the_order_of_the_rows_does_not_matter():
    rows = [{"name": name, "value": 20, "capacity": 5} for name in "ab"]
    sellers = [{"name": "c", "marginal_cost": 5, "capacity": 4}]
    built = [DoubleAuction(buyers=each, sellers=sellers) for each in (rows, rows[::-1])]
    first, second = (each.build(Objective(), [each]) for each in built)
    assert first.names == second.names
    assert first.competitive.traded.tolist() == [2, 2, 4]


def test_agents_speak_of_bids_and_asks():
    rules = [Follow.model_construct(policy=np.ones(1, int))] * 6
    model = MarketModel(Plan(auction(margins=[0, 1]), rules, periods=1))
    assert model.agent("buyers 00").bid is None
    model.step()
    buyer, seller = model.agent("buyers 00"), model.agent("sellers 02")
    assert (buyer.bid, seller.ask, seller.capacity) == (36, 12, 20)
    assert buyer.profit == pytest.approx(130)


def test_a_market_without_gains_from_trade_is_refused():
    with pytest.raises(InputError, match=r"highest `value` in market.buyers is 5"):
        auction([(5, 1)], [(6, 1)])


def test_a_name_on_both_sides_is_refused():
    described = DoubleAuction(
        buyers=[{"name": "Ada", "value": 9, "capacity": 1}],
        sellers=[{"name": "Ada", "marginal_cost": 1, "capacity": 1}],
    )
    with pytest.raises(InputError, match="'Ada' is taken"):
        described.build(Objective(), [described])
