"""Criteria that judge held-out scores without any negatives."""

import numpy as np

from pulib.core.types import Array

__all__ = ["pu_auc", "pu_error"]


def pu_auc(g: Array, P: Array, U: Array) -> float:
    """Return the chance that a P row outscores a U row.

    Ties count half. Only the order of the scores matters.
    """
    rank = np.unique(g, return_inverse=True)[1]  # equal scores share a rank
    P_at_rank = np.bincount(rank, weights=P)
    U_at_rank = np.bincount(rank, weights=U)
    U_below = np.cumsum(U_at_rank) - U_at_rank / 2
    return float(P_at_rank @ U_below)


def pu_mistakes(
    g: Array, P: Array, U: Array, prior: float
) -> tuple[float, float]:
    """Estimate the shares of misses and of false alarms of g > 0."""
    missed = prior * P @ (g <= 0)
    false_alarms = (U - prior * P) @ (g > 0)
    return float(missed), float(false_alarms)


def pu_error(g: Array, P: Array, U: Array, prior: float) -> float:
    """Estimate the error rate of the rule g > 0, under SCAR.

    It is the PU risk with the zero-one loss.
    """
    return sum(pu_mistakes(g, P, U, prior))


def chance_spread(P: Array, U: Array) -> float:
    """Return the standard deviation of `pu_auc` for random scores."""
    return float(np.sqrt(np.sum((P - U) ** 2) / 12))
