import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, stats

from marketsim.dp.sweeps import Lookahead
from marketsim.engine.tabulation import tabulate
from marketsim.errors import InputError
from marketsim.markets.inventory import fitting
from marketsim.markets.inventory.lasting import spoiling_share
from marketsim.markets.inventory.weekdays import WEEKDAYS


def poisson(mean):
    return {"distribution": "poisson", "mean": mean}


def discrete(chances):
    return {
        "distribution": "discrete",
        "values": list(range(len(chances))),
        "probabilities": chances,
    }


def one_period(terms, state, order, demand):
    """The slow, obvious shop: each unit on the shelf is its periods of life left."""
    shelf, owed, coming = state
    arrived, *coming = (*coming, order)
    life = terms.get("shelf_life")
    shelf = sorted([*shelf, *[life or 1] * arrived], reverse=terms.get("issuing") == "newest-first")
    wanted = owed + demand
    shelf, short = shelf[wanted:], max(wanted - len(shelf), 0)
    kept = [left - 1 for left in shelf if left > 1] if life else shelf
    cost = terms.get("order_cost", 0) * (order > 0) + terms.get("unit_cost", 0) * order
    cost += terms["holding_cost"] * len(kept) + terms["shortage_cost"] * short
    cost += terms.get("waste_cost", 0) * (len(shelf) - len(kept))
    owed = short if terms.get("unmet_demand") == "backordered" else 0
    return cost, (tuple(sorted(kept)), owed, tuple(coming))


def brute_force(terms, days, most, discount=None):
    """The optimal cost by a linear program. `days` holds (demand's chances, may order)."""
    states, costs, cells = [(0, ((), 0, (0,) * terms.get("lead_time", 0)))], [], []
    numbers, pack = {states[0]: 0}, terms.get("case_pack", 1)
    for number, (day, state) in enumerate(states):
        position, (chances, may_order) = len(state[0]) - state[1] + sum(state[2]), days[day]
        orders = range(pack, min(most, terms.get("capacity", most)) - position + 1, pack)
        orders = [0, *(q for q in orders if may_order and q >= terms.get("minimum_order", 0))]
        for order in (q for q in orders if position + q >= -4 or not may_order):
            cells.append((len(costs), number, 1))
            costs.append(0)
            for demand, chance in enumerate(chances):
                cost, after = one_period(terms, state, order, demand)
                after = (day + 1) % len(days), after
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                costs[-1] += chance * cost
                cells.append((len(costs) - 1, numbers[after], -chance * (discount or 1)))
    rows, columns, weights = zip(*cells, strict=True)
    matrix = sparse.coo_array((weights, (rows, columns)))
    if not discount:
        matrix = sparse.hstack([np.ones((len(costs), 1)), matrix])
    first = -np.eye(1, matrix.shape[1])[0]
    return -optimize.linprog(first, matrix, costs, bounds=(None, None)).fun


@st.composite
def shops(draw):
    terms = {
        "lead_time": draw(st.integers(0, 2)),
        "holding_cost": draw(st.sampled_from([0.5, 1])),
        "shortage_cost": draw(st.sampled_from([3, 12])),
        "order_cost": draw(st.sampled_from([0, 2])),
        "unit_cost": draw(st.sampled_from([0, 1])),
        "case_pack": draw(st.integers(1, 2)),
        "minimum_order": draw(st.sampled_from([0, 3])),
        "order_every": draw(st.integers(1, 2)),
    }
    kind = draw(st.sampled_from(["lost", "backordered", "oldest-first", "newest-first"]))
    if kind.endswith("first"):
        life = draw(st.integers(1, 4 - terms["lead_time"]))
        terms |= {"shelf_life": life, "issuing": kind, "waste_cost": 2}
    else:
        terms["unmet_demand"] = kind
    return terms | draw(st.sampled_from([{}, {"capacity": 5}]))


@settings(max_examples=60)
@given(shops(), st.sampled_from([[0.3, 0.5, 0.2], [0.5, 0.1, 0.4]]), st.sampled_from([None, 0.9]))
def test_the_optimum_is_that_of_a_shop_that_tracks_every_unit(solve, terms, chances, discount):
    if terms.get("unmet_demand") == "backordered" and terms["lead_time"]:
        discount = None  # costs are charged at the order, and so discounted less
    days = [(chances, day == 0) for day in range(terms["order_every"])]
    found = solve(demand=discrete(chances), discount=discount, **terms)
    assert found["optimal_cost"] == pytest.approx(brute_force(terms, days, 11, discount), 1e-6)


