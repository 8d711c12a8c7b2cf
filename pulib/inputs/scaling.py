"""Standardise dense columns, after drawing in their heavy tails."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from pulib.core.design import row_blocks
from pulib.core.types import Array, Matrix
from pulib.doubts import doubt

# A tail is heavy if the standard deviation is this many times the median
# distance from the median. A normal column has 1.5, an exponential one 2.
HEAVY = 4
MEDIAN_ROWS = 2000
Tails = dict[int, tuple[float, float]]


@dataclass(frozen=True)
class Scaling:
    """z = (x - mean) / spread, for each column.

    `tails` maps a heavy-tailed column to its median m and a reach r. There,
    m + r asinh((x - m) / r) replaces x first: like x near m, and like its
    logarithm far away. Otherwise a few rows would set the spread, and squeeze
    all the rest into one point.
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
        X = _drawn_in(X.copy() if copy else X, self.tails)
        X -= self.mean
        X /= self.spread
        return X


def fit_scaling(X: Array, U: Array) -> Scaling:
    """Measure the columns in the population, whose weights are U."""
    mean, spread = _moments(X, U, {})
    some = X[np.flatnonzero(U)[:: 1 + np.count_nonzero(U) // MEDIAN_ROWS]]
    middle = np.median(some, axis=0)
    away = np.sort(np.abs(some - middle), axis=0)
    # Rows at the median do not count, or every sparse column would be heavy.
    n_at = np.sum(away <= 1e-6 * away[len(away) * 99 // 100], axis=0)
    reach = away[(n_at + len(away) - 1) // 2, np.arange(X.shape[1])]
    heavy = np.flatnonzero((reach > 0) & (spread > HEAVY * reach))
    tails = {int(j): (float(middle[j]), float(reach[j])) for j in heavy}
    if tails:
        mean, spread = _moments(X, U, tails)
    return Scaling(mean, spread, tails)


def check_sparse_tails(X: Matrix) -> None:
    """Doubt the heavy tails of sparse input, which is left as it is."""
    sizes = np.abs(X.data[X.data != 0])
    if sizes.size and sizes.std() > HEAVY**2 * np.median(sizes):
        doubt(
            "heavy-tails",
            "A few huge values dominate this sparse X, which is not scaled. "
            "Take X.log1p(), use MaxAbsScaler, or pass scale=False to go on.",
        )


def _drawn_in(X: Array, tails: Tails) -> Array:
    for j, (middle, reach) in tails.items():
        X[:, j] = middle + reach * np.arcsinh((X[:, j] - middle) / reach)
    return X


@np.errstate(over="ignore", invalid="ignore")
def _moments(X: Array, U: Array, tails: Tails) -> tuple[Array, Array]:
    X = _drawn_in(X.copy(), tails) if tails else X
    mean, blocks = U @ X, row_blocks(*X.shape)
    spread = np.sqrt(sum(U[i] @ (X[i] - mean) ** 2 for i in blocks))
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
            spread[j] = X[:, j].std()  # it may vary among the labelled rows
    return mean, spread
