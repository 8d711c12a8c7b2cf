"""Learn from the answers to lists and audits, and add that to the ranking.

The learner is a blend of standard classifiers: a linear support vector
machine for words, and two logistic regressions and extra trees for numbers
and categories. It joins each fold as one more ranker, whose weight grows with
the number of answers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from pulib.core.types import Array, Mask, Matrix
from pulib.estimators.score_models.base import Fit, Rescaled
from pulib.estimators.score_models.linear import LinearFit
from pulib.shortlist.ranking.blend import Fold, Pooled, blended
from pulib.shortlist.ranking.forest import extra_trees
from pulib.shortlist.ranking.rankers import (
    LOGIT_VARIANCE,
    NARROW,
    total_variance,
)
from pulib.tables.kind import Kind
from pulib.threads import one_blas_thread

SAMPLED = 400  # rows at most, of the labelled and of the unchecked
WORTH = 30  # answers, at most, that each of those two samples counts as
SVM_C, YES_TO_NO = 0.11, 9.8  # the defaults of ASReview 3
FEWEST_FOR_SCALE = 30  # unchecked rows; the spread of fewer is unreliable


class Examples(NamedTuple):
    """Encoded rows to learn from, with their classes and sample weights."""

    X: Matrix
    y: Array
    weight: Array

    @staticmethod
    def sample(X: Matrix, y: int) -> "Examples":
        """Return rows of one class, which count as `WORTH` answers at most."""
        n_rows = X.shape[0]
        weight = WORTH / max(n_rows, WORTH)
        return Examples(X, np.full(n_rows, y), np.full(n_rows, weight))

    def plus(self, *others: "Examples") -> "Examples":
        """Return these examples, followed by the others."""
        Xs, ys, weights = zip(self, *others, strict=True)
        X = sparse.vstack(Xs) if sparse.issparse(self.X) else np.vstack(Xs)
        return Examples(X, np.concatenate(ys), np.concatenate(weights))

    @property
    def has_both_classes(self) -> bool:
        return 0 < self.y.sum() < len(self.y)

    def balanced(self, yes_to_no: float = 1.0) -> Array:
        """Return weights of the same total, split by class in this ratio."""
        shares = np.array([1, yes_to_no]) / (1 + yes_to_no)
        totals = np.bincount(self.y, self.weight)
        return self.weight * (totals.sum() * shares / totals)[self.y]


class TrainingSet(NamedTuple):
    """The answered rows, and two samples that stand in for more answers.

    Labelled rows count as yeses, and unchecked rows as noes. `first` has the
    first scores of the answered rows, and then of the unchecked ones.
    """

    answers: Examples
    labelled: Examples
    unchecked: Examples
    first: Array


@dataclass(frozen=True)
class WeightedSum(Fit):
    """The weighted sum of some fits' scores, which is 0 if there are none."""

    fits: list[Fit]
    weights: list[float]

    def scores(self, X: Matrix) -> Array:
        total = np.zeros(X.shape[0])
        for fit, weight in zip(self.fits, self.weights, strict=True):
            total += weight * fit.scores(X)
        return total


class Scorer(NamedTuple):
    """Scores a row by `fit`, plus `slope` times its first score."""

    fit: Fit
    slope: float = 0.0


class Reference(NamedTuple):
    """The rows that set the scale of all scores, and their first scores."""

    X: Matrix
    first: Array

    def standardised(self, scorer: Scorer) -> Scorer:
        """Give these rows a mean of 0 and a standard deviation of 1."""
        scores = scorer.fit.scores(self.X) + scorer.slope * self.first
        spread = _spread(scores)
        fit = Rescaled(scorer.fit, 1 / spread, -scores.mean() / spread)
        return Scorer(fit, scorer.slope / spread)

    def blend(self, scorers: list[Scorer], weights: list[float]) -> Scorer:
        """Put the scorers on one scale, and return their weighted sum."""
        scaled = [self.standardised(scorer) for scorer in scorers]
        fit = WeightedSum([scorer.fit for scorer in scaled], weights)
        slope = np.dot([scorer.slope for scorer in scaled], weights)
        return Scorer(fit, float(slope))


