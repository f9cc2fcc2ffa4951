import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from marketsim import api
from marketsim.engine.model import MarketModel
from marketsim.experiments import batches
from marketsim.experiments.results import FRAMES

MACHINE = Path(__file__).with_name("machine.toml")


@pytest.fixture(autouse=True)
def _in_an_empty_folder_without_reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "write_report", lambda results, folder: None)


@pytest.fixture
def machine(tmp_path):
    """The scenario file, which a test may edit."""
    return Path(shutil.copy(MACHINE, tmp_path))


@pytest.fixture
def transitions():
    return pd.DataFrame(tomllib.loads(MACHINE.read_text())["market"]["transitions"])


@pytest.fixture
def mean():
    """Gives the mean of a metric in results that have one cell."""

    def find(results, metric, subject="market"):
        return results.summary.set_index(["metric", "subject"])["mean"][metric, subject]

    return find


@pytest.fixture
def assert_same():
    """Compares every table of two results, bit for bit."""

    def compare(results, others):
        assert list(results.tables) == list(others.tables)
        pairs = [(results.frames[name], others.frames[name]) for name in FRAMES]
        pairs += [(results.tables[name], others.tables[name]) for name in results.tables]
        for table, other in pairs:
            assert table.shape == other.shape
            if len(table):
                pd.testing.assert_frame_equal(table, other, check_exact=True)

    return compare


@pytest.fixture
def watch(monkeypatch):
    """Lists the replications that this process starts, and calls `before` ahead of each."""
    replicate = MarketModel.replicate
    monkeypatch.setattr(batches, "BATCH_SECONDS", 0)

    def begin(before=lambda model, number: None):
        started = []

        def watched(model, number, check=None):
            before(model, number)
            started.append(number)
            return replicate(model, number, check)

        monkeypatch.setattr(MarketModel, "replicate", watched)
        return started

    return begin
