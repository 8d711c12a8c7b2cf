"""Fitted models as plain data, and ways to combine scorers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.utils.extmath import randomized_svd

from pulib.core.types import Array, Matrix, Rng
from pulib.extras import tables_extra
from pulib.shortlist.storage import Stored

VOTE_SMOOTHING = 0.02  # keeps the logit of a unanimous vote finite
FOREST_BATCH_ROWS = 500  # bounds the memory for each row's node in each tree


class Scorer(Protocol):
    """Anything that scores encoded rows. Higher is more like a positive."""

    def decision_function(self, X: Matrix) -> Array: ...


@dataclass(frozen=True)
class Linear(Stored):
    """The score X @ coef."""

    coef: Array

    def decision_function(self, X: Matrix) -> Array:
        return X @ self.coef


@dataclass(frozen=True)
class WeightedSum(Stored):
    """An `intercept`, plus each scorer's scores times its weight."""

    scorers: list[Scorer]
    weights: list[float]
    intercept: float = 0.0

    def decision_function(self, X: Matrix) -> Array:
        total = np.full(X.shape[0], self.intercept)
        for scorer, weight in zip(self.scorers, self.weights, strict=True):
            total += weight * scorer.decision_function(X)
        return total


@dataclass(frozen=True)
class Transformed(Stored):
    """A scorer whose rows first pass through some `steps`, in their order."""

    steps: list[Callable[[Matrix], Matrix]]
    scorer: Scorer

    def decision_function(self, X: Matrix) -> Array:
        for step in self.steps:
            X = step(X)
        return self.scorer.decision_function(X)


@dataclass(frozen=True)
class WordPooling(Stored):
    """A step that adds up the columns that stand for the same word."""

    pool: Matrix  # from Encoder.pooling_matrix

    def __call__(self, X: Matrix) -> Matrix:
        return X @ self.pool if sparse.issparse(X) else X  # dense has no words


@dataclass(frozen=True)
class Projection(Stored):
    """A step that keeps `n_kept` columns, and projects the others.

    With the leading singular vectors as `directions`, this is latent semantic
    analysis of the words.
    """

    n_kept: int
    directions: Array

    @classmethod
    def fit(
        cls, X: Matrix, n_kept: int, n_directions: int, rng: Rng
    ) -> "Projection":
        *_, directions = randomized_svd(
            X[:, n_kept:],
            n_directions,
            n_iter=3,
            random_state=rng.integers(2**31),
        )
        return cls(n_kept, directions.T)

    def __call__(self, X: Matrix) -> Array:
        projected = X[:, self.n_kept :] @ self.directions
        return np.hstack([first_columns(X, self.n_kept), projected])


@dataclass(frozen=True)
class ZeroPadding(Stored):
    """A step that appends `n_columns` of zeros, which the scorer ignores."""

    n_columns: int

    def __call__(self, X: Matrix) -> Matrix:
        return join_columns(X, np.zeros((X.shape[0], self.n_columns)))


@dataclass(frozen=True)
class BoostedTrees(Stored):
    """The log-odds of a LightGBM model, which is kept as its text."""

    model_text: str

    @cached_property
    def _booster(self) -> Any:
        return tables_extra("lightgbm").Booster(model_str=self.model_text)

    def decision_function(self, X: Matrix) -> Array:
        return self._booster.predict(X, raw_score=True, num_threads=1)


@dataclass(frozen=True)
class Forest(Stored):
    """The logit of some trees' mean vote, from the first `n_columns` columns.

    Scikit-learn's own trees would make a pickle four times as large, which
    another version of scikit-learn may refuse to load.

    The nodes of all trees are numbered in one sequence, and each tree starts
    at one of the `roots`. A row goes on to the node `children[node, 1]` if
    its `feature[node]` exceeds `threshold[node]`, and else to
    `children[node, 0]`. A leaf has a negative feature, and its `vote` is its
    share of positives.
    """

    n_columns: int
    roots: Array
    feature: Array
    threshold: Array
    children: Array
    vote: Array

    @classmethod
    def of(cls, model: ExtraTreesClassifier) -> "Forest":
        """Copy the trees of a fitted forest."""
        trees = [estimator.tree_ for estimator in model.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children = [
            root + np.column_stack([tree.children_left, tree.children_right])
            for root, tree in zip(roots, trees, strict=True)
        ]
        votes = [tree.value[:, 0, 1] for tree in trees]
        return cls(
            model.n_features_in_,
            roots,
            np.concatenate([t.feature for t in trees], dtype=np.int32),
            np.concatenate([t.threshold for t in trees], dtype=np.float32),
            np.concatenate(children, dtype=np.int32),
            np.concatenate(votes, dtype=np.float32),
        )

    def decision_function(self, X: Matrix) -> Array:
        X = first_columns(X, self.n_columns)
        votes = np.empty(len(X))
        for start in range(0, len(X), FOREST_BATCH_ROWS):
            batch = slice(start, start + FOREST_BATCH_ROWS)
            votes[batch] = self.vote[self._leaves(X[batch])].mean(axis=1)
        return logit(VOTE_SMOOTHING + (1 - 2 * VOTE_SMOOTHING) * votes)

    def _leaves(self, X: Array) -> Array:
        """Return the leaf that each row reaches in each tree."""
        nodes = np.tile(self.roots, len(X))
        rows = np.repeat(np.arange(len(X)), len(self.roots))
        moving = np.flatnonzero(self.feature[nodes] >= 0)
        while moving.size:
            at = nodes[moving]
            exceeds = X[rows[moving], self.feature[at]] > self.threshold[at]
            reached = self.children[at, exceeds.astype(int)]
            nodes[moving] = reached
            moving = moving[self.feature[reached] >= 0]
        return nodes.reshape(len(X), -1)


def first_columns(X: Matrix, n_columns: int) -> Array:
    """Return the first columns as a dense array."""
    X = X[:, :n_columns]
    return X.toarray() if sparse.issparse(X) else X


def join_columns(left: Matrix, right: Matrix) -> Matrix:
    """Put two matrices side by side. The result is sparse if either is."""
    if sparse.issparse(left) or sparse.issparse(right):
        blocks = [sparse.csr_matrix(left), sparse.csr_matrix(right)]
        return sparse.hstack(blocks, format="csr")
    return np.hstack([left, right])
