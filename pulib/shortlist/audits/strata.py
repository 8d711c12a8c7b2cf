"""Count positives from a stratified sample: the strata, and the interval."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri

from pulib.core.thresholds import logit_offset
from pulib.core.types import Array


class Estimate(NamedTuple):
    """An `estimate`, and the `low` and `high` ends of its interval."""

    estimate: float
    low: float
    high: float

    def __repr__(self) -> str:
        form = ",.0f" if self.high > 1 else ".3f"
        return "{} ({} to {})".format(*(f"{v:{form}}" for v in self))


def allocation(depth: Array) -> Array:
    """Return a row's relative chance. Its depth is 0 at the top, 1 at the end.

    The floor keeps a poor ranking cheap; the last term serves short lists.
    """
    return 0.4 + 2 * (1 - depth) ** 3 + 4 * np.exp(-40 * depth)


def stratify(wanted: Array, n: int) -> tuple[Array, Array]:
    """Cut a ranking into strata; return their sizes, and the draws from each.

    Chances follow `wanted`, but add up to n and never pass 1.
    """
    if np.ptp(wanted) == 0:
        return np.array([len(wanted)]), np.array([n])

    def chances(factor: float) -> Array:
        return np.minimum(1, factor * wanted)

    factor = brentq(lambda c: chances(c).sum() - n, 0, 2 / wanted.min())
    drawn = np.linspace(0, n, int(np.sqrt(n)) + 1).round().astype(int)
    ends = 1 + np.searchsorted(chances(factor).cumsum(), drawn[1:-1] - 1e-3)
    return np.diff([0, *ends, len(wanted)]), np.diff(drawn)


def margin(N: Array, n: Array, p: Array, level: float) -> float:
    """Return how far below N @ p the count of positives may lie.

    Strata of N rows gave n draws, of which a share p was positive. Pass
    1 - p to learn how far above. This is a score interval, like Wilson's.
    """
    u, z = (N - n).clip(0) / np.maximum(n - 1, 1), ndtri((1 + level) / 2)
    half_a_draw = float(N.sum() / n.sum() - 1) / 2
    if (N * u) @ p < 1e-9:
        return half_a_draw

    def fall(tilt: float) -> float:
        t = tilt * u  # solve p - share = t share (1 - share)
        share = 2 * p / (1 + t + np.sqrt((1 - t) ** 2 + 4 * t * (1 - p)))
        return float(N @ (p - share))

    log_tilt = brentq(lambda v: np.exp(v) * fall(np.exp(v)) - z**2, -40, 60)
    return fall(np.exp(log_tilt)) + half_a_draw


def adding_up(logits: Array, total: float, N: Array | float = 1) -> Array:
    """Shift the logits until the chances, each N times, add up to `total`."""
    return expit(logits + logit_offset(logits, total, N))
