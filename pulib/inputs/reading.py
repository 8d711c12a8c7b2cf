"""From what users pass to ``fit`` to training rows, and to new rows later."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from pulib.core.types import Array, Column, Table
from pulib.inputs import labels, splitting, training_rows
from pulib.inputs.arguments import SAMPLINGS, check_choice
from pulib.inputs.classifiers import has_fit_risk, needs_scaling
from pulib.inputs.features import as_it_came, as_numbers
from pulib.inputs.scaling import Scaling, check_sparse_tails, fit_scaling
from pulib.inputs.training_rows import Rows


@dataclass(frozen=True)
class Reader:
    """Prepares X for a model, in the same way at ``fit`` and ever after.

    Attributes
    ----------
    numbers : bool
        Whether the model needs finite numbers, or takes X as it came.
    names : bool
        Whether numbers that came in a pandas frame go back into one.
    scaling : Scaling or None
        How the numbers are standardised, once that has been measured.
    """

    numbers: bool = True
    names: bool = False
    scaling: Scaling | None = None

    def check(self, X: Table, estimator: BaseEstimator, reset: bool) -> Table:
        """Check X. With `reset`, record its columns on the estimator."""
        convert = as_numbers if self.numbers else as_it_came
        return convert(X, estimator, reset)

    def finish(self, X: Table, given: Table, copy: bool = True) -> Table:
        """Standardise a checked X. `given` is X as the user passed it."""
        if self.scaling is not None:
            X = self.scaling(X, copy)
        if self.names and hasattr(given, "iloc") and not sparse.issparse(X):
            return type(given)(X, columns=given.columns)
        return X


def reader_for(*models: object, scale: bool) -> Reader:
    """Return the reader that suits some models, or their names.

    A classifier gets X as it came, unless it needs standardised numbers, or
    has to share X with a model that does.
    """
    classifiers = [
        model
        for model in models
        if not (isinstance(model, str) or has_fit_risk(model))
    ]
    numbers = len(classifiers) < len(models)  # all other models need numbers
    if scale and any(map(needs_scaling, classifiers)):
        numbers = True
    return Reader(numbers, names=numbers and bool(classifiers))


class TrainingData(NamedTuple):
    """What :func:`read` makes of the arguments of ``fit``.

    Attributes
    ----------
    rows : Rows
        The checked rows: sorted, with equal ones merged, and standardised.
    reader : Reader
        Prepares new rows in the same way.
    classes : array
        The two values of the labels; the second means labelled.
    position : array
        Where each of the user's rows is in `rows`, or -1 if its weight is 0.
    """

    rows: Rows
    reader: Reader
    classes: Array
    position: Array


def read(
    X: Table,
    s: Column,
    sample_weight: Column = None,
    groups: Column = None,
    *,
    reader: Reader | None = None,
    estimator: BaseEstimator | None = None,
    sampling: str = "single-sample",
    scale: bool = True,
    cv: splitting.CV = splitting.DEFAULT_FOLDS,
) -> TrainingData:
    """Check the user's data, and return them ready to train on."""
    reader = reader or Reader()
    check_choice("sampling", sampling, SAMPLINGS)
    labels.check_aligned(X=X, s=s, sample_weight=sample_weight, groups=groups)
    features = reader.check(X, estimator, reset=True)
    n_rows = features.shape[0]
    labelled, classes = labels.check_labels(s, n_rows)
    weight = labels.check_weights(sample_weight, n_rows, labelled)
    groups = labels.check_groups(groups, n_rows)
    group = np.arange(n_rows) if groups is None else groups
    rows = Rows(labelled, weight, group, sampling, X=features)
    rows = splitting.with_user_splits(rows, cv, groups)

    has_weight = np.flatnonzero(weight)
    if len(has_weight) < n_rows:
        rows = rows.take(has_weight)
    position = np.full(n_rows, -1)
    rows, new_position = _group_and_merge(rows, groups is not None)
    position[has_weight] = new_position

    if reader.numbers and scale:
        if sparse.issparse(rows.X):
            check_sparse_tails(rows.X)
        else:
            reader = replace(reader, scaling=fit_scaling(rows.X, rows.U))
    rows = rows.with_features(reader.finish(rows.X, X, copy=False))
    return TrainingData(rows, reader, classes, position)


def _group_and_merge(rows: Rows, has_groups: bool) -> tuple[Rows, Array]:
    """Give the rows their groups, and merge the equal ones.

    There are three cases. The user gave groups; or equal rows are copies, and
    form a group; or they are different cases that happen to be equal.

    Return the new rows, and the new position of each old one.
    """
    ids = training_rows.row_ids(rows.X)
    if has_groups:
        rows = splitting.with_whole_groups(rows, force=True)
        return training_rows.merge_equal_rows(rows, ids)
    are_copies = training_rows.equal_rows_are_copies(rows, ids)
    rows = replace(rows, group=ids)
    if are_copies:
        rows = splitting.with_whole_groups(rows, force=False)
        return training_rows.merge_equal_rows(rows, ids)
    # Equal rows are different cases, which must be free to go to different
    # folds. Merging them first makes a weight equal to repeating the row.
    lightest = rows.weight.min()
    rows, merged_at = training_rows.merge_equal_rows(rows, ids)
    rows, first_piece = training_rows.divide_rows(rows, min(1, lightest))
    return rows, first_piece[merged_at]
