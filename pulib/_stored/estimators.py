"""The estimators, scores and scorers that 0.1.0 to 0.3.0 pickled.

An old estimator predicts exactly as it did. Most of its parts are today's
classes under their old names. The others are kept here, with no code for
fitting them. Those include the look-up by which 0.2.0 and 0.3.0 gave each
training row its held-out score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator

from pulib import metrics
from pulib.core.kernels import gaussian_basis, squared_distances
from pulib.core.types import Array, Attributes, Matrix, Table
from pulib.estimators.base import PUClassifier, predict_proba
from pulib.estimators.factor_models.factors import FLOOR, SelectColumns
from pulib.estimators.factor_models.trees import TreesScore
from pulib.estimators.score_models.base import ScoreFunction, cv_results
from pulib.estimators.score_models.external import ExternalScore
from pulib.estimators.score_models.kernel import KernelScore
from pulib.estimators.score_models.linear import LinearScore
from pulib.estimators.score_models.network import NetworkScore
from pulib.inputs import features
from pulib.inputs.reading import Reader
from pulib.inputs.scaling import Scaling
from pulib.tables.encoding import Preprocessor

# These have the same fields as before.
LinearFit = LinearScore
KernelFit = KernelScore
NetworkFit = NetworkScore
TreesFit = TreesScore
Encoding = Preprocessor


def upgrade(state: Attributes) -> Attributes:
    """Convert the attributes of an estimator from 0.3.0 or earlier.

    Those have no "_format". Any later format will need a step of its own here.
    """
    if "classes_" not in state:  # it was not fitted
        return state
    if "_reader" not in state:
        state |= _parts_of_first_release(state)
    state["_score_function"] = state.pop("_fitted")
    if "_others" in state:
        state["_other_factors"] = state.pop("_others")
    if state.get("cv_results_") is not None:
        state["cv_results_"] = _by_candidate(**state["cv_results_"])
    return state | {"n_members_": 1}


def _by_candidate(
    sigma: Array, reg: Array, score: Array, auc: Array
) -> dict[str, Any]:
    """Convert tables by sigma and reg, which kept only the folds' means."""
    sigmas = None if np.isnan(sigma).all() else sigma
    results = cv_results(sigmas, reg, score, auc)
    del results["split0_test_score"], results["std_test_score"]
    return results


def _parts_of_first_release(old: Attributes) -> Attributes:
    """Build the reader and the scores, which 0.1.0 kept as loose arrays."""
    scaling = None
    if old["mean_"] is not None:
        scaling = Scaling(old["mean_"], old["spread_"])
    new: Attributes = {
        "_reader": Reader(scaling=scaling),
        "diagnostics_": [],
        "tails_": None if scaling is None else {},
    }
    if "parameters_" in old:  # LBE or SAREM
        h, eta, *rho = old["parameters_"]
        new["_fitted"] = Rescaled(FactorFit(h), 1.0, old["offset_"])
        new["_others"] = [FactorFit(eta, old["propensity_columns_"])]
        for theta in rho:
            is_constant = len(theta) == 1
            columns = np.arange(0) if is_constant else None
            new["_others"].append(FactorFit(theta, columns))
        new |= {"stretch_": 1.0, "eta_offset_": 0.0}
    elif "estimator_" in old:
        new["_fitted"] = ClassifierFit([old["estimator_"]], floor=1e-16)
    elif "estimators_" in old:
        new["_fitted"] = ClassifierFit(old["estimators_"])
    elif "n_hidden_" in old:
        new["_fitted"] = NetworkScore(old["coef_"], old["n_hidden_"])
    elif "centres_" in old:
        new["_fitted"] = KernelScore(
            old["coef_"], old["intercept_"], old["centres_"], old["widths_"]
        )
    else:
        new["_fitted"] = LinearScore(old["coef_"], old["intercept_"])
    return new


class LabelModel(PUClassifier):
    """The ``estimator_`` inside an ElkanNoto of 0.1.0."""

    predict_proba = predict_proba


def _score(metric: str, propensity: Any, known: Any, *problem: Any) -> float:
    """The function inside a scorer of 0.1.0."""
    scorer = metrics.make_scorer(metric, propensity=propensity, **known)
    return scorer(*problem)


@dataclass(frozen=True)
class Rescaled(ScoreFunction):
    """Another score, stretched and shifted."""

    fit: ScoreFunction
    slope: float
    intercept: float

    def decision_function(self, X: Table) -> Array:
        return self.slope * self.fit.decision_function(X) + self.intercept


@dataclass(frozen=True)
class Encoded(ScoreFunction):
    """Another score, of encoded rows."""

    encoding: Callable[[Matrix], Matrix]
    fit: ScoreFunction

    def decision_function(self, X: Table) -> Array:
        return self.fit.decision_function(self.encoding(X))


@dataclass(frozen=True)
class ClassifierFit(ScoreFunction):
    """The mean log-odds of some classifiers."""

    estimators_: list[BaseEstimator]
    floor: float | None = None

    def decision_function(self, X: Table) -> Array:
        each = [ExternalScore(e, self.floor) for e in self.estimators_]
        return np.mean([score.decision_function(X) for score in each], axis=0)


