"""The features phi(x) of the linear and the kernel model.

``prepare`` does the work that all widths share, and ``designs`` builds
the design matrices for one width.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from pulib._types import Array, Matrix
from pulib.design import BlockedDesign, row_blocks, with_constant
from pulib.kernels import gaussian_basis, squared_distances, whitening

MAX_HELD_ENTRIES = 2**23  # a larger basis is recomputed in blocks


class LinearFeatures:
    """phi(x) = (x, 1)."""

    def prepare(self, X: Matrix) -> Matrix:
        return with_constant(X)

    def designs(self, sigma: float, *prepared: Matrix) -> list[Matrix]:
        return list(prepared)

    def whole_design(self, sigma: float, X: Matrix) -> Matrix:
        return with_constant(X)

    def coefficients(self, sigma: float, b: Array) -> Array:
        return b


@dataclass
class KernelFeatures:
    """phi(x) = (Gaussian bumps around the centres, 1)."""

    centres: Matrix
    whiten: bool

    @cached_property
    def between_centres(self) -> Array:
        D = squared_distances(self.centres, self.centres)
        np.fill_diagonal(D, 0.0)
        return D

    def prepare(self, X: Matrix) -> Array:
        return squared_distances(X, self.centres)

    def designs(self, sigma: float, *prepared: Array) -> list[Matrix]:
        W = self._mixing(sigma)
        return [with_constant(gaussian_basis(D, sigma) @ W) for D in prepared]

    def whole_design(self, sigma: float, X: Matrix) -> Matrix:
        if X.shape[0] * self.centres.shape[0] <= MAX_HELD_ENTRIES:
            return self.designs(sigma, self.prepare(X))[0]
        return BlockedDesign(
            X,
            lambda x: with_constant(gaussian_basis(self.prepare(x), sigma)),
            block_diag(self._mixing(sigma), 1.0),
        )

    def coefficients(self, sigma: float, b: Array) -> Array:
        """Return the heights of the plain bumps, then the intercept."""
        return np.append(self._mixing(sigma) @ b[:-1], b[-1])

    def _mixing(self, sigma: float) -> Array:
        K = gaussian_basis(self.between_centres, sigma)
        return whitening(K) if self.whiten else np.eye(len(K))


Features = LinearFeatures | KernelFeatures


def kernel_scores(
    X: Matrix, centres: Matrix, widths: Array, heights: Array
) -> Array:
    """Sum bumps of several widths, with a row of heights for each."""
    g = np.zeros(X.shape[0])
    for rows in row_blocks(len(g), centres.shape[0]):
        D = squared_distances(X[rows], centres)
        for sigma, height in zip(widths, heights, strict=True):
            g[rows] += gaussian_basis(D, sigma) @ height
    return g
