"""Design matrices Phi, whole or a block of rows at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from pulib.core.types import Array, Matrix

__all__ = ["with_constant"]

BLOCK_ENTRIES = 2**18  # 2 MiB, which stays in the processor's cache


def with_constant(X: Matrix) -> Matrix:
    """Return X with a last column of ones; sparse stays sparse."""
    if sparse.issparse(X):
        return sparse.hstack([X, np.ones((X.shape[0], 1))], format="csr")
    n_rows, n_columns = np.shape(X)
    if n_rows * n_columns <= 32 * BLOCK_ENTRIES:
        return np.hstack([X, np.ones((n_rows, 1))])
    # Products with a tall matrix are faster if it is stored by columns.
    Phi = np.empty((n_rows, n_columns + 1), order="F")
    for rows in row_blocks(n_rows, 8 * n_columns):
        Phi[rows, :-1], Phi[rows, -1] = X[rows], 1
    return Phi


def row_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cut the rows into blocks that are cheap to hold densely."""
    size = max(256, BLOCK_ENTRIES // n_columns)
    return (slice(i, i + size) for i in range(0, n_rows, size))


def weighted_gram(Phi: Matrix, weights: Array) -> Array:
    """Return Phi' diag(weights) Phi; a negative weight counts as 0."""
    weights = weights.clip(min=0)
    if isinstance(Phi, BlockedDesign):
        return Phi.weighted_gram(weights)
    if sparse.issparse(Phi):
        return (Phi.T @ sparse.diags(weights) @ Phi).toarray()
    gram = np.zeros((Phi.shape[1], Phi.shape[1]))
    # Rows whose weight is all but zero would cost time and add nothing.
    needed = np.flatnonzero(weights > 1e-14 * weights.max())
    all_needed = len(needed) == len(weights)
    for block in row_blocks(len(needed), Phi.shape[1]):
        rows = block if all_needed else needed[block]  # a slice needs no copy
        scaled = Phi[rows] * np.sqrt(weights[rows, None])
        gram += scaled.T @ scaled
    return gram


class BlockedDesign(LinearOperator):
    """The matrix ``basis(X) @ T``, never held in memory at once.

    Each product with it computes ``basis`` anew, a block of rows at a time.
    """

    def __init__(
        self, X: Matrix, basis: Callable[[Matrix], Array], T: Array
    ) -> None:
        super().__init__(float, (X.shape[0], T.shape[1]))
        self.X, self.basis, self.transform = X, basis, T
        self._last: tuple[Array, Array] | None = None

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        for rows in row_blocks(self.shape[0], len(self.transform)):
            yield rows, self.basis(self.X[rows])

    def _matvec(self, b: Array) -> Array:
        # J, its gradient and its Hessian all ask for the same scores.
        if self._last is None or not np.array_equal(b, self._last[0]):
            a = self.transform @ b
            g = np.concatenate([B @ a for _, B in self._blocks()])
            self._last = b.copy(), g
        return self._last[1]

    def _rmatvec(self, v: Array) -> Array:
        total = sum(B.T @ v[rows] for rows, B in self._blocks())
        return self.transform.T @ total

    def weighted_gram(self, weights: Array) -> Array:
        """Return Phi' diag(weights) Phi, where Phi is this matrix."""
        # Transform first: afterwards, rounding errors would be magnified.
        grams = (
            weighted_gram(B @ self.transform, weights[rows])
            for rows, B in self._blocks()
        )
        return np.asarray(sum(grams))
