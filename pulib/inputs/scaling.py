"""Standardise dense columns, after compressing their heavy tails."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from pulib.core.design import row_blocks
from pulib.core.types import Array, Matrix
from pulib.doubts import doubt

# A tail is heavy if the standard deviation is this many times the median
# distance from the median. A normal column has 1.5, an exponential one 2.
HEAVY = 4
MEDIAN_ROWS = 2000  # enough to estimate a median from
Tails = dict[int, tuple[float, float]]


@dataclass(frozen=True)
class Scaling:
    """z = (x - mean) / spread, for each column.

    `tails` maps a heavy-tailed column to its median m and its median
    distance r from m. In such a column, x is first replaced by
    m + r asinh((x - m) / r), which is like x near m, and like its logarithm
    far away. Otherwise a few rows would set the spread, and squeeze all the
    rest into one point.
    """

    mean: Array
    spread: Array
    tails: Tails = field(default_factory=dict)

    def __call__(self, X: Matrix, copy: bool = True) -> Array:
        if sparse.issparse(X):
            raise ValueError(
                "This model standardised dense features, which would make "
                "sparse X dense. Pass X.toarray(), or fit on sparse input."
            )
        X = _compress_tails(X.copy() if copy else X, self.tails)
        X -= self.mean
        X /= self.spread
        return X


def fit_scaling(X: Array, U: Array) -> Scaling:
    """Measure the columns in the population, whose weights are U."""
    mean, spread = _moments(X, U)
    population = np.flatnonzero(U)
    sample = X[population[:: 1 + len(population) // MEDIAN_ROWS]]
    median = np.median(sample, axis=0)
    distance = _median_distance(sample, median)
    heavy = np.flatnonzero((distance > 0) & (spread > HEAVY * distance))
    tails = {int(j): (float(median[j]), float(distance[j])) for j in heavy}
    if tails:
        mean, spread = _moments(_compress_tails(X.copy(), tails), U)
    return Scaling(mean, spread, tails)


def _median_distance(X: Array, median: Array) -> Array:
    """Return each column's median distance from its median.

    Rows that lie at the median do not count. If they did, every column that
    is mostly zeros would seem to have a heavy tail.
    """
    n_rows, n_columns = X.shape
    distances = np.sort(np.abs(X - median), axis=0)
    rounding = 1e-6 * distances[n_rows * 99 // 100]
    n_at_median = np.sum(distances <= rounding, axis=0)
    middle_of_the_rest = (n_at_median + n_rows - 1) // 2
    return distances[middle_of_the_rest, np.arange(n_columns)]


def check_sparse_tails(X: Matrix) -> None:
    """Doubt the heavy tails of sparse input, which is left as it is."""
    sizes = np.abs(X.data[X.data != 0])
    # The limit is laxer than for a dense column, which harmless counts of
    # words would exceed.
    if sizes.size and sizes.std() > HEAVY**2 * np.median(sizes):
        doubt(
            "heavy-tails",
            "A few huge values dominate this sparse X, which is not scaled. "
            "Take X.log1p(), use MaxAbsScaler, or pass scale=False to go on.",
        )


def _compress_tails(X: Array, tails: Tails) -> Array:
    """Apply the asinh of `Scaling` to X, in place."""
    for j, (m, r) in tails.items():
        X[:, j] = m + r * np.arcsinh((X[:, j] - m) / r)
    return X


@np.errstate(over="ignore", invalid="ignore")
def _moments(X: Array, U: Array) -> tuple[Array, Array]:
    """Return each column's weighted mean and standard deviation."""
    mean = U @ X
    blocks = row_blocks(*X.shape)
    spread = np.sqrt(sum(U[i] @ (X[i] - mean) ** 2 for i in blocks))
    # Look closer at any column whose spread may be rounding, or an overflow.
    usual = (spread > np.maximum(1e-9 * abs(mean), 1e-150)) & (spread < 1e140)
    for j in np.flatnonzero(~usual):
        span = np.ptp(X[:, j])
        if span > 1e150 or 0 < span < 1e-150:  # squares overflow or vanish
            raise ValueError(
                f"Column {j} of X is too large or too small to standardise. "
                "Rescale it to lie within about 1e-150 to 1e150."
            )
        if span == 0:  # it teaches nothing, so it is ignored
            spread[j] = np.inf
        elif spread[j] <= 1e-12 * abs(mean[j]):
            # It is constant in the population, but not in the labelled rows.
            spread[j] = X[:, j].std()
    return mean, spread
