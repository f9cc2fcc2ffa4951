import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import marketsim
from marketsim import InputError
from marketsim.experiments import files, syntax
from marketsim.experiments.changes import apply, join_key, parse_assignment, split_key
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.identity import identify
from marketsim.experiments.scenario import open_source


def identity(scenario, changes=None):
    return identify(Experiment(open_source(scenario, changes)), "run").experiment


def retitled_keys(text):
    return re.sub(r"(?m)^(\w+) =|^\[(\w+)\]", lambda found: found[0].title(), text)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\ufeff" + text).encode("utf-16-be"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: retitled_keys(text).encode(),
        lambda text: text.replace("q-learning", "Q Learning").replace('"mdp"', '"MDP"').encode(),
        lambda text: text.replace("2_000", "2e3").encode(),
    ],
)
def test_a_scenario_means_the_same_however_it_was_saved(machine, save):
    text = machine.read_text().replace("good", "schön")
    machine.write_text(text, encoding="utf-8")
    Path("saved.toml").write_bytes(save(text))
    assert identity("saved.toml") == identity(machine)


def test_keys_and_choices_count_in_any_case_at_any_depth(machine, transitions):
    transitions.to_csv("Rows.csv", index=False)
    tidy = {
        "learner.explore": "epsilon-greedy",
        "learner.initial_value": {"distribution": "uniform", "low": 0, "high": 1},
        "market.transitions": {"file": "Rows.csv", "date_order": "day-first"},
    }
    typed = {
        "Learner.Explore": "Epsilon Greedy",
        "learner.initial-value": {"Distribution": "Uniform", "LOW": 0, "high": 1},
        "MARKET.Transitions": {"File": "Rows.csv", "Date Order": "Day_First"},
    }
    assert identity(machine, typed) == identity(machine, tidy) != identity(machine)


def test_a_change_finds_a_key_that_the_file_spells_otherwise(machine):
    Path("titled.toml").write_text(retitled_keys(machine.read_text()) + "Step-Size = 0.5\n")
    changes = {"learner.step_size": 0.1, "seed": 9}
    assert identity("titled.toml", changes) == identity(machine, changes)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rule = “sarsa”", "line 20.*straight quotation marks"),
        ("step_size = 0,1", "line 20.*as 0.5"),
        ("step_size = .1", "both sides"),
        ("epsilon = 5%", "fraction of 1"),
        ("epsilon = 1 / n", "in quotation marks"),
        ("explore = softmax", "in quotation marks"),
        ("observe = True", "small letters"),
        (r'advice = "C:\Users\me\policy.csv"', "forward slashes"),
        ("epsilon: 0.1", "key = value"),
        ("[agents.Firm 1]", "name with spaces"),
        ('rule = "sarsa"', "twice"),
        ('Rule = "sarsa"', "'rule' and 'Rule' are the same key"),
        ("forbidden = [1,", "is closed"),
        ("epsilon = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_line_that_is_not_toml_is_named_with_its_remedy(machine, line, words):
    machine.write_text(f"{machine.read_text()}{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"machine.toml: .*{words}"):
        marketsim.model(machine)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"period": 5}, "unknown key 'period'. Did you mean 'periods'"),
        ({"market.kind": "mpd"}, "market: .*'mpd'. Did you mean 'mdp'"),
        ({"market.kind": None}, "market.kind: this key is needed"),
        ({"market": None}, "market: this key is needed"),
        ({"market": 3}, "market: give a table"),
        ({"learner.rule": "q-lerning"}, "Did you mean 'q-learning'"),
        ({"learner.epsilom": 0.1}, "learner: unknown key 'epsilom'. Did you mean 'epsilon'"),
        ({"learner.epsilon": "t +"}, "learner.epsilon"),
        ({"learner.epsilon": "__import__('os')"}, "learner.epsilon"),
        ({"replications": 0}, "replications: 0 will not do. Give a number greater than or equal"),
        ({"periods": "many"}, "periods: 'many' will not do. Give a whole number"),
        ({"discount": float("nan")}, "discount: nan will not do"),
        ({"seed.inner": 1}, "seed is 3 and not a table"),
        ({"market.transitions": "rows.csv"}, "market.transitions.*no file 'rows.csv'"),
        ({"market.transitions.9.reward": 1}, "market.transitions has no row '9'"),
        ({"agents.Nobody.epsilon": 0.1}, "no agent 'Nobody'"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file_and_remedy(machine, changes, words):
    with pytest.raises(InputError, match=f"^machine.toml: .*{words}"):
        marketsim.run(machine, changes)


def test_what_is_not_a_scenario_is_refused(machine, monkeypatch):
    Path("book.toml").write_bytes(b"PK\x03\x04\x00\x00\x81\x8d")
    with pytest.raises(InputError, match=r"book\.toml: it is not text"):
        marketsim.run("book.toml")
    with pytest.raises(InputError, match=r"Did you mean 'machine\.toml'"):
        marketsim.run("machin.toml")
    monkeypatch.setattr(syntax, "MAX_SCENARIO_BYTES", 100)
    with pytest.raises(InputError, match="over 100 bytes"):
        marketsim.run(machine)


def test_paths_are_relative_to_the_scenario_file(transitions, mean):
    Path("study/data").mkdir(parents=True)
    transitions.to_csv("study/data/rows.csv", index=False)
    transitions.assign(reward=0).to_csv("rows.csv", index=False)
    Path("study/own.toml").write_text('[market]\nkind = "mdp"\ntransitions = "data/rows.csv"')
    assert mean(marketsim.solve("study/own.toml"), "optimal_value") == pytest.approx(7)


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("periods=1_000", ("periods", 1000)),
        ("market.pricing=pay-as-bid", ("market.pricing", "pay-as-bid")),
        ("learner.epsilon=1 / n", ("learner.epsilon", "1 / n")),
        ('learner={rule="fixed",action=0}', ("learner", {"rule": "fixed", "action": 0})),
        ('agents."A.B = C".epsilon=0', ('agents."A.B = C".epsilon', 0)),
    ],
)
def test_a_value_on_the_command_line_is_toml_or_else_text(text, change):
    assert parse_assignment(text) == change


