import re
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from marketsim import InputError
from marketsim.experiments.scenario import open_source
from marketsim.report.dashboard.controls import OTHER, Controls
from marketsim.report.dashboard.live import Live
from marketsim.report.dashboard.server import _listen

SHORT = {"periods": 2000, "discount": 0.9}


def test_watching_ends_where_the_first_replication_of_a_run_does(learned):
    live = Live(*Controls(open_source("machine-repair", SHORT)).apply({}))
    while not live.finished:
        live.advance()
    first = learned.replications.query("replication == 0").set_index("metric")["value"]
    assert live.view().mean("policy_value") == first["policy_value"]
    assert (
        live.model.agent(live.model.market.names[0]).total_reward / 2000 == first["training_reward"]
    )
    assert [period.number for period in live.recent] == list(range(1953, 2001))


def test_a_stretch_of_an_episodic_run_is_in_episodes():
    live = Live(*Controls(open_source("maze")).apply({}))
    live.advance(7)
    assert live.count == 7 < live.model.simulation.period == live.recent[-1].number


def test_inputs_change_the_scenario_and_a_new_rule_drops_the_old_ones_settings():
    controls = Controls(open_source("double-auction"))
    values = {key: each["value"] for key, each in controls.inputs.items()}
    values |= {"learner.rule": "bandit", "market.pricing": "uniform", "periods": "50"}
    values[OTHER] = "learner.epsilon='1 / t' seed=4"
    job = controls.apply(values)[0].jobs[0]
    assert (job.learner.rule, job.learner.epsilon) == ("bandit", "1 / t")
    assert (job.regimes[0].pricing, job.scenario.periods, job.scenario.seed) == ("uniform", 50, 4)


def test_a_sweeps_cell_is_chosen_from_a_list():
    controls = Controls(open_source("cliff"))
    assert "learner.rule" not in controls.inputs
    experiment, job = controls.apply({"cell": controls.inputs["cell"]["values"][1]})
    assert experiment.jobs[job].learner.rule == "sarsa"


def test_a_port_that_is_taken_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        _listen(taken.getsockname()[1])


@pytest.fixture(scope="module")
def address():
    pytest.importorskip("solara")
    command = [sys.executable, "-m", "marketsim", "serve", "machine-repair", "--no-browser"]
    command += ["--port=0", "--set=periods=12", "--set=discount=0.9"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.kill()


def test_the_dashboard_steps_plays_and_takes_new_settings(address, visit):
    page = visit(address)

    def reset(label, value, shown):
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Reset").click()
        page.get_by_text(shown).wait_for()

    page.get_by_text("Period 0 of 12").wait_for()
    page.get_by_role("button", name="Step", exact=True).click()
    page.get_by_text("Period 1 of 12").wait_for()
    assert (
        page.get_by_alt_text("The latest actions").evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )
        > 0
    )
    reset("discount", "1.5", "discount: ")
    # Without patience, the best is to run a new machine for its 100.
    reset("discount", "0", "Period 0 of 12")
    assert page.locator(".tiles div", has_text="Optimal value").locator("b").inner_text() == "100"
    page.get_by_label("Periods a step").fill("6")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="▶").click()
    page.get_by_text("Period 12 of 12: finished").wait_for()


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Origin": "http://other.test"}, 403), ({"Host": "other.test"}, 403)],
)
def test_the_dashboard_answers_only_its_own_page(address, headers, status):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=120)
    connection.request("GET", "/readyz", headers=headers)
    with connection.getresponse() as response:
        assert response.status == status
    connection.close()
