"""Firms that learn prices or quantities, and the tests that tell collusion from high prices."""

from marketsim.markets.oligopoly.demand import DemandShocks, Linear, Logit, Unit
from marketsim.markets.oligopoly.settings import Oligopoly

__all__ = ["DemandShocks", "Linear", "Logit", "Oligopoly", "Unit"]
