import pytest

from marketsim.tables import Column, Table


@pytest.fixture
def saved(tmp_path):
    """Makes a table from the text or bytes of a file."""

    def save(contents, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return Table(file=path, **options)

    return save


@pytest.fixture
def fleet():
    return [
        Column("name", "text", unique=True),
        Column("owner", "text", default=None),
        Column("capacity", "number", unit="MW", low=0),
        Column("marginal_cost", "number", unit="per MWh", aliases=("cost",)),
    ]
