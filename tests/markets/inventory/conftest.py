import pytest

from marketsim.engine.market import Objective
from marketsim.markets.inventory import Inventory

SHOP = {"demand": {"distribution": "poisson", "mean": 5}, "holding_cost": 1, "shortage_cost": 9}


@pytest.fixture(scope="session")
def settings_of():
    return lambda **changes: Inventory(**SHOP | changes)


@pytest.fixture(scope="session")
def build(settings_of):
    def build(discount=None, horizon=None, **changes):
        settings = settings_of(**changes)
        return settings.build(Objective(discount, horizon), [settings])

    return build


@pytest.fixture(scope="session")
def solve(build):
    """The metrics by name."""
    return lambda **changes: {
        name: value for (name, _), value in build(**changes).solve().metrics.items()
    }
