"""When to exercise an American put or call."""

from marketsim.markets.option.settings import Option

__all__ = ["Option"]
