"""The pool's options and indices, against answers worked by hand and the general graders."""

import numpy as np
import pandas as pd
import pytest

import marketsim
from marketsim.engine.grading import grade_play
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.electricity import Electricity
from marketsim.markets.electricity.assembly import forecasts
from marketsim.markets.electricity.cases import every_situation


def unit(name, capacity, cost, owner=None, **more):
    return {
        "name": name,
        "owner": owner or name,
        "capacity": capacity,
        "marginal_cost": cost,
    } | more


def series(*values, name="demand", step="h"):
    time = pd.date_range("2025-01-01", periods=len(values), freq=step)
    return pd.DataFrame({"time": time, name: values})


DUOPOLY = {
    "units": [unit("North", 60, 20), unit("South", 60, 20)],
    "demand": 90,
    "price_cap": 100,
    "offers": [20, 40, 60, 80, 100],
}
THREE = {
    "units": [
        unit("Base", 50, 10, "Big", technology="coal"),
        unit("Mid", 50, 30, "Big", technology="gas"),
        unit("Rival", 40, 40),
        unit("Wind", 20, 0),
    ],
    "demand": series(60, 100),
    "price_takers": ["Wind"],
    "price_cap": 200,
    "markups": [0, 1],
    "demand_bands": 2,
}


def build(market, **changes):
    checked = Electricity.model_validate(market | changes)
    return checked.build(Objective(), [checked])


def always(pool, *actions):
    return [
        np.full(len(role.allowed), list(role.actions).index(action))
        for role, action in zip(pool.roles, actions, strict=True)
    ]


def graded(pool, *actions):
    found = pool.benchmarks().absorb(pool.grade(always(pool, *actions))).metrics
    return {key[0] if key[1] == "market" else key: value for key, value in found.items()}


def holds(found, expected):
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-6)


def test_a_monitors_indices_match_a_worked_example():
    # At cost the prices are 10 and 30. With Big at double, Base sets 20 and then Rival sets 40.
    holds(
        graded(build(THREE), 1, 0),
        {
            "competitive_price": (60 * 10 + 100 * 30) / 160,
            "price": (60 * 20 + 100 * 40) / 160,
            "lerner_index": 1600 / 5200,
            "overpayment": 800,
            ("overpayment", "Big"): (40 * 10 + 50 * 10) / 2,
            ("lerner_index", "Big"): 900 / (40 * 20 + 50 * 40),
            "inefficiency_cost": 30 * 10 / 2,
            ("output_gap", "Big"): (10 + 50) / 2,
            ("output_gap", "Rival"): 0,
            ("profit", "Wind"): 20 * 30,
            "hhi": 62.5**2 + 25**2,
            ("pivotal_share", "Big"): 0.5,
            ("residual_supply_index", "Big"): 60 / 80,
            ("lowest_residual_supply_index", "Rival"): 1.2,
        },
    )


def test_the_tables_split_overpayment_by_period_band_and_owner():
    pool = build(THREE)
    tables = pool.details(always(pool, 1, 0)).tables
    assert list(tables["periods"]["overpayment"]) == [600, 1000]
    assert list(tables["bands"]["lerner_index"]) == [0.5, 0.25]
    by_owner = tables["owners_by_band"].set_index(["band", "owner"])
    assert list(by_owner.loc[2, "overpayment"]) == [500, 300, 200]
    assert by_owner.loc[(2, "Big"), "output_gap"] == 50


def test_a_rounding_residue_does_not_call_on_the_peaker():
    units = [unit("Base", 0.7, -5), unit("Mid", 0.1, 20), unit("Peaker", 1, 90)]
    assert graded(build({"units": units, "demand": 0.8}), 0, 0, 0)["price"] == 20


def test_ten_percent_above_fifty_ties_with_fifty_five():
    market = {"units": [unit("A", 10, 50), unit("B", 10, 55)], "demand": 10, "markups": [0, 0.1]}
    assert graded(build(market), 0.1, 0)["profit", "A"] == 50


def test_a_shortage_prices_at_the_cap():
    found = build(DUOPOLY, demand=150).solve().metrics
    holds(found, {("competitive_price", "market"): 100, ("unserved_energy", "market"): 30})


