"""Positive-unlabeled learning with biased labels."""

__version__ = "0.1.0"