@pytest.mark.parametrize(
    "own",
    [
        {"lead_time": 2},
        {"lead_time": 1, "shelf_life": 3, "waste_cost": 1},
        {"lead_time": 2, "unmet_demand": "backordered"},
    ],
)
def test_weekday_demand_and_order_days_match_brute_force(solve, own):
    week = [[0.7, 0.3]] * 3 + [[0.2, 0.8], [0.1, 0.5, 0.4], [0.1, 0.2, 0.7], [1.0]]
    terms = {"holding_cost": 0.5, "shortage_cost": 6, "order_cost": 1} | own
    demand = {day: discrete(chances) for day, chances in zip(WEEKDAYS, week, strict=True)}
    found = solve(demand=demand, order_days=["Mon", "thursday", "Fri"], **terms)
    days = [(chances, day in (0, 3, 4)) for day, chances in enumerate(week)]
    assert found["optimal_cost"] == pytest.approx(brute_force(terms, days, 9), 1e-6)


@pytest.mark.parametrize(
    ("mean", "reorder_point", "order_up_to", "cost"),
    [
        (1, -1, 11, 11.046667),
        (10, 6, 40, 35.021555),
        (21, 15, 65, 50.40602),
        (52, 44, 112, 72.246106),
        (63, 54, 73, 78.286828),
    ],
)
def test_reorder_points_agree_with_stockpyl(solve, mean, reorder_point, order_up_to, cost):
    """The constants are from its `s_s_discrete_exact(1, 9, 64, True, mean)`."""
    found = solve(demand=poisson(mean), unmet_demand="backordered", order_cost=64)
    assert (found["reorder_point"], found["order_up_to"]) == (reorder_point, order_up_to)
    assert found["optimal_cost"] == pytest.approx(cost, abs=1e-5)


@pytest.mark.parametrize("lead_time", [0, 3, 40])
def test_backorders_without_a_fixed_cost_are_a_newsvendor(solve, lead_time):
    found, lots = solve(unmet_demand="backordered", lead_time=lead_time), np.arange(500)
    level = stats.poisson.ppf(0.9, 5 * (lead_time + 1))
    short, before = (
        stats.poisson.pmf(lots, 5 * n) @ np.maximum(lots - level, 0)
        for n in (lead_time + 1, lead_time)
    )
    assert (found["reorder_point"], found["order_up_to"]) == (level - 1, level)
    assert found["optimal_cost"] == pytest.approx(level - 5 * (lead_time + 1) + 10 * short)
    assert found["fill_rate"] == pytest.approx(1 - (short - before) / 5)


def test_constant_demand_gives_the_economic_order_quantity(solve):
    found = solve(demand=10, order_cost=80, shortage_cost=100)
    assert (found["order_up_to"], found["order_frequency"]) == (40, pytest.approx(0.25))
    assert found["optimal_cost"] == pytest.approx(80 / 4 + (30 + 20 + 10) / 4)


def test_the_last_stage_of_a_horizon_does_not_order_what_cannot_repay_its_cost(build):
    market = build(horizon=1, unmet_demand="backordered", order_cost=50)
    assert market.optimal_value == pytest.approx(-9 * 5)


@pytest.mark.parametrize(
    "terms",
    [
        {"lead_time": 3, "order_cost": 3, "case_pack": 2, "order_days": ["Mon", "Tue", "Fri"]},
        {"lead_time": 0, "order_cost": 10},
        {"lead_time": 2, "unmet_demand": "backordered", "order_every": 3, "minimum_order": 7},
    ],
)
def test_shared_rows_give_the_model_of_the_general_route(build, terms):
    market = build(demand=poisson(2), **terms)
    general = tabulate(market, market.states(), free=0).model
    values = np.random.default_rng(0).random(general.states)
    ours, theirs = (Lookahead(model)(values) for model in (market.model, general))
    np.testing.assert_allclose(ours, theirs, atol=1e-9)
    assert market.layout.size.states == general.states


@pytest.mark.parametrize("terms", [{"lead_time": 3}, {"shelf_life": 3, "lead_time": 1}])
def test_bounds_on_single_orders_shrink_the_model_and_keep_its_optimum(solve, monkeypatch, terms):
    free = solve(**terms)
    monkeypatch.setattr(fitting, "CAPPED_FROM", 0)
    capped = solve(**terms)
    assert capped["states"] < free["states"]
    assert capped["optimal_cost"] == pytest.approx(free["optimal_cost"], 1e-9)


