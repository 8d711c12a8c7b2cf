"""Recognise a training row by its values, however they have been rounded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from pulib.core.types import Array, Matrix, Table
from pulib.estimators.score_models.base import Fit
from pulib.inputs.features import BLANK, distinct, row_keys, spans, stand_in
from pulib.inputs.scaling import Scaling, fit_scaling
from pulib.inputs.training_rows import Rows

N_DIRECTIONS = 8
# The most and the least rounding that is forgiven, as shares of a column's
# range: about that of float16, and of float32.
COARSEST, FINEST = 2.0**-10, 2.0**-22


@dataclass(frozen=True)
class Memory(Fit):
    """Gives the training rows their held-out scores `g`, and other rows NaN.

    A row is known by its mark: a few random projections of its numbers,
    which may be off by `radius`, and a hash of its other cells, which may not.
    """

    categories: Sequence[int]
    scaling: Scaling | None
    spans: Array
    marks: Array
    g: Array
    radius: float

    @staticmethod
    def of(rows: Rows, g: Array, categories: Sequence[int] = ()) -> "Memory":
        X, others = _parted(rows.X, categories)
        scaling = None if sparse.issparse(X) else fit_scaling(X, rows.U)
        X = _levelled(X, scaling)
        ranges, size = spans(X), np.sqrt(1 + (X != 0).sum() / len(rows))
        marks = _marks(X, ranges, others)
        cells = np.round(marks * (N_DIRECTIONS / FINEST))
        first, same = distinct(row_keys(cells))
        g = np.bincount(same, rows.weight * g) / np.bincount(same, rows.weight)
        memory = Memory(categories, scaling, ranges, marks[first], g, 0.0)
        # New rows come as near to these as these do to each other, and must
        # not be taken for them.
        some = memory.marks[:: 1 + len(first) // 2000]
        gaps = memory.tree.query(some, [2], 0, 2, 4 * size * COARSEST)[0]
        gap = np.quantile(gaps, 0.01, method="lower")
        radius = np.clip(gap / 4, size * FINEST, size * COARSEST)
        return replace(memory, radius=float(radius))

    def scores(self, X: Table) -> Array:
        X, others = _parted(X, self.categories)
        marks = _marks(_levelled(X, self.scaling), self.spans, others)
        at = self.tree.query(marks, distance_upper_bound=self.radius)[1]
        return np.append(self.g, np.nan)[at]  # a miss is one too far

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.marks)

    def __getstate__(self) -> dict[str, object]:
        return {k: v for k, v in vars(self).items() if k != "tree"}


def _parted(X: Table, categories: Sequence[int]) -> tuple[Matrix, Array]:
    """Return the numbers, with 0 for other cells, and a hash of those."""
    cells = stand_in(X)
    if sparse.issparse(cells):
        numbers, others = cells.copy(), cells.copy()
        other = ~np.isfinite(cells.data)
        numbers.data[other], others.data = 0, other * BLANK
    else:
        other = stand_in(X, text_as_blank=True) == BLANK
        other[:, categories] = True
        numbers, others = cells * ~other, cells * other
    return numbers, row_keys(others) >> 12  # what a float can hold


def _levelled(X: Matrix, scaling: Scaling | None) -> Matrix:
    """Keep a few huge values from squeezing the rest into one point."""
    if scaling is not None:
        X = scaling(X.toarray() if sparse.issparse(X) else X, copy=False)
    return X.arcsinh() if sparse.issparse(X) else np.arcsinh(X)


def _marks(X: Matrix, spans: Array, others: Array) -> Array:
    # This generator's stream never changes, so a pickle need not hold it.
    directions = np.random.RandomState(0).randn(len(spans), N_DIRECTIONS)
    directions /= np.sqrt(N_DIRECTIONS) * spans[:, None]
    return np.column_stack([np.nan_to_num(X @ directions), others])
