import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import marketsim
from marketsim.errors import InputError
from marketsim.markets.inventory.history import History

DATES = pd.date_range("2025-01-01", periods=700)  # from a Wednesday
COSTS = {"kind": "inventory", "holding_cost": 1, "shortage_cost": 9}


def draw(mean, seed=0, periods=700):
    return np.random.default_rng(seed).poisson(mean, periods)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "sales.csv").write_text(text)
        return History(file=tmp_path / "sales.csv", **options).products()

    return read


def test_rows_of_date_product_and_units_are_summed_by_day(read):
    found = read(
        "Date;SKU;Qty;Price;Sold out\n"
        "03.03.2025 09:15;tea;2;1,5;\n03.03.2025 17:40;tea;1;1,5;yes\n"
        "04.03.2025 10:00;jam;4;2,5;\n04.03.2025 11:00;jam;-1;2,5;\n"
        "06.03.2025 10:00;tea;5;1,5;no\n"
    )
    assert found["tea"].units.tolist() == [3, 0, 0, 5]
    assert found["tea"].sold_out.tolist() == [True, False, False, False]
    assert found["tea"].closed.tolist() == [False, False, True, False]
    assert (found["jam"].units.tolist(), found["jam"].first_weekday) == ([3, 0, 0], 1)


def test_columns_of_products_have_their_own_marks(read):
    found = read("date,tea,jam,jam_stock_out,closed\n2025-03-03,2,4,1,0\n2025-03-04,,,0,1\n")
    assert list(found) == ["tea", "jam"]
    assert (found["tea"].sold_out.any(), found["jam"].sold_out[0]) == (False, True)
    assert found["jam"].closed.tolist() == [False, True]
    assert any("taken as demand" in note for note in found["tea"].notes)
    assert not any("taken as demand" in note for note in found["jam"].notes)


def test_headers_can_be_mapped(read):
    columns = {"date": "Tag", "product": "Ware", "units": "Anzahl", "stock_out": "Leer"}
    text = "Tag,Ware,Umsatz,Anzahl,Leer\n2025-03-03,a,9,2,x\n2025-03-03,b,9,1,\n"
    found = read(text, columns=columns)
    assert (found["a"].units[0], found["a"].sold_out[0], found["b"].sold_out[0]) == (2, True, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,units\n2025-03-03,2\n2025-03-04,\n2025-03-05,1\n", "row 3.*no sales for 2025-03-04"),
        ("date,units\n2025-03-03,2\n2025-03-04,2\n2025-03-06,1\n", "row 3.*no row for 2025-03-05"),
        ("date,units\n2025-03-03,2\n2025-03-04,many\n2025-03-05,1\n", "row 3.*many"),
        ("date,units,closed\n2025-03-03,2,maybe\n", "row 2.*neither true nor false"),
        ("product,units\ntea,2\njam,3\n", "no dates"),
    ],
)
def test_a_fault_is_refused_with_its_row(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("fill", "units"), [("zero", 0), ("skip", 0), ("previous", 2), ("interpolate", 4)]
)
def test_missing_sales_get_the_treatment_that_is_asked(read, fill, units):
    (sales,) = read("units\n2\nn/a\n6\n", fill=fill).values()
    assert (sales.units[1], sales.closed[1]) == (units, fill == "skip")


def test_negative_and_fractional_sales_get_a_stated_treatment(build):
    found = build(demand=[0.4, 0.6, -0.2, 1.0]).solve()
    assert found.metrics["mean_demand", "market"] == pytest.approx(0.5)
    assert "more returns than sales" in str(found.notes)
    assert "Fractional" in str(found.notes)


def test_a_weekday_with_no_rows_is_closed(build):
    rows = pd.Series(draw(5), DATES, name="units")[DATES.day_of_week != 6]
    problem = build(demand=rows).problem
    assert (problem.weekly, problem.first_day, problem.masses[6, 0]) == (True, 2, 1)