def test_a_bound_that_binds_is_widened(solve, monkeypatch):
    terms = {"unmet_demand": "backordered", "order_cost": 64, "shortage_cost": 0.5}
    wanted, guess = solve(**terms)["optimal_cost"], fitting.first_guess

    def tight(*given, **options):
        bounds = guess(*given, **options)
        return bounds._replace(ceilings=bounds.ceilings * 0 + 3, lowest=-1)

    monkeypatch.setattr(fitting, "first_guess", tight)
    assert solve(**terms)["optimal_cost"] == pytest.approx(wanted, 1e-9)


@pytest.mark.parametrize("target", [0.8, 0.95, 0.999])
@pytest.mark.parametrize("unmet_demand", ["lost", "backordered"])
def test_a_fill_rate_gets_the_lowest_base_stock_that_reaches_it(solve, target, unmet_demand):
    found = solve(shortage_cost=None, fill_rate=target, unmet_demand=unmet_demand)
    sold = np.cumsum(stats.poisson.sf(np.arange(40), 5))
    level = next(n for n in itertools.count(1) if sold[n - 1] >= 5 * target)
    assert (found["order_up_to"], found["fill_rate"]) == (level, pytest.approx(sold[level - 1] / 5))
    assert found["cost_without_shortage"] == pytest.approx(level - sold[level - 1])


def test_a_fill_rate_that_the_capacity_rules_out_is_refused(solve):
    with pytest.raises(InputError, match=r"fill_rate.*best reaches 0\.71"):
        solve(shortage_cost=None, fill_rate=0.95, capacity=4)


@pytest.mark.parametrize("case_pack", [None, 24])
def test_demand_in_thousands_is_counted_in_stated_lots(build, case_pack):
    demand = {"distribution": "normal", "mean": 4000, "std": 600}
    found = build(demand=demand, case_pack=case_pack).solve()
    lot_size = found.metrics["lot_size", "market"]
    newsvendor = 10 * 600 * stats.norm.pdf(stats.norm.ppf(0.9))
    assert found.metrics["optimal_cost", "market"] == pytest.approx(newsvendor, 0.002)
    assert lot_size > 1
    assert any(f"lots of {lot_size:g} units" in note for note in found.notes)
    assert not (found.tables["optimal_policy"]["order"] % (case_pack or 1)).any()


def test_a_long_shelf_life_is_not_tracked_where_nothing_spoils(build, solve):
    found = build(shelf_life=60, waste_cost=5, lead_time=1, stock=4).solve()
    keeping = solve(lead_time=1, stock=4)
    for metric in ("optimal_cost", "order_today"):
        assert found.metrics[metric, "market"] == keeping[metric]
    assert "age is not tracked" in str(found.notes)


@pytest.mark.parametrize("terms", [{}, {"lead_time": 1}, {"order_cost": 10}])
def test_the_bound_on_spoiling_covers_what_a_shelf_life_adds(build, solve, terms):
    terms = terms | {"holding_cost": 0.3, "waste_cost": 5}
    added = solve(shelf_life=3, **terms)["optimal_cost"] / solve(**terms)["optimal_cost"] - 1
    assert 0 < added < spoiling_share(build(**terms), 3)


@pytest.mark.parametrize(
    "terms",
    [
        {"lead_time": 40},
        {"lead_time": 365},
        {"shelf_life": 60, "issuing": "newest-first"},
        {"shelf_life": 20, "order_cost": 100, "holding_cost": 0.05},
    ],
)
def test_a_model_that_is_too_large_is_refused_with_its_states(build, terms):
    with pytest.raises(InputError, match=r"too large.* states.*lead_time"):
        build(**terms)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"fill_rate": 0.9}, "either `shortage_cost` or"),
        ({"holding_cost": 0}, "stock costs nothing"),
        ({"shelf_life": 2, "unmet_demand": "backordered"}, "`shelf_life` needs"),
        ({"order_days": ["Mondey"]}, "Did you mean 'Monday'"),
        ({"demand": {"Mon": 3}}, "lacks Tuesday"),
        ({"case_pack": 12, "capacity": 10}, "no room for the smallest order"),
        ({"case_pack": 12, "lot_size": 5}, "neither divides"),
        ({"stock": 3, "on_order": [1, 2, 3], "lead_time": 2}, "more periods than"),
        ({"stock": 3, "shelf_life": 3}, "as 3 numbers"),
        ({"stock": 3, "order_days": "Friday"}, "market.today"),
        ({"current_rule": {"min_max": [9, 4]}}, "above `reorder_point`"),
        ({"in_order": True}, "needs a history"),
    ],
)
def test_terms_that_cannot_hold_are_refused(build, terms, message):
    with pytest.raises(ValueError, match=message):
        build(**terms)
