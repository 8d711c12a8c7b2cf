"""Comparisons too slow for the book. Run each with ``python -m``."""
