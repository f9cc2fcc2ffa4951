from marketsim.markets.presentation import Presentation

PRESENTATION = Presentation()
