"""Train the rankers on one fold, put them on one scale, and weigh them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from pulib.core.types import Array, Matrix, Rng
from pulib.doubts import Doubt, collect_doubts
from pulib.estimators.score_models.base import Fit, Rescaled
from pulib.estimators.score_models.encoded import Encoded
from pulib.inputs.training_rows import Labels, Rows
from pulib.shortlist.ranking.rankers import DIRECTIONS, RANKERS, Task
from pulib.solvers.em import log_sigmoid
from pulib.tables.frames import unused_name
from pulib.tables.vectorizer import Cells, Encoder
from pulib.threads import one_blas_thread

REFERENCE_ROWS = 2000
SHARPNESS = 4  # a ranker with a fifth more mistakes gets half the weight


@dataclass(frozen=True)
class Projection:
    """Keeps the first columns, and the main directions of the others."""

    n_kept: int
    directions: Array

    @staticmethod
    def of(X: Matrix, n_kept: int, rng: Rng) -> "Projection":
        if X.shape[1] == n_kept:  # this fold's held-out rows had all the words
            return Projection(n_kept, np.empty((0, 0)))
        how = {"n_iter": 3, "random_state": rng.integers(2**31)}
        *_, directions = randomized_svd(X[:, n_kept:], DIRECTIONS, **how)
        return Projection(n_kept, directions.T)

    def __call__(self, X: Matrix) -> Array:
        rest = X[:, self.n_kept :] @ self.directions
        kept = X[:, : self.n_kept] @ np.eye(self.n_kept)
        return np.hstack([kept, rest])


@dataclass(frozen=True)
class Pooled:
    """Adds up the columns that stand for one word."""

    pool: Matrix

    def __call__(self, X: Matrix) -> Matrix:
        return X @ self.pool if sparse.issparse(X) else X


@dataclass(frozen=True)
class Fold:
    """The encoder, rankers whose scores are standardised, and their blend."""

    encoder: Encoder
    rankers: dict[str, Fit]
    weights: Array

    def each(self, X: Matrix) -> Array:
        """Return a column of scores for each ranker, from encoded rows."""
        return np.column_stack([r.scores(X) for r in self.rankers.values()])

    def blend(self, X: Matrix) -> Array:
        return self.each(X) @ self.weights

    def plus(self, name: str, fit: Fit, weights: Array) -> "Fold":
        name = str(unused_name(name, self.rankers))
        return Fold(self.encoder, self.rankers | {name: fit}, weights)


def encoded(folds: list[Fold], cells: Cells) -> list[Matrix]:
    """Return the rows as each fold encodes them; most share one encoder."""
    encoders = {id(fold.encoder): fold.encoder for fold in folds}
    made = {key: encoder(cells) for key, encoder in encoders.items()}
    return [made[id(fold.encoder)] for fold in folds]


def blended(folds: list[Fold], fold_of: Array, each: Array) -> Array:
    """Blend each row's scores by the weights of its own fold."""
    weights = np.array([fold.weights for fold in folds])
    return np.sum(each * weights[fold_of], axis=1)


def train_and_score(
    task: Task, rows: Rows, held_out: Matrix, rng: Rng
) -> tuple[dict[str, Fit], Array, list[Doubt]]:
    """Return the rankers; for each held-out row, each one's score and then its
    guess at s; and any doubts.
    """
    unseen = held_out[:, : task.width]
    with one_blas_thread(), collect_doubts(quietly=True) as doubts:
        X, pooled = rows.X[:, : task.width], Pooled(task.pool)
        plain = brief = rows.with_features(pooled(X))
        if task.many_words:
            shorten = Projection.of(plain.X, task.n_dense, rng)
            brief = rows.with_features(shorten(plain.X))
        views = {"all": rows, "words": plain, "directions": brief}
        others = rng.permutation(np.flatnonzero(~rows.labelled))
        reference, fits, scores = X[others[:REFERENCE_ROWS]], {}, []
        for name in (name for name in RANKERS if RANKERS[name].wanted(task)):
            seen = views[RANKERS[name].sees]
            trained = RANKERS[name].train(seen, task, rng)
            if seen is brief is not plain:
                trained = [Encoded(shorten, fit) for fit in trained]
            if seen is not rows:
                trained = [Encoded(pooled, fit) for fit in trained]
            fits[name] = standardised(trained[0], reference)
            guess = g = fits[name].scores(unseen)
            if trained[1:]:  # it takes h and eta to guess s
                h = trained[0].scores(unseen)
                eta = trained[1].scores(held_out if seen is rows else unseen)
                guess = log_sigmoid(h) + log_sigmoid(eta)
            scores.append([g, guess])
    return fits, np.hstack([*np.transpose(scores, (1, 2, 0))]), doubts


def standardised(fit: Fit, reference: Matrix) -> Fit:
    g = fit.scores(reference)
    slope = 1 / g.std() if g.std() > 1e-9 else 0.0
    return Rescaled(fit, slope, -slope * g.mean())


def weigh(names: list[str], guesses: Array, rows: Labels) -> Array:
    """Favour the rankers that guess held-out labels best, but trust none.

    The best fit to s has also learnt the labelling best, so it need not be
    the best ranker.
    """
    mistakes = np.array([1.001 - rows.apart().auc(g) for g in guesses.T])
    weights = mistakes**-SHARPNESS * [RANKERS[name].votes for name in names]
    return weights / weights.sum()
