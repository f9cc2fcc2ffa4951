"""Business markets in which agents learn, graded exactly against dynamic programming."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from marketsim.version import __version__ as __version__

if TYPE_CHECKING:
    from marketsim.api import Results, load, model, run, solve
    from marketsim.engine.own_agent import OwnAgent
    from marketsim.environments import gymnasium_env, pettingzoo_env
    from marketsim.errors import ConvergenceError, InputError, MarketsimError
    from marketsim.experiments.scenario import Event, Scenario
    from marketsim.learning.own_rule import OwnRule
    from marketsim.markets.own import OwnMarket

__all__ = [
    "ConvergenceError",
    "Event",
    "InputError",
    "MarketsimError",
    "OwnAgent",
    "OwnMarket",
    "OwnRule",
    "Results",
    "Scenario",
    "gymnasium_env",
    "load",
    "model",
    "pettingzoo_env",
    "run",
    "solve",
]

# Each is imported on first use, so that `marketsim --help` need not wait for Numba and pandas.
_HOMES = {
    **dict.fromkeys(("Results", "load", "model", "run", "solve"), "api"),
    **dict.fromkeys(("ConvergenceError", "InputError", "MarketsimError"), "errors"),
    **dict.fromkeys(("gymnasium_env", "pettingzoo_env"), "environments"),
    **dict.fromkeys(("Event", "Scenario"), "experiments.scenario"),
    "OwnAgent": "engine.own_agent",
    "OwnMarket": "markets.own",
    "OwnRule": "learning.own_rule",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
