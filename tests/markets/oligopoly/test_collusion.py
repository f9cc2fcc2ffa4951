import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marketsim.engine.grading import grade_play
from marketsim.engine.market import Profile
from marketsim.markets.oligopoly import market as market_module

PRICES = np.array([1.4, 1.55, 1.7, 1.85])
DISCOUNT = 0.9


class Duopoly:
    """The slow and obvious version. A state is the pair of last prices' positions."""

    def __init__(self, policies):
        self.policies = policies
        weights = np.exp((2 - PRICES) / 0.25)
        self.payoff = ((PRICES - 1) * weights)[:, None] / (1 + weights[:, None] + weights)

    def move(self, state):
        return tuple(self.policies[n][4 * state[n] + state[1 - n]] for n in (0, 1))

    def course(self, state, periods):
        states = [state]
        for _ in range(periods):
            states.append(self.move(states[-1]))
        return states

    def value(self, firm, played):
        course = self.course(played, 300)
        return sum(DISCOUNT**t * self.payoff[s[firm], s[1 - firm]] for t, s in enumerate(course))

    def best_value(self, firm, states):
        rival, values = self.policies[1 - firm].reshape(4, 4).T, np.zeros((4, 4))
        for _ in range(300):
            values = (self.payoff + DISCOUNT * values)[:, rival].max(axis=0)
        return np.mean([values[state[firm], state[1 - firm]] for state in states])

    def metrics(self, start):
        cycle = set(self.course(start, 40)[20:])
        lost, lengths, cuts, rises, content = [], [], [], [], True
        for state, firm in ((state, firm) for state in cycle for firm in (0, 1)):
            usual = self.move(state)
            options = [(own, usual[1]) if firm == 0 else (usual[0], own) for own in range(4)]
            gains = [self.value(firm, each) - self.value(firm, usual) for each in options]
            answers = [self.move(each)[1 - firm] < self.move(usual)[1 - firm] for each in options]
            content &= max(gains) < 1e-9
            best = self.payoff[:, usual[1 - firm]].argmax()
            if best != usual[firm]:
                lost.append(gains[best] < -1e-9)
                back = [each in cycle for each in self.course(options[best], 20)]
                lengths += [max(back.index(True) - 1, 0)] if any(back) else []
            cuts += [answers[best]] if best < usual[firm] else []
            rises += [answers[usual[firm] + 1]] if usual[firm] < 3 else []
        value = sum(np.mean([self.value(n, self.move(state)) for state in cycle]) for n in (0, 1))
        found = {
            "cycle_length": [len(cycle)],
            "profit": [self.payoff[state] + self.payoff[state[::-1]] for state in cycle],
            "one_period_nash": [content],
            "deviation_unprofitable": lost,
            "punishment_length": lengths,
            "cut_punished": cuts,
            "rise_punished": rises,
            "exploitability": [sum(self.best_value(n, cycle) for n in (0, 1)) / value - 1],
        }
        return {metric: np.mean(each) if each else None for metric, each in found.items()}


@given(st.integers(0, 10**6))
def test_every_test_agrees_with_playing_the_deviations_out(build, seed):
    rng = np.random.default_rng(seed)
    policies, start = list(rng.integers(4, size=(2, 16))), rng.integers(16)
    found = build(DISCOUNT, actions=PRICES).grade(Profile(policies, np.array([start]))).metrics
    for metric, expected in Duopoly(policies).metrics(divmod(start, 4)).items():
        assert found.get((metric, "market")) == pytest.approx(expected, abs=1e-8), metric


def following(market, name):
    policies = [market.rules_of_thumb(firm)[name]() for firm in range(len(market.roles))]
    return Profile(policies, market.starts[-1])


@pytest.mark.parametrize("firms", [2, 3])
def test_grim_trigger_is_an_equilibrium_only_above_the_critical_discount(build, firms):
    keys = {"demand": {"kind": "unit", "reservation_price": 2}, "actions": [1, 1.5, 1.999, 2]}
    for margin, holds in ((0.01, 1), (-0.01, 0)):
        market = build(1 - 1 / firms + margin, firms=firms, **keys)
        found = market.grade(following(market, "grim-trigger")).metrics
        assert found["profit_gain", "market"] == pytest.approx(1)
        for metric in ("one_period_nash", "best_response_nash", "deviation_unprofitable"):
            assert found[metric, "market"] == holds
        assert (found["cut_punished", "market"], found["cycle_regained", "market"]) == (1, 0)


def test_without_a_discount_a_lasting_punishment_outweighs_any_gain(build):
    market = build(None)
    found = market.grade(following(market, "grim-trigger")).metrics
    assert found["deviation_unprofitable", "market"] == found["one_period_nash", "market"] == 1


