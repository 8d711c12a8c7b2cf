"""Thresholds: from scores to classes."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from pulib.core.types import Array, Mask

__all__ = ["prior_threshold", "top_share"]

ROUNDING = 1e-11  # scores this close, for their size, are tied


def prior_threshold(
    scores: Array, prior: float, weight: Array | None = None
) -> float:
    """Return the score that a share `prior` of `scores` exceeds.

    The threshold lies midway between two scores and never splits a
    tie: of the possible shares, it takes the nearest to `prior`.
    """
    order = np.argsort(scores)
    g = np.asarray(scores)[order]
    w = np.ones(len(g)) if weight is None else weight[order]
    rounding = ROUNDING * (np.abs(g[1:]) + np.median(np.abs(g)))
    gaps = np.flatnonzero(np.diff(g) > rounding)  # where a threshold can go
    if gaps.size == 0:  # one score for all: side with the majority
        return float(g[0] - 1 if prior > 0.5 else g[0] + 1)
    share_above = 1 - np.cumsum(w)[gaps] / w.sum()
    i = gaps[np.argmin(np.abs(share_above - prior))]
    return float((g[i] + g[i + 1]) / 2)


def top_share(scores: Array, prior: float) -> Mask:
    """Call the top share `prior` of this very batch positive.

    This is the paper's rule. Unlike ``predict``, its answer for
    a row depends on the other rows.
    """
    return np.asarray(scores) > prior_threshold(scores, prior)


def logit_offset(
    logits: Array,
    total: float,
    weight: Array | float = 1,
    chances: Callable[[Array], Array] = expit,
) -> float:
    """Return the c for which ``weight @ chances(logits + c)`` is `total`."""
    bound = np.abs(logits).max() + 750  # enough for any sigmoid to be 0

    def excess(shift: float) -> float:
        return float(np.sum(weight * chances(logits + shift)) - total)

    return brentq(excess, -bound, bound, maxiter=500)
