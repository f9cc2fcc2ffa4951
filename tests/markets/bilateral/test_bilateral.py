import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

import marketsim
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.bilateral import Bilateral, responses
from marketsim.markets.bilateral.rule import OUTCOMES
from marketsim.markets.electricity import Electricity
from marketsim.markets.electricity.cases import every_situation

CAP = 200
MARKUPS, BALANCING, KEPT = [0, 0.5, 20], [0, 1, 20], [0, 0.5]
COVERS, PREMIUMS = [0, 0.5, 1, 1.5], [0, 0.5, 20]
OFFERS = list(itertools.product(KEPT, MARKUPS, BALANCING))
BIDS = list(itertools.product(COVERS, PREMIUMS))
EXACT = {"forecast_error": 0, "own_error": 0}


def build(kind=Bilateral, **keys):
    settings = kind.model_validate({"price_cap": CAP, **keys})
    return settings.build(Objective(), [settings])


def unit(name, capacity, cost, **more):
    return {"name": name, "capacity": capacity, "marginal_cost": cost, **more}


def small(**changes):
    units = [unit("Base", 100, 10), unit("Mid", 100, 40), unit("Peak", 100, 60)]
    return {"units": units, "demand": 150, "suppliers": 2, "markups": [0, 1]} | EXACT | changes


def random_market(seed):
    """Round numbers, so that offers tie and bids are met exactly. Some periods are short."""
    rng = np.random.default_rng(seed)
    units = [
        unit(f"u{n}", 25 * rng.integers(1, 5), 10 * rng.integers(-1, 5), owner=f"o{n % 4}")
        for n in range(rng.integers(4, 9))
    ]
    return {
        "units": [*units, unit("Dear", 25, 50, owner="o0")],
        "demand": list(50.0 * rng.integers(1, 10, 3)),
        "suppliers": [{"name": "s0", "share": 1}, {"name": "s1", "share": 3}],
        "price_takers": ["o3"],
        "forecast_error": rng.choice([0, 0.2]),
        "own_error": rng.choice([0, 0.2]),
        "draws": 2,
        "demand_bands": 2,
        "imbalance_pricing": str(rng.choice(["dual", "single"])),
        "markups": MARKUPS,
        "withholding": KEPT,
        "balancing_markups": BALANCING,
        "covers": COVERS,
        "premiums": PREMIUMS,
    }


def policies(market, actions):
    return [np.full(len(market.industry.observations), each) for each in actions]


def cleared(market, actions):
    cases = every_situation(market, np.column_stack(policies(market, actions)))
    return market.books(cases).cleared


def graded(market, *labels):
    actions = [
        list(role.actions).index(label) for role, label in zip(market.roles, labels, strict=True)
    ]
    return market.grade(policies(market, actions)).metrics


def in_merit_order(prices, costs):
    keys = list(zip(np.round(prices, 9), costs, strict=True))
    return [(key[0], np.array([each == key for each in keys])) for key in sorted(set(keys))]


def slow_period(market, situation, actions, dual):
    """Each owner's and supplier's profit, and the buy and sell prices, as the manual has them."""
    fleet, terms = market.fleet, market.data.terms
    costs, capacity, fair = fleet.costs[0], fleet.capacity, terms.tariff[situation]
    kept, markup, late_markup = np.array([*(OFFERS[a] for a in actions[:3]), (0, 0, 0)])[
        fleet.owner
    ].T
    cover, premium = np.array([BIDS[action] for action in actions[3:]]).T

    def raised(price, share):
        return np.minimum(price + np.where(price > 0, price, costs[costs > 0].mean()) * share, CAP)

    wanted, bids = cover * terms.forecast[situation], raised(fair, premium).round(9)
    output, revenue, bought, bill = 0 * costs, 0 * costs, 0 * wanted, 0 * wanted
    for price, these in in_merit_order(raised(np.maximum(costs, fair), markup), costs):
        offered, lacking = capacity * (1 - kept) * these, (wanted - bought) * (bids >= price)
        if (taken := min(offered.sum(), lacking.sum())) > 1e-9:
            sold, share = taken * offered / offered.sum(), taken * lacking / lacking.sum()
            output, revenue = output + sold, revenue + price * sold
            bought, bill = bought + share, bill + price * share
    ahead, used = bill.sum() / bought.sum() if bought.any() else fair, terms.outturn[situation]
    gap = used.sum() - bought.sum()
    sign, left, paid, saved = np.sign(gap), abs(gap), 0, np.minimum(costs, fair)
    room = capacity - output if gap > 0 else output
    prices = raised(np.maximum(costs, fair), late_markup)
    prices = prices if gap > 0 else -np.where(saved > 0, saved / (1 + late_markup), saved)
    for price, these in in_merit_order(prices, sign * costs):
        if (taken := min(room[these].sum(), left)) > 1e-9:
            moved = taken * room * these / room[these].sum()
            output, revenue = output + sign * moved, revenue + price * moved
            left, paid = left - taken, paid + price * taken
    buy = sell = CAP if left > 1e-6 else paid / gap if abs(gap) > 1e-6 else ahead
    if dual:
        buy, sell = (max(buy, ahead), ahead) if gap > 0 else (ahead, min(sell, ahead))
    used = used * output.sum() / used.sum()
    bill += (used - bought) * np.where(used > bought, buy, sell)
    return np.bincount(fleet.owner, revenue - costs * output), fair * used - bill, buy, sell