def test_a_narrow_menu_is_named_when_it_holds_the_price_down():
    narrow, wide = build(DUOPOLY, offers=[20, 21]), build(DUOPOLY)
    found = narrow.grade(always(narrow, 21, 21))
    assert found.metrics["unrestricted_gain", "North"] == pytest.approx(30 * 80 / 45 - 1)
    assert found.metrics["unrestricted_price", "North"] == pytest.approx(100)
    assert "held the price down" in " ".join(found.notes)
    assert not wide.grade(always(wide, 100, 20)).notes


def test_money_and_energy_are_per_period_of_the_series():
    hourly = graded(build(DUOPOLY, demand=series(90, 130)), 60, 60)
    quarters = graded(build(DUOPOLY, demand=series(90, 130, step="15min")), 60, 60)
    holds(quarters, {name: hourly[name] / 4 for name in ("profit", "unserved_energy")})
    assert quarters["price"] == hourly["price"]


def test_withholding_and_markups_by_technology_reach_the_right_units():
    pool = build(THREE, markups={"gas": [0, 0.2]}, withholding=[0, 0.5], demand=100)
    assert graded(pool, "gas 0.2", "0")["price"] == 36
    assert graded(pool, "0 withholding 0.5", "0")["profit", "Big"] == 25 * 30 + 25 * 10


def test_a_monopolist_facing_linear_demand_would_charge_the_textbook_price():
    # Demand is 200 - 2 p, so the monopoly price is (100 + 20) / 2.
    response = {"elasticity": 1, "at_price": 50}
    market = {"units": [unit("Only", 500, 20)], "demand": 100, "demand_response": response}
    found = graded(build(market, markups=[0, 0.5]), 0.5)
    holds(found, {("unrestricted_price", "Only"): 60, "unrestricted_gain": 3200 / 1400 - 1})


def test_serving_less_energy_in_merit_order_is_not_inefficient():
    response = {"elasticity": 1, "at_price": 50}
    market = {"units": [unit("Cheap", 70, 20), unit("Dear", 100, 30)], "demand": 100}
    pool = build(market, markups=[0, 1, 3], demand_response=response)
    holds(graded(pool, 1, 1), {"price": 60, "inefficiency_cost": 0})
    # At 60 the demand is 80 MW. Dear serves it all, though Cheap could serve 70 for 10 less.
    holds(graded(pool, 3, 1), {"price": 60, "inefficiency_cost": 700})


def test_outages_are_weighed_by_their_exact_chances():
    found = graded(build(DUOPOLY, demand=50, outage_rate=0.1), 20, 20)
    holds(found, {"price": 20 + 0.01 * 80, "unserved_energy": 0.5, ("pivotal_share", "North"): 0.1})


def test_sampled_outages_keep_each_units_rate_and_say_so():
    pool = build(
        {"units": [unit(f"u{n}", 10, n) for n in range(20)], "demand": 50, "outage_rate": 0.05}
    )
    assert pool.fleet.mean_available == pytest.approx(9.5, abs=0.01)
    assert "fixed sample" in " ".join(pool.solve().notes)


def test_costs_follow_fuel_and_carbon_prices():
    units = [
        {"name": "Gas", "capacity": 99, "fuel": "gas", "efficiency": 0.5, "emission_factor": 0.2},
        unit("Import", 99, 70),
    ]
    fuel = {"gas": series(20, 40, name="gas")}
    pool = build({"units": units, "demand": 50, "fuel_prices": fuel, "co2_price": 25})
    assert list(pool.fair_prices) == [50, 70]
    assert graded(pool, 0, 0)["competitive_output", "Gas"] == 25


def test_a_lagged_forecast_makes_pay_as_bid_dearer_than_a_perfect_one():
    market = THREE | {"pricing": "pay-as-bid"}
    assert graded(build(market), 0, 0)["lerner_index"] == 0
    # All offer at 30 when the price would be 10, and then at 10 or their cost.
    lagged = graded(build(market, reference_price={"lag": 1}), 0, 0)
    assert lagged["price"] == pytest.approx((60 * 30 + 70 * 10 + 30 * 30) / 160)


