"""The figures of a grid."""

from marketsim.markets.presentation import Presentation

PRESENTATION = Presentation()
