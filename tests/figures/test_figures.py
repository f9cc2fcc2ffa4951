import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marketsim.figures.learning import pooled
from marketsim.figures.panel import Chart
from marketsim.figures.style import figure_of


@given(st.lists(st.tuples(st.integers(1, 1000), st.floats(-9, 9)), min_size=1, max_size=60))
def test_pooling_blocks_keeps_their_total(blocks):
    lengths, means = np.array(blocks).T
    merged = pooled(pd.DataFrame({0: means}, np.cumsum(lengths)), 10)[0]
    assert len(merged) <= 11
    assert merged @ np.diff(merged.index, prepend=0) == pytest.approx(lengths @ means, abs=1e-6)


def test_a_replication_that_stopped_keeps_its_last_mean():
    course = pd.DataFrame({0: [1, 2, np.nan], 1: [5, np.nan, 7]}, [10, 20, 30])
    assert pooled(course, 3).to_numpy().T.tolist() == [[1, 2, 2], [5, 7, 7]]


def test_names_are_not_mathematics_and_the_users_style_is_left_alone():
    before = dict(matplotlib.rcParams)
    name = r"$\unknown{$ 東京"
    figure = figure_of([Chart("odd", name, lambda axes: axes.bar([name], [1], label=name))])
    assert figure.png().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("scale", "values", "labels"),
    [
        ("linear", [0, 2e6], {"0", "500k", "2M"}),
        ("log", [1, 1000], {"1", "10", "1,000"}),
        ("symlog", [30, 40], {"30", "40"}),
    ],
)
def test_ticks_are_plain_numbers(scale, values, labels):
    def draw(axes):
        axes.set_yscale(scale)
        axes.plot(values)

    (axes,) = figure_of([Chart("line", "", draw)]).axes
    assert labels <= {tick.get_text() for tick in axes.get_yticklabels()}