def test_each_owner_has_its_own_forecast_error_of_the_stated_size():
    pool = build(DUOPOLY, pricing="pay-as-bid", reference_price={"noise": 0.1})
    errors = forecasts(pool.fleet, pool.fair_prices, 0, 0.1) / 20 - 1
    assert errors.std(axis=0) == pytest.approx(0.1, rel=0.01)
    assert abs(np.corrcoef(errors.T)[0, 1]) < 0.05


def test_a_contract_without_a_price_is_fair_at_competitive_prices():
    plain, hedged = (graded(build(THREE, contracts=c), 1, 0) for c in ([], [{"share": 1}]))
    assert hedged["competitive_profit", "Big"] == pytest.approx(plain["competitive_profit", "Big"])
    assert hedged["profit", "Big"] == pytest.approx(plain["profit", "Big"] - (40 + 80) * 10 / 2)
    assert hedged["hedged_price"] == pytest.approx(plain["price"] - 1200 / 160)


def test_a_merged_firm_inherits_units_and_contracts_and_can_divest():
    deal = {
        "mergers": {"Joint": ["Big", "Rival"]},
        "contracts": [{"owner": "Rival", "quantity": 7}],
    }
    pool = build(THREE | deal)
    assert pool.names == ["Joint"]
    assert list(pool.data.contracts.quantity[0]) == [7, 0]
    assert pool.solve().metrics["hhi_change", "market"] == pytest.approx(2 * 62.5 * 25)
    remedied = build(THREE | deal, divestitures={"New": ["Mid"]}).solve().metrics
    assert remedied["hhi", "market"] == pytest.approx(56.25**2 + 31.25**2)


def test_default_markups_take_every_unit_to_the_cap():
    pool = build(THREE, markups=None, demand_bands=None, demand=150)
    assert pool.data.supply.ladder["price"].max() == 200
    top = [np.array([len(role.actions) - 1]) for role in pool.roles]
    assert build(THREE, markups=None, demand=30).grade(top).metrics["price", "market"] == 200


def test_default_bands_are_cut_where_a_large_owner_becomes_pivotal():
    pool = build(THREE, demand=series(*np.linspace(20, 70, 501)), demand_bands=None)
    table = pool.solve().tables["structure"]
    assert set(table.loc[table["owner"] == "Big", "pivotal_share"].round(9)) == {0, 1}


@pytest.mark.parametrize("changes", [{}, {"order": "calendar"}, {"price_memory": [25]}])
@pytest.mark.parametrize("mixed", [False, True])
def test_grading_equals_the_general_route(changes, mixed):
    pool, rng = (
        build(THREE, markups=[0, 0.4, 3], outage_rate=0.1, **changes),
        np.random.default_rng(1),
    )
    policies = [
        rng.dirichlet([1, 1, 1], len(role.allowed)).ravel() if mixed else rng.integers(role.allowed)
        for role in pool.roles
    ]
    ours, general = pool.grade(policies).metrics, grade_play(pool, policies).metrics
    keys = [("profit", "Big"), ("production_cost", "market"), ("unserved_energy", "market")]
    holds(ours, {key: general[key] for key in keys})


def test_exploitability_equals_the_general_best_response_where_owners_see_the_state():
    pool = build(THREE, markups=[0, 0.4, 3])
    policies = [np.array([1, 0]), np.array([2, 1])]
    general = grade_play(pool, policies).metrics
    keys = [("exploitability", name) for name in ("Big", "Rival", "market")]
    assert general[keys[0]] > 0.1
    holds(pool.grade(policies).metrics, {key: general[key] for key in keys})


def test_a_threat_to_punish_makes_a_high_price_an_equilibrium():
    pool = build(DUOPOLY, demand=50, price_memory=[90])
    trigger = np.array([0, 4])
    pool.starts[:, 0] = 1
    found = pool.grade([trigger, trigger]).metrics
    expected = {"price": 100, "exploitability": 0, "one_period_gain": 50 * 60 / (25 * 80) - 1}
    holds(found, {(name, "market"): value for name, value in expected.items()})


def test_many_random_owners_are_sampled_and_marked_so():
    units = [unit(f"u{number:02}", 10, 20) for number in range(20)]
    pool = build({"units": units, "demand": 5, "offers": [20, 40]})
    found = pool.grade([np.array([0.1, 0.9])] * 20)
    assert found.metrics["price", "market"] == pytest.approx(20 + 20 * 0.9**20, abs=0.2)
    assert "not exact" in " ".join(found.notes)


