"""Sellers with limited stock who price for captive customers and bargain hunters."""

from marketsim.markets.retail_pricing.settings import BargainHunters, Captives, RetailPricing

__all__ = ["BargainHunters", "Captives", "RetailPricing"]
