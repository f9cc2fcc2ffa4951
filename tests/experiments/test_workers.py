import time

import pytest

import marketsim
from marketsim import InputError
from marketsim.experiments import models, progress, running, workers
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.scenario import open_source

SWEEP = {"sweep": {"learner.epsilon": [0.1, 0.2, 0.3]}}


def test_a_process_gives_the_numbers_of_a_thread_and_may_die(
    machine, watch, monkeypatch, assert_same
):
    expected = marketsim.run(machine, SWEEP, workers=1)
    local, deadline = workers.Local(1), time.monotonic() + 120
    local.processes.start(1)
    while not local.processes.has_idle() and time.monotonic() < deadline:
        time.sleep(0.05)
    replicate, (process,) = local.processes.replicate, local.processes.started

    def kill_before_the_last_cell(parcel, numbers):
        if parcel._plan.rules[0].epsilon == 0.3:
            process.kill()
        return replicate(parcel, numbers)

    monkeypatch.setattr(local.processes, "replicate", kill_before_the_last_cell)
    monkeypatch.setattr(running, "hire", lambda *_: local)
    started_here = watch()
    assert_same(marketsim.run(machine, SWEEP), expected)
    assert started_here == list(range(6))


@pytest.mark.parametrize(
    ("waits", "portable", "seconds", "started"),
    [(True, True, 60, [1]), (True, True, 1, []), (True, False, 60, []), (False, True, 60, [])],
)
def test_processes_start_only_in_a_long_run_whose_threads_wait(
    machine, monkeypatch, waits, portable, seconds, started
):
    local, calls = workers.Local(2), []
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "thread_time", (lambda: 0) if waits else time.perf_counter)
    monkeypatch.setattr(local.processes, "start", calls.append)
    replicate = local.take(Experiment(open_source(machine)).plan(), portable=portable)
    for number in range(4):
        replicate([number], lambda: None)
    local.expect(seconds)
    assert calls == started


def test_very_short_replications_get_one_thread_until_longer_ones_come(machine, monkeypatch):
    local, clock = workers.Local(4), iter([0, 0.0001, 0, 10])
    monkeypatch.setattr(workers, "thread_time", lambda: next(clock))
    monkeypatch.setattr(workers, "BRIEF_COUNT", 1)
    monkeypatch.setattr(workers, "BATCH_SECONDS", 1_000)
    replicate = local.take(Experiment(open_source(machine)).plan(), portable=True)
    for slots in (1, 4):
        replicate([0], lambda: None)
        assert local.slots == slots


def test_a_worker_keeps_few_plans_and_asks_again_for_one_it_forgot(machine, monkeypatch):
    monkeypatch.setattr(models, "_received", {})
    monkeypatch.setattr(models, "KEPT_PLANS", 2)
    contents = models.Parcel(Experiment(open_source(machine)).plan()).contents
    for name, sent in (("a", contents), ("b", contents), ("a", None), ("c", contents)):
        assert models.serve(name, sent, [0], lambda: None).numbers.tolist() == [0]
    assert models.serve("b", None, [0], lambda: None) is None


@pytest.mark.parametrize("count", [0, -1, 2.5, 10**6])
def test_a_wrong_number_of_workers_is_refused(machine, count):
    with pytest.raises(InputError, match="`workers`"):
        marketsim.run(machine, workers=count)


def test_progress_goes_to_standard_error_and_leaves_out_what_was_saved(monkeypatch, capsys):
    clock = iter([0, 0.5, 2, 5, 25, 26])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with progress.Meter("replication") as meter:
        for done, reused in ((0, 0), (0, 0), (41, 40), (61, 40), (62, 40)):
            meter(done, 100, reused)
    assert capsys.readouterr() == (
        "",
        "Setting up. The first run of a market also compiles it.\n"
        "61% of 100 replications (40 saved earlier), about 0:00:39 left\n",
    )
