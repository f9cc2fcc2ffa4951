import tracemalloc

import pandas as pd
import pytest

import marketsim
from marketsim.errors import InputError


def scenario(**market):
    return {"discount": 0.95, "market": {"kind": "oligopoly", "marginal_cost": 1} | market}


def means(results):
    return results.summary.set_index(["metric", "subject"])["mean"]


def finding(results):
    return " ".join(str(results).split())


def test_calvanos_firms_collude_as_published():
    results = marketsim.run("calvano", {"replications": 24}, workers=1)
    found = means(results).xs("market", level="subject")
    assert found["profit_gain"] == pytest.approx(0.849, abs=3 * 0.112 / 24**0.5)
    assert found["converged"] == 1
    assert found["cross_play_profit_gain"] < 0.3
    rivals = results.tables["response_to_cut"]["rivals"]
    assert list(rivals[1:6]) == pytest.approx([1.791, 1.555, 1.586, 1.635, 1.696], abs=0.06)
    assert "Passed: punishment" in finding(results)
    assert "Failed: the placebo" in finding(results)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"market.memory": 0, "learner.policy": "monopoly"}, "no memory cannot punish"),
        ({"learner.policy": "monopoly"}, "not shown to be collusion"),
        ({"learner.policy": "best-response"}, "no sign of collusion"),
    ],
)
def test_high_prices_alone_are_not_called_collusion(changes, words):
    given = scenario() | {"periods": 10, "replications": 2, "learner": {"rule": "follow"}}
    assert words in finding(marketsim.run(given, changes, workers=1))


def test_the_grid_covers_every_regime_and_grading_uses_the_last():
    events = [{"period": 101, "set": {"market.marginal_cost": [0.5, 0.5]}}]
    model = marketsim.model(scenario() | {"events": events})
    cheap = means(marketsim.solve(scenario(marginal_cost=0.5)))
    grid = model.market.roles[0].actions
    assert grid[0] < cheap["nash_price", "firm 1"] < 1.925 < grid[-1]
    model.run_for(101)
    firm = model.agent("firm 1")
    assert firm.profit == pytest.approx((firm.price - 0.5) * firm.quantity)
    assert model.grade().metrics["nash_price", "market"] == cheap["nash_price", "market"]


@pytest.mark.parametrize("observed", [False, True])
@pytest.mark.parametrize("timing", ["simultaneous", "alternating"])
def test_a_firm_shows_the_sales_that_made_its_profit(observed, timing):
    shocks = {"values": [-0.3, 0, 0.3], "observed": observed}
    model = marketsim.model(scenario(timing=timing, demand_shocks=shocks))
    assert model.agent("firm 1").price is None
    model.step()
    for _ in range(20):
        model.step()
        for firm in model.agents:
            assert firm.profit == pytest.approx((firm.price - firm.marginal_cost) * firm.quantity)


def test_only_like_firms_form_a_group_and_they_see_rivals_alike(build):
    market = build(firms=3, marginal_cost=[1, 0.5, 1], actions={"count": 3})
    first, second, third = (role.group for role in market.roles)
    assert first == third != second
    pd.testing.assert_frame_equal(market.observations(0), market.observations(2))


def test_firms_come_from_a_file(tmp_path):
    file = tmp_path / "firms.csv"
    file.write_text("Firm;Cost;Intercept\nAcme;1,5;10\nBolt;;12\n")
    keys = {"competition": "quantity", "demand": {"kind": "linear", "substitutability": 0}}
    found = means(marketsim.solve(scenario(firms=str(file), **keys)))
    assert [found["nash_price", name] for name in ("Acme", "Bolt")] == pytest.approx([5.75, 6.5])


@pytest.mark.parametrize(
    "market",
    [
        {"firms": 7},
        {"memory": 4},
        {"firms": 1000, "memory": 30},
        {"firms": 9, "timing": "alternating"},
    ],
)
def test_tables_that_would_not_fit_are_refused_before_they_are_made(build, market):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="fewer `firms`"):
            build(**market)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("market", "message"),
    [
        ({"marginal_cost": [1, 2, 3]}, "3 numbers for 2 firms"),
        ({"marginal_cost": None}, "firm 1 has none"),
        ({"marginal_cost": 50}, "No firm can sell at a profit"),
        ({"firms": ["Acme", "market"]}, "'market' is taken"),
        ({"firms": [{"name": "Acme", "marginal_cost": 2}]}, "Remove one of the two"),
        ({"demand": {"kind": "linaer"}}, "Did you mean 'linear'"),
        ({"demand": {"intercept": 3}}, "give the `kind` of demand"),
        ({"demand": {"kind": "unit"}, "competition": "quantity"}, "any split"),
        ({"competition": "quantity", "actions": [0, 0.2]}, "Start above 0"),
        ({"demand_shocks": {"values": [0, 1], "persistence": 0.5}}, "needs `observed = true`"),
    ],
)
def test_bad_settings_are_refused_with_a_remedy(market, message):
    with pytest.raises(InputError, match=message):
        marketsim.solve(scenario(**market))


def test_an_event_cannot_change_what_actions_mean():
    events = [{"period": 5, "set": {"market.competition": "quantity"}}]
    with pytest.raises(InputError, match=r"changes market\.competition"):
        marketsim.model(scenario(actions=[0.1, 0.2]) | {"events": events})