def test_only_a_clear_weekly_pattern_is_a_season(build):
    flat, peaked = (pd.Series(draw(5 + n * (DATES.day_of_week == 5)), DATES) for n in (0, 6))
    assert not build(demand=flat).problem.weekly
    assert not build(demand=peaked, season="none").problem.weekly
    means = (masses := build(demand=peaked).problem.masses) @ np.arange(masses.shape[1])
    np.testing.assert_allclose(means, peaked.groupby(DATES.day_of_week).mean())


def test_marked_stock_outs_undo_the_bias_of_sales(build):
    demand, shelves = draw(10, periods=4000), np.random.default_rng(1).integers(6, 17, 4000)
    sales = pd.DataFrame({"units": np.minimum(demand, shelves), "stock_out": demand >= shelves})
    truth, marked, naive = (build(demand=table) for table in (demand, sales, sales["units"]))
    assert marked.problem.mean == pytest.approx(truth.problem.mean, 0.02)
    assert marked.optimal_value == pytest.approx(truth.optimal_value, 0.1)
    assert -naive.optimal_value < -0.85 * truth.optimal_value
    cut = sales["stock_out"].to_numpy()
    assert (marked.paths >= sales["units"].to_numpy()).all()
    assert (marked.paths[:, ~cut] == demand[~cut]).all()
    assert marked.paths[:, cut].mean() == pytest.approx(demand[cut].mean(), 0.03)


def test_a_policy_from_sales_under_a_lean_rule_is_near_the_true_optimum(build):
    demand = draw(10)
    sales = pd.DataFrame({"units": np.minimum(demand, 10), "stock_out": demand >= 10})
    found = build(demand=sales).solve()
    level = found.metrics["order_up_to", "market"]
    truth = build(
        demand={"distribution": "poisson", "mean": 10}, current_rule={"base_stock": level}
    )
    assert truth.gap(truth.value(truth.current_policy)) < 0.05
    assert found.metrics["optimal_cost", "market"] == pytest.approx(-truth.optimal_value, 0.2)
    assert "never seen" in str(found.notes)


def rule_cost(demands, reorder_point, order_up_to, lead_time, lost):
    """Each period's cost under an (s, S) rule, with an order cost of 4."""
    stock, coming, costs = 0, [0] * lead_time, []
    for demand in demands:
        position = stock + sum(coming)
        coming.append(order := order_up_to - position if position <= reorder_point else 0)
        stock += coming.pop(0) - demand
        costs.append(4 * (order > 0) + max(stock, -9 * stock))
        stock = max(stock, 0) if lost else stock
    return np.array(costs)


@pytest.mark.parametrize("unmet_demand", ["lost", "backordered"])
def test_the_back_test_scores_rules_as_a_plain_loop_does(build, unmet_demand):
    demands = draw(3 + 3 * (DATES.day_of_week > 3))
    terms = {"lead_time": 2, "order_cost": 4, "current_rule": {"min_max": [2, 40]}}
    market = build(demand=pd.Series(demands, DATES), unmet_demand=unmet_demand, **terms)
    scores, lost = market.solve().tables["back_test"], unmet_demand == "lost"
    assert scores.loc["current rule", ["reorder_point", "order_up_to"]].tolist() == [2, 40]
    for rule in scores.iloc[1:].itertuples():
        costs = rule_cost(demands, rule.reorder_point, rule.order_up_to, 2, lost)
        assert rule.cost == pytest.approx(costs[490:].mean())
    assert scores["cost"].idxmin() == "fitted optimum"


def test_held_out_periods_reach_no_policy(build):
    past = draw(5, periods=70)
    same, tripled = (build(demand=np.append(past, n * past[:30])).solve() for n in (1, 3))
    levels = [found.tables["back_test"]["order_up_to"].tolist()[1:] for found in (same, tripled)]
    assert levels[0] == levels[1]
    scores = tripled.tables["back_test"]["cost"]
    assert scores["fitted optimum"] == scores["best base stock"] > 30


