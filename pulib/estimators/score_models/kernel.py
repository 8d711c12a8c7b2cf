"""The kernel model: phi(x) = (Gaussian bumps around the centres, 1)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from pulib.core import kernels
from pulib.core.design import BlockedDesign, row_blocks, with_constant
from pulib.core.kernels import gaussian_basis, squared_distances
from pulib.core.types import Array, Grid, Matrix, Rng
from pulib.estimators.score_models.base import Fit
from pulib.estimators.score_models.basis import Basis
from pulib.inputs.arguments import check_grid, check_memory
from pulib.inputs.training_rows import Rows

WIDTHS = 2.0 ** np.arange(2, -3, -1)  # times the median distance
MAX_HELD_ENTRIES = 2**23  # a larger basis is recomputed in blocks


@dataclass(frozen=True)
class KernelFit(Fit):
    """Bumps of several widths, with a row of heights for each."""

    coef_: Array
    intercept_: float
    centres_: Matrix
    widths_: Array
    n_iter_: int = 0

    def scores(self, X: Matrix) -> Array:
        g = np.full(X.shape[0], self.intercept_)
        for rows in row_blocks(len(g), self.centres_.shape[0]):
            D = squared_distances(X[rows], self.centres_)
            for sigma, heights in zip(self.widths_, self.coef_, strict=True):
                g[rows] += gaussian_basis(D, sigma) @ heights
        return g

    def like(self, folds: list["KernelFit"]) -> Fit:
        """Return their mean, which has all their bumps."""
        stack = sparse.vstack if sparse.issparse(self.centres_) else np.vstack
        coef = np.hstack([fit.coef_ for fit in folds]) / len(folds)
        intercept = float(np.mean([fit.intercept_ for fit in folds]))
        centres = stack([fit.centres_ for fit in folds])
        return KernelFit(coef, intercept, centres, self.widths_, self.n_iter_)


class KernelFeatures:
    def __init__(self, centres: Matrix, whiten: bool, sigma: Grid = "auto"):
        self.centres, self.whiten = centres, whiten
        self.size = centres.shape[0]
        self.between_centres = squared_distances(centres, centres)
        np.fill_diagonal(self.between_centres, 0.0)
        self.median = kernels.median_distance(self.between_centres)
        given = check_grid("sigma", sigma)
        self.sigmas = WIDTHS * self.median if given is None else given

    def covering(self, X: Matrix) -> "KernelFeatures":
        return self

    def prepare(self, X: Matrix) -> Array:
        return squared_distances(X, self.centres)

    def designs(self, sigma: float, *prepared: Array) -> list[Matrix]:
        W = self._mixing(sigma)
        return [with_constant(gaussian_basis(D, sigma) @ W) for D in prepared]

    def whole_design(self, sigma: float, X: Matrix) -> Matrix:
        if X.shape[0] * self.size <= MAX_HELD_ENTRIES:
            return self.designs(sigma, self.prepare(X))[0]
        return BlockedDesign(
            X,
            lambda x: with_constant(gaussian_basis(self.prepare(x), sigma)),
            block_diag(self._mixing(sigma), 1.0),
        )

    def freeze(self, solutions: dict[float, Array]) -> KernelFit:
        heights = [self._mixing(s) @ b[:-1] for s, b in solutions.items()]
        intercept = float(sum(b[-1] for b in solutions.values()))
        widths = np.array(list(solutions))
        return KernelFit(np.array(heights), intercept, self.centres, widths)

    def _mixing(self, sigma: float) -> Array:
        K = gaussian_basis(self.between_centres, sigma)
        return kernels.whitening(K) if self.whiten else np.eye(len(K))


@dataclass
class Kernel(Basis):
    name = "kernel"
    default_regs = 10.0 ** -np.arange(1, 8)
    sigma: Grid = "auto"
    n_centres: int = 200
    whiten: bool = True

    def features(self, rows: Rows, rng: Rng) -> KernelFeatures:
        m = float(min(self.n_centres, len(rows)))
        size = m * (2 * rows.n_folds(self.cv) + 3) * (len(rows) + m)
        check_memory(size, "n_centres or cv")
        # Equal rows lie side by side, and one bump serves them all.
        differs = np.ravel((rows.X[1:] != rows.X[:-1]).sum(axis=1))
        distinct = np.flatnonzero(np.append(True, differs))
        centres = rows.X[rng.permutation(distinct)[: self.n_centres]]
        return KernelFeatures(centres, self.whiten, self.sigma)