def scenario(market, **learner):
    return {"periods": 20_000, "market": {"kind": "electricity"} | market, "learner": learner}


def test_a_pivotal_generator_learns_the_cap_unless_it_has_sold_forward():
    prices = []
    for contracts in ([], [{"quantity": 60, "price": 40}]):
        model = marketsim.model(scenario(DUOPOLY | {"contracts": contracts}))
        model.run_model()
        prices.append(model.grade().metrics["price", "market"])
    assert prices == [100, 20]


@pytest.mark.parametrize("ranges", [1, 2])
def test_first_values_are_profits_against_competitive_rivals(ranges):
    # Big earns 0 or 40 × 10 in the low band, and 50 × 20 or 50 × 30 in the high one.
    values = build(THREE, price_memory=ranges).initial_values(0)["competitive"]()
    assert values == pytest.approx([0, 400] * ranges + [1000, 1500] * ranges, abs=1e-4)


def test_an_owner_that_cannot_gain_starts_at_its_competitive_offer():
    units = [unit("Cheap", 100, 10), unit("Other", 100, 20), unit("Idle", 10, 60)]
    pool = build(DUOPOLY, units=units)
    values = pool.initial_values(pool.names.index("Idle"))["competitive"]()
    assert values[2] > max(np.delete(values, 2))


def test_default_learners_end_near_where_exact_best_responses_lead():
    model = marketsim.model("electricity")
    model.run_model()
    pool, learned = model.market, model.grade().metrics
    actions = np.zeros((len(pool.industry.observations), len(pool.roles)), np.int64)
    for _ in range(12):  # in each band, the owner with the most to gain moves
        gains = pool.respond(every_situation(pool, actions)).gains.reshape(*actions.shape, -1)
        for band, gain in enumerate(gains):
            if gain.max() > 0:
                owner, actions[band, owner] = np.unravel_index(gain.argmax(), gain.shape)
    reached = pool.grade(list(actions.T.copy())).metrics
    assert reached["exploitability", "market"] < 0.01
    assert learned["price", "market"] == pytest.approx(reached["price", "market"], rel=0.05)
    assert learned["unrestricted_gain", "market"] < 0.1


def test_a_generator_shows_its_units_and_profit():
    model = marketsim.model(scenario(DUOPOLY | {"offers": [60]}))
    model.step()
    north = model.agent("North")
    assert (north.capacity, north.markup, north.profit) == (60, 60, 1800)
    assert list(north.units["marginal_cost"]) == [20]


@pytest.mark.parametrize("way", [{"deduce": "actions"}, {"observe": True}, {"induce": "model"}])
def test_owners_cannot_learn_from_offers_that_are_not_published(way):
    with pytest.raises(InputError, match="publishes_offers"):
        marketsim.model(scenario(DUOPOLY, **way))
    assert build(DUOPOLY, publishes_offers=True).hidden is None


def test_only_owners_with_like_units_and_contracts_are_comparable():
    def groups(**changes):
        return len({role.group for role in build(DUOPOLY, **changes).roles})

    assert groups() == 1
    assert groups(units=[unit("North", 60, 20), unit("South", 60, 25)]) == 2
    assert groups(contracts=[{"owner": "North", "quantity": 5}]) == 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"price_takers": ["Wynd"]}, "Wind"),
        ({"mergers": {"Joint": ["Big", "Rivel"]}}, "Rival"),
        ({"divestitures": {"New": ["Big"]}}, "no unit 'Big'"),
        ({"contracts": [{"owner": "Bog", "share": 1}]}, "Big"),
        ({"contracts": [{"owner": "Big", "price": 9}]}, "`quantity` in MW or a `share`"),
        ({"markups": {"goal": [0, 1]}}, "coal"),
        ({"availability": {"Wind": series(0.1, 0.2, 0.3, name="Wind")[2:]}}, "availability"),
        ({"demand": 10, "demand_response": {"elasticity": 0.1}}, "at_price"),
    ],
)
def test_bad_input_is_refused_by_name(changes, words):
    with pytest.raises(InputError, match=words):
        build(THREE, **changes)
