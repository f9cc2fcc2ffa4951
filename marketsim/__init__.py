"""Business markets in which agents learn, graded exactly against dynamic programming."""

__version__ = "0.1.0"
