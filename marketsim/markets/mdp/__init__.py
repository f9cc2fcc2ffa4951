"""Any small decision process, from a table of transitions or a Gymnasium environment."""

from marketsim.markets.mdp.settings import Mdp

__all__ = ["Mdp"]
