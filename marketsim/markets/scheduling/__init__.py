"""A machine that chooses among classes of randomly arriving jobs."""

from marketsim.markets.scheduling.settings import Scheduling

__all__ = ["Scheduling"]
