import numpy as np
import pandas as pd
import pytest
from scipy import stats

import marketsim
from marketsim import Event, InputError, Scenario
from marketsim.learning.rules.q_learning import QLearning
from marketsim.markets.mdp import Mdp

REPAIR = "market.transitions.4.reward"


def rows(table, metric):
    return table[table["metric"] == metric]


def test_a_sweep_runs_every_combination_with_its_keys_as_columns(machine):
    sweep = {REPAIR: {"from": -20, "to": 0, "count": 3}, "learner.epsilon": [0.1, 0.3]}
    results = marketsim.run(machine, {"sweep": sweep})
    optima = rows(results.summary, "optimal_value")
    assert optima[REPAIR].tolist() == [-20, -20, -10, -10, 0, 0]
    assert optima["learner.epsilon"].tolist() == [0.1, 0.3] * 3
    assert optima["mean"].to_numpy() == pytest.approx((40 + optima[REPAIR].to_numpy()) / 5)
    for table in (*results.frames.values(), *results.tables.values()):
        assert list(table.columns[:2]) == list(sweep)


def test_a_cell_has_the_numbers_of_the_same_scenario_run_alone(machine):
    swept = marketsim.run(machine, {"sweep": {"learner.epsilon": [0.1, 0.3]}}).replications
    alone = marketsim.run(machine, {"learner.epsilon": 0.3}).replications
    assert swept[swept["learner.epsilon"] == 0.3]["value"].tolist() == alone["value"].tolist()


def test_intervals_are_students_and_differences_are_paired(machine):
    results = marketsim.run(machine, {"cases": {"bold": {"learner.epsilon": 0.25}}})
    rewards = rows(results.replications, "training_reward")
    before, after = (rewards[rewards["case"] == case]["value"] for case in ("baseline", "bold"))
    shown = rows(results.summary, "training_reward")[["ci_low", "ci_high"]].iloc[0]
    assert tuple(shown) == pytest.approx(stats.ttest_1samp(before, 0).confidence_interval())
    (change,) = rows(results.differences, "training_reward").itertuples()
    paired = stats.ttest_rel(after, before).confidence_interval()
    assert (change.ci_low, change.ci_high) == pytest.approx(paired)
    assert (change.case, change.baseline) == ("bold", pytest.approx(before.mean()))


def test_cells_meet_the_same_shocks(machine):
    changes = {"learner": {"rule": "optimal"}, "cases": {"dearer": {REPAIR: -5.5}}}
    results = marketsim.run(machine, changes)
    alone = rows(results.summary, "training_reward").iloc[0]
    paired = rows(results.differences, "training_reward").iloc[0]
    # The two differ by 0.5 a repair, and each varies by 15 a repair.
    assert paired.ci_high - paired.ci_low == pytest.approx((alone.ci_high - alone.ci_low) / 30)


def test_a_case_is_compared_with_the_baseline_at_the_same_swept_values(machine):
    better = {"market": {"transitions": {"1": {"reward": 14}, "2": {"reward": 14}}}}
    changes = {"sweep": {REPAIR: [-5, -10]}, "cases": {"better": better}}
    change = rows(marketsim.solve(machine, changes).differences, "optimal_value")
    assert change["baseline"].tolist() == pytest.approx([7, 6])
    assert change["mean"].tolist() == pytest.approx([3.2, 3.2])


def test_every_cell_is_checked_before_the_first_runs(machine, watch):
    started = watch()
    with pytest.raises(InputError, match=r"market\.transitions\.1\.probability = 0\.5: "):
        marketsim.run(machine, {"sweep": {"market.transitions.1.probability": [0.75, 0.5]}})
    with pytest.raises(InputError, match=r"learner\.epsilon = 2 \* t: .*epsilon"):
        marketsim.run(machine, {"sweep": {"learner.epsilon": ["0.1", "2 * t"]}})
    assert not started


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sweep": {"seed": 3}}, "sweep.seed: give a list"),
        ({"sweep": {"seed": [1, 1]}}, "two values are alike"),
        ({"sweep": {"seed": range(200), "periods": range(1, 200)}}, "39,800 cells"),
        ({"sweep": {"seed": range(6)}, "replications": 1_000_000}, "6,000,000 replications"),
        ({"sweep": {"seed": [1]}, "cases": {"x": {"seed": 2}}}, "would overwrite seed"),
        ({"cases": {"baseline": {"seed": 2}}}, "Rename it"),
        ({"cases": {"x": {"sead": 2}}}, "case = x: unknown key 'sead'"),
        ({"events": [{"period": 5, "set": {"learner.epsilon": 0}}]}, "cannot set learner.epsilon"),
        ({"events": [{"period": 5, "set": {"market.stat": 0}}]}, "period 5: market: unknown key"),
        ({"events": [{"period": 2_001, "set": {REPAIR: 0}}]}, "after the run's last"),
    ],
)
def test_a_wrong_comparison_or_event_is_refused(machine, changes, words):
    with pytest.raises(InputError, match=words):
        marketsim.run(machine, changes)


def test_events_hold_from_their_period_in_order_and_grading_uses_the_last(machine, mean):
    machine.write_text(
        machine.read_text().replace('"q-learning"', '"fixed"\naction = "run"')
        + '[[events]]\nperiod = 7\nset = { "market.transitions.4.reward" = -10 }\n'
        + "[[events]]\nperiod = 4\nset.market.transitions.3.reward = 3\n"
    )
    model, rewards = marketsim.model(machine, {"market.start": "bad"}), []
    for _ in range(8):
        model.step()
        rewards.append(model.agents[0].reward)
    assert rewards == [2, 2, 2, 3, 3, 3, 3, 3]
    results = marketsim.run(machine)
    assert (mean(results, "policy_value"), mean(results, "optimal_value")) == pytest.approx((3, 6))


def test_typed_objects_and_dataframes_give_the_numbers_of_the_file(
    machine, transitions, assert_same
):
    scenario = Scenario(
        seed=3,
        replications=6,
        periods=2_000,
        market=Mdp(transitions=transitions, start="good"),
        learner=QLearning(),
        events=[Event(period=9, set={"market.transitions": transitions.replace(-5, -6)})],
        sweep={"learner.epsilon": np.array([0.1, 0.2])},
    )
    changes = {
        "events": [{"period": 9, "set": {REPAIR: -6}}],
        "sweep": {"learner.epsilon": [0.1, 0.2]},
    }
    results = marketsim.run(scenario, out="typed")
    assert_same(results, marketsim.run(machine, changes))
    assert_same(results, marketsim.run("typed/scenario.toml"))


class Plant(Mdp):
    """Two machines, which differ in what a repair costs."""

    def parts(self):
        table = pd.DataFrame(self.transitions.inline)
        costs = {"press": -5, "lathe": -10}
        return {name: Mdp(transitions=table.replace(-5, cost)) for name, cost in costs.items()}


def test_each_part_is_a_market_of_its_own_and_the_subject_of_its_metrics(transitions, mean):
    scenario = Scenario(market=Plant(transitions=transitions), periods=2_000, replications=2)
    results = marketsim.run(scenario)
    assert mean(results, "optimal_value", "press") == pytest.approx(7)
    assert mean(results, "optimal_value", "lathe") == pytest.approx(6)
    assert results.cells[0]["parts"] == ["press", "lathe"]
    assert results.replay(part="lathe")["reward"].min() == -10
    with pytest.raises(InputError, match="Did you mean 'lathe'"):
        marketsim.model(scenario, part="lath")
