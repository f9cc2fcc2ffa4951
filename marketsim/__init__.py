"""Business markets in which agents learn, graded exactly against dynamic programming."""
