"""The n-armed testbed, stationary or drifting."""

from marketsim.markets.testbed.settings import Testbed

__all__ = ["Testbed"]
