"""A sealed-bid double auction in which buyers and sellers both learn."""

from marketsim.markets.double_auction.settings import DoubleAuction

__all__ = ["DoubleAuction"]
