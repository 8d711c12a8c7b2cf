"""Which factor is the classifier? The product h eta cannot say."""

import numpy as np

from pulib._checks import UnreliableFitWarning
from pulib._types import Array

__all__ = ["breadth", "choose_reading", "is_flat"]


class SwapWarning(UnreliableFitWarning):
    """The classifier and the propensity may have changed places."""


def breadth(f: Array, w: Array) -> float:
    """Return E[f]^2 / E[f^2], with the rows' weights `w`.

    It is 1 if f is constant. If f is 0 on some rows and constant
    on the others, it is the share of those others.
    """
    f = f / f.max()
    return float((w @ f) ** 2 / (w @ f**2))


def is_flat(f: Array, w: Array) -> bool:
    """Tell whether f varies little, beside its mean and a step."""
    mean = w @ f
    variance = w @ (f - mean) ** 2
    return bool(variance <= min(0.08 * mean**2, 0.15 * mean * (1 - mean)))


def choose_reading(
    readings: list[Array], w: Array, prior: float | None
) -> tuple[int, str]:
    """Return which of two candidates is h, and on what grounds."""
    first, second = readings
    if is_flat(first, w) != is_flat(second, w):
        return int(is_flat(first, w)), "flatness"
    if prior is None:
        cost = [breadth(h, w) for h in readings]
    else:
        cost = [
            (abs(w @ h - prior) + abs(breadth(h, w) - prior)) / 2
            for h in readings
        ]
    best = int(np.argmin(cost))
    if prior is not None and abs(cost[0] - cost[1]) >= 0.1:
        return best, "prior"
    return best, "rule"


def disagreement(readings: list[Array], w: Array) -> float:
    """Return the share of either reading's positives in dispute."""
    first, second = readings
    return float(w @ abs(first - second) / (w @ np.maximum(first, second)))