@given(st.text("ab .-Ü1", min_size=1).filter(lambda name: name == name.strip()))
def test_any_agent_can_be_named_in_a_dotted_key(name):
    assert split_key(join_key(("agents", name, "epsilon"))) == ("agents", name, "epsilon")


def test_a_new_rule_keeps_only_the_settings_that_it_has():
    data = {"learner": {"rule": "q-learning", "epsilon": 0.3}}
    assert apply(data, [(("learner", "rule"), "sarsa")])["learner"]["epsilon"] == 0.3
    assert apply(data, [(("learner", "rule"), "optimal")])["learner"] == {"rule": "optimal"}
    assert data["learner"]["rule"] == "q-learning"


def test_an_agents_table_without_a_rule_changes_only_its_keys():
    changes = {"learner.recency": 0.3, "agents.Buyer 1.experimentation": 0.05}
    changes["agents.Buyer 2"] = {"rule": "roth-erev"}
    job = Experiment(open_source("double-auction", changes)).jobs[0]
    assert (job.rule("Buyer 1").recency, job.rule("Buyer 1").experimentation) == (0.3, 0.05)
    assert job.rule("Buyer 2").recency != 0.3
    assert job.rule("Buyer 3").experimentation != 0.05


def test_a_users_file_comes_before_a_shipped_scenario_of_its_name(machine):
    assert files.find_scenario("Maze") == files.find_scenario("scenarios/maze.toml")
    assert files.find_scenario("maze").parent == files.shipped_folder()
    assert files.find_scenario("maze") != machine.rename("maze.toml") == files.find_scenario("maze")


@pytest.mark.parametrize("name", files.shipped())
def test_a_copy_of_a_shipped_scenario_has_all_its_data(name, tmp_path):
    copy = files.copy_shipped(name, Path("mine/renamed.toml"))[0]
    inputs = identify(Experiment(open_source(copy)), "run").inputs
    assert all(Path(path).is_relative_to(tmp_path.resolve() / "mine") for path in inputs)
    assert copy.read_bytes() == files.shipped()[name].read_bytes()


def test_a_copy_never_overwrites_the_users_edits():
    (copy,) = files.copy_shipped("maze", Path())
    copy.write_text("mine")
    with pytest.raises(InputError, match="is there already"):
        files.copy_shipped("maze", Path())
    assert copy.read_text() == "mine"
