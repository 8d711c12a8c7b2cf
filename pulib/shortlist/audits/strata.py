"""Count positives from a stratified sample: the strata, and the interval.

As in survey sampling, N holds the number of rows in each stratum, and n the
number that are drawn from it.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri
from scipy.stats import rankdata

from pulib.core.thresholds import logit_offset
from pulib.core.types import Array


class Estimate(NamedTuple):
    """An `estimate`, and the `low` and `high` ends of its interval."""

    estimate: float
    low: float
    high: float

    def __repr__(self) -> str:
        form = ",.0f" if self.high > 1 else ".3f"  # a count, or a share
        return "{} ({} to {})".format(*(f"{v:{form}}" for v in self))


def stratify(
    scores: Array, size: int, top_weight: float
) -> tuple[Array, Array]:
    """Cut falling scores into about √size strata, and return N and n.

    The strata get about equally many of the `size` draws, so a row's chance
    is set by the size of its stratum. `top_weight` says how far the chances
    favour the top, from 0 to 1. Equal scores ask for equal chances.
    """
    depth = (rankdata(-scores) - 0.5) / len(scores)  # 0 at the top, 1 last
    # The constant keeps a poor ranking cheap. The last term aids short lists.
    favouring_top = 0.4 + 2 * (1 - depth) ** 3 + 4 * np.exp(-40 * depth)
    wanted = 1 - top_weight + top_weight * favouring_top
    if np.ptp(wanted) == 0:
        return np.array([len(wanted)]), np.array([size])

    def chances(factor: float) -> Array:
        return np.minimum(1, factor * wanted)

    # The chances follow what is wanted, but add up to the size.
    factor = brentq(lambda c: chances(c).sum() - size, 0, 2 / wanted.min())
    n_strata = int(np.sqrt(size))
    draws_so_far = np.linspace(0, size, n_strata + 1).round().astype(int)
    expected_so_far = chances(factor).cumsum()
    ends = 1 + np.searchsorted(expected_so_far, draws_so_far[1:-1] - 1e-3)
    return np.diff([0, *ends, len(wanted)]), np.diff(draws_so_far)


def margin(N: Array, n: Array, p: Array, level: float) -> float:
    """Return how far below N @ p the count of positives may lie.

    Strata of N rows gave n draws, of which a share p was positive. Pass
    1 - p to learn how far above. This is a score interval, like Wilson's.
    """
    u = (N - n).clip(0) / np.maximum(n - 1, 1)
    z = ndtri((1 + level) / 2)
    half_a_step = float(N.sum() / n.sum() - 1) / 2
    if (N * u) @ p < 1e-9:  # no lower count is possible
        return half_a_step

    def fall(tilt: float) -> float:
        # Solve p - share = t share (1 - share) for the share.
        t = tilt * u
        share = 2 * p / (1 + t + np.sqrt((1 - t) ** 2 + 4 * t * (1 - p)))
        return float(N @ (p - share))

    def excess(log_tilt: float) -> float:
        tilt = np.exp(log_tilt)
        return tilt * fall(tilt) - z**2

    return fall(np.exp(brentq(excess, -40, 60))) + half_a_step


def chances_with_total(
    logits: Array, total: float, N: Array | float = 1
) -> Array:
    """Shift the logits until the chances, each N times, add up to `total`."""
    return expit(logits + logit_offset(logits, total, N))
