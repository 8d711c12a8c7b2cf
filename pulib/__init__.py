"""Positive-unlabeled learning when the labelled positives are biased."""

from pulib import datasets
from pulib._checks import UnreliableFitWarning
from pulib.drsb import DRSB
from pulib.pusb import PUSB
from pulib.upu import NNPU, UPU

__version__ = "0.1.0"
__all__ = [
    "PUSB",
    "DRSB",
    "UPU",
    "NNPU",
    "UnreliableFitWarning",
    "datasets",
]
