"""From what users pass to rows for a model, at fit and ever after."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from pulib.core.types import Array, Column, Table
from pulib.inputs import splitting
from pulib.inputs.arguments import SAMPLINGS, check_choice
from pulib.inputs.features import as_it_came, as_numbers
from pulib.inputs.labels import (
    check_aligned,
    check_groups,
    check_labels,
    check_weights,
)
from pulib.inputs.scaling import Scaling, check_sparse_tails, fit_scaling
from pulib.inputs.training_rows import Rows, grouped, merged


@dataclass(frozen=True)
class Reader:
    """The input that a model asks for: `numbers`, or the table as it came.

    With `names`, numbers that came in a pandas frame go back into one.
    """

    numbers: bool = True
    names: bool = False
    scaling: Scaling | None = None

    def check(self, X: Table, estimator: BaseEstimator, reset: bool) -> Table:
        read = as_numbers if self.numbers else as_it_came
        return read(X, estimator, reset)

    def finish(self, X: Table, given: Table, copy: bool = True) -> Table:
        X = X if self.scaling is None else self.scaling(X, copy)
        if self.names and hasattr(given, "iloc") and not sparse.issparse(X):
            return type(given)(X, columns=given.columns)
        return X


NUMBERS = Reader()


def read(
    X: Table,
    s: Column,
    sample_weight: Column = None,
    groups: Column = None,
    *,
    reader: Reader = NUMBERS,
    estimator: BaseEstimator | None = None,
    sampling: str = "single-sample",
    scale: bool = True,
    cv: splitting.CV = splitting.DEFAULT_FOLDS,
) -> tuple[Rows, Reader, Array]:
    """Return the training rows, the reader of new ones, and s's values."""
    check_choice("sampling", sampling, SAMPLINGS)
    check_aligned(X=X, s=s, sample_weight=sample_weight, groups=groups)
    table = reader.check(X, estimator, reset=True)
    n = table.shape[0]
    labelled, classes = check_labels(s, n)
    weight = check_weights(sample_weight, labelled)
    groups = check_groups(groups, n)
    rows = Rows(labelled, weight, np.arange(n), sampling, X=table)
    rows = splitting.with_splitter(rows, cv, groups)
    if len(kept := np.flatnonzero(weight)) < n:
        rows = rows.take(kept)
        groups = None if groups is None else groups[kept]
    rows, pattern, independent = grouped(rows, groups)
    if not independent:
        rows = splitting.with_whole_groups(rows, strictly=groups is not None)
    rows = merged(rows, pattern, independent=independent)
    if reader.numbers and scale and not sparse.issparse(table):
        reader = replace(reader, scaling=fit_scaling(rows.X, rows.U))
    elif reader.numbers and scale:
        check_sparse_tails(rows.X)
    rows = replace(rows, X=reader.finish(rows.X, X, copy=False))
    return rows, reader, classes
