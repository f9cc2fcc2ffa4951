"""Electricity traded ahead between generators and suppliers, and balanced afterwards."""

from marketsim.markets.bilateral.settings import Bilateral

__all__ = ["Bilateral"]
