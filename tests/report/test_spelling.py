import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from marketsim.figures.view import Metric
from marketsim.report.spelling import Estimate, Speller, spell_keys

MONEY, SHARE = Metric("Price", ""), Metric("Gap", "", style="share")


@pytest.mark.parametrize(
    ("metric", "number", "text"),
    [
        (MONEY, 38.9123, "38.91"),
        (MONEY, 1234567.8, "1,234,568"),
        (MONEY, 14.0, "14"),
        (MONEY, 0.5, "0.5"),
        (MONEY, 9.2e-10, "9.2e-10"),
        (MONEY, math.nan, "n/a"),
        (SHARE, 0.0196, "1.96%"),
        (SHARE, -1e-15, "0%"),
        (SHARE, math.inf, "infinite"),
    ],
)
def test_a_number_is_spelled_to_a_few_digits(metric, number, text):
    assert Speller(metric, [number])(number) == text


@given(st.floats(-1e20, 1e20, allow_subnormal=False))
def test_what_is_spelled_reads_back_as_the_number(number):
    text = Speller(MONEY, [number])(number)
    assert float(text.replace(",", "")) == pytest.approx(number, rel=0.05 if "e" in text else 1e-3)


def test_a_small_number_among_large_ones_keeps_two_digits():
    numbers = [20.38, 0.0031, 0.0]
    assert list(map(Speller(SHARE, numbers), numbers)) == ["2,038%", "0.31%", "0%"]


def test_a_change_of_a_share_is_in_points():
    spell = Speller(SHARE, [0.123], change=True)
    assert (spell(0.123), spell.span(-0.01, 0.256)) == ("+12.3 pts", "-1.0 to +25.6 pts")


def test_rounding_is_not_shown_as_an_interval():
    spell = Speller(MONEY, [6.1])
    assert spell.span(6.1, 6.1 + 1e-14) == spell.margin(Estimate(6.1, 6.1, 6.1 + 1e-14)) == ""
    assert spell.margin(Estimate(6.1, math.nan, math.nan)) == ""


def test_a_cell_is_named_by_its_keys():
    keys = {"case": "merger", "market.price_cap": 3000.0, "learner.epsilon": 0.1, "market.x": True}
    assert spell_keys(keys) == "merger, price_cap = 3,000, epsilon = 0.1, x = true"
