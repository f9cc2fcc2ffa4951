"""The oligopoly's metrics, figures and finding."""

from marketsim.markets.presentation import Presentation

PRESENTATION = Presentation(
    headline=("price", "nash_price", "monopoly_price", "profit_gain", "exploitability")
)
