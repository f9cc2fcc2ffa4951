"""Markets as Gymnasium and PettingZoo environments, for agents that are trained elsewhere."""
