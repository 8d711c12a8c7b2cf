"""What all estimators share: checking, scaling and predicting."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from pulib._checks import (
    SAMPLINGS,
    check_aligned,
    check_choice,
    check_features,
    check_jobs,
    check_labels,
)
from pulib._types import Array, Column, Mask, Matrix, Table
from pulib.criteria import pu_auc
from pulib.design import row_blocks
from pulib.samples import sample_weights

_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep NumPy's and SciPy's thread pools from fighting.

    On many small products they can, and a fit then takes 20 times as long.
    """
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


def standardisation(X: Matrix, population: Mask) -> tuple[Array, Array]:
    """Return the mean and spread of each column in the population."""
    rows = X if population.all() else X[population]
    mean = rows.mean(axis=0)
    centred = (rows[block] - mean for block in row_blocks(*rows.shape))
    squares = sum(np.einsum("ij,ij->j", block, block) for block in centred)
    spread = np.sqrt(np.asarray(squares) / len(rows))
    # Summing n equal numbers leaves a rounding error that grows with n.
    noise = max(len(rows), 10) * np.finfo(float).eps * np.abs(mean)
    for j in np.flatnonzero(spread <= noise):
        # A column that never varies teaches nothing, so it is ignored.
        spread[j] = X[:, j].std() if np.ptp(X[:, j]) > 0 else np.inf
    # Squares of such numbers overflow or vanish.
    for j in np.flatnonzero((spread == 0) | np.isinf(spread)):
        if np.ptp(X[:, j]) > 0:
            raise ValueError(
                f"Column {j} of X is too large or too small to standardise. "
                "Rescale it to lie within about 1e-150 to 1e150."
            )
    return mean, spread


def checked_table(X: Table, s: Column, sampling: str) -> tuple[Matrix, Mask]:
    """Check and scale a table for the tools that are not estimators."""
    scaler = PUClassifier()
    scaler.scale = True
    return scaler._prepare(X, s, sampling)


class PUClassifier(ClassifierMixin, BaseEstimator):
    """Base of the estimators. Subclasses define ``decision_function``.

    Subclasses are dataclasses, so that each argument is written once.
    """

    scale: bool

    def _prepare(
        self, X: Table, s: Column, sampling: str = "single-sample"
    ) -> tuple[Matrix, Mask]:
        """Check the training data; return scaled X and the labelled rows."""
        check_choice("scale", self.scale, (True, False))
        check_choice("sampling", sampling, SAMPLINGS)
        check_choice(
            "progress", getattr(self, "progress", False), (True, False)
        )
        check_jobs(getattr(self, "n_jobs", None))
        check_aligned(X, s)
        X = check_features(X, self)
        labelled, self.classes_ = check_labels(s, X.shape[0])
        self.mean_ = self.spread_ = None
        if self.scale and not sparse.issparse(X):
            population = sample_weights(labelled, sampling)[1] > 0
            self.mean_, self.spread_ = standardisation(X, population)
        return self._scaled(X), labelled

    def _prepare_new(self, X: Table) -> Matrix:
        """Check new rows, and scale them as the training rows were."""
        check_is_fitted(self)
        return self._scaled(check_features(X, self, reset=False))

    def _scaled(self, X: Matrix) -> Matrix:
        if self.mean_ is None:
            return X
        if sparse.issparse(X):
            raise ValueError(
                "This model standardised dense features, which would make "
                "sparse X dense. Pass X.toarray(), or fit on sparse input."
            )
        X = X - self.mean_
        X /= self.spread_
        return X

    def fit(self, X: Table, s: Column) -> Any:
        """Fit to rows X, of which those with the greater s are labelled.

        If the fit fails, the estimator stays as it was.
        """
        before = dict(vars(self))
        try:
            for name in before:
                if name.endswith("_") and not name.startswith("_"):
                    delattr(self, name)
            with one_blas_thread():
                self._fit(X, s)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Table, s: Column) -> None:
        raise NotImplementedError

    def decision_function(self, X: Table) -> Array:
        """Return a score for each row: above 0 means positive."""
        raise NotImplementedError

    def predict(self, X: Table) -> Array:
        """Predict the true class y, in the two values of `s`."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(self, X: Table, s: Column) -> float:
        """Return the AUC of labelled rows against the population.

        Accuracy against `s` would reward missing hidden positives.
        """
        return pu_auc(*self._held_out(X, s))

    def _held_out(self, X: Table, s: Column) -> tuple[Array, Array, Array]:
        """Return the scores of held-out rows, with their P and U."""
        check_aligned(X, s)
        g = self.decision_function(X)
        labelled = check_labels(s, len(g))[0]
        sampling = getattr(self, "sampling", "single-sample")
        return g, *sample_weights(labelled, sampling)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # predict aims at y, so its accuracy against s is meant to be poor.
        tags.classifier_tags.poor_score = True
        tags.input_tags.sparse = True
        return tags


def two_columns(p: Array) -> Array:
    """Return p(y=1 | x) in the shape of ``predict_proba``."""
    return np.column_stack([1 - p, p])
