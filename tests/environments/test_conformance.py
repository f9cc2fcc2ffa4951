"""Every market passes the API tests of the library whose environment it is."""

import pytest
from gymnasium.utils import env_checker

from marketsim.environments import gymnasium_env, pettingzoo_env
from marketsim.experiments.files import listings

zoo = pytest.importorskip("pettingzoo.test")
conversions = pytest.importorskip("pettingzoo.utils.conversions")

FIRST_OF_EACH_MARKET = {each.market: each.name for each in reversed(listings())}


# These are advice on style: agents keep the user's names and their own actions, and 0 is an
# observation like any.
@pytest.mark.filterwarnings("ignore:Agents have different (action|observation) space sizes")
@pytest.mark.filterwarnings("ignore:We recommend agents to be named")
@pytest.mark.filterwarnings("ignore:Observation numpy array is all zeros")
@pytest.mark.parametrize("scenario", FIRST_OF_EACH_MARKET.values(), ids=FIRST_OF_EACH_MARKET)
@pytest.mark.parametrize("observation", ["number", "features"])
def test_a_market_passes_its_librarys_own_checks(scenario, observation):
    env = pettingzoo_env(scenario, observation=observation, max_steps=12)
    if len(env.possible_agents) == 1:
        env_checker.check_env(gymnasium_env(scenario, observation=observation, max_steps=12))
    else:
        zoo.parallel_api_test(env, 30)
        zoo.api_test(conversions.parallel_to_aec(env), 15)
        zoo.parallel_seed_test(lambda: type(env)(env.simulation.plan, None, observation), 15)
