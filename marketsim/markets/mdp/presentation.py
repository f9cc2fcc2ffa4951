"""The figures of a listed decision process."""

from marketsim.markets.presentation import Presentation

PRESENTATION = Presentation()
