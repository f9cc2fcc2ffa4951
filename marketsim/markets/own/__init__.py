"""A market that the user writes in plain Python."""

from marketsim.markets.own.settings import OwnMarket

__all__ = ["OwnMarket"]
