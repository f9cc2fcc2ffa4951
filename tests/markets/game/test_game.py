import itertools
import pickle

import numpy as np
import pytest
import quantecon
from hypothesis import given
from hypothesis import strategies as st

import marketsim
from marketsim.engine.market import Objective
from marketsim.errors import InputError
from marketsim.markets.game import Game
from marketsim.markets.game import settings as settings_module

DILEMMA = {"actions": ["cooperate", "defect"], "payoffs": [[3, 0], [5, 1]]}


def build(discount=0.9, **keys):
    settings = Game(**keys)
    return settings.build(Objective(discount), [settings])


def public_good(*gifts):
    return [0.6 * sum(gifts) - gift for gift in gifts]


def test_lists_a_table_and_a_function_give_the_same_game():
    payoffs = np.arange(12.0).reshape(2, 3, 2)
    menus = {"Entrant": ["in", "out"], "Incumbent": [10, 20, 30]}
    rows = [
        {"Entrant": first, "Incumbent": second}
        | dict(zip(("Entrant payoff", "Incumbent payoff"), payoffs[row, column], strict=True))
        for (column, second), (row, first) in itertools.product(
            enumerate(menus["Incumbent"]), enumerate(menus["Entrant"])
        )
    ]
    games = [
        build(actions=menus, payoffs=payoffs),
        build(payoffs=rows),
        build(actions=menus, payoffs=lambda one, two: payoffs[int(one == "out"), two // 10 - 1]),
    ]
    for game in games:
        assert game.names == list(menus)
        assert [list(role.actions) for role in game.roles] == list(menus.values())
        assert game.data.stage[0, :, :2] == pytest.approx(payoffs.reshape(-1, 2))


@given(st.lists(st.integers(2, 3), min_size=2, max_size=3), st.integers(0, 10**6))
def test_pure_equilibria_are_those_that_quantecon_finds(counts, seed):
    payoffs = np.random.default_rng(seed).integers(4, size=(*counts, len(counts)))
    menus = {f"player {n}": range(count) for n, count in enumerate(counts)}
    peer = quantecon.game_theory
    expected = peer.pure_nash_brute(peer.NormalFormGame(payoffs))
    assert list(map(tuple, build(actions=menus, payoffs=payoffs).pure_equilibria())) == expected


def test_matching_pennies_has_no_pure_equilibrium_and_even_odds_cannot_be_exploited():
    payoffs = [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]]
    game = build(actions=["heads", "tails"], payoffs=payoffs, memory=0)
    assert "No pure equilibrium" in game.solve().notes[0]
    found = game.grade([np.full(2, 0.5)] * 2).metrics
    assert (found["exploitability", "market"], found["action_share", "heads"]) == (0, 0.5)
    assert game.roles[0].group != game.roles[1].group


@pytest.mark.parametrize(
    ("name", "critical"),
    [("grim-trigger", 1 / 2), ("tit-for-tat", 2 / 3), ("win-stay-lose-shift", 1)],
)
def test_textbook_strategies_are_equilibria_above_their_critical_discounts(name, critical):
    for discount in (critical - 0.01, critical + 0.01)[: 1 if critical == 1 else 2]:
        game = build(discount, **DILEMMA)
        found = game.grade([game.rules_of_thumb(agent)[name]() for agent in (0, 1)]).metrics
        assert found["action_share", "cooperate"] == found["profit_gain", "market"] == 1
        assert found["best_response_nash", "market"] == (discount > critical)


def test_win_stay_lose_shift_punishes_for_one_period():
    game = build(**DILEMMA | {"payoffs": [[4, 0], [5, 1]]})
    policies = [game.rules_of_thumb(agent)["win-stay-lose-shift"]() for agent in (0, 1)]
    found = game.grade(policies).metrics
    assert found["punishment_length", "market"] == 1
    assert found["deviation_gain", "market"] == pytest.approx((1 - 0.9 * 3) / 40)
    assert list(game.details(policies).tables["limit_cycle"]["action"]) == ["cooperate"] * 2


def test_a_function_that_is_asked_in_each_period_grades_as_its_table(monkeypatch):
    keys = {"players": 3, "actions": [0, 1, 2], "payoffs": public_good}
    tabled = build(**keys)
    monkeypatch.setattr(settings_module, "MOST_TABLED_CALLS", 0)
    asked = pickle.loads(pickle.dumps(build(**keys)))
    policies = list(np.random.default_rng(3).integers(3, size=(3, 27)))
    found, expected = asked.grade(policies).metrics, tabled.grade(policies).metrics
    assert not asked.tabled
    assert expected.pop(("profit_gain", "market")) == pytest.approx(
        expected["profit", "market"] / 4.8
    )
    assert found == pytest.approx(expected)
    assert len({role.group for role in (*asked.roles, *tabled.roles)}) == 1


def test_patient_learners_cooperate_and_impatient_ones_defect():
    summary = marketsim.run("prisoners-dilemma", {"replications": 10}, workers=1).summary
    found = summary.set_index(["case", "metric", "subject"])["mean"]
    assert found["baseline", "action_share", "cooperate"] > 0.8
    assert found["impatient", "action_share", "cooperate"] < 0.2
    assert found["no-memory", "deviation_unprofitable", "market"] == 0


ROW = {"A": "up", "A payoff": 1, "B": "left", "B payoff": 1}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (DILEMMA | {"payoffs": [[1, 2], [3]]}, "equal length"),
        (DILEMMA | {"actions": ["a", "b", "c"]}, r"call for \[3, 3, 2\]"),
        (DILEMMA | {"actions": ["a", "a"]}, "distinct words"),
        (DILEMMA | {"actions": None}, "name the actions"),
        (DILEMMA | {"memory": 20}, "shorter `memory`"),
        (DILEMMA | {"payoffs": lambda one, two: (1, np.nan)}, "finite number for each of the 2"),
        (DILEMMA | {"payoffs": "os.system"}, "there is no file"),
        ({"payoffs": [ROW, ROW]}, "repeats an earlier row"),
        ({"payoffs": [ROW, ROW | {"A": "down", "B": "right"}]}, "no row for"),
        ({"payoffs": [{"A": 1, "B": 2}]}, "two columns for each player"),
    ],
)
def test_bad_games_are_refused_with_a_remedy(keys, message):
    with pytest.raises(InputError, match=message):
        marketsim.solve({"market": {"kind": "game"} | keys})
