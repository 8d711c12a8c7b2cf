"""Positive-unlabeled learning when the labelled positives are biased."""

from pulib import datasets
from pulib._checks import UnreliableFitWarning
from pulib.drsb import DRSB
from pulib.elkan_noto import ElkanNoto
from pulib.lbe import LBE
from pulib.ldce import LDCE
from pulib.pusb import PUSB
from pulib.sarem import SAREM
from pulib.swap import SwapWarning
from pulib.upu import NNPU, UPU

__version__ = "0.1.0"
__all__ = [
    "PUSB",
    "DRSB",
    "UPU",
    "NNPU",
    "LBE",
    "SAREM",
    "LDCE",
    "ElkanNoto",
    "UnreliableFitWarning",
    "SwapWarning",
    "datasets",
]
