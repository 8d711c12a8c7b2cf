"""Positive-unlabeled learning when the labelled positives are biased."""

from importlib import import_module
from types import ModuleType

from pulib import datasets, metrics
from pulib._checks import UnreliableFitWarning
from pulib.choice import choose_method
from pulib.drsb import DRSB
from pulib.elkan_noto import ElkanNoto
from pulib.lbe import LBE
from pulib.ldce import LDCE
from pulib.prior import estimate_prior, prior_interval
from pulib.pusb import PUSB
from pulib.sarem import SAREM
from pulib.scar import scar_test
from pulib.sensitivity import sweep_prior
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
    "estimate_prior",
    "prior_interval",
    "scar_test",
    "choose_method",
    "sweep_prior",
    "UnreliableFitWarning",
    "SwapWarning",
    "datasets",
    "metrics",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plots":  # on demand, since Matplotlib is an extra
        return import_module("pulib.plots")
    raise AttributeError(f"module 'pulib' has no attribute {name!r}")
