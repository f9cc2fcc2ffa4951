"""Scenario files, sweeps, workers and results folders."""