ACTIONS = st.tuples(*[st.integers(0, len(OFFERS) - 1)] * 3, *[st.integers(0, len(BIDS) - 1)] * 2)


@given(st.integers(0, 10**6), st.lists(ACTIONS, min_size=4, max_size=4))
def test_the_rule_equals_a_slow_obvious_one(seed, profiles):
    market = build(**random_market(seed))
    for actions in profiles:
        found = cleared(market, actions)
        for situation, outcomes in enumerate(found.outcomes):
            owners, suppliers, *prices = slow_period(
                market, situation, actions, market.data.terms.dual
            )
            assert found.owners["profit"][situation] == pytest.approx(owners, abs=1e-5)
            assert found.suppliers["profit"][situation] == pytest.approx(suppliers, abs=1e-5)
            assert outcomes[2:4] == pytest.approx(prices, abs=1e-6)


@given(st.integers(0, 10**6), ACTIONS)
def test_energy_and_money_balance_in_every_period(seed, actions):
    market = build(**random_market(seed))
    (outcomes, owners, suppliers), terms = cleared(market, actions), market.data.terms
    by_name = pd.DataFrame(outcomes, columns=OUTCOMES)
    served, demand = by_name["served_energy"].to_numpy(), terms.outturn.sum(axis=1)
    for field in ("ahead", "ahead_money", "late"):
        assert owners[field].sum(axis=1) == pytest.approx(suppliers[field].sum(axis=1), abs=1e-6)
    output = owners["ahead"] + owners["late"]
    assert output.sum(axis=1) == pytest.approx(served)
    assert served == pytest.approx(np.minimum(demand, market.fleet.capacity.sum()))
    assert (output > -1e-6).all()
    assert (output < np.bincount(market.fleet.owner, market.fleet.capacity) + 1e-6).all()
    shared = owners["profit"].sum(axis=1) + suppliers["profit"].sum(axis=1)
    shared += by_name["operator_surplus"] + by_name["production_cost"]
    assert shared.to_numpy() == pytest.approx(served * terms.tariff, abs=1e-5)
    assert (by_name["operator_surplus"] > -1e-5).all()
    assert (by_name["system_buy_price"] >= by_name["system_sell_price"]).all()


