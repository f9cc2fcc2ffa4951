"""A map with walls, rewards, endings and slip."""

from marketsim.markets.grid.settings import Grid

__all__ = ["Grid"]