@dataclass(frozen=True)
class FactorFit(ScoreFunction):
    """A factor of LBE. The length of a vector shows which model it is for."""

    parameters: Array | BaseEstimator
    columns: Array | None = None

    def decision_function(self, X: Table) -> Array:
        theta, X = self.parameters, SelectColumns(self.columns)(X)
        if not isinstance(theta, np.ndarray):
            return ExternalScore(theta, FLOOR).decision_function(X)
        if len(theta) == X.shape[1] + 1:
            return X @ theta[:-1] + theta[-1]
        n_hidden = (len(theta) - 1) // (X.shape[1] + 2)
        return NetworkScore(theta, n_hidden).decision_function(X)


@dataclass(frozen=True)
class Bumps(ScoreFunction):
    """The kernel ranker in the findings of 0.2.0."""

    centres: Matrix
    sigma: float
    line: ScoreFunction

    def decision_function(self, X: Matrix) -> Array:
        D = squared_distances(X, self.centres)
        return self.line.decision_function(gaussian_basis(D, self.sigma))


@dataclass(frozen=True)
class Remembering(ScoreFunction):
    """A score of 0.2.0, which knows its training rows by their hashes."""

    fit: ScoreFunction
    keys: Array
    held_out: Array

    def decision_function(self, X: Table) -> Array:
        keys = features.row_keys(_without_last_bits(_codes(X)))
        at = np.searchsorted(self.keys, keys) % len(self.keys)
        known = self.keys[at] == keys
        return np.where(
            known, self.held_out[at], self.fit.decision_function(X)
        )


def _codes(X: Table) -> Matrix:
    """Return a code for each cell. Infinity then had that of a blank."""
    codes = features.as_codes(X)
    if sparse.issparse(codes):
        return codes
    is_infinite = np.isin(
        codes, [features.PLUS_INFINITY, features.MINUS_INFINITY]
    )
    return np.where(is_infinite, features.BLANK, codes)


def _without_last_bits(X: Matrix) -> Matrix:
    """Round away the last 12 bits of each float, and shift the rest down."""
    if sparse.issparse(X):
        data = _without_last_bits(X.data)
        return type(X)((data, X.indices, X.indptr), X.shape)
    return (((X + 0.0).view(np.uint64) + 2**11) >> 12).view(float)


@dataclass(frozen=True)
class CrossFitted(ScoreFunction):
    """A score of 0.3.0, which looks its training rows up in a `Memory`."""

    fit: ScoreFunction
    memory: "Memory"

    def decision_function(self, X: Table) -> Array:
        g = self.memory.look_up(X)
        return np.where(np.isnan(g), self.fit.decision_function(X), g)


@dataclass(frozen=True)
class Memory:
    """The held-out scores `g` of the training rows, and their `marks`.

    A row's mark is eight random projections of its numbers, which may be off
    by `radius`, and then a hash of its other cells.
    """

    categories: Sequence[int]
    scaling: Scaling | None
    spans: Array
    marks: Array
    g: Array
    radius: float

    def look_up(self, X: Table) -> Array:
        """Return the score of each training row, and NaN for any other."""
        numbers, others = self._numbers_and_other_cells(X)
        if self.scaling is not None:
            dense = numbers.toarray() if sparse.issparse(numbers) else numbers
            numbers = self.scaling(dense)
        if sparse.issparse(numbers):
            numbers = numbers.arcsinh()
        else:
            numbers = np.arcsinh(numbers)
        directions = np.random.RandomState(0).randn(len(self.spans), 8)
        directions /= np.sqrt(8) * self.spans[:, None]
        hashes = features.row_keys(others) >> 12  # what a float can hold
        marks = np.column_stack([np.nan_to_num(numbers @ directions), hashes])
        at = self.tree.query(marks, distance_upper_bound=self.radius)[1]
        return np.append(self.g, np.nan)[at]  # a miss is one past the end

    def _numbers_and_other_cells(self, X: Table) -> tuple[Matrix, Matrix]:
        """Return the codes of X twice: the numbers alone, and the rest."""
        codes = _codes(X)
        if sparse.issparse(codes):
            numbers, others = codes.copy(), codes.copy()
            is_other = ~np.isfinite(codes.data)
            numbers.data[is_other] = 0
            others.data = is_other * features.BLANK
            return numbers, others
        is_other = (codes == features.BLANK) | _is_text(X)
        is_other[:, self.categories] = True
        return codes * ~is_other, codes * is_other

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.marks)

    def __getstate__(self) -> Attributes:
        return {k: v for k, v in vars(self).items() if k != "tree"}


def _is_text(X: Table) -> Array:
    """Mark the cells of a dense table that are not numbers."""
    columns = features.named_columns(X)
    if columns:
        return np.hstack([_is_text(np.asarray(cells)) for _, cells in columns])
    X = np.asarray(X).reshape(len(X), -1)
    if X.dtype.kind in "biuf":
        return np.zeros(X.shape, dtype=bool)
    return ~np.vectorize(lambda cell: isinstance(cell, features.NUMBER))(X)
