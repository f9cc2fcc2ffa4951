import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

import marketsim
from marketsim import cli
from marketsim.engine.model import MarketModel
from marketsim.experiments.files import shipped
from marketsim.report import files

MACHINE = Path(__file__).parent / "experiments" / "machine.toml"
REPORT = files.write_report


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "_leave", sys.exit)
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)
    monkeypatch.setattr(files, "write_report", lambda results, folder: None)
    shutil.copy(MACHINE, tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["marketsim", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_help_and_list_import_nothing_slow():
    script = (
        "import sys; from marketsim.cli import app\n"
        "for word in '--help', 'list': app([word], standalone_mode=False)\n"
        "print(sorted({'numpy', 'rich'} & set(sys.modules)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert all(f"  {name} " in done.stdout for name in [*shipped(), "run", "serve"])
    assert done.stdout.endswith("[]\n")


def test_a_run_prints_its_finding_and_writes_a_report_that_can_be_made_again(command, monkeypatch):
    monkeypatch.setattr(files, "write_report", REPORT)
    status, output, _ = command("run", "machine.toml")
    report = Path("results/machine/report.html")
    assert (status, output.splitlines()[0]) == (0, "A machine")
    assert str(report) in output
    report.unlink()
    assert command("report", "results/machine")[:2] == (0, output)
    assert "A machine" in report.read_text("utf-8")


def test_json_is_the_summary_alone_with_null_for_what_is_not_finite(command):
    changes = "--set", "replications=1", "--set", "sweep={seed=[1, 2]}"
    records = json.loads(command("run", "machine", *changes, "--json")[1])
    last = [each for each in records if each["metric"] == "policy_value"][-1]
    assert last == {
        "seed": 2,
        "metric": "policy_value",
        "subject": "market",
        "ci_low": None,
        "ci_high": None,
        "n": 1,
    } | dict.fromkeys(("mean", "median", "min", "max"), pytest.approx(7))


def test_other_settings_get_a_folder_of_their_own(command):
    for verb, seed in (("run", 1), ("run", 2), ("run", 1), ("run", 2), ("solve", 1)):
        assert command(verb, "machine.toml", "--set", f"seed={seed}", "--json")[0] == 0
    seeds = {path.name: marketsim.load(path).scenario["seed"] for path in Path("results").iterdir()}
    assert seeds == {"machine": 1, "machine-2": 2, "machine-solved": 1}


def test_new_copies_a_scenario_that_then_solves(command):
    status, output, _ = command("new", "maze", "my maze.toml")
    assert (status, output.splitlines()[-1]) == (0, "Edit it, then: marketsim run 'my maze.toml'")
    assert "optimal_value" in command("solve", "my maze.toml", "--json")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "mase"], "Did you mean 'maze'"),
        (["run", "machine.toml", "--set", "seed"], "--set takes KEY=VALUE"),
        (["run", "machine.toml", "--set", "learner={rule=sarsa}"], "needs quotes"),
        (["solve", "machine.toml", "--set", "market.strat=bad"], "Did you mean 'start'"),
        (["run", "machine.toml", "--workers", "0"], "`workers` is 0"),
        (["run", "machine.toml", "--out", "."], "holds other files"),
        (["new", "mase"], "Did you mean 'maze'"),
        (["report", "."], "holds no results"),
        (["serve", "machine.toml", "--set", "sead=1"], "Did you mean 'seed'"),
    ],
)
def test_bad_input_exits_with_status_2_and_leaves_nothing_behind(command, arguments, words):
    status, output, errors = command(*arguments)
    assert (status, output) == (2, "")
    assert words in errors
    assert [path.name for path in Path().iterdir()] == ["machine.toml"]


def test_a_failed_replication_is_named_and_the_status_is_1(command, monkeypatch):
    replicate = MarketModel.replicate
    monkeypatch.setattr(
        MarketModel, "replicate", lambda model, n, check: replicate(model, n + 0 // (n - 4), check)
    )
    status, output, errors = command("run", "machine.toml", "--json")
    assert (status, max(record["n"] for record in json.loads(output))) == (1, 5)
    assert "replication 4, seed 3: ZeroDivisionError" in errors


def saved_batches(folder):
    """The run holds its journal's lock, so this reads a copy."""
    copy = folder / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    try:
        shutil.copytree(next(folder.glob("out.unfinished-*")), copy)
        database = sqlite3.connect(copy / "journal.sqlite")
    except StopIteration, OSError:
        return 0
    try:
        return database.execute("SELECT count(*) FROM batches").fetchone()[0]
    except sqlite3.Error:
        return 0
    finally:
        database.close()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_after_ctrl_c_and_a_kill_the_same_command_gives_the_unbroken_numbers(command, tmp_path):
    arguments = ["run", "machine.toml", "--set", "periods=1e7", "--workers", "1", "--json"]
    unbroken = command(*arguments, "--set", "replications=12")[1]
    endless = [sys.executable, "-m", "marketsim", *arguments, "--out", "out"]
    for number, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        before = saved_batches(tmp_path)
        with subprocess.Popen(
            [*endless, "--set", "replications=1000"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while process.poll() is None and saved_batches(tmp_path) == before:
                time.sleep(0.05)
            process.send_signal(number)
            assert "Traceback" not in process.communicate(timeout=30)[1]
        assert process.returncode == status
    assert command(*arguments, "--set", "replications=12", "--out", "out")[1] == unbroken
    assert marketsim.load("out").manifest["reused"] >= 2
