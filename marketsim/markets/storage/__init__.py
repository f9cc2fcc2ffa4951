"""Buying, holding and selling a storable good under Markov prices."""

from marketsim.markets.storage.settings import Storage

__all__ = ["Storage"]
