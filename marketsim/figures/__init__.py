"""The shared look, and figures that several markets use."""
