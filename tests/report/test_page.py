from dataclasses import replace

import pytest

import marketsim
from marketsim.figures.panel import Panel
from marketsim.report.files import write_report
from marketsim.report.page import fragment

ODD_NAME = "<img src=x onerror=\"document.title='ran'\"> & $x_1$ `<b>` {{ 7 * 7 }}"


def test_the_report_reads_in_a_browser_with_no_other_file(learned, tmp_path, visit):
    alone = tmp_path / "sent.html"
    alone.write_bytes((learned.folder / "report.html").read_bytes())
    page = visit(alone.as_uri())
    assert page.locator("h1 + p").inner_text().startswith("The final policy")
    widths = page.eval_on_selector_all("img", "all => all.map(each => each.naturalWidth)")
    assert len(widths) == len(list(learned.folder.glob("figures/*.png"))) >= 2
    assert min(widths) > 600
    regret = learned.summary.set_index("metric").loc["regret"]
    shown = page.locator("#results tr", has_text="Regret").first.locator("td").all_inner_texts()
    assert shown[2] == f"{regret['ci_low']:,.0f} to {regret['ci_high']:,.0f}"
    assert "settled" in page.locator("#learning").inner_text()
    assert "marketsim run scenario.toml" in page.locator("#reproduce").inner_text()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_names_stay_text_in_the_report_and_in_a_notebook(annuity, tmp_path, visit):
    scenario = annuity(title=ODD_NAME, cases={ODD_NAME: {"discount": 0}})
    results = marketsim.solve(scenario, out=tmp_path / "results")
    page = visit((results.folder / "report.html").as_uri())
    assert page.title() == page.locator("h1").inner_text() == ODD_NAME
    assert ODD_NAME in page.locator("td.label").all_inner_texts()
    assert page.locator("img[src=x], b").count() == 0
    page.set_content(fragment(results))
    assert ODD_NAME in page.locator("td.label").all_inner_texts()
    assert page.locator("img, b").count() == 0


def test_the_report_is_remade_the_same_from_the_folder(learned, tmp_path):
    remade = write_report(marketsim.load(learned.folder), tmp_path)
    assert remade.read_bytes() == (learned.folder / "report.html").read_bytes()


def test_a_figure_that_fails_costs_neither_the_report_nor_the_others(annuity, tmp_path):
    results = marketsim.solve(annuity())
    panels = [
        Panel("faulty", "Faulty", lambda view, axes: 1 / 0),
        Panel("../sound", "Sound", lambda view, axes: axes.plot([1, 2])),
    ]
    results.presentation = replace(results.presentation, panels=panels)
    with pytest.warns(UserWarning, match="'faulty' could not be drawn: ZeroDivisionError"):
        report = write_report(results, tmp_path)
    assert "“Faulty” could not be drawn" in report.read_text("utf-8")
    assert [path.parent.name for path in tmp_path.rglob("*.png")] == ["figures"]


def test_a_failed_replication_is_shown_with_its_seed(learned):
    results = marketsim.load(learned.folder)
    failure = {"part": "", "replication": 3, "seed": 7, "error": "it `broke`", "traceback": ""}
    results.failures.loc[0] = failure
    assert "replication 3, seed 7: it <code>broke</code>" in fragment(results)
    assert "replication 3, seed 7: it `broke`" in str(results)
