"""Every snippet, link and notebook of the manual works."""

import re
import runpy
import shlex
import shutil
import tomllib
from itertools import chain
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from typer.main import get_command

import marketsim
from marketsim.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages(*languages):
    chosen = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pages("python", "toml")
def test_snippets_run(page, folder):
    """A page's Python runs first, since it may write the files that its scenarios name."""
    if any("pettingzoo" in text for text in blocks(page, "python")):
        pytest.importorskip("pettingzoo")
    script = folder / "snippets.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    runpy.run_path(str(script), run_name="__main__")
    shutil.copytree(ROOT / "scenarios" / "data", folder / "data", dirs_exist_ok=True)
    for text in blocks(page, "toml"):
        if "kind" in tomllib.loads(text).get("market", {}):
            (folder / "snippet.toml").write_text(text, "utf-8")
            assert marketsim.model(folder / "snippet.toml").agents


def test_commands_in_the_manual_have_verbs_and_options_that_exist():
    verbs = get_command(app).commands
    fenced = (re.findall(r"^```.*?^```", page.read_text("utf-8"), re.M | re.S) for page in PAGES)
    text = "\n".join(chain.from_iterable(fenced)).replace("\\\n", " ")
    lines = re.findall(r"^ *(?:\$ )?marketsim ([a-z]+ .*|list)$", text, re.M)
    assert lines
    for line in lines:
        verb, *words = shlex.split(re.split(r"  +|#", line)[0])
        known = {
            name for option in verbs[verb].params for name in (*option.opts, *option.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_pages_are_those_that_the_code_makes():
    for name, make in runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["PAGES"].items():
        stored = (ROOT / "docs" / name).read_text("utf-8")
        assert stored == make(), "Run `python docs/make_reference.py`."


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_show_their_figures_and_run(path, folder):
    notebook = nbformat.read(path, as_version=4)
    assert "image/png" in path.read_text("utf-8")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if "Warning" in output.get("text", "")] == []
