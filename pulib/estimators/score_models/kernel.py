"""The kernel model: phi(x) = (Gaussian bumps around the centres, 1)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from pulib.core.design import BlockedDesign, row_blocks, with_constant
from pulib.core.kernels import (
    gaussian_basis,
    median_distance,
    squared_distances,
    whitening,
)
from pulib.core.types import Array, Attributes, Grid, Matrix, Rng
from pulib.estimators.score_models.base import SEARCH_ROWS, ScoreFunction
from pulib.estimators.score_models.basis import BasisModel
from pulib.inputs.arguments import check_grid, check_memory
from pulib.inputs.splitting import n_splits
from pulib.inputs.training_rows import Rows

WIDTHS = 2.0 ** np.arange(2, -3, -1)  # times the median distance
MAX_HELD_ENTRIES = 2**23  # a larger design is recomputed in blocks


@dataclass(frozen=True)
class KernelScore(ScoreFunction):
    """A sum of bumps. `coef_` has a row of heights for each of `widths_`."""

    coef_: Array
    intercept_: float
    centres_: Matrix
    widths_: Array
    n_iter_: int = 0

    def decision_function(self, X: Matrix) -> Array:
        g = np.full(X.shape[0], self.intercept_)
        for rows in row_blocks(len(g), self.centres_.shape[0]):
            D = squared_distances(X[rows], self.centres_)
            for sigma, heights in zip(self.widths_, self.coef_, strict=True):
                g[rows] += gaussian_basis(D, sigma) @ heights
        return g

    @classmethod
    def attributes_of_members(cls, members: list[Self]) -> Attributes:
        """Describe the members' mean, which has the bumps of them all."""
        first = members[0]
        stack = sparse.vstack if sparse.issparse(first.centres_) else np.vstack
        centres = stack([member.centres_ for member in members])
        coef = np.hstack([member.coef_ for member in members]) / len(members)
        intercept = float(np.mean([member.intercept_ for member in members]))
        mean = cls(coef, intercept, centres, first.widths_, first.n_iter_)
        return mean.attributes()


class KernelBasis:
    """Gaussian bumps around some centres, whitened if asked."""

    def __init__(self, centres: Matrix, whiten: bool) -> None:
        self.centres = centres
        self.whiten = whiten
        self.size = centres.shape[0]
        self.between_centres = squared_distances(centres, centres)
        np.fill_diagonal(self.between_centres, 0.0)

    def median_distance(self) -> float:
        """Return the median distance between the centres."""
        return median_distance(self.between_centres)

    def precompute(self, X: Matrix) -> Array:
        return squared_distances(X, self.centres)

    def designs(self, sigma: float, *precomputed: Array) -> list[Matrix]:
        W = self._whitening(sigma)
        return [
            with_constant(gaussian_basis(D, sigma) @ W) for D in precomputed
        ]

    def design(self, sigma: float, X: Matrix) -> Matrix:
        if X.shape[0] * self.size <= MAX_HELD_ENTRIES:
            return self.designs(sigma, self.precompute(X))[0]

        def bumps(block: Matrix) -> Array:
            return with_constant(gaussian_basis(self.precompute(block), sigma))

        return BlockedDesign(X, bumps, block_diag(self._whitening(sigma), 1.0))

    def score_function(
        self, coefficients: dict[float, Array], n_iter: int
    ) -> KernelScore:
        widths = np.array(list(coefficients))
        heights = np.array(
            [
                self._whitening(sigma) @ b[:-1]
                for sigma, b in coefficients.items()
            ]
        )
        intercept = float(sum(b[-1] for b in coefficients.values()))
        return KernelScore(heights, intercept, self.centres, widths, n_iter)

    def _whitening(self, sigma: float) -> Array:
        """Return the matrix that maps coefficients to the bumps' heights."""
        if not self.whiten:
            return np.eye(self.size)
        return whitening(gaussian_basis(self.between_centres, sigma))


@dataclass(kw_only=True)
class KernelModel(BasisModel):
    """Sums of Gaussian bumps, whose centres are random training rows."""

    default_regs = 10.0 ** -np.arange(1, 8)
    sigma: Grid = "auto"
    n_centres: int = 200
    whiten: bool = True

    def make_basis(self, rows: Rows, rng: Rng) -> KernelBasis:
        self._check_memory(rows)
        # `inputs.reading.read` has sorted the rows, so equal ones lie side by
        # side. One bump serves them all.
        n_changed_cells = np.ravel((rows.X[1:] != rows.X[:-1]).sum(axis=1))
        distinct = np.flatnonzero(np.append(True, n_changed_cells > 0))
        centres = rows.X[rng.permutation(distinct)[: self.n_centres]]
        return KernelBasis(centres, self.whiten)

    def candidate_widths(self, basis: Any) -> Array:
        given = check_grid("sigma", self.sigma)
        return WIDTHS * basis.median_distance() if given is None else given

    def _check_memory(self, rows: Rows) -> None:
        """A search holds the distances and the design of every fold."""
        n_rows = min(len(rows), 2 * SEARCH_ROWS)
        n_centres = float(min(self.n_centres, len(rows)))
        n_matrices = 2 * n_splits(rows, self.cv) + 3
        size = n_matrices * n_centres * (n_rows + n_centres)
        check_memory(size, "n_centres or cv")
