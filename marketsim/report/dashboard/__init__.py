"""A scenario to watch and change in a browser, on Mesa's SolaraViz."""

from marketsim.report.dashboard.server import serve

__all__ = ["serve"]
