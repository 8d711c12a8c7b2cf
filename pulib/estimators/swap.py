"""Which factor is the classifier? The product h eta cannot say.

If h and eta change places, the likelihood stays the same. Mixture models have
the same problem, under the name *label switching*. We call the two ways to
name the factors *readings*, and choose between them by the factors' shapes.
"""

import numpy as np

from pulib.core.types import Array

FLAT_FOR_MEAN, FLAT_FOR_STEP = 0.08, 0.15
CLEAR_GAP = 0.1  # a gap between two readings that is more than noise


def breadth(f: Array, w: Array) -> float:
    """Return E[f]^2 / E[f^2], with the rows' weights `w`.

    It is 1 if f is constant. If f is 0 on some rows and constant
    on the others, it is the share of those others.
    """
    f = f / f.max()
    return float((w @ f) ** 2 / (w @ f**2))


def is_flat(f: Array, w: Array) -> bool:
    """Tell whether f is nearly constant, with the rows' weights `w`."""
    mean = w @ f
    variance = w @ (f - mean) ** 2
    variance_of_a_step = mean * (1 - mean)  # the most that this mean allows
    return bool(
        variance <= FLAT_FOR_MEAN * mean**2
        and variance <= FLAT_FOR_STEP * variance_of_a_step
    )


def choose_reading(
    readings: list[Array], w: Array, prior: float | None
) -> tuple[int, str]:
    """Return which of two candidates is h, and on what grounds.

    `readings` has each candidate's value on every row, and `w` the rows'
    weights. If just one candidate is flat, h is the other. Otherwise h is the
    one whose mean and breadth are nearer to `prior`, or without a prior the
    one of smaller breadth. The grounds are "flatness", "prior" or, for a
    guess, "rule".
    """
    first, second = readings
    if is_flat(first, w) != is_flat(second, w):
        return (1 if is_flat(first, w) else 0), "flatness"
    if prior is None:
        cost = [breadth(h, w) for h in readings]
    else:
        cost = [
            (abs(w @ h - prior) + abs(breadth(h, w) - prior)) / 2
            for h in readings
        ]
    best = int(np.argmin(cost))
    if prior is not None and abs(cost[0] - cost[1]) >= CLEAR_GAP:
        return best, "prior"
    return best, "rule"
