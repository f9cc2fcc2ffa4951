import csv
import hashlib
import json
import pickle
import shutil
from pathlib import Path

import pytest

import marketsim
from marketsim import InputError
from marketsim.experiments import batches, outcomes

FORMAT_1 = Path(__file__).with_name("format-1")
DUOPOLY = {"replications": 4, "periods": 30_000, "stop_when_stable": None}


def test_a_folder_gives_back_the_results_that_were_written(machine, assert_same):
    changes = {"cases": {"Sarsa": {"learner.epsilon": 0.3}}, "sweep": {"periods": [100, 200]}}
    results = marketsim.run(machine, changes, out="out")
    loaded = marketsim.load("out")
    assert_same(loaded, results)
    assert_same(pickle.loads(pickle.dumps(loaded)), results)
    assert (loaded.cells, loaded.scenario) == (results.cells, results.scenario)


def test_the_saved_scenario_repeats_the_run_from_anywhere(
    machine, transitions, monkeypatch, assert_same
):
    transitions.to_csv("rows.csv", index=False)
    transitions.replace(-5, -10).to_csv("later.csv", index=False)
    event = {"period": 900, "set": {"market.transitions": "later.csv"}}
    results = marketsim.run(machine, {"market.transitions": "rows.csv", "events": [event]}, out="o")
    digest = hashlib.sha256(Path("rows.csv").read_bytes()).hexdigest()
    assert results.manifest["inputs"][str(Path("rows.csv").resolve())] == digest
    assert "step_size" in results.scenario["learner"]
    monkeypatch.chdir("o")
    assert_same(marketsim.run("scenario.toml"), results)
    assert marketsim.load(".").replay()["reward"].min() == -10


def test_a_folder_of_format_1_can_still_be_read():
    results = marketsim.load(FORMAT_1)
    optima = results.summary.query("metric == 'optimal_value'")
    assert dict(zip(optima["case"], optima["mean"], strict=True)) == pytest.approx(
        {"baseline": 7, "dearer": 6}
    )
    assert results.differences.query("metric == 'optimal_value'")["mean"].item() == pytest.approx(
        -1
    )
    assert results.policy(cell={"case": "dearer"})["action"].tolist() == ["run", "repair"]
    assert results.replay(cell={"case": "dearer"})["reward"].min() == -10
    assert len(results.history) > len(results.replications) > len(results.summary)
    assert "dearer" in str(results)


@pytest.mark.parametrize(
    ("file", "contents", "words"),
    [
        ("manifest.json", json.dumps({"format": 2}), "format 2.*Upgrade marketsim"),
        ("manifest.json", json.dumps({"format": 1}), "is damaged"),
        ("manifest.json", "{", "holds no results"),
        ("cells.json", "[]", "is damaged"),
        ("summary.parquet", "cut short", "summary.parquet cannot be read"),
    ],
)
def test_a_newer_or_damaged_folder_is_refused(file, contents, words):
    Path(shutil.copytree(FORMAT_1, "copy"), file).write_text(contents)
    with pytest.raises(InputError, match=words):
        len(marketsim.load("copy").summary)


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers(machine):
    names = ["=1+1", "+SUM(A1)", " @x", "-2+3", 'Müller, "AG"']
    dearer = {"market.transitions.4.reward": -10}
    marketsim.solve(machine, {"cases": dict.fromkeys(names, dearer)}, out="out")
    with Path("out/differences.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == "optimal_value"]
    assert [row["case"] for row in rows] == [*(f"'{name}" for name in names[:4]), names[4]]
    assert float(rows[0]["mean"]) == pytest.approx(-1)
    assert set(marketsim.load("out").differences["case"]) == set(names)


def test_the_results_do_not_grow_with_the_length_of_a_run(machine):
    short, long = (marketsim.run(machine, {"periods": n, "replications": 1}) for n in (1e4, 1e7))
    assert len(long.history) < 1.5 * len(short.history)


def test_a_replay_earns_the_policys_exact_value(machine):
    for results in (marketsim.run(machine), marketsim.solve(machine)):
        replay = results.replay(periods=50_000)
        assert replay["reward"].mean() == pytest.approx(7, abs=0.1)
        assert set(replay.query("state == 'bad'")["action"]) == {"repair"}
    with pytest.raises(InputError, match="They run from 0 to 5"):
        marketsim.run(machine).replay(6)


def test_a_policy_that_was_not_kept_is_learned_again_for_a_replay(machine, monkeypatch):
    changes = {"periods": 8, "replications": 12}
    kept = marketsim.run(machine, changes)
    monkeypatch.setattr(outcomes, "MOST_POLICY_ROWS", 1)
    results = marketsim.run(machine, changes)
    assert set(results.policies["replication"]) == {0}
    replays = [results.replay(number) for number in range(12)]
    assert all(replay.equals(kept.replay(number)) for number, replay in enumerate(replays))
    assert len({replay["reward"].sum() for replay in replays}) > 1


def test_rivals_go_on_from_the_state_in_which_learning_left_them(monkeypatch, assert_same):
    monkeypatch.setattr(batches, "BATCH_SECONDS", 0)
    unbroken = marketsim.run("calvano", DUOPOLY)
    marketsim.run("calvano", DUOPOLY | {"replications": 3}, out="out")
    marketsim.run("calvano", DUOPOLY, out="out")
    results = marketsim.load("out")
    assert_same(results, unbroken)
    for number in range(4):
        model = marketsim.model("calvano", DUOPOLY, replication=number)
        policies = model.replicate(number).policies
        assert results.replay(number).equals(model.market.replay(policies, 0))
