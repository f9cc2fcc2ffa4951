"""Choosing and learning over tables of action values. It knows no market."""
