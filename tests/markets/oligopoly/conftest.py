import pytest

from marketsim.engine.market import Objective
from marketsim.markets.oligopoly import Oligopoly


@pytest.fixture(scope="session")
def build():
    def build(discount=0.95, **keys):
        settings = Oligopoly(**{"marginal_cost": 1} | keys)
        return settings.build(Objective(discount), [settings])

    return build
