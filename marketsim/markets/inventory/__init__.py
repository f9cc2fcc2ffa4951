"""A manager who orders stock against uncertain demand."""

from marketsim.markets.inventory.settings import Inventory

__all__ = ["Inventory"]
