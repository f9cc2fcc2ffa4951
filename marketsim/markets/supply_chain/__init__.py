"""A serial supply chain in which each stage learns its own orders."""

from marketsim.markets.supply_chain.settings import SupplyChain

__all__ = ["SupplyChain"]
