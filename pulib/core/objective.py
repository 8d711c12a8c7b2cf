"""The penalised objective J(b) of a model g = Phi @ b.

The last column of ``Phi`` is the constant, so ``b[-1]`` is the
intercept. It is not penalised.
"""

import numpy as np

from pulib.core.design import weighted_gram
from pulib.core.risks import Risk
from pulib.core.types import Array, Matrix

__all__ = ["gradient", "hessian", "objective"]


def ridge(b: Array, reg: float) -> float:
    """Return the penalty reg ‖w‖², where w = b[:-1]."""
    return reg * float(b[:-1] @ b[:-1])


def ridge_gradient(b: Array, reg: float) -> Array:
    """Return the gradient of `ridge`, which is 0 for the intercept."""
    return np.append(2 * reg * b[:-1], 0.0)


def objective(b: Array, Phi: Matrix, risk: Risk, reg: float) -> float:
    """Return J(b) = R(Phi b) + reg ‖w‖²."""
    return risk.value(Phi @ b) + ridge(b, reg)


def gradient(b: Array, Phi: Matrix, risk: Risk, reg: float) -> Array:
    """Return the gradient of J, by the chain rule."""
    return Phi.T @ risk.gradient(Phi @ b) + ridge_gradient(b, reg)


def hessian(b: Array, Phi: Matrix, risk: Risk, reg: float) -> Array:
    """Return Phi' diag(R'') Phi, plus 2 reg for each weight."""
    H = weighted_gram(Phi, risk.curvature(Phi @ b))
    w = np.arange(len(b) - 1)
    H[w, w] += 2 * reg
    return H
