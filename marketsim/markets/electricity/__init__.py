"""The electricity pool: owners of power stations learn what to offer in an auction each period."""

from marketsim.markets.electricity.settings import Electricity

__all__ = ["Electricity"]
