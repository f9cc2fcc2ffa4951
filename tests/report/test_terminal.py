import re

import numpy as np
import pytest
from scipy import stats

import marketsim
from marketsim.report.sentences import finding, settling
from marketsim.report.study import Study
from marketsim.report.terminal import WIDEST, as_text


def numbers_in(text, label):
    line = next(line for line in text.splitlines() if line.startswith(label))
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,.]*", line)]


def test_the_table_gives_the_mean_students_interval_and_the_range(learned):
    regrets = learned.replications.query("metric == 'regret'")["value"]
    interval = stats.t.interval(0.95, 3, regrets.mean(), stats.sem(regrets))
    expected = [regrets.mean(), *interval, regrets.min(), regrets.max()]
    assert numbers_in(as_text(learned), "Regret") == pytest.approx(expected, rel=1e-3)


def test_it_opens_with_the_run_and_ends_with_the_report(learned):
    lines = as_text(learned).splitlines()
    assert lines[:2] == ["When to service a machine", "4 replications of 2,000 periods, seed 0"]
    assert lines[-1] == f"Report: {learned.folder / 'report.html'}"


def test_a_case_is_told_as_a_change_from_the_baseline(annuity):
    results = marketsim.solve(annuity(cases={"patient": {"discount": 0.75}}))
    told = "In case “patient”, the optimal value goes from 2 to 4: a change of +2."
    assert finding(Study(results)) == told
    assert numbers_in(as_text(results).partition("Change from")[2], "patient") == [2]


def test_a_change_within_chance_is_said_to_be():
    changes = {"periods": 500, "discount": 0.9, "cases": {"again": {"seed": 1}}}
    results = marketsim.run("machine-repair", changes, workers=1)
    study = Study(results)
    change = results.differences.set_index("metric").loc[study.compared[0]]
    assert change["ci_low"] < 0 < change["ci_high"]
    assert finding(study).endswith("which could be chance.")


def test_a_sweep_is_told_by_its_extremes_and_its_table_is_cut(annuity):
    results = marketsim.solve(annuity(sweep={"market.step_reward": list(range(30, 0, -1))}))
    told = "Optimal value runs from 2 (step_reward = 1) to 60 (step_reward = 30)."
    assert finding(Study(results)).startswith(told)
    assert "Not shown: 6 more rows." in as_text(results)


@pytest.mark.parametrize(
    ("share", "gap", "settled", "words"),
    [
        (0.9997, 0.3, True, "had settled: 99.9%"),
        (0.6, 0.3, False, "Raise `periods`"),
        (0.6, 0.001, True, "to little effect"),
        (0.6, np.nan, False, "had not settled"),
    ],
)
def test_learning_has_settled_if_choices_stay_or_cannot_matter(learned, share, gap, settled, words):
    results = marketsim.load(learned.folder)
    for metric, value in (("settled_share", share), ("optimality_gap", gap)):
        results.summary.loc[results.summary["metric"] == metric, "mean"] = value
    verdict = settling(Study(results))
    assert (verdict.settled, words in verdict.text) == (settled, True)


def test_a_comparison_names_the_cell_that_settled_far_from_the_best():
    careless = {"learner": {"rule": "fixed", "action": "run"}}
    results = marketsim.run("machine-repair", {"replications": 1, "cases": {"careless": careless}})
    text = settling(Study(results)).text
    assert "In 1 of 2 cells, the final policies are far from the best" in text
    assert text.endswith("careless).")


def test_names_are_neither_markup_nor_orders_to_the_terminal(annuity):
    name = "[red]a[/b] :cow: \x1b[2J"
    text = as_text(marketsim.solve(annuity(title=name, cases={name: {"discount": 0}})))
    assert "\x1b" not in text
    assert text.count("[red]a[/b] :cow:") == 4


def test_a_wide_table_loses_whole_columns_and_no_digits():
    changes = {"sweep": {"market.pricing": ["midpoint", "uniform"]}}
    changes["cases"] = {"a case with a name that is far too long for any one column": {"seed": 2}}
    text = as_text(marketsim.solve("double-auction", changes))
    assert max(map(len, text.splitlines())) <= WIDEST
    assert "…" not in text
    assert "-38.5%" in text
