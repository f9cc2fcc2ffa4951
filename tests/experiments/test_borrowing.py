from pathlib import Path

import pandas as pd
import pytest

import marketsim
from marketsim import InputError

REPAIR = "market.transitions.4.reward"


@pytest.fixture
def value_of(machine, mean):
    """Gives the exact value of following a policy: 7 if it repairs, and 2 if not."""

    def follow(policy):
        changes = {"learner": {"rule": "follow", "policy": policy}, "replications": 1}
        return round(mean(marketsim.run(machine, changes), "policy_value"), 9)

    return follow


def test_a_policy_is_read_from_a_file_as_people_save_them(value_of):
    Path("policy.csv").write_text("Our rule\n\nState;Action\nGood;Run\nBad;Repair\n", "utf-16")
    assert value_of("policy.csv") == 7
    Path("odds.csv").write_text("Condition;Action;Probability\nbad;repair;0,25\nbad;run;0,75\n")
    # It then waits three periods on average before a repair: (40 + 3 × 2 - 5) / 8.
    assert value_of({"file": "odds.csv", "columns": {"state": "Condition"}}) == 5.125


def test_a_policy_is_taken_from_the_chosen_cell_of_earlier_results(machine, value_of):
    cases = {"cases": {"dear": {REPAIR: -100}}}
    learned = marketsim.run(machine, cases, out="learned")
    marketsim.solve(machine, cases, out="solved")
    for folder in ("learned", "solved"):
        assert value_of({"results": folder}) == 7
        assert value_of({"results": folder, "cell": {"case": "dear"}}) == 2
    assert value_of(learned.policy(replication=4, cell={"case": "dear"})) == 2


def test_a_saved_policy_is_matched_by_its_states_and_not_by_their_order(
    machine, transitions, value_of
):
    marketsim.run(machine, {"market.transitions": transitions[::-1]}, out="reversed")
    assert value_of({"results": "reversed"}) == 7


def test_a_saved_policy_keeps_its_probabilities(machine, value_of):
    marketsim.run(machine, {"learner": {"rule": "follow", "policy": "uniform"}}, out="even")
    assert value_of({"results": "even"}) == pytest.approx((40 + 2 - 5) / 6)


def test_a_model_gives_the_optimum_of_the_changed_market(value_of):
    assert value_of({"model": {}}) == 7
    assert value_of({"model": {REPAIR: -100}}) == 2
    assert value_of({"model": {"transitions.4.reward": -100}}) == 2
    assert value_of({"model": {"discount": 0.1}}) == 2


def test_learned_agents_join_another_scenario_under_their_own_names_or_others():
    brief = {"replications": 2, "periods": 200}
    learned = marketsim.run("double-auction", brief, out="learned")
    changes = brief | {
        "learner": {"rule": "follow", "policy": {"results": "learned", "replication": 1}},
        "agents.Buyer 3.policy": {"results": "learned", "agent": "Buyer 1"},
    }
    model = marketsim.model("double-auction", changes)
    for agent, lender, replication in (("Seller 2", "Seller 2", 1), ("Buyer 3", "Buyer 1", 0)):
        expected = learned.policy(lender, replication)["probability"].tolist()
        assert model.agent(agent).policy["probability"].tolist() == expected


def test_advice_and_a_logged_history_reach_the_learner(machine, mean):
    solved = marketsim.solve(machine, out="solved")
    solved.replay(periods=2_000).to_csv("log.csv", index=False, sep=";", decimal=",")
    brief = {"periods": 1, "replications": 12}
    assert mean(marketsim.run(machine, brief), "policy_value") < 6.9
    advised = marketsim.run(machine, brief | {"learner.advice": {"results": "solved"}})
    assert mean(advised, "policy_value") == pytest.approx(7)
    rows = marketsim.model(machine, {"learner.observe": "log.csv"}).agents[0].action_values
    plain = {"learner.observe": pd.read_csv("log.csv", sep=";", decimal=",")}
    assert rows["value"].any()
    assert rows.equals(marketsim.model(machine, plain).agents[0].action_values)


def test_a_change_to_what_is_borrowed_is_a_change_of_input(machine, transitions):
    changes = {"learner": {"rule": "follow", "policy": {"model": {"transitions": "guess.csv"}}}}
    transitions.to_csv("guess.csv", index=False)
    marketsim.run(machine, changes, out="out")
    transitions.replace(-5, -100).to_csv("guess.csv", index=False)
    with pytest.raises(InputError, match="other settings, input files"):
        marketsim.run(machine, changes, out="out")


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"results": "."}, "holds no results"),
        ({"results": "learned", "replication": 6}, "no policy of replication 6"),
        ({"results": "learned", "agent": "Bob"}, "no policy of agent 'Bob'"),
        ({"results": "learned", "cell": {"case": "x"}}, "no sweep and no case"),
        ({"results": "learned", "replicaton": 1}, "Did you mean 'replication'"),
        ({"model": {"stat": "bad"}}, "Did you mean 'start'"),
        ({"model": 3}, "give only changes"),
    ],
)
def test_a_policy_that_cannot_be_had_is_refused_by_its_key(machine, value_of, policy, words):
    marketsim.run(machine, out="learned")
    with pytest.raises(InputError, match=f"learner.policy.*{words}"):
        value_of(policy)
