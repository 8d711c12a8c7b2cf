"""Newton's method with a backtracking line search."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from pulib.core.objective import gradient, hessian, objective, ridge_gradient
from pulib.core.risks import NonNegativeRisk, Risk, WeightedRisk
from pulib.core.types import Array, Matrix

__all__ = ["Solution", "minimise"]

# With more coefficients than this, conjugate gradients beat forming H.
MOST_COEFFICIENTS, MOST_SPARSE_COEFFICIENTS = 1200, 300


class Solution(NamedTuple):
    """The coefficients, whether they are a minimum, and J's path."""

    b: Array
    converged: bool
    history: list[float]


def minimise(
    Phi: Matrix,
    risk: Risk | NonNegativeRisk,
    reg: float,
    start: Array | None = None,
    *,
    tol: float = 1e-10,
    max_iter: int = 200,
) -> Solution:
    """Minimise J(b) = R(Phi b) + reg ‖b[:-1]‖², for any of the risks.

    The last column of `Phi` must be the constant, whose coefficient is not
    penalised. The search ends when a step promises to lower J by less than
    ``tol * (1 + abs(J))``, or after `max_iter` steps.
    """
    if isinstance(risk, NonNegativeRisk):
        return _minimise_non_negative(Phi, risk, reg, start, tol, max_iter)
    b = np.zeros(Phi.shape[1]) if start is None else start
    history = [objective(b, Phi, risk, reg)]
    for _ in range(max_iter):
        J = history[-1]
        grad = gradient(b, Phi, risk, reg)
        step = newton_step(b, grad, Phi, risk, reg)
        promised_fall = abs(float(grad @ step))
        converged = promised_fall / 2 <= tol * (1 + abs(J))
        # Halve the step until J falls by a little of what was promised.
        # At the minimum, rounding may prevent that, so give up sooner there.
        n_halvings = 5 if converged else 60
        for length in 0.5 ** np.arange(n_halvings):
            J_new = objective(b + length * step, Phi, risk, reg)
            if J_new < J - 1e-4 * length * promised_fall:
                b = b + length * step
                history.append(J_new)
                break
        else:  # no step helps
            return Solution(b, converged, history)
        if converged:
            return Solution(b, True, history)
    return Solution(b, False, history)


def newton_step(
    b: Array, grad: Array, Phi: Matrix, risk: Risk, reg: float
) -> Array:
    """Solve H step = -grad, where H is the Hessian of J."""
    is_sparse = sparse.issparse(Phi)
    most = MOST_SPARSE_COEFFICIENTS if is_sparse else MOST_COEFFICIENTS
    # A design that is computed in blocks makes each product with H slow.
    if len(b) > most and not isinstance(Phi, LinearOperator):
        return _step_without_hessian(b, grad, Phi, risk, reg)
    H = hessian(b, Phi, risk, reg)
    # A trace of damping, for when every score has saturated.
    H.flat[:: len(b) + 1] += 1e-12 * (H.diagonal() + 1e-3)
    factor = linalg.cho_factor(H.T, check_finite=False)
    return linalg.cho_solve(factor, -grad, check_finite=False)


def _step_without_hessian(
    b: Array, grad: Array, Phi: Matrix, risk: Risk, reg: float
) -> Array:
    """Use conjugate gradients, which need only products H @ v."""
    curvature = risk.curvature(Phi @ b).clip(min=0)
    ridge = ridge_gradient(np.ones(len(b)), reg) + 1e-15
    squares = Phi.multiply(Phi) if sparse.issparse(Phi) else Phi**2
    H = LinearOperator(
        (len(b), len(b)),
        matvec=lambda v: Phi.T @ (curvature * (Phi @ v)) + ridge * v,
        dtype=float,
    )
    diagonal = squares.T @ curvature + ridge
    preconditioner = sparse.diags(1 / diagonal)
    return cg(H, -grad, rtol=1e-3, maxiter=500, M=preconditioner)[0]


def _minimise_non_negative(
    Phi: Matrix,
    risk: NonNegativeRisk,
    reg: float,
    start: Array | None,
    tol: float,
    max_iter: int,
) -> Solution:
    """Minimise positive part + max(0, negative part) + penalty.

    max(0, z) is the largest t z for t in [0, 1], and for a fixed t the
    risk is smooth. Either t = 1 leaves the negative part above zero, or
    the answer is at the t that makes it exactly zero. This is exact for
    the logistic loss, with which the whole problem is convex.
    """
    positives = risk.prior * risk.P
    negatives = risk.U - positives
    solutions: dict[float, Solution] = {}

    def negative_part(t: float) -> float:
        """Solve the smooth problem for t, and return its negative part."""
        if t not in solutions:
            # Start from a smaller t: near t = 1 the scores can be enormous.
            smaller = [u for u in solutions if u < t]
            b = solutions[max(smaller)].b if smaller else start
            smooth = WeightedRisk(positives, t * negatives, risk.loss)
            solutions[t] = minimise(
                Phi, smooth, reg, b, tol=tol, max_iter=max_iter
            )
        return risk.negative_part(Phi @ solutions[t].b)

    # The negative part falls as t rises. Find two values on either side of 0.
    # Go up by way of 0.85, since the problem at t = 1 is the slowest to solve.
    low = high = 0.5
    while negative_part(low) < 0 and low > 1e-6:
        low, high = low / 4, low
    while negative_part(high) > 0 and high < 1:
        low, high = high, min(1.0, high + 0.35)
    if negative_part(low) * negative_part(high) >= 0:  # it never crosses 0
        return solutions[high]
    t = brentq(negative_part, low, high, xtol=tol**0.5, rtol=tol**0.5)
    negative_part(t)
    return solutions[t]
