"""The penalised objective J(b) of a model g = Phi @ b.

The last column of ``Phi`` is the constant, so ``b[-1]`` is the
intercept. It is not penalised.
"""

import numpy as np

from pulib._types import Array, Matrix
from pulib.design import weighted_gram
from pulib.risks import Risk

__all__ = ["gradient", "hessian", "objective"]


def objective(b: Array, Phi: Matrix, risk: Risk, reg: float) -> float:
    """Return J(b) = R(Phi b) + reg ‖w‖², where w = b[:-1]."""
    w = b[:-1]
    return risk.value(Phi @ b) + reg * float(w @ w)


def gradient(b: Array, Phi: Matrix, risk: Risk, reg: float) -> Array:
    """Return the gradient of J, by the chain rule."""
    grad = Phi.T @ risk.gradient(Phi @ b)
    grad[:-1] += 2 * reg * b[:-1]
    return grad


def hessian(b: Array, Phi: Matrix, risk: Risk, reg: float) -> Array:
    """Return Phi' diag(R'') Phi, plus 2 reg for each weight."""
    H = weighted_gram(Phi, risk.curvature(Phi @ b))
    w = np.arange(len(b) - 1)
    H[w, w] += 2 * reg
    return H
