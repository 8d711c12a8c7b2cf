"""The two samples, P and U, as weights over one table's rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pulib._types import Array, Mask, Matrix

__all__ = ["Sample", "sample_weights"]


def sample_weights(
    s: Array, sampling: str = "single-sample"
) -> tuple[Array, Array]:
    """Return P and U: weights on the rows, each summing to 1.

    P averages over the labelled rows (the greater value of `s`),
    and U over the rows that stand for the population.
    """
    labelled = np.asarray(s) == np.max(s)
    if sampling == "single-sample":
        population = np.ones_like(labelled)
    elif sampling == "case-control":
        population = ~labelled
    else:
        raise ValueError(f"Unknown sampling {sampling!r}.")
    return labelled / labelled.sum(), population / population.sum()


def labelled_share(P: Array, U: Array) -> float:
    """Return the weight that a single sample's U gives its labels."""
    return float(np.min(U[P > 0] / P[P > 0]))


class Sample(NamedTuple):
    """Rows with their weights in the two samples."""

    X: Matrix
    P: Array
    U: Array

    def take(self, rows: Array) -> "Sample":
        """Keep some rows, with weights that sum to 1 again."""
        P, U = self.P[rows], self.U[rows]
        return Sample(self.X[rows], P / P.sum(), U / U.sum())


def draw_by_label(
    labelled: Mask, limit: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw at most `limit` labelled and `limit` unlabeled rows.

    Return them in order, with how many rows each one stands for.
    """
    stands_for = np.zeros(len(labelled))
    for rows in np.flatnonzero(labelled), np.flatnonzero(~labelled):
        kept = rows
        if len(rows) > limit:
            kept = rng.choice(rows, limit, replace=False)
        stands_for[kept] = len(rows) / len(kept)
    kept = np.flatnonzero(stands_for)
    return kept, stands_for[kept]


def subsample(data: Sample, limit: int, rng: np.random.Generator) -> Sample:
    """Thin a large sample, reweighted so that it stays unbiased."""
    rows, stands_for = draw_by_label(data.P > 0, limit, rng)
    P, U = data.P[rows] * stands_for, data.U[rows] * stands_for
    return Sample(data.X[rows], P / P.sum(), U / U.sum())


def merge_copies(data: Sample) -> Sample:
    """Merge equal rows into one that carries all their weight.

    Every risk is unchanged, and no row can then be in training while
    its copy is held out.
    """
    seen: dict[bytes, int] = {}
    # The population first, so that both samplings give one order.
    order = np.argsort(data.U == 0, kind="stable")
    group = np.array(
        [seen.setdefault(_row_bytes(data.X, i), len(seen)) for i in order]
    )
    first = order[np.unique(group, return_index=True)[1]]
    P, U = (np.bincount(group, w[order]) for w in (data.P, data.U))
    return Sample(data.X[first], P, U)


def for_splitting(data: Sample, n_folds: int) -> Sample:
    """Merge copies, unless too few distinct rows would be left."""
    merged = merge_copies(data)
    n_labelled = np.count_nonzero(merged.P)
    fewest = min(n_labelled, len(merged.P) - n_labelled)
    return merged if fewest >= 3 * n_folds else data


def _row_bytes(X: Matrix, i: int) -> bytes:
    if sparse.issparse(X):
        entries = slice(X.indptr[i], X.indptr[i + 1])
        return X.indices[entries].tobytes() + X.data[entries].tobytes()
    return X[i].tobytes()
