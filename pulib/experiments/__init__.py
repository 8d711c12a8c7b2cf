"""Compare methods fairly, under the protocols of the papers.

:func:`compare` hides the labels of fully labelled data sets as a *protocol*
says, runs every method on the same draws, and returns a row for each run.
:func:`summarise` and :func:`plot_summary` give means, standard errors and
paired differences. All three need pandas, and the plot needs Matplotlib.
"""

from pulib.experiments.comparison import compare
from pulib.experiments.protocols import (
    LBEProtocol,
    PUBenchProtocol,
    PUSBProtocol,
)
from pulib.experiments.summary import plot_summary, summarise

__all__ = [
    "compare",
    "summarise",
    "plot_summary",
    "PUSBProtocol",
    "LBEProtocol",
    "PUBenchProtocol",
]
