"""Rebalancing between assets under regime-switching returns."""

from marketsim.markets.portfolio.settings import Portfolio

__all__ = ["Portfolio"]