@pytest.mark.parametrize("competition", ["price", "quantity"])
def test_a_trigger_punishes_cuts_and_passes_the_placebo(build, competition):
    market = build(competition=competition)
    policies = following(market, "grim-trigger")
    policies.state = np.array([16 * market.rules_of_thumb(0)["monopoly"]()[0]])
    found = market.grade(policies).metrics
    assert (found["cut_punished", "market"], found["rise_punished", "market"]) == (1, 0)
    path = market.review([policies]).tables["response_to_cut"]
    nash, monopoly = (
        market.roles[0].actions[market.rules_of_thumb(0)[name]()[0]]
        for name in ("nash", "monopoly")
    )
    assert list(path["rivals"][:4]) == pytest.approx([monopoly, monopoly, nash, nash])


def test_firms_without_memory_answer_nothing(build):
    market = build(memory=0)
    found = market.grade(following(market, "monopoly")).metrics
    assert found["profit_gain", "market"] > 0.99
    for metric in ("cut_punished", "deviation_unprofitable", "punishment_length"):
        assert found[metric, "market"] == 0


def test_firms_that_take_turns_undercut_in_an_edgeworth_cycle(build):
    demand = {"kind": "unit", "reservation_price": 5}
    market = build(timing="alternating", marginal_cost=0, demand=demand, actions=[1, 2, 3, 4])
    assert list(market.observations(1)["rival_price"]) == [1, 2, 3, 4]
    policies = Profile([np.array([3, 0, 1, 2])] * 2, np.array([0]))
    found = market.grade(policies).metrics
    # The first firm restarts at 4, and sells only at 2; the second sells at 3 and twice at 1.
    assert found["cycle_length", "market"] == 2
    assert [found["profit", name] for name in market.names] == pytest.approx([2 / 4, 5 / 4])
    assert list(market.details(policies).tables["limit_cycle"]["price"]) == [4, 1, 4, 3, 2, 3, 2, 1]


def test_with_turns_every_rival_answers_before_the_answer_is_judged(build):
    market = build(timing="alternating", firms=3, actions=PRICES)
    found = market.grade(Profile(following(market, "match"), np.array([15]))).metrics
    cut = market.roles[0].actions[market.myopic(0)[15]]
    assert found["cut_response", "market"] == pytest.approx(cut / 1.85 - 1)


@pytest.mark.parametrize(
    "keys",
    [
        {"firms": 3, "marginal_cost": [1, 0.8, 1]},
        {"memory": 2, "demand_shocks": [-0.2, 0.2]},
        {"timing": "alternating", "firms": 3, "memory": 2},
        {"demand_shocks": {"values": [-0.2, 0.2], "observed": True, "persistence": 0.5}},
    ],
)
@pytest.mark.parametrize("discount", [0.9, None])
def test_random_policies_are_graded_as_the_engine_grades_any_market(build, keys, discount):
    market, rng = build(discount, actions={"count": 3}, **keys), np.random.default_rng(1)
    policies = [rng.dirichlet([1, 1, 1], len(role.allowed)).ravel() for role in market.roles]
    policies[0] = rng.integers(3, size=len(market.roles[0].allowed))
    found, general = market.grade(policies).metrics, grade_play(market, policies).metrics
    for key in (key for key in general if key[0] != "price"):
        assert found[key] == pytest.approx(general[key], rel=1e-6), key


def test_computed_sales_equal_the_table(build, monkeypatch):
    keys = {"competition": "quantity", "marginal_cost": [1, 0.9], "demand_shocks": [0, 0.3]}
    tabled = build(**keys)
    monkeypatch.setattr(market_module, "MOST_TABLED", 0)
    computed = build(**keys)
    policies = list(np.random.default_rng(2).integers(15, size=(2, 225)))
    assert not computed.tabled
    assert computed.grade(policies).metrics == pytest.approx(tabled.grade(policies).metrics)
    first, second = (market.initial_values(1)["random-rivals"]() for market in (tabled, computed))
    assert second == pytest.approx(first, rel=0.005)


def test_first_values_are_profits_against_a_random_rival_for_ever(build):
    values = build(DISCOUNT, actions=PRICES).initial_values(1)["random-rivals"]()
    assert values == pytest.approx(np.tile(Duopoly(None).payoff.mean(axis=1) / (1 - DISCOUNT), 16))


def test_cross_play_pairs_firms_from_different_replications(build):
    market, payoff = build(actions=PRICES), Duopoly(None).payoff
    teams = [[np.full(16, price)] * 2 for price in (1, 3)]
    found = market.review(teams).metrics
    assert found["cross_play_profit", "market"] == pytest.approx(payoff[1, 3] + payoff[3, 1])
    assert ("cross_play_profit", "market") not in market.review(teams[:1]).metrics
