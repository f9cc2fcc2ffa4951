import numpy as np
import pytest

import marketsim
from marketsim import InputError
from marketsim.report.charts import plot

DISCOUNTS = [0.75, 0, 0.5]


def test_one_swept_number_draws_a_line_in_order(annuity):
    (axes,) = plot(marketsim.solve(annuity(sweep={"discount": DISCOUNTS})), "optimal_value").axes
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[0, 1], [0.5, 2], [0.75, 4]]))
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("discount", "Optimal value")


@pytest.mark.parametrize(("rewards", "scale"), [([1, 10, 100], "log"), ([1, 50, 100], "linear")])
def test_the_axis_is_logarithmic_where_the_swept_values_are(annuity, rewards, scale):
    results = marketsim.solve(annuity(sweep={"market.step_reward": rewards}))
    assert plot(results, "optimal_value").axes[0].get_xscale() == scale


def test_cases_draw_bars_and_their_differences(annuity):
    cases = {"patient": {"discount": 0.75}, "hasty": {"discount": 0}}
    levels, changes = plot(marketsim.solve(annuity(cases=cases)), "optimal_value").axes
    for axes, expected in (
        (levels, {"baseline": 2, "patient": 4, "hasty": 1}),
        (changes, {"patient": 2, "hasty": -1}),
    ):
        bars = zip(axes.get_yticklabels(), axes.patches, strict=True)
        assert {name.get_text(): bar.get_width() for name, bar in bars} == pytest.approx(expected)


def test_two_swept_keys_draw_a_heat_map(annuity):
    sweep = {"market.step_reward": [3, 1], "discount": DISCOUNTS}
    axes, _ = plot(marketsim.solve(annuity(sweep=sweep)), "optimal_value").axes
    assert axes.collections[0].get_array().data == pytest.approx(np.array([[1, 2, 4], [3, 6, 12]]))
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["0", "0.5", "0.75"]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["1", "3"]


def test_a_third_key_gets_a_map_for_each_value_on_one_scale(annuity):
    sweep = {"market.step_reward": [1, 2, 3], "discount": DISCOUNTS, "seed": [1, 2]}
    figure = plot(marketsim.solve(annuity(sweep=sweep)), "optimal_value")
    maps = [axes for axes in figure.axes if axes.get_title("left")]
    assert [axes.get_title("left")[-8:] for axes in maps] == ["seed = 1", "seed = 2"]
    assert [axes.collections[0].get_clim() for axes in maps] == [pytest.approx((1, 12))] * 2


def test_a_few_cells_learning_curves_share_their_axes():
    changes = {"periods": 500, "discount": 0.9, "sweep": {"learner.epsilon": [0.1, 0.5]}}
    results = marketsim.run("machine-repair", changes, workers=1)
    (axes,) = plot(results, "training-reward").axes
    means = results.summary.query("metric == 'training_reward'")["mean"]
    assert [line.get_label() for line in axes.lines] == ["epsilon = 0.1", "epsilon = 0.5"]
    for line, mean in zip(axes.lines, means, strict=True):
        counts, rewards = line.get_xydata().T
        assert np.average(rewards, weights=np.diff(counts, prepend=0)) == pytest.approx(mean)


def test_a_cell_is_picked_by_its_keys(annuity):
    results = marketsim.solve(annuity(sweep={"discount": DISCOUNTS}))
    assert "discount = 0.5" in plot(results, cell={"discount": 0.5}).axes[0].get_title("left")


def test_an_unknown_figure_is_answered_with_the_nearest(learned):
    with pytest.raises(InputError, match="Did you mean 'learning-curve'"):
        plot(learned, "learning_curves")


def test_each_product_is_a_market_of_its_own(tmp_path):
    sales = tmp_path / "sales.csv"
    days = [
        f"2024-01-{day:02},{name},{sold}"
        for day in range(1, 29)
        for name, sold in (("rye", 2), ("rye: dark", 5))
    ]
    sales.write_text("\n".join(["date,product,sales", *days]))
    market = {"kind": "inventory", "demand": {"file": str(sales)}}
    market |= {"holding_cost": 1, "shortage_cost": 9, "unit_cost": 1}
    results = marketsim.solve({"market": market})
    (axes,) = plot(results, "optimal_cost").axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([2, 5])
    assert "rye: dark" in plot(results, cell={"part": "rye: dark"}).axes[0].get_title("left")
