"""Repeated games: their rule and their tests, which the oligopoly shares."""
