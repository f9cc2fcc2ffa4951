"""The rules that learn action values, update for update against dense textbook versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import marketsim
from marketsim import ConvergenceError, InputError

EXACT_TRACES = {"trace_cutoff": 1e-30}


class Textbook:
    def __init__(self, onward, step_size, discount=0.9, decay=0.0, **options):
        self.values, self.traces, self.visits = np.zeros((3, 6, 3))
        self.onward, self.step_size, self.discount, self.decay = onward, step_size, discount, decay
        self.options, self.rate = options, 0.0

    def update(self, period, next_action):
        here = period.state, period.action
        self.visits[here] += 1
        step_sizes = self.step_size(np.maximum(self.visits, 1)) * np.ones((6, 3))
        onward = 0 if period.ended else self.onward(self.values[period.following], next_action)
        error = period.reward - self.rate + self.discount * onward - self.values[here]
        self.rate += self.options.get("rate_step", 0) * self.step_size(self.visits.sum()) * error
        self.traces[here] = 1 if self.options.get("replacing") else self.traces[here] + 1
        self.values += step_sizes * error * self.traces
        self.traces *= 0 if period.ended or period.cut else self.discount * self.decay

    def agrees_with(self, periods):
        waiting = None
        for period in periods:
            if waiting:
                self.update(waiting, period.action)
            row = self.values[period.state]
            if self.options.get("watkins") and row[period.action] < row.max():
                self.traces[:] = 0
            waiting = None if period.ended or period.cut else period
            if not waiting:
                self.update(period, None)
            assert_allclose(period.table, self.values, atol=1e-12)
        assert self.values.all()


def best(row, action):
    return row.max()


def chosen(row, action):
    return row[action]


def by_visits(visits):
    return visits**-0.7


def test_q_learning_follows_its_equation_and_looks_past_a_step_limit(play):
    periods = play({"rule": "q-learning", "epsilon": 0.6}, max_steps=5)
    assert any(period.cut for period in periods)
    Textbook(best, by_visits).agrees_with(periods)


def test_without_a_discount_or_an_end_q_learning_is_differential(play):
    learner = {"rule": "q-learning", "epsilon": 0.6}
    periods = play(learner, ends=False, discount=None)
    Textbook(best, by_visits, discount=1, rate_step=0.5).agrees_with(periods)


def test_sarsa_follows_its_equation(play):
    Textbook(chosen, by_visits).agrees_with(play({"rule": "sarsa", "epsilon": 0.6}))


def test_the_bandit_with_step_size_one_over_n_holds_the_mean_reward(play):
    periods = play({"rule": "bandit", "epsilon": 0.6, "step_size": "1 / n"})
    Textbook(best, lambda visits: 1 / visits, discount=0).agrees_with(periods)
    paid = [each.reward for each in periods[:-1] if (each.state, each.action) == (0, 1)]
    assert periods[-1].table[0, 1] == pytest.approx(np.mean(paid))


def test_expected_sarsa_averages_over_epsilon_greedy(play):
    periods = play({"rule": "expected-sarsa", "epsilon": 0.6}, max_steps=5)
    Textbook(lambda row, _: 0.4 * row.max() + 0.6 * row.mean(), by_visits).agrees_with(periods)


def test_expected_sarsa_with_traces_averages_over_softmax(play):
    periods = play({"rule": "expected-sarsa", "temperature": 2, "trace_decay": 0.7} | EXACT_TRACES)
    textbook = Textbook(
        lambda row, _: np.average(row, weights=np.exp(row / 2)), by_visits, decay=0.7
    )
    textbook.agrees_with(periods)


@pytest.mark.parametrize("traces", ["accumulating", "replacing"])
@pytest.mark.parametrize("watkins", [True, False])
def test_q_lambda_follows_its_equation(play, watkins, traces):
    learner = {"rule": "q-learning", "epsilon": 0.6, "step_size": 0.2, "trace_decay": 0.8}
    periods = play(learner | EXACT_TRACES | {"cut_traces": watkins, "traces": traces}, max_steps=12)
    options = {"watkins": watkins, "replacing": traces == "replacing"}
    Textbook(best, lambda _: 0.2, decay=0.8, **options).agrees_with(periods)


@pytest.mark.parametrize("traces", ["accumulating", "replacing"])
def test_sarsa_lambda_gives_each_trace_its_own_step_size(play, traces):
    learner = {"rule": "sarsa", "epsilon": 0.6, "trace_decay": 0.8, "traces": traces}
    textbook = Textbook(chosen, by_visits, decay=0.8, replacing=traces == "replacing")
    textbook.agrees_with(play(learner | EXACT_TRACES))


def test_traces_that_vanish_at_once_give_the_one_step_rule(play):
    one_step, traced = (play({"rule": "sarsa", "trace_decay": decay}) for decay in (0, 1e-20))
    assert_allclose(traced[-1].table, one_step[-1].table, rtol=1e-13)


def test_live_traces_are_few_in_a_large_table_and_fit_their_room():
    market = {"kind": "grid", "map": ["S" + "." * 299] + ["." * 300] * 9, "step_reward": -1}
    learner = {"rule": "sarsa", "epsilon": 1, "trace_decay": 0.5, "trace_cutoff": 1e-3}
    learner["traces"] = "replacing"
    model = marketsim.model(
        {"market": market, "learner": learner, "discount": 0.5, "max_steps": 999}
    )
    walker, counts = model.agent("walker"), []
    for _ in range(300):
        model.step()
        counts.append(len(walker.rule.eligibility(walker.mind)))
    assert max(counts) == 5  # 0.25 ** 4 is the last above the cutoff
    assert 2 * max(counts) <= len(walker.mind.spare) < 20


def test_diverging_values_stop_the_replication_with_the_likely_cause(scenario):
    learner = {"rule": "q-learning", "step_size": 1, "trace_decay": 1, "cut_traces": False}
    model = marketsim.model(scenario(learner, ends=False, discount=0.99, periods=150))
    with pytest.raises(ConvergenceError, match=r"diverged.*`step_size`"):
        model.replicate(0)


@pytest.mark.parametrize(
    ("learner", "reason"),
    [
        ({"rule": "expected-sarsa", "explore": "ucb"}, "chances of the next action"),
        ({"rule": "sarsa", "trace_decay": 1}, "never fade"),
        ({"rule": "td"}, "Give a `discount`"),
    ],
)
def test_a_rule_is_refused_where_it_makes_no_sense(scenario, learner, reason):
    with pytest.raises(InputError, match=reason):
        marketsim.model(scenario(learner, ends=False, discount=None))
