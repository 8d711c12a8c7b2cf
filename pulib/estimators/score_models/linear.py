"""The linear model: phi(x) = (x, 1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pulib.core.design import with_constant
from pulib.core.types import Array, Attributes, Matrix, Rng
from pulib.estimators.score_models.base import ScoreFunction, with_zeros
from pulib.estimators.score_models.basis import BasisModel
from pulib.inputs.features import non_empty_columns
from pulib.inputs.training_rows import Rows


@dataclass(frozen=True)
class LinearScore(ScoreFunction):
    """x @ coef_[0] + intercept_, in scikit-learn's shapes."""

    coef_: Array
    intercept_: float
    n_iter_: int = 0

    def decision_function(self, X: Matrix) -> Array:
        return X @ self.coef_[0] + self.intercept_

    @classmethod
    def attributes_of_members(cls, members: list[Self]) -> Attributes:
        """Describe the members' mean, since their median is not linear."""
        coef = np.mean([member.coef_ for member in members], axis=0)
        intercept = float(np.mean([member.intercept_ for member in members]))
        return cls(coef, intercept, members[0].n_iter_).attributes()


class LinearBasis:
    """The columns of X that have any entries. It has no width sigma."""

    def __init__(self, X: Matrix) -> None:
        self.used = non_empty_columns(X)
        self.size = int(self.used.sum())

    def precompute(self, X: Matrix) -> Matrix:
        return with_constant(X if self.used.all() else X[:, self.used])

    def designs(self, sigma: float, *precomputed: Matrix) -> list[Matrix]:
        return list(precomputed)

    def design(self, sigma: float, X: Matrix) -> Matrix:
        return self.precompute(X)

    def score_function(
        self, coefficients: dict[float, Array], n_iter: int
    ) -> LinearScore:
        (b,) = coefficients.values()
        b = with_zeros(b, self.used)
        return LinearScore(b[None, :-1], float(b[-1]), n_iter)


class LinearModel(BasisModel):
    """Linear scores, with a ridge penalty."""

    default_regs = 10.0 ** -np.arange(-1, 7)

    def make_basis(self, rows: Rows, rng: Rng) -> LinearBasis:
        return LinearBasis(rows.X)
