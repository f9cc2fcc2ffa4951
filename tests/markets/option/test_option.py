from itertools import product
from math import exp, log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

import marketsim
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.option import Option

PUT = {
    "right": "put",
    "spot": 50,
    "strike": 50,
    "interest_rate": 0.1,
    "volatility": 0.4,
    "years": 5 / 12,
}


def build(**changes):
    terms = Option(**PUT | changes)
    return terms.build(Objective(), [terms])


def solved(**changes):
    return {name: value for (name, _), value in build(**changes).solve().metrics.items()}


def tree(terms):
    length = terms.years / terms.steps
    up = exp(terms.volatility * sqrt(length))
    carry = 0 if terms.underlying == "futures" else terms.interest_rate - terms.dividend_yield
    return up, (exp(carry * length) - 1 / up) / (up - 1 / up), exp(-terms.interest_rate * length)


def rolled_back(terms):
    up, rise, discount = tree(terms)
    sign, values = 1 if terms.right == "call" else -1, np.zeros(terms.steps + 2)
    for step in range(terms.steps, -1, -1):
        prices = terms.spot * up ** np.arange(-step, step + 1, 2)
        holding = discount * (rise * values[1:] + (1 - rise) * values[:-1])
        values = np.maximum(holding, sign * (prices - terms.strike))
    return values[0]


@given(
    right=st.sampled_from(["put", "call"]),
    asset=st.sampled_from([{}, {"underlying": "futures"}, {"dividend_yield": 0.08}]),
    spot=st.floats(20, 90),
    interest_rate=st.floats(-0.03, 0.15),
    steps=st.integers(1, 40),
)
def test_the_optimum_is_the_textbook_roll_back(right, asset, spot, interest_rate, steps):
    market = build(right=right, spot=spot, interest_rate=interest_rate, steps=steps, **asset)
    assert market.optimal_value == pytest.approx(rolled_back(market.terms), abs=1e-10)


@pytest.mark.parametrize(("underlying", "carry"), [("stock", 0.1), ("futures", 0.0)])
def test_a_fine_tree_gives_the_black_scholes_value(underlying, carry):
    spread, years = 0.4 * sqrt(5 / 12), 5 / 12
    high = (log(55 / 50) + carry * years) / spread + spread / 2
    exact = exp(-0.1 * years) * (55 * exp(carry * years) * ndtr(high) - 50 * ndtr(high - spread))
    found = solved(right="call", spot=55, underlying=underlying, steps=400)
    assert found["european_value"] == pytest.approx(exact, rel=5e-4)
    if underlying == "stock":
        assert found["delta"] == pytest.approx(ndtr(high), abs=1e-3)
        assert found["early_exercise_premium"] == found["early_exercise_probability"] == 0
    else:
        assert found["early_exercise_premium"] > 0.05


def test_a_trigger_is_graded_as_by_following_every_path():
    market = build(steps=8)
    up, rise, discount = tree(market.terms)
    value = early = held = 0.0
    for moves in product([-1, 1], repeat=8):
        chance = rise ** moves.count(1) * (1 - rise) ** moves.count(-1)
        prices = 50 * up ** np.cumsum([0, *moves])
        stop = next((step for step in range(8) if prices[step] <= 42), 8)
        value += chance * discount**stop * max(50 - prices[stop], 0)
        early += chance * (stop < 8)
        held += chance * stop * 5 / 12 / 8
    found = market.grade([market.exercise_at(42)]).metrics
    names = "policy_value", "early_exercise_probability", "years_held"
    assert [found[name, "market"] for name in names] == pytest.approx([value, early, held])


def test_the_boundary_parts_the_nodes_to_exercise_from_those_to_hold():
    for changes, sign in ({}, -1), ({"right": "call", "underlying": "futures"}, 1):
        tables = build(steps=30, **changes).solve().tables
        nodes = tables["optimal_policy"].merge(tables["optimal_boundary"], on="step")
        beyond = sign * (nodes["price_x"] - nodes["price_y"]) >= 0
        assert beyond.any()
        assert (beyond == (nodes["decision"] == "exercise")).all()


def test_the_holder_learns_to_within_one_percent():
    model = marketsim.model("american-put")
    holder = model.agent("Holder")
    assert (holder.price, holder.intrinsic_value) == (50, 0)
    model.step()
    assert holder.action == "hold"
    assert holder.years_left == pytest.approx(5 / 12 * 49 / 50)
    model.run_model()
    assert 0 <= model.grade().metrics["optimality_gap", "market"] < 0.01


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"discount": 0.9}, "interest_rate sets it"),
        ({"horizon": 5}, "steps sets it"),
        ({"market.volatility": 0.001}, "Raise `steps` above 4,166"),
        ({"market.volatility": 40}, "volatility"),
        ({"market.steps": 10**6}, "fewer `steps`"),
        ({"market.underlying": "futures", "market.dividend_yield": 0.02}, "no `dividend_yield`"),
    ],
)
def test_terms_that_make_no_tree_are_refused(changes, words):
    with pytest.raises(InputError, match=words):
        marketsim.solve("american-put", changes)
