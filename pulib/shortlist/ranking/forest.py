"""Extra trees, grown by scikit-learn and kept as plain arrays.

Scikit-learn's own trees make a pickle four times as large, which another
version of scikit-learn may refuse to load.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.ensemble import ExtraTreesClassifier

from pulib.core.types import Array, Matrix
from pulib.estimators.score_models.base import Fit

N_TREES = 100
LEAF_WEIGHT = 2  # the least total sample weight in a leaf
SMOOTHING = 0.02  # keeps the logit of a unanimous vote finite
BATCH_ROWS = 500


@dataclass(frozen=True)
class ForestFit(Fit):
    """The logit of the trees' mean vote, from the first `n_columns` columns.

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

    def scores(self, X: Matrix) -> Array:
        X = _first_columns(X, self.n_columns)
        votes = np.empty(len(X))
        for start in range(0, len(X), BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            votes[batch] = self.vote[self._leaves(X[batch])].mean(axis=1)
        return logit(SMOOTHING + (1 - 2 * SMOOTHING) * votes)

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


def extra_trees(
    X: Matrix, y: Array, weight: Array, n_columns: int
) -> ForestFit:
    """Fit extra trees to the first `n_columns` columns of weighted rows."""
    # A leaf is limited by its weight, not by its number of rows. Otherwise a
    # few light rows would get a leaf to themselves, and a full vote.
    model = ExtraTreesClassifier(
        N_TREES,
        min_weight_fraction_leaf=min(0.5, LEAF_WEIGHT / weight.sum()),
        random_state=0,
    )
    model.fit(_first_columns(X, n_columns), y, sample_weight=weight)
    trees = [estimator.tree_ for estimator in model.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [
        root + np.column_stack([tree.children_left, tree.children_right])
        for root, tree in zip(roots, trees, strict=True)
    ]
    return ForestFit(
        n_columns,
        roots,
        np.concatenate([tree.feature for tree in trees], dtype=np.int32),
        np.concatenate([tree.threshold for tree in trees], dtype=np.float32),
        np.concatenate(children, dtype=np.int32),
        np.concatenate([t.value[:, 0, 1] for t in trees], dtype=np.float32),
    )


def _first_columns(X: Matrix, n_columns: int) -> Array:
    """Return the first columns as a dense array."""
    X = X[:, :n_columns]
    return X.toarray() if sparse.issparse(X) else X
