"""The rules that predict, against the forward view: targets made from whole episodes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import marketsim
from marketsim import InputError

DISCOUNT = 0.9


def episodes(periods):
    stops = [place + 1 for place, period in enumerate(periods) if period.ended or period.cut]
    assert len(stops) > 20
    return [periods[first:last] for first, last in zip([0, *stops], stops, strict=False)]


def n_step_return(rest, steps, values):
    used = rest[:steps]
    onward = 0 if used[-1].ended else values[used[-1].following]
    return np.polyval([onward, *(period.reward for period in reversed(used))], DISCOUNT)


def lambda_return(rest, decay, values):
    weights = [(1 - decay) * decay**place for place in range(len(rest) - 1)]
    returns = [n_step_return(rest, steps + 1, values) for steps in range(len(rest))]
    return np.dot([*weights, 1 - sum(weights)], returns)


@pytest.mark.parametrize("traces", ["accumulating", "replacing"])
@pytest.mark.parametrize("decay", [0, 0.8])
def test_on_line_td_follows_its_equation(play, decay, traces):
    learner = {"rule": "td", "trace_decay": decay, "traces": traces, "trace_cutoff": 1e-30}
    values, visits = np.zeros((2, 6))
    for episode in episodes(play(learner, max_steps=12)):
        marks = np.zeros(6)
        for period in episode:
            if period is not episode[-1]:
                assert_allclose(period.table, values, atol=1e-12)
            here = period.state
            visits[here] += 1
            marks *= DISCOUNT * decay
            marks[here] = 1 + marks[here] * (traces == "accumulating")
            error = n_step_return([period], 1, values) - values[here]
            values += np.maximum(visits, 1) ** -0.7 * error * marks
        assert_allclose(episode[-1].table, values, atol=1e-12)


@pytest.mark.parametrize("decay", [0, 0.6, 1])
def test_off_line_td_moves_towards_the_lambda_returns(play, decay):
    learner = {"rule": "td", "updates": "off-line", "step_size": 0.1, "trace_cutoff": 1e-30}
    values = np.zeros(6)
    for episode in episodes(play(learner | {"trace_decay": decay}, max_steps=12)):
        held = values.copy()
        for place, period in enumerate(episode):
            target = lambda_return(episode[place:], decay, held)
            values[period.state] += 0.1 * (target - held[period.state])
        assert_allclose(episode[-1].table, values, atol=1e-12)


@pytest.mark.parametrize("steps", [1, 3, 50])
def test_n_step_td_follows_its_equation(play, steps):
    values = np.full(6, 2.0)
    learner = {"rule": "n-step-td", "steps": steps, "step_size": 0.3, "initial_value": 2}
    for episode in episodes(play(learner)):
        for place, period in enumerate(episode):
            target = n_step_return(episode[place:], steps, values)
            values[period.state] += 0.3 * (target - values[period.state])
        assert_allclose(episode[-1].table, values, atol=1e-12)


@pytest.mark.parametrize("updates", ["on-line", "off-line"])
@pytest.mark.parametrize("visits", ["every", "first"])
def test_monte_carlo_holds_the_mean_of_the_outcomes(play, visits, updates):
    outcomes = {state: [] for state in range(6)}
    for episode in episodes(play({"rule": "monte-carlo", "visits": visits, "updates": updates})):
        states = [period.state for period in episode]
        for place, state in enumerate(states):
            if visits == "every" or states.index(state) == place:
                outcomes[state].append(n_step_return(episode[place:], len(episode), None))
        means = [np.mean(each or [0]) for each in outcomes.values()]
        assert_allclose(episode[-1].table, means, atol=1e-12)


@pytest.mark.parametrize("step_size", [0.05, "1 / n"])
def test_off_line_td_1_is_monte_carlo(play, step_size):
    shared = {"updates": "off-line", "step_size": step_size}
    td = play({"rule": "td", "trace_decay": 1} | shared, max_steps=12)
    monte_carlo = play({"rule": "monte-carlo"} | shared, max_steps=12)
    assert_allclose([each.table for each in td], [each.table for each in monte_carlo], atol=1e-12)


def test_one_step_td_is_td_0(play):
    td, one_step = play({"rule": "td"}), play({"rule": "n-step-td", "steps": 1})
    assert_allclose([each.table for each in td], [each.table for each in one_step], atol=1e-12)


def test_predictions_are_graded_against_the_exact_values_of_the_random_walk():
    results = marketsim.run("random-walk", {"sweep": {}, "replications": 1}, workers=1)
    table = results.tables["predictions"]
    assert_allclose(table["exact_value"], np.linspace(-0.9, 0.9, 19), atol=1e-9)
    error = np.sqrt(np.mean((table["predicted_value"] - np.linspace(-0.9, 0.9, 19)) ** 2))
    assert results.summary.set_index("metric")["mean"]["value_error"] == pytest.approx(error)


@pytest.fixture
def log(tmp_path):
    """A once led to B and nothing. B paid 1 in six of its eight visits."""
    lines = ["episode,state,next_state,reward,ends", "1,A,B,0,no", "1,B,,0,yes"]
    lines += [f"{episode},B,,{int(episode < 8)},yes" for episode in range(2, 9)]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    return tmp_path / "log.csv"


@pytest.mark.parametrize(("decay", "value_of_a"), [(0, 0.75), (1, 0)])
def test_from_a_log_td_0_finds_the_likeliest_model_and_td_1_the_outcomes(log, decay, value_of_a):
    learner = {"rule": "td", "trace_decay": decay, "observe": str(log), "step_size": 0.001}
    scenario = {"market": {"kind": "mdp", "history": log}, "learner": learner, "periods": 200_000}
    table = marketsim.run(scenario | {"replications": 1}, workers=1).tables["predictions"]
    assert list(table["state"]) == ["A", "B"]
    assert_allclose(table["predicted_value"], [value_of_a, 0.75], atol=0.005)
    assert_allclose(table["exact_value"], [0.75, 0.75])


def test_learning_from_a_log_of_its_own_play_gives_what_play_gave(play, scenario):
    learner = {"rule": "td", "trace_decay": 0.7}
    periods = [period for episode in episodes(play(learner)) for period in episode]
    log = pd.DataFrame(periods).rename(columns={"following": "next_state", "ended": "ends"})
    observed = learner | {"observe": log.drop(columns=["table", "cut"])}
    model = marketsim.model(scenario(observed))
    agent = model.agent("agent")
    while not (model.steps > 5 and agent.mind.me["line"] == 0):
        model.step()
    assert_allclose(agent.rule.predictions(agent.mind), periods[-1].table, atol=1e-12)


def test_a_log_cannot_value_a_policy_that_did_not_make_it(scenario):
    log = [{"state": 0, "action": 2, "reward": 1, "next_state": 1}]
    with pytest.raises(InputError, match="Record 1 of `observe`"):
        marketsim.model(scenario({"rule": "td", "observe": log, "policy": 0}))


def test_monte_carlo_needs_episodes_that_stop(scenario):
    with pytest.raises(InputError, match="Give `max_steps`"):
        marketsim.model(scenario({"rule": "monte-carlo"}, ends=False, max_steps=None))
