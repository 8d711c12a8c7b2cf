"""The two samples, P and U, as weights over one table's rows."""

from typing import NamedTuple

import numpy as np

from pulib.core.types import Array, Matrix

__all__ = ["sample_weights"]


def sample_weights(
    s: Array, sampling: str = "single-sample", weight: Array | float = 1.0
) -> tuple[Array, Array]:
    """Return P and U: weights on the rows, each summing to 1.

    P averages over the labelled rows (the greater value of `s`),
    and U over the rows that stand for the population. Each row
    counts `weight` times.
    """
    labelled = np.asarray(s) == np.max(s)
    if sampling == "single-sample":
        population = np.ones_like(labelled)
    elif sampling == "case-control":
        population = ~labelled
    else:
        raise ValueError(f"Unknown sampling {sampling!r}.")
    P, U = weight * labelled, weight * population
    return P / P.sum(), U / U.sum()


class Sample(NamedTuple):
    """The features of some rows, and their weights in the two samples."""

    X: Matrix
    P: Array
    U: Array
