"""Models for one factor of P(s=1 | x): h, eta or rho.

A factor holds the training rows. It turns parameters `theta` into logits,
and refits them to a weighted risk, which is its M-step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from pulib.core.design import with_constant
from pulib.core.network import Network
from pulib.core.objective import ridge, ridge_gradient
from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Matrix, Rng, Table
from pulib.estimators.score_models.base import Fit, used_columns, widened
from pulib.estimators.score_models.linear import LinearFit
from pulib.estimators.score_models.mlp import NetworkFit
from pulib.estimators.score_models.wrapped import ClassifierFit
from pulib.inputs.arguments import check_memory
from pulib.inputs.classifiers import fit_weighted, fresh_copy
from pulib.inputs.features import take
from pulib.solvers.em import lbfgs
from pulib.solvers.newton import minimise

# Carries a gradient by the logits back to the parameters.
Backward = Callable[[Array], Array]
NEWTON_COLUMNS = 40  # beyond this, Hessians cost more than they save
M_STEPS = 100
FLOOR = 1e-9  # for a classifier's probabilities


@dataclass
class Linear:
    """Logistic regression. X ends in a column of ones."""

    X: Matrix
    reg: float
    smooth, tolerance = True, 1e-8

    def initial(self, rng: Rng) -> Array:
        return np.zeros(self.X.shape[1])

    def logits(self, theta: Array) -> Array:
        return self.forward(theta)[0]

    def penalty(self, theta: Array) -> float:
        return ridge(theta, self.reg)

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        slope = ridge_gradient(theta, self.reg)
        return self.X @ theta, lambda dg: self.X.T @ dg + slope

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        if len(theta) <= NEWTON_COLUMNS:
            return minimise(self.X, risk, self.reg, theta).b
        return self.descend(theta, risk, self.tolerance / 100)

    def descend(self, theta: Array, risk: WeightedRisk, tol: float) -> Array:
        def objective(theta: Array) -> tuple[float, Array]:
            g, backward = self.forward(theta)
            J = risk.value(g) + self.penalty(theta)
            return J, backward(risk.gradient(g))

        return lbfgs(objective, theta, tol, M_STEPS)[0]


@dataclass
class Neural(Linear):
    """The network, with the same penalty on all but its intercept."""

    network: Network
    tolerance = 1e-6

    def initial(self, rng: Rng) -> Array:
        return self.network.initial(rng)

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        g, hidden = self.network.forward(theta, self.X)
        slope, back = ridge_gradient(theta, self.reg), self.network.backward
        return g, lambda dg: back(theta, self.X, hidden, dg) + slope

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        return self.descend(theta, risk, self.tolerance)


@dataclass
class Classifier:
    """A scikit-learn classifier; theta is a fitted copy of it."""

    X: Table
    model: BaseEstimator
    smooth, tolerance = False, 1e-5

    def initial(self, rng: Rng) -> BaseEstimator:
        return fresh_copy(self.model, rng, "predict_proba", "sample_weight")

    def logits(self, theta: BaseEstimator) -> Array:
        return ClassifierFit([theta], FLOOR).scores(self.X)

    def penalty(self, theta: BaseEstimator) -> float:
        return 0.0

    def refit(self, theta: BaseEstimator, risk: WeightedRisk) -> BaseEstimator:
        # Each row goes in twice: as a positive and as a negative.
        weights = self.X.shape[0] * np.array([risk.negative, risk.positive])
        y, rows = np.nonzero(weights)
        return fit_weighted(theta, self.X, rows, y, weights[y, rows])


class Given(Linear):
    """Logits X that stay as they are; theta is empty."""

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        return self.X, lambda dg: theta

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        return theta


@dataclass(frozen=True)
class FactorFit(Fit):
    """A factor's `parameters`, for some `columns` or (None) for all."""

    parameters: Array | BaseEstimator
    columns: Array | None = None

    def scores(self, X: Table) -> Array:
        theta, X = self.parameters, _only(X, self.columns)
        if not isinstance(theta, np.ndarray):
            return ClassifierFit([theta], FLOOR).scores(X)
        if len(theta) == X.shape[1] + 1:
            return LinearFit(theta[None, :-1], theta[-1]).scores(X)
        n_hidden = (len(theta) - 1) // (X.shape[1] + 2)
        return NetworkFit(theta, n_hidden).scores(X)


class Part:
    """Which model a factor has, and which columns of X it may see."""

    def __init__(
        self,
        model: BaseEstimator,
        X: Table,
        columns: Any,
        reg: float,
        n_hidden: int,
    ) -> None:
        blind = columns is not None and len(columns) == 0
        self.model = "linear" if blind else model
        self.columns, self.reg = columns, reg
        self.n_units = int(n_hidden) if self.model == "mlp" else 1
        if isinstance(self.model, str):
            self.used = used_columns(_only(X, columns))

    def factor(self, X: Table) -> Any:
        X = _only(X, self.columns)
        if not isinstance(self.model, str):
            return Classifier(X, self.model)
        X = X if self.used.all() else X[:, self.used]
        if self.model == "linear":
            return Linear(with_constant(X), self.reg)
        # Hidden units for every row, and L-BFGS's memory of the weights.
        size = 4 * X.shape[0] + 60 * X.shape[1] + len(self.used)
        check_memory(size * self.n_units, "n_hidden")
        return Neural(X, self.reg, Network(X.shape[1], self.n_units))

    def freeze(self, theta: Array | BaseEstimator) -> FactorFit:
        if isinstance(self.model, str):
            theta = widened(theta, self.used, self.n_units)
        return FactorFit(theta, self.columns)


def _only(X: Table, columns: Array | None) -> Table:
    if columns is None:
        return X
    return take(X, columns, 1) if len(columns) else np.empty((X.shape[0], 0))
