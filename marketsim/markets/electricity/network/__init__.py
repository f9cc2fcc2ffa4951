"""A pool whose units and loads are at the buses of a network."""
