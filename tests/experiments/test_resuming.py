import _thread
import errno
import threading
from pathlib import Path

import pytest

import marketsim
from marketsim import InputError, MarketsimError
from marketsim.experiments import destination, folder, journal

SWEEP = {"sweep": {"learner.epsilon": [0.1, 0.3]}}


def entries():
    return sorted(path.name.partition("-")[0] for path in Path().iterdir() if path.is_dir())


def interrupt_at(wanted):
    """As Ctrl-C would, while this replication of the last cell is starting."""

    def before(model, number):
        if number == wanted and model.plan.rules[0].epsilon != 0.1:
            _thread.interrupt_main()
            threading.Event().wait(0.25)

    return before


def test_the_numbers_do_not_depend_on_workers_or_batches(machine, watch, assert_same):
    whole = marketsim.run(machine, SWEEP, workers=1)
    watch()
    assert_same(marketsim.run(machine, SWEEP, workers=5), whole)


def test_an_interrupted_run_resumes_to_the_numbers_of_an_unbroken_one(machine, watch, assert_same):
    unbroken = marketsim.run(machine, SWEEP)
    watch(interrupt_at(3))
    with pytest.raises(KeyboardInterrupt):
        marketsim.run(machine, SWEEP, out="out", workers=1)
    assert entries() == ["out.unfinished"]
    with pytest.raises(InputError, match="Run the same command again"):
        marketsim.load("out")
    started = watch()
    assert_same(marketsim.run(machine, SWEEP, out="out"), unbroken)
    assert sorted(started) in ([3, 4, 5], [4, 5])
    assert entries() == ["out"]


def test_a_full_disk_loses_only_the_batch_being_written(machine, watch, monkeypatch, assert_same):
    unbroken, write = marketsim.run(machine), journal.Journal.write

    def write_to_a_small_disk(self, job, batch):
        if batch.numbers[0] == 4:  # SQLite then meets the error that a full disk gives it
            self._database.execute("PRAGMA max_page_count = 1")
        write(self, job, batch)

    watch()
    with monkeypatch.context() as patch, pytest.raises(MarketsimError, match="disk is full"):  # noqa: PT012
        patch.setattr(journal.Journal, "write", write_to_a_small_disk)
        marketsim.run(machine, {"replications": 50}, out="out", workers=1)
    started = watch()
    assert_same(marketsim.run(machine, out="out"), unbroken)
    assert set(started) <= {4, 5}


def test_a_disk_that_fills_at_the_end_spoils_no_earlier_results(machine, watch, monkeypatch):
    marketsim.run(machine, out="out")
    earlier = Path("out/summary.csv").read_bytes()

    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(folder, "seal", refuse)
        with pytest.raises(MarketsimError, match=r"(?s)No space left.*are saved"):
            marketsim.run(machine, {"replications": 8}, out="out")
    assert Path("out/summary.csv").read_bytes() == earlier
    started = watch()
    assert marketsim.run(machine, {"replications": 8}, out="out").summary["n"].max() == 8
    assert not started


def test_more_replications_run_only_the_new_ones(machine, watch, assert_same):
    unbroken = marketsim.run(machine, {"replications": 9})
    marketsim.run(machine, out="out")
    Path("out/my notes.txt").write_text("mine")
    started = watch()
    marketsim.run(machine, {"replications": 9}, out="out")
    assert sorted(started) == [6, 7, 8]
    assert_same(marketsim.load("out"), unbroken)
    assert Path("out/my notes.txt").read_text() == "mine"
    with pytest.raises(InputError, match="holds more replications"):
        marketsim.run(machine, out="out")


def test_a_kill_while_the_folder_is_replaced_loses_nothing(machine, monkeypatch):
    marketsim.run(machine, out="out")
    Path("out/my notes.txt").write_text("mine")
    rename = Path.rename

    def die_before_the_second(path, target):
        if path.name == "results":
            raise SystemExit
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", die_before_the_second)
        with pytest.raises(SystemExit):
            marketsim.run(machine, out="out")
    assert marketsim.run(machine, out="out").manifest["reused"] == 6
    assert Path("out/my notes.txt").read_text() == "mine"


def test_a_changed_input_file_is_never_mixed_with_old_results(machine, transitions, watch):
    changes = {"market.transitions": "rows.csv"}
    transitions.to_csv("rows.csv", index=False)
    finished = marketsim.run(machine, changes, out="finished")
    watch(interrupt_at(3))
    with pytest.raises(KeyboardInterrupt):
        marketsim.run(machine, changes, out="stopped", workers=1)
    transitions.replace(-5, -6).to_csv("rows.csv", index=False)
    started = watch()
    with pytest.raises(InputError, match="other settings, input files or versions"):
        marketsim.run(machine, changes, out="finished")
    with pytest.raises(InputError, match=r"rows\.csv has changed"):
        finished.replay()
    marketsim.run(machine, changes, out="stopped")
    assert sorted(started) == list(range(6))


def test_a_scenario_with_the_users_code_is_never_taken_for_an_earlier_one(machine):
    changes = {"learner": {"rule": "follow", "policy": lambda state: "run"}}
    marketsim.run(machine, changes, out="out")
    with pytest.raises(InputError, match="holds the results of other"):
        marketsim.run(machine, changes, out="out")
    with pytest.raises(InputError, match="holds Python code"):
        marketsim.load("out").replay()


def test_results_go_into_an_empty_folder_but_never_among_other_files(machine):
    Path("empty").mkdir()
    marketsim.solve(machine, out="empty")
    assert marketsim.load("empty").title == "A machine"
    for taken, words in ((".", "holds other files"), (machine, "is a file")):
        with pytest.raises(InputError, match=words):
            marketsim.solve(machine, out=taken)
    with pytest.raises(InputError, match="cannot be written"):
        marketsim.solve(machine, out=machine / "inside")


def test_the_same_run_cannot_be_under_way_twice(machine, monkeypatch):
    finish = destination.Destination.finish

    def start_another(self, *arguments):
        with pytest.raises(InputError, match="under way"):
            marketsim.run(machine, out="out")
        finish(self, *arguments)

    monkeypatch.setattr(destination.Destination, "finish", start_another)
    assert marketsim.run(machine, out="out").folder.name == "out"


def test_a_failed_replication_is_reported_and_the_rest_go_on(machine, watch, assert_same):
    unbroken = marketsim.run(machine, SWEEP)

    def fail(model, number):
        if number == 2 and model.plan.rules[0].epsilon == 0.3:
            raise ZeroDivisionError("by accident")

    watch(fail)
    with pytest.warns(RuntimeWarning, match="Replications failed, 1 in all.*by accident"):
        results = marketsim.run(machine, SWEEP, out="out")
    (failure,) = results.failures.to_dict("records")
    assert (failure["learner.epsilon"], failure["replication"], failure["seed"]) == (0.3, 2, 3)
    assert failure["error"] == "ZeroDivisionError: by accident"
    assert results.summary.query("metric == 'regret'")["n"].tolist() == [6, 5]
    assert results.differences.query("metric == 'regret'")["n"].tolist() == [5]
    assert Path("out/failures.csv").exists()
    started = watch()
    assert_same(marketsim.run(machine, SWEEP, out="out"), unbroken)
    assert started == [2]


def test_a_run_in_which_every_replication_fails_is_an_error(machine, watch):
    watch(lambda model, number: 1 / 0)
    with pytest.raises(MarketsimError, match=r"(?s)every replication failed.*ZeroDivisionError"):
        marketsim.run(machine, out="out")
    assert not entries()
