import os
import signal
import socket
import threading
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import marketsim
from marketsim import InputError
from marketsim.experiments import cluster, journal

SWEEP = {"sweep": {"learner.epsilon": [0.1, 0.3]}}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("small_parcel", [0, cluster.SMALL_PARCEL])
def test_workers_need_no_files_to_give_the_numbers_of_a_local_run(
    client, machine, transitions, monkeypatch, watch, assert_same, small_parcel
):
    transitions.to_csv("rows.csv", index=False)
    changes = SWEEP | {"market.transitions": "rows.csv"}
    local, hire = marketsim.run(machine, changes), cluster.Cluster.__init__

    def hire_and_remove_the_file(*arguments):
        Path("rows.csv").unlink()
        hire(*arguments)

    monkeypatch.setattr(cluster.Cluster, "__init__", hire_and_remove_the_file)
    monkeypatch.setattr(cluster, "SMALL_PARCEL", small_parcel)
    started_here = watch()
    assert_same(marketsim.run(machine, changes, scheduler=client.scheduler.address), local)
    assert not started_here


def test_a_result_may_take_longer_to_fetch_than_a_check_for_ctrl_c(
    client, machine, monkeypatch, assert_same
):
    monkeypatch.setattr(cluster, "POLL_SECONDS", 1e-4)
    assert_same(marketsim.run(machine, SWEEP, scheduler=client), marketsim.run(machine, SWEEP))


def test_the_users_own_function_runs_on_the_cluster(client, machine, mean):
    learner = {"rule": "follow", "policy": lambda state: "run"}
    results = marketsim.run(machine, {"learner": learner}, scheduler=client)
    assert mean(results, "policy_value") == pytest.approx(2)
    lock = threading.Lock()
    learner["policy"] = lambda state: lock and "run"
    with pytest.raises(InputError, match="cannot be sent to the cluster"):
        marketsim.run(machine, {"learner": learner}, scheduler=client)
    assert client.status == "running"


def test_workers_with_another_version_are_refused(client, machine, monkeypatch):
    monkeypatch.setattr(cluster, "versions", lambda: dict.fromkeys(cluster.SAME_VERSIONS, "0.0"))
    with pytest.raises(InputError, match=r"has marketsim .*, and this machine has 0\.0"):
        marketsim.run(machine, scheduler=client)


def test_a_worker_killed_midway_changes_no_number(client, machine, monkeypatch, assert_same):
    changes = SWEEP | {"periods": 4_000_000, "replications": 10}
    local, write, killed = marketsim.run(machine, changes), journal.Journal.write, []
    processes = client.run(os.getpid)

    def kill_a_busy_worker(*arguments):
        busy = [address for address, tasks in client.processing().items() if tasks]
        if busy and not killed:
            killed.append(processes[busy[0]])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))
        write(*arguments)

    monkeypatch.setattr(journal.Journal, "write", kill_a_busy_worker)
    assert_same(marketsim.run(machine, changes, out="out", scheduler=client), local)
    assert killed
    assert killed[0] not in client.run(os.getpid).values()


def test_an_address_where_no_scheduler_answers_is_refused(machine, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at '{address}'"):
            marketsim.run(machine, out="out", scheduler=address)
    assert not list(Path().glob("out*"))