@pytest.mark.parametrize("seed", range(8))
def test_forgone_profit_equals_trying_every_action_in_every_band(seed):
    market, rng = build(**random_market(seed)), np.random.default_rng(seed)
    actions = [rng.integers(len(role.actions)) for role in market.roles]
    found, fleet = market.grade(policies(market, actions)).metrics, market.fleet
    for agent, role in enumerate(market.roles):
        by_band = []
        for action in range(len(role.actions)):
            tried = cleared(market, [*actions[:agent], action, *actions[agent + 1 :]])
            profits = np.hstack([tried.owners["profit"][:, :3], tried.suppliers["profit"]])
            by_band.append(np.bincount(market.course.seen, fleet.weight * profits[:, agent]))
        own = by_band[actions[agent]].sum()
        assert found["profit", role.name] == pytest.approx(own)
        gain = np.max(by_band, axis=0).sum() - own
        assert found["forgone_profit", role.name] == pytest.approx(gain, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_with_perfect_forecasts_and_full_cover_it_is_the_pool_that_pays_as_bid(seed):
    keys = random_market(seed) | EXACT | {"withholding": [0], "demand_scale": 0.25}
    ours = build(**keys | {"balancing_markups": [0], "covers": [1], "premiums": [1e3]})
    shared = {key: value for key, value in keys.items() if key in Electricity.model_fields}
    pool, actions = build(Electricity, **shared, pricing="pay-as-bid"), [seed % 3, 1, 0]
    found, expected = (
        ours.grade(policies(ours, [*actions, 0, 0])),
        pool.grade(policies(pool, actions)),
    )
    keys = [(metric, "market") for metric in ("price", "production_cost", "overpayment")]
    for key in [*keys, *itertools.product(("profit", "exploitability"), pool.names)]:
        assert found.metrics[key] == pytest.approx(expected.metrics[key], abs=1e-6), key


def test_a_short_and_a_long_supplier_settle_as_worked_out_by_hand():
    # The competitive price is 40. Of 150 MW, 135 are bought ahead, and Mid makes up 15 at 44.
    keys, offers = small(covers=[0.6, 1.2]), ["ahead 0, balancing 0.1"] * 3
    labels = [*offers, "cover 0.6, premium cap", "cover 1.2, premium cap"]
    dual = graded(build(**keys), *labels)
    prices = [dual[f"{each}_price", "market"] for each in ("ahead", "system_buy", "system_sell")]
    assert prices == pytest.approx([40, 44, 40])
    assert [dual["profit", f"Supplier {n}"] for n in (1, 2)] == pytest.approx([-30 * 4, 0])
    assert [dual["profit", owner] for owner in ("Base", "Mid")] == pytest.approx([3000, 15 * 4])
    assert dual["operator_surplus", "market"] == pytest.approx(15 * 4)
    single = graded(build(**keys, imbalance_pricing="single"), *labels)
    assert single["profit", "Supplier 2"] == pytest.approx(15 * 4)
    assert single["operator_surplus", "market"] == pytest.approx(0, abs=1e-9)


def test_errors_of_forecast_have_the_size_given_and_alone_raise_the_truthful_price():
    rows = [{"name": "A", "share": 1, "own_error": 0}, {"name": "B", "share": 1}]
    market = build(**small(suppliers=rows, forecast_error=0.15, own_error=0.2))
    errors = market.data.terms.outturn / 75 - 1
    assert errors.mean(axis=0) == pytest.approx(0, abs=1e-3)
    assert errors.std(axis=0) == pytest.approx([0.15, 0.25], rel=0.02)
    assert market.solve().metrics["truthful_price", "market"] > 40.1
    assert build(**small()).solve().metrics["truthful_price", "market"] == pytest.approx(40)


def test_a_large_market_estimates_exploitability_from_a_sample_and_says_so(monkeypatch):
    market = build(**small(forecast_error=0.1))
    exact = market.grade(policies(market, [5, 5, 5, 0, 0]))
    monkeypatch.setattr(responses, "MOST_OFFERS", 200_000)
    estimated, key = market.grade(policies(market, [5, 5, 5, 0, 0])), ("exploitability", "market")
    assert not exact.notes
    assert "is an estimate" in estimated.notes[0]
    assert estimated.metrics[key] == pytest.approx(exact.metrics[key], rel=0.05)


def test_the_order_of_the_rows_does_not_matter():
    keys = random_market(2) | {"own_error": 0.1}
    turned = keys | {key: keys[key][::-1] for key in ("units", "suppliers")}
    markets = [build(**each) for each in (keys, turned)]
    found = [pd.Series(each.grade(policies(each, [1, 4, 9, 7, 5])).metrics) for each in markets]
    pd.testing.assert_series_equal(*found, check_exact=True)


@pytest.mark.parametrize(("markup", "cover"), [(0.05, 1), (1, 1.05), (15, 1.1)])
def test_a_lone_supplier_learns_the_newsvendors_cover(markup, cover):
    # Short, it loses m of the price, and long m / (1 + m). The best cover is the quantile
    # (1 + m) / (2 + m) of demand: 0.03, 0.43 and 1.56 standard deviations above the forecast.
    keys = {"units": [unit("Only", 500, 10)], "suppliers": 1, "forecast_error": 0.08}
    keys |= {"markups": [0], "balancing_markups": [markup], "premiums": [0]}
    market = small(kind="bilateral", covers=[0.9, 1, 1.05, 1.1, 1.3], **keys)
    learner = {"rule": "bandit", "step_size": "1 / n"}
    model = marketsim.model({"periods": 300_000, "market": market, "learner": learner})
    model.run_model()
    found, (owner, supplier) = model.grade().metrics, model.agents
    assert found["cover", "market"] == pytest.approx(cover)
    assert found["supplier_exploitability", "market"] == 0
    assert (owner.markup, owner.balancing_markup, supplier.share) == (0, markup, 1)
    assert (supplier.cover in market["covers"], supplier.premium) == (True, 0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"suppliers": [{"name": "Mid", "share": 1}]}, "'Mid' is taken"),
        ({"suppliers": [{"name": "A", "share": 0}]}, "'A' has a `share` of 0"),
        ({"suppliers": 0}, "suppliers"),
        ({"covers": [90, 100]}, "Give 1.05 for 105%"),
        ({"balancing_markups": [-0.5]}, "the lowest is 0"),
        ({"units": None}, "`units` is missing"),
        ({"lines": []}, "unknown key 'lines'"),
        ({"covers": list(np.linspace(0, 1, 3000))}, "12,000 combinations of `covers`"),
    ],
)
def test_a_faulty_market_is_refused_by_name(changes, words):
    with pytest.raises((InputError, ValidationError), match=words):
        build(**small(**changes))
