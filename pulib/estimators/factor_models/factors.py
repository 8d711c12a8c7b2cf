"""The models that a factor can have. Each follows ``solvers.em.Factor``.

A factor holds the training rows X. It turns parameters `theta` into logits,
and refits them to a weighted risk, which is its M-step.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from pulib.core.design import with_constant
from pulib.core.network import Network
from pulib.core.objective import ridge, ridge_gradient
from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Matrix, Rng, Table
from pulib.estimators.score_models.base import (
    Composed,
    ScoreFunction,
    with_zeros,
)
from pulib.estimators.score_models.external import ExternalScore, fit_to_risk
from pulib.estimators.score_models.linear import LinearScore
from pulib.estimators.score_models.network import NetworkScore
from pulib.inputs.arguments import check_memory
from pulib.inputs.classifiers import fresh_copy, name_of
from pulib.inputs.features import non_empty_columns, take
from pulib.solvers.em import lbfgs
from pulib.solvers.newton import minimise

# Turns a gradient for the logits into the penalised gradient for theta.
Backward: TypeAlias = Callable[[Array], Array]
NEWTON_COLUMNS = 40  # beyond this, Hessians cost more than they save
LBFGS_STEPS = 100  # at most, in one M-step
FLOOR = 1e-9  # for a classifier's probabilities


@dataclass(frozen=True)
class SelectColumns:
    """Takes the columns that a factor may use. None stands for all."""

    columns: Array | None = None

    def __call__(self, X: Table) -> Table:
        if self.columns is None:
            return X
        if len(self.columns) == 0:
            return np.empty((X.shape[0], 0))
        return take(X, self.columns, axis=1)


@dataclass(frozen=True)
class SelectNumbers(SelectColumns):
    """Takes them as an array, even if another factor needs X as a frame."""

    def __call__(self, X: Table) -> Matrix:
        X = super().__call__(X)
        return X.to_numpy() if hasattr(X, "iloc") else X


@dataclass
class VectorFactor:
    """Base class of the factors whose theta is a vector, with a ridge penalty.

    Of the `columns` that it may use, theta has weights only for those marked
    in `used`, which are the ones that have entries in the training rows.
    """

    X: Matrix
    reg: float
    columns: Array | None = None
    used: Any = None
    differentiable = True

    def inputs(self) -> Matrix:
        """Return the columns of X that theta has weights for."""
        X = SelectNumbers(self.columns)(self.X)
        if self.used is None:  # a copy for other rows keeps the same `used`
            self.used = non_empty_columns(X)
        return X if self.used.all() else X[:, self.used]

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        raise NotImplementedError

    def logits(self, theta: Array) -> Array:
        return self.forward(theta)[0]

    def penalty(self, theta: Array) -> float:
        return ridge(theta, self.reg)

    def descend(self, theta: Array, risk: WeightedRisk, tol: float) -> Array:
        """Take the M-step by L-BFGS."""

        def objective(theta: Array) -> tuple[float, Array]:
            g, backward = self.forward(theta)
            J = risk.value(g) + self.penalty(theta)
            return J, backward(risk.gradient(g))

        return lbfgs(objective, theta, tol, LBFGS_STEPS)[0]


@dataclass
class LinearFactor(VectorFactor):
    """Logistic regression. theta has the weights, and then the intercept."""

    tolerance = 1e-8

    def __post_init__(self) -> None:
        self.Phi = with_constant(self.inputs())

    def initial(self, rng: Rng) -> Array:
        return np.zeros(self.Phi.shape[1])

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        def backward(dg: Array) -> Array:
            return self.Phi.T @ dg + ridge_gradient(theta, self.reg)

        return self.Phi @ theta, backward

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        if len(theta) <= NEWTON_COLUMNS:
            return minimise(self.Phi, risk, self.reg, theta).b
        return self.descend(theta, risk, self.tolerance / 100)

    def parameters(self, theta: Array) -> Array:
        """Return theta for the estimator to show."""
        return with_zeros(theta, self.used)

    def score_function(self, theta: Array) -> ScoreFunction:
        """Return what gives this factor's logits for any rows."""
        b = self.parameters(theta)
        score = LinearScore(b[None, :-1], b[-1])
        return Composed(SelectNumbers(self.columns), score)