def learn(
    folds: list[Fold],
    fold_of: Array,
    each: Array,
    Xs: list[Matrix],
    labelled: list[Matrix],
    kinds: list[Kind],
    y: Array,
    unchecked: Mask,
    audited: Mask,
) -> tuple[list[Fold], Array]:
    """Add a ranker named "feedback", fitted to the answers, to every fold.

    Parameters
    ----------
    folds, fold_of, each
        The first ranking: its folds, each row's fold (-1 for an empty row),
        and each row's held-out scores, with a column for each ranker.
    Xs : list of matrices
        The table as each fold encodes it.
    labelled : list of matrices
        At most `SAMPLED` labelled rows, as each fold encodes them. They may
        come from another table.
    kinds : list of Kind
        The kinds of the table's columns; empty for a sparse matrix.
    y : array
        For each row 1, 0, or NaN if it has no answer.
    unchecked : mask
        The unlabeled rows that have no answer.
    audited : mask
        The rows that the latest audit drew. Each fold is taught without its
        own audited rows, so that their scores can be calibrated on their
        answers. If there are none, the folds share one fit.

    Returns
    -------
    folds, each
        The new ranking, whose scores are ``blended(folds, fold_of, each)``.
        Over the unchecked rows they have a mean of about 0 and a standard
        deviation of about 1.
    """
    rng = np.random.default_rng(0)
    sampled = rng.permutation(np.flatnonzero(unchecked))[:SAMPLED]
    ordinary = sampled
    if len(sampled) < FEWEST_FOR_SCALE:
        ordinary = rng.permutation(np.flatnonzero(fold_of >= 0))[:SAMPLED]
    first = blended(folds, fold_of, each)

    learnt: dict[int, Scorer] = {}
    new_folds, feedback = [], np.full(len(y), np.nan)
    for k, (fold, X) in enumerate(zip(folds, Xs, strict=True)):
        own = fold_of == k
        reference = Reference(X[ordinary], first[ordinary])
        # Without an audit, folds that share an encoder also share a fit.
        key = k if audited.any() else id(X)
        if key not in learnt:
            answered = np.flatnonzero(~np.isnan(y) & ~(own & audited))
            answers = y[answered].astype(int)
            training = TrainingSet(
                answers=Examples(X[answered], answers, np.ones(len(answers))),
                labelled=Examples.sample(labelled[k], 1),
                unchecked=Examples.sample(X[sampled], 0),
                first=first[np.append(answered, sampled)],
            )
            pool, n_dense = fold.encoder.pool(kinds), len(fold.encoder.typical)
            with one_blas_thread():
                learnt[key] = _fit(training, pool, n_dense, reference)
        fit, slope = learnt[key]
        # Every ranker has a spread of 1, so that the weights can be compared.
        spread = _spread(fit.scores(reference.X))
        fit = Rescaled(fit, 1 / spread, 0.0)
        weights = np.append(slope * fold.weights, spread)
        new_folds.append(fold.plus("feedback", fit, weights))
        feedback[own] = fit.scores(X[own])
    return new_folds, np.column_stack([each, feedback])


def _fit(
    training: TrainingSet, pool: Matrix, n_dense: int, reference: Reference
) -> Scorer:
    """Fit the classifiers, and blend them with the first ranking.

    The encoded rows have `n_dense` columns of numbers and categories, and
    then words. `pool` adds up each word over the columns of prose.
    """
    first_ranking = Scorer(WeightedSum([], []), slope=1.0)
    examples = training.answers.plus(training.labelled, training.unchecked)
    if not examples.has_both_classes:
        return reference.standardised(first_ranking)
    X = examples.X
    if pool.shape[1] - n_dense <= NARROW:  # so few words are like categories
        n_dense = X.shape[1]

    # The words and the other columns count by their shares of the variance.
    scorers, weights = [], []
    if n_dense < X.shape[1]:
        scorers.append(Scorer(_svm(training, pool)))
        weights.append(total_variance(X[:, n_dense:]))
    if n_dense > 0:
        trees = extra_trees(X, examples.y, examples.balanced(), n_dense)
        members = [Scorer(trees), _logistic(examples, pool)]
        # This regression leaves out the labelled rows, and so their bias.
        # It learns how far to trust the first score, and how to correct it.
        unlabeled = training.answers.plus(training.unchecked)
        if unlabeled.has_both_classes:
            members.append(_logistic(unlabeled, pool, training.first))
        scorers.append(reference.blend(members, [1.0] * len(members)))
        weights.append(total_variance(X[:, :n_dense]))
    learnt = reference.blend(scorers, weights)

    # The first ranking keeps half the weight until there are answers of both
    # classes, and a tenth once there are 40 of each.
    n_rarer = np.bincount(training.answers.y, minlength=2).min()
    kept = 5 / (10 + n_rarer)
    blend = reference.blend([first_ranking, learnt], [kept, 1 - kept])
    return reference.standardised(blend)


def _svm(training: TrainingSet, pool: Matrix) -> Fit:
    """Fit a linear support vector machine, in which yeses weigh heavily.

    On text, real noes teach more than unchecked rows do. So those rows only
    top up the noes to `WORTH`, and are left out once there are that many.
    """
    examples = training.answers.plus(training.labelled)
    lacking = 1 - np.sum(training.answers.y == 0) / WORTH
    if lacking > 0:
        X, y, weight = training.unchecked
        examples = examples.plus(Examples(X, y, lacking * weight))
    X = Pooled(pool)(examples.X)
    # The penalty is meant for TF-IDF rows, whose length is 1.
    length = np.sqrt(X.multiply(X).sum() / X.shape[0]) or 1.0
    model = LinearSVC(C=SVM_C, random_state=0)
    model.fit(X / length, examples.y, examples.balanced(YES_TO_NO))
    return LinearFit((pool @ model.coef_[0])[None], 0.0)


def _logistic(
    examples: Examples, pool: Matrix, first: Array | None = None
) -> Scorer:
    """Fit a logistic regression, in which the two classes weigh the same.

    The examples' `first` scores, if given, are one more feature.
    """
    X = Pooled(pool)(examples.X)
    if first is None:
        first = np.zeros(X.shape[0])
    # With C = 1, the penalty expects the columns together to give a logit
    # this variance, and the first score to have a slope of about 1.
    unit = np.sqrt(LOGIT_VARIANCE / total_variance(X))
    stack = sparse.hstack if sparse.issparse(X) else np.hstack
    features = stack([unit * X, first[:, None]])
    model = LogisticRegression(C=1.0, max_iter=1000)
    model.fit(features, examples.y, examples.balanced())
    coef, slope = unit * model.coef_[0, :-1], model.coef_[0, -1]
    return Scorer(LinearFit((pool @ coef)[None], 0.0), float(slope))


def _spread(scores: Array) -> float:
    """Return the standard deviation, or 1 if the scores are all equal."""
    spread = float(scores.std())
    return spread if spread > 1e-9 else 1.0