def test_the_search_finds_a_rule_as_good_as_the_optimal_one(build):
    market = build(unmet_demand="backordered", order_cost=64)
    assert market.gap(market.value(market.rules_of_thumb()["min_max"]())) < 0.005


def test_a_replay_is_the_history_in_its_order(build):
    demands = draw(5)
    market = build(
        demand=pd.Series(demands, DATES), unmet_demand="backordered", lead_time=3, order_cost=4
    )
    found = {name: value for (name, _), value in market.solve().metrics.items()}
    costs = rule_cost(demands, found["reorder_point"], found["order_up_to"], 3, lost=False)
    replay = market.replay([market.optimal_policy()], 0)
    assert found["replayed_cost"] == pytest.approx(costs.mean())
    assert (replay["cost"].tolist(), replay["date"].tolist()) == (costs.tolist(), DATES.tolist())


def test_a_history_that_repeats_keeps_each_demand_on_its_weekday(build):
    weekdays = DATES[:100].day_of_week
    market = build(demand=pd.Series(weekdays, DATES[:100]), in_order=True)
    assert market.series.tolist() == DATES[:105].day_of_week.tolist()


@pytest.mark.parametrize(
    "terms",
    [
        {"lead_time": 3, "case_pack": 2},
        {"lead_time": 2, "shelf_life": 2, "order_days": ["Mon", "Wed", "Sat"]},
        {"shelf_life": 3, "issuing": "newest-first"},
        {"lead_time": 2, "unmet_demand": "backordered", "order_cost": 9},
    ],
)
def test_todays_order_is_the_row_of_the_policy_table(build, terms):
    table = build(**terms).solve().tables["optimal_policy"]
    for row in table[table["occupancy"] > 0].sample(8, random_state=0).to_dict("records"):
        ages = [units for name, units in row.items() if name.startswith("stock_life")]
        today = {
            "stock": ages or row.get("stock", row.get("position")),
            "on_order": [units for name, units in row.items() if name.startswith("due_in")],
            "today": row.get("weekday"),
        }
        market = build(**terms, **today)
        assert market.order_today(market.optimal_policy()) == row["order"]


@given(st.integers(-300, 300))
def test_any_position_today_is_topped_up_to_the_base_stock(solve, stock):
    found = solve(unmet_demand="backordered", stock=stock)
    assert found["order_today"] == max(8 - stock, 0)


def test_today_is_the_day_after_the_history(solve):
    sales = pd.Series(10 * (1 + DATES.day_of_week), DATES)
    assert DATES[-1].day_name() == "Tuesday"
    assert solve(demand=sales, stock=4)["order_today"] == 26
    assert solve(demand=sales, stock=4, today="Sunday")["order_today"] == 66


def test_each_product_is_solved_on_its_own_terms(solve):
    sales = pd.DataFrame({"tea": draw(3), "jam": draw(7), "salt": 0}, DATES)
    products = [
        {"SKU": "TEA", "lead_time": 2, "stock": 1, "due_in_1": 3, "order_up_to": 12},
        {"SKU": "jam", "fill_rate": 0.99, "case_pack": 6, "stock": 0},
        {"SKU": "rum", "stock": 0},
    ]
    results = marketsim.solve({"market": COSTS | {"demand": sales, "products": products}})
    orders = results.tables["orders"].set_index("part")
    tea = solve(
        demand=sales["tea"], lead_time=2, stock=1, on_order=3, current_rule={"base_stock": 12}
    )
    for name in ("order_today", "optimal_cost", "current_cost", "back_test_cost"):
        assert orders.loc["tea", name] == pytest.approx(tea[name])
    assert (orders.loc["jam", "fill_rate"] >= 0.99, orders.loc["jam", "order_today"]) == (True, 12)
    assert orders.loc["salt", "optimal_cost"] == 0
    finding = results.presentation.finding(results.views()[0][1])
    assert "no sales for 1 of the `products`, such as 'rum'" in str(results.notes)
    assert "back-test of 3 products" in finding
    assert "2 products need an order" in finding