@dataclass
class NetworkFactor(VectorFactor):
    """The network, with the same penalty on all but its intercept."""

    n_hidden: int = 16
    tolerance = 1e-6

    def __post_init__(self) -> None:
        self.Z = self.inputs()
        n_rows, n_columns = self.Z.shape
        # Hidden units for every row, and L-BFGS's memory of the weights.
        for_each_unit = 4 * n_rows + 60 * n_columns + len(self.used)
        check_memory(for_each_unit * self.n_hidden, "n_hidden")
        self.network = Network(n_columns, self.n_hidden)

    def initial(self, rng: Rng) -> Array:
        return self.network.initial(rng)

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        g, hidden = self.network.forward(theta, self.Z)

        def backward(dg: Array) -> Array:
            of_risk = self.network.backward(theta, self.Z, hidden, dg)
            return of_risk + ridge_gradient(theta, self.reg)

        return g, backward

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        return self.descend(theta, risk, self.tolerance)

    def parameters(self, theta: Array) -> Array:
        return with_zeros(theta, self.used, self.n_hidden)

    def score_function(self, theta: Array) -> ScoreFunction:
        score = NetworkScore(self.parameters(theta), self.n_hidden)
        return Composed(SelectNumbers(self.columns), score)


@dataclass
class ExternalFactor:
    """The user's classifier or score model. theta is a fitted clone of it."""

    X: Table
    model: Any
    columns: Array | None = None
    differentiable = False
    tolerance = 1e-5

    def __post_init__(self) -> None:
        self.Z = SelectColumns(self.columns)(self.X)

    def initial(self, rng: Rng) -> BaseEstimator:
        return fresh_copy(self.model, rng, "predict_proba", "sample_weight")

    def logits(self, theta: BaseEstimator) -> Array:
        return ExternalScore(theta, FLOOR).decision_function(self.Z)

    def penalty(self, theta: BaseEstimator) -> float:
        return 0.0  # it may have one, but we cannot know it

    def refit(self, theta: BaseEstimator, risk: WeightedRisk) -> BaseEstimator:
        return fit_to_risk(theta, self.Z, risk, total_weight=self.Z.shape[0])

    def parameters(self, theta: BaseEstimator) -> BaseEstimator:
        return theta

    def score_function(self, theta: BaseEstimator) -> ScoreFunction:
        score = ExternalScore(theta, FLOOR)
        return Composed(SelectColumns(self.columns), score)


@dataclass
class FixedFactor:
    """Logits that EM must leave as they are. theta is an empty vector."""

    fixed_logits: Array
    differentiable = True
    tolerance = 0.0

    def initial(self, rng: Rng | None = None) -> Array:
        return np.empty(0)

    def forward(self, theta: Array) -> tuple[Array, Backward]:
        return self.fixed_logits, lambda dg: np.empty(0)

    def logits(self, theta: Array) -> Array:
        return self.fixed_logits

    def penalty(self, theta: Array) -> float:
        return 0.0

    def refit(self, theta: Array, risk: WeightedRisk) -> Array:
        return theta


def make_factor(
    model: Any, X: Table, columns: Array | None, reg: float, n_hidden: int
) -> Any:
    """Return the factor for "linear", "mlp" or a model of the user's own.

    With no columns at all, any model is a constant.
    """
    is_constant = columns is not None and len(columns) == 0
    if is_constant or name_of(model) == "linear":
        return LinearFactor(X, reg, columns)
    if name_of(model) == "mlp":
        return NetworkFactor(X, reg, columns, n_hidden=int(n_hidden))
    return ExternalFactor(X, model, columns)


def on_other_rows(factors: list[Any], X: Table) -> list[Any]:
    """Return the same factors for the rows X. They take the same thetas."""
    h, eta, *rho = factors
    new_h = replace(h, X=X)
    new_eta = new_h if eta is h else replace(eta, X=X)
    return [new_h, new_eta, *(replace(factor, X=X) for factor in rho)]
