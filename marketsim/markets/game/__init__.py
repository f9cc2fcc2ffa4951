"""Any repeated game. The oligopoly shares its rule and its tests of deviations."""

from marketsim.markets.game.settings import Game

__all__ = ["Game"]
