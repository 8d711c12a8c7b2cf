"""Models for one factor of P(s=1 | x): h, eta or rho.

A factor holds the training rows. It turns parameters `theta` into
logits, and refits them to a weighted risk, which is its M-step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize
from scipy.special import logit
from sklearn.base import clone

from pulib._types import Array, Matrix
from pulib._wrapped import fresh_copy
from pulib.network import Network
from pulib.newton import minimise
from pulib.risks import WeightedRisk

# Carries a gradient by the logits back to the parameters.
Backward = Callable[[Array], Array]
NEWTON_COLUMNS = 40  # beyond this, Hessians cost more than they save


def logits_of(theta: Any, X: Matrix) -> Array:
    """Return any factor's logits; theta's form tells its model."""
    if not isinstance(theta, np.ndarray):
        return logit(theta.predict_proba(X)[:, 1].clip(1e-9, 1 - 1e-9))
    d = X.shape[1]
    if len(theta) == d + 1:
        return X @ theta[:-1] + theta[-1]
    return Network(d, (len(theta) - 1) // (d + 2)).scores(theta, X)


@dataclass
class Factor:
    """Logits that are given, and have nothing to fit."""

    X: Matrix

    def initial(self, rng: np.random.Generator) -> Any:
        return np.empty(0)

    def logits(self, theta: Any) -> Array:
        return self.X

    def penalty(self, theta: Any) -> float:
        return 0.0

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        """Return the logits; `Backward` adds the penalty's slope."""
        return self.X, lambda dg: theta

    def refit(self, theta: Any, risk: WeightedRisk) -> Any:
        return theta


@dataclass
class Linear(Factor):
    """Logistic regression. X ends in a column of ones."""

    reg: float

    def initial(self, rng: np.random.Generator) -> Array:
        return np.zeros(self.X.shape[1])

    def logits(self, theta: Array) -> Array:
        return self.forward(theta)[0]

    def penalty(self, theta: Array) -> float:
        return self.reg * float(theta[:-1] @ theta[:-1])

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        ridge = np.append(2 * self.reg * theta[:-1], 0)
        return self.X @ theta, lambda dg: self.X.T @ dg + ridge

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        if len(theta) <= NEWTON_COLUMNS:
            return minimise(self.X, risk, self.reg, theta).b
        return self.descend(theta, risk, tol=1e-10)

    def descend(self, theta: Array, risk: WeightedRisk, tol: float) -> Array:
        def objective(theta: Array) -> tuple[float, Array]:
            g, backward = self.forward(theta)
            J = risk.value(g) + self.penalty(theta)
            return J, backward(risk.gradient(g))

        return lbfgs(objective, theta, tol, 100)[0]


@dataclass
class Neural(Linear):
    """The network, with the same penalty on all but its intercept."""

    network: Network

    def initial(self, rng: np.random.Generator) -> Array:
        return self.network.initial(rng)

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        g, hidden = self.network.forward(theta, self.X)
        ridge = np.append(2 * self.reg * theta[:-1], 0)
        return (
            g,
            lambda dg: (
                self.network.backward(theta, self.X, hidden, dg) + ridge
            ),
        )

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        return self.descend(theta, risk, tol=1e-6)


@dataclass
class Classifier(Factor):
    """A scikit-learn classifier; theta is a fitted copy of it."""

    model: Any

    def initial(self, rng: np.random.Generator) -> Any:
        return fresh_copy(self.model, rng)

    def logits(self, theta: Any) -> Array:
        return logits_of(theta, self.X)

    def refit(self, theta: Any, risk: WeightedRisk) -> Any:
        # Each row goes in twice: as a positive and as a negative.
        weights = self.X.shape[0] * np.array([risk.negative, risk.positive])
        y, rows = np.nonzero(weights)
        model = clone(theta)
        return model.fit(self.X[rows], y, sample_weight=weights[y, rows])


def lbfgs(
    objective: Callable[[Array], tuple[float, Array]],
    start: Array,
    tol: float,
    max_iter: int,
) -> tuple[Array, list[float]]:
    """Descend by quasi-Newton steps; return the end, and each value."""
    path: list[float] = []

    def record(intermediate_result: Any) -> None:
        path.append(intermediate_result.fun)

    result = optimize.minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=record,
        options={"maxiter": max_iter, "ftol": tol, "gtol": 0},
    )
    return result.x, path
