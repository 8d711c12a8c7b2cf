"""Losses: the price of giving a *positive* row the score g.

The price for a negative row is the same function at -g.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pulib.core.types import Array

__all__ = [
    "HINGE",
    "LOGISTIC",
    "SIGMOID",
    "Loss",
    "logistic_loss",
    "sigmoid_loss",
]


def log_sigmoid(z: Array) -> Array:
    """Return log(1 / (1 + exp(-z))), without overflow for any z."""
    # Several times faster than SciPy's, and fits spend their time here.
    return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))


def logistic_loss(g: Array) -> Array:
    """Return log(1 + exp(-g)), without overflow for any g."""
    return 0.0 - log_sigmoid(g)  # a bare minus could give -0.0


def sigmoid_loss(g: Array) -> Array:
    """Return 1 / (1 + exp(g)), a smooth count of mistakes."""
    return expit(-g)


def _sigmoid_derivative(g: Array) -> Array:
    odds = np.exp(-np.abs(g))
    return odds / (1 + odds) ** 2


class Loss(NamedTuple):
    """A loss: three functions that map an array of scores to an array.

    `value` is the price of giving a positive row the score g, and `slope`
    and `curvature` are its first and second derivatives. Pass one as the
    `loss` of :class:`~pulib.UPU` or :class:`~pulib.NNPU`. To pickle that
    estimator, define the three with ``def``, since no lambda can be pickled.
    """

    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    curvature: Callable[[Array], Array]


def _logistic_slope(g: Array) -> Array:
    return -expit(-g)


def _sigmoid_slope(g: Array) -> Array:
    return -_sigmoid_derivative(g)


def _sigmoid_curvature(g: Array) -> Array:
    return _sigmoid_derivative(g) * np.tanh(g / 2)


# max(0, z) is (z + |z|) / 2. Newton's method needs a curvature, so the hinge
# has sqrt(z^2 + CORNER^2) in place of |z|.
CORNER = 0.05


def _hinge_loss(g: Array) -> Array:
    return (1 - g + np.hypot(1 - g, CORNER)) / 2


def _hinge_slope(g: Array) -> Array:
    return -(1 + (1 - g) / np.hypot(1 - g, CORNER)) / 2


def _hinge_curvature(g: Array) -> Array:
    return CORNER**2 / np.hypot(1 - g, CORNER) ** 3 / 2


#: The logistic loss: convex and unbounded.
LOGISTIC = Loss(logistic_loss, _logistic_slope, _sigmoid_derivative)
#: The sigmoid loss: bounded, and so not convex.
SIGMOID = Loss(sigmoid_loss, _sigmoid_slope, _sigmoid_curvature)
#: The hinge loss max(0, 1 - g), its corner rounded by at most 0.025.
HINGE = Loss(_hinge_loss, _hinge_slope, _hinge_curvature)
