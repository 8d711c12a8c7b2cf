"""The linear model: phi(x) = (x, 1)."""

from dataclasses import dataclass, replace

import numpy as np

from pulib.core.design import with_constant
from pulib.core.types import Array, Matrix, Rng
from pulib.estimators.score_models.base import Fit, used_columns, widened
from pulib.estimators.score_models.basis import Basis
from pulib.inputs.training_rows import Rows


@dataclass(frozen=True)
class LinearFit(Fit):
    coef_: Array
    intercept_: float
    n_iter_: int = 0

    def scores(self, X: Matrix) -> Array:
        return X @ self.coef_[0] + self.intercept_

    def like(self, folds: list["LinearFit"]) -> Fit:
        coef = np.mean([fit.coef_ for fit in folds], axis=0)
        intercept = float(np.mean([fit.intercept_ for fit in folds]))
        return replace(self, coef_=coef, intercept_=intercept)


class LinearFeatures:
    """The columns that hold anything: empty ones would only cost time."""

    sigmas = np.array([np.nan])

    def __init__(self, X: Matrix) -> None:
        self.used = used_columns(X)
        self.size = self.used.sum()

    def covering(self, X: Matrix) -> "LinearFeatures":
        return LinearFeatures(X)

    def prepare(self, X: Matrix) -> Matrix:
        return with_constant(X if self.used.all() else X[:, self.used])

    def designs(self, sigma: float, *prepared: Matrix) -> list[Matrix]:
        return list(prepared)

    def whole_design(self, sigma: float, X: Matrix) -> Matrix:
        return self.prepare(X)

    def freeze(self, solutions: dict[float, Array]) -> LinearFit:
        b = widened(solutions.popitem()[1], self.used)
        return LinearFit(b[None, :-1], float(b[-1]))


class LinearModel(Basis):
    name = "linear"
    default_regs = 10.0 ** -np.arange(-1, 7)

    def features(self, rows: Rows, rng: Rng) -> LinearFeatures:
        return LinearFeatures(rows.X)