def test_a_product_without_its_costs_is_named():
    market = {"kind": "inventory", "demand": {"tea": [1, 2], "jam": [2, 3]}, "shortage_cost": 4}
    with pytest.raises(InputError, match="product 'jam': `holding_cost` is needed"):
        marketsim.solve({"market": market | {"products": [{"product": "tea", "holding_cost": 1}]}})


def test_lots_of_two_keep_the_shape_of_demand(build):
    market = build(demand=np.repeat(np.arange(1, 20), 2).tolist(), lot_size=2, back_test=0)
    np.testing.assert_allclose(market.problem.masses[0, 1:10], 2 / 19)


@pytest.mark.parametrize(("later", "noted"), [(10, None), (14, "above"), (6, "below")])
def test_a_shift_in_demand_is_noted(build, later, noted):
    units = np.concatenate((draw(10, periods=490), draw(later, 1, 210)))
    notes = [note for note in build(demand=units).solve().notes if "trend" in note]
    assert [noted in note for note in notes] == [True] * bool(noted)


def test_the_day_that_is_taken_for_today_is_stated(build):
    sales = pd.DataFrame({"date": DATES, "units": draw(5)})
    notes = str(build(demand=sales, order_days="Friday", stock=0).solve().notes)
    assert "taken to be Wednesday" in notes
    assert "Wednesday is not one of the `order_days`" in notes


def test_totals_under_a_fill_rate_come_with_the_rates_that_were_reached():
    sales = pd.DataFrame({"tea": [2] * 100, "jam": [6] * 100})
    terms = {"demand": sales, "fill_rate": 0.99, "current_rule": {"base_stock": 3}}
    results = marketsim.solve({"market": {"kind": "inventory", "holding_cost": 1} | terms})
    finding = results.presentation.finding(results.views()[0][1])
    assert "1 at a fill rate of 62.5% for the current rule" in finding


def export(header, *endings, extra=""):
    """Sixty days, each with a row for each ending."""
    rows = (f"{date:%Y-%m-%d},{ending}\n" for date in DATES[:60] for ending in endings)
    return f"{header}\n{''.join(rows)}{extra}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (export("date,what,units", "tea,2", "jam,3"), 'product = "what"'),
        (export("date,plu,units", "4011,2", "4012,3"), 'product = "plu"'),
        (export("date,sku,units", "tea,2", "jam,3", extra="2052-01-01,tea,1"), "row 122.*away"),
        (export("date,sku,units", "tea,2", "jam,3", extra="2015-01-01,tea,1"), "row 122.*away"),
        (export("date,units", "2", extra="2025-03-02,4006381333931"), "row 62.*usual sales"),
        ("sku,2025-01-01,2025-01-02,2025-01-03\ntea,1,2,3\njam,4,5,6\n", "Transpose"),
    ],
    ids=["names", "codes", "late", "early", "bar code", "transposed"],
)
def test_an_export_that_would_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_rows_of_one_date_are_added_up_once_the_units_are_named(read):
    (sales,) = read(export("date,paid,units", "card,2", "cash,3"), column="units").values()
    assert set(sales.units) == {5}
    assert "added up" in str(sales.notes)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (export("date,units", "2", extra="2025-03-02,90"), "Check row 62"),
        (export("date,sales", "19.99"), "If it is money"),
        ("date,units\n2025-03-03,2\n2025-03-10,2\n2025-03-17,1\n", "A period is 7 days"),
    ],
    ids=["outlier", "money", "weeks"],
)
def test_a_doubtful_reading_is_noted(read, text, note):
    (sales,) = read(text).values()
    assert note in str(sales.notes)


def test_one_fractional_sale_does_not_split_the_unit(build):
    found = build(demand=[2.5, *draw(5, periods=99)]).solve()
    assert found.metrics["lot_size", "market"] == 1
    assert "Fractional" in str(found.notes)
