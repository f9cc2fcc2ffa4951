"""A user's own rule, Mesa agent and market, written as they would be outside the package."""

import pickle
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import marketsim
from marketsim import InputError, OwnAgent, OwnMarket, OwnRule


class Machine(OwnMarket):
    wear: float = 0.3

    def start(self):
        return "good"

    def actions(self, state, agent):
        return ["run"] if state == "good" else ["run", "repair"]

    def settle(self, state, action):
        if state == "good":
            return [(1 - self.wear, "good", 10), (self.wear, "worn", 10)]
        return [(1, "good", -5)] if action == "repair" else [(1, "worn", 4)]


class Turn(NamedTuple):
    led: int


class Stackelberg(OwnMarket):
    def agents(self):
        return ["leader", "follower"]

    def start(self):
        return Turn(led=-1)

    def actions(self, state, agent):
        return range(13) if (agent == "leader") == (state.led < 0) else []

    def settle(self, state, leads, follows):
        if follows is None:
            yield 1, Turn(leads), (0, 0)
        else:
            price = 12 - state.led - follows
            yield 1, None, (price * state.led, price * follows - follows / 100)


class PlainQ(OwnRule):
    step_size: float = 0.5

    def start(self, me):
        me.values = [np.zeros(count) for count in me.task.allowed]

    def decide(self, me, state):
        return me.values[state].argmax()

    def choose(self, me, state):
        return np.full(len(me.values[state]), 1 / len(me.values[state]))

    def learn(self, me, step):
        onward = 0 if step.next_state is None else me.values[step.next_state].max()
        error = step.reward + step.discount * onward - me.values[step.state][step.action]
        me.values[step.state][step.action] += self.step_size * error


class Follower(OwnAgent):
    def start(self, patience=1):
        self.earned, self.episodes, self.patience = defaultdict(dict), 0, patience

    def decide(self, seen, options):
        tried = self.earned[seen]
        return max(options, key=lambda option: tried.get(option, -np.inf))

    def choose(self, seen, options):
        untried = [option for option in options if option not in self.earned[seen]]
        return self.random.choice(untried) if untried else self.decide(seen, options)

    def learn(self, step):
        self.earned[step.state][step.action] = step.reward

    def end_episode(self):
        self.episodes += 1


def means(results):
    return results.summary.set_index(["metric", "subject"])["mean"]


DUOPOLY = {
    "market": Stackelberg(),
    "learner": {"step_size": 1, "epsilon": 0.5},
    "agents": {"follower": Follower.as_rule()},
    "episodes": 2_000,
    "replications": 3,
}


def test_an_own_market_is_solved_and_its_settings_can_be_swept():
    summary = marketsim.solve({"market": Machine(), "sweep": {"market.wear": [0.3, 1]}}).summary
    assert_allclose(summary[summary["metric"] == "optimal_value"]["mean"], [8.5 / 1.3, 4])


def test_states_that_only_an_event_brings_are_there_from_the_start():
    events = [{"period": 101, "set": {"market.wear": 1}}]
    model = marketsim.model({"market": Machine(wear=0), "events": events, "discount": 0.5})
    model.run_for(100)
    assert model.agent("agent").total_reward == 1_000
    model.run_for(2)
    assert model.agent("agent").reward < 10


def test_an_own_rule_learns_the_optimal_values_and_is_graded():
    scenario = {"episodes": 400, "max_steps": 50, "learner": PlainQ(step_size=1), "replications": 2}
    assert means(marketsim.run("maze", scenario, workers=1))["optimality_gap", "market"] == 0
    model = marketsim.model("maze", scenario)
    model.run_model()
    learned = np.concatenate(model.agent("walker").mind.own.values)
    assert_allclose(learned, model.market.solution.action_values)


def test_an_own_agent_and_a_built_in_rule_reach_the_stackelberg_outcome():
    results = marketsim.run(DUOPOLY, workers=1)
    # The follower rounds down on a tie, so that the leader makes 7 and not 6.
    profits = means(results)["profit"]
    assert_allclose(2 * profits[["leader", "follower"]], [21, 5.98])
    assert means(results)["exploitability", "market"] == 0
    assert_frame_equal(results.history, marketsim.run(DUOPOLY, workers=2).history)


def test_an_own_agent_is_in_the_mesa_model_and_starts_afresh_in_each_replication():
    model = marketsim.model(DUOPOLY, {"agents.follower.settings.patience": 3}, replication=2)
    (follower,) = model.agents.select(agent_type=Follower)
    model.run_for(20)
    assert (follower.episodes, follower.patience) == (10, 3)
    earned = dict(follower.earned)
    model.reset(2)
    assert not follower.earned
    model.run_for(20)
    assert follower.earned == earned


def test_a_model_with_an_own_agent_goes_on_alike_after_pickling():
    model = marketsim.model(DUOPOLY)
    model.run_for(30)
    twin = pickle.loads(pickle.dumps(model))
    for each in model, twin:
        each.run_for(100)
    assert twin.agent("follower").earned == model.agent("follower").earned


@pytest.mark.parametrize(
    ("decide", "error", "reason"),
    [
        (lambda me: 4, InputError, "whole number from 0 to 3"),
        (lambda me: -1, InputError, "chose -1"),
        (lambda me: [0.5, 0.2, 0.2, 0.2], InputError, "sum to 1"),
        (lambda me: me.rng.integers(4), InputError, "draws random numbers"),
        (lambda me: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_fault_in_an_own_rule_reaches_its_author(decide, error, reason):
    faulty = type("Faulty", (OwnRule,), {"decide": lambda self, me, state: decide(me)})
    with pytest.raises(error, match=reason):
        marketsim.model("maze", {"learner": faulty(), "episodes": 3}).replicate(9)


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ([(0.5, "good", 1)], r"settle\('good', 'run'\) gives probabilities that sum to 0.5"),
        ([(1, "good")], "Yield a probability"),
        ([(1, "good", np.nan)], "finite reward"),
        ([(1, ["good"], 1)], "not hashable"),
    ],
)
def test_a_fault_in_an_own_market_is_named(moves, reason):
    faulty = type("Faulty", (Machine,), {"settle": lambda self, state, action: moves})
    with pytest.raises(InputError, match=reason):
        marketsim.solve({"market": faulty()})


def test_an_own_market_without_bounds_is_refused(monkeypatch):
    monkeypatch.setattr("marketsim.markets.own.listing.MAX_STATES", 100)
    endless = type("Endless", (Machine,), {"settle": lambda self, state, _: [(1, state + "!", 0)]})
    with pytest.raises(InputError, match="over 100 states"):
        marketsim.solve({"market": endless()})
