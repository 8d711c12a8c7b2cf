"""Learn from the answers to lists and audits, and add that to the ranking.

The feedback model is a blend of standard classifiers: a linear support vector
machine for words, and two logistic regressions and extra trees for numbers
and categories. It joins each fold as one more ranker, whose weight grows with
the number of answers.

The *first score* of a row is its score before any answers.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from pulib.core.types import Array, Mask, Matrix
from pulib.shortlist.ranking.blend import Fold, Ranking
from pulib.shortlist.ranking.rankers import (
    LOGIT_VARIANCE,
    MANY_COLUMNS,
    total_variance,
)
from pulib.shortlist.ranking.scorers import (
    Forest,
    Linear,
    Scorer,
    WeightedSum,
    WordPooling,
    first_columns,
    join_columns,
)
from pulib.tables.frames import unused_name
from pulib.tables.kinds.base import Kind
from pulib.threads import one_blas_thread

# The labelled rows and the unchecked rows stand in for more answers. We take a
# sample of each, whose weight is capped so that real answers soon outweigh it.
SAMPLED_ROWS = 400
SAMPLE_WEIGHT = 30  # in answers
SVM_C, YES_TO_NO = 0.11, 9.8  # the defaults of ASReview 3
FEWEST_FOR_SCALE = 30  # unchecked rows; the spread of fewer is unreliable
N_TREES = 100
LEAF_WEIGHT = 2  # in answers, so that no leaf rests on a single one


class Examples(NamedTuple):
    """Encoded rows to learn from, with their classes and sample weights."""

    X: Matrix
    y: Array
    weight: Array

    @classmethod
    def stand_ins(cls, X: Matrix, y: int) -> "Examples":
        """Return rows of one class, which weigh `SAMPLE_WEIGHT` at most."""
        n_rows = X.shape[0]
        weight = SAMPLE_WEIGHT / max(n_rows, SAMPLE_WEIGHT)
        return cls(X, np.full(n_rows, y), np.full(n_rows, weight))

    def plus(self, *others: "Examples") -> "Examples":
        """Return these examples, followed by the others."""
        Xs, ys, weights = zip(self, *others, strict=True)
        X = sparse.vstack(Xs) if sparse.issparse(self.X) else np.vstack(Xs)
        return Examples(X, np.concatenate(ys), np.concatenate(weights))

    @property
    def has_both_classes(self) -> bool:
        return 0 < self.y.sum() < len(self.y)

    def balanced_weights(self, yes_to_no: float = 1.0) -> Array:
        """Return weights of the same total, split by class in this ratio."""
        shares = np.array([1, yes_to_no]) / (1 + yes_to_no)
        totals = np.bincount(self.y, self.weight)
        return self.weight * (totals.sum() * shares / totals)[self.y]


class TrainingSet(NamedTuple):
    """The answered rows, and the two samples that stand in for more answers.

    Labelled rows count as yeses, and unchecked rows as noes. `first_scores`
    are those of the answered rows, followed by those of the unchecked ones.
    """

    answers: Examples
    labelled: Examples
    unchecked: Examples
    first_scores: Array


class Model(NamedTuple):
    """Scores a row by `scorer`, plus `slope` times its first score."""

    scorer: Scorer
    slope: float = 0.0


class Reference(NamedTuple):
    """The ordinary rows that set the scale of all scores."""

    X: Matrix
    first_scores: Array

    def standardised(self, model: Model) -> Model:
        """Give these rows a mean of 0 and a standard deviation of 1."""
        scores = model.scorer.decision_function(self.X)
        scores = scores + model.slope * self.first_scores
        spread = _spread(scores)
        intercept = -scores.mean() / spread
        scorer = WeightedSum([model.scorer], [1 / spread], intercept)
        return Model(scorer, model.slope / spread)

    def blend(self, models: list[Model], weights: list[float]) -> Model:
        """Put the models on one scale, and return their weighted sum."""
        scaled = [self.standardised(model) for model in models]
        scorer = WeightedSum([model.scorer for model in scaled], weights)
        slope = np.dot([model.slope for model in scaled], weights)
        return Model(scorer, float(slope))


def learn_from_answers(
    first: Ranking,
    X: Matrix,
    X_labelled: Matrix,
    kinds: list[Kind],
    *,
    answers: Array,
    unchecked: Mask,
    audited: Mask,
) -> Ranking:
    """Add a ranker named "feedback", fitted to the answers, to every fold.

    Parameters
    ----------
    first : Ranking
        The ranking before any answers.
    X : matrix
        The encoded table.
    X_labelled : matrix
        At most `SAMPLED_ROWS` encoded labelled rows. They may come from
        another table.
    kinds : list of Kind
        The kinds of the table's features; empty for a sparse matrix.
    answers : array
        For each row 1, 0, or NaN if it has no answer.
    unchecked : mask
        The unlabeled rows that have no answer.
    audited : mask
        The rows that the latest audit drew. Each fold is taught without its
        own audited rows, so that their scores can be calibrated on their
        answers. If there are none, the folds share one model.

    Returns
    -------
    Ranking
        Over the unchecked rows, its scores have a mean of about 0 and a
        standard deviation of about 1.
    """
    rng, first_scores = np.random.default_rng(0), first.scores()
    sampled = rng.permutation(np.flatnonzero(unchecked))[:SAMPLED_ROWS]
    ordinary = sampled
    if len(sampled) < FEWEST_FOR_SCALE:
        any_row = np.flatnonzero(first.fold_of >= 0)
        ordinary = rng.permutation(any_row)[:SAMPLED_ROWS]
    reference = Reference(X[ordinary], first_scores[ordinary])
    pool = first.encoder.pooling_matrix(kinds)

    def fit_without(left_out: Mask) -> Model:
        answered = np.flatnonzero(~np.isnan(answers) & ~left_out)
        y = answers[answered].astype(int)
        training = TrainingSet(
            answers=Examples(X[answered], y, np.ones(len(y))),
            labelled=Examples.stand_ins(X_labelled, 1),
            unchecked=Examples.stand_ins(X[sampled], 0),
            first_scores=first_scores[np.append(answered, sampled)],
        )
        with one_blas_thread():
            return _fit(training, pool, first.encoder.n_dense, reference)

    shared_model = None if audited.any() else fit_without(audited)
    name = str(unused_name("feedback", first.names))
    folds, feedback_scores = [], np.full(len(answers), np.nan)
    for k, fold in enumerate(first.folds):
        in_fold = first.fold_of == k
        scorer, slope = shared_model or fit_without(in_fold & audited)
        # Every ranker has a spread of 1, so that the weights can be compared.
        spread = _spread(scorer.decision_function(reference.X))
        ranker = WeightedSum([scorer], [1 / spread])
        weights = np.append(slope * fold.weights, spread)
        folds.append(Fold(fold.rankers | {name: ranker}, weights))
        feedback_scores[in_fold] = ranker.decision_function(X[in_fold])
    ranker_scores = np.column_stack([first.ranker_scores, feedback_scores])
    return Ranking(first.encoder, folds, first.fold_of, ranker_scores)


def _fit(
    training: TrainingSet, pool: Matrix, n_dense: int, reference: Reference
) -> Model:
    """Fit the classifiers, and blend them with the first ranking.

    The encoded rows have `n_dense` columns of numbers and categories, and
    then words. `pool` adds up each word over the columns of prose.
    """
    first_ranking = Model(WeightedSum([], []), slope=1.0)
    examples = training.answers.plus(training.labelled, training.unchecked)
    if not examples.has_both_classes:
        return reference.standardised(first_ranking)
    X = examples.X
    n_words = pool.shape[1] - n_dense
    if n_words <= MANY_COLUMNS:  # so few words are like categories
        n_dense = X.shape[1]

    # The words and the other columns count by their shares of the variance.
    models, weights = [], []
    if n_dense < X.shape[1]:
        models.append(_svm(training, pool))
        weights.append(total_variance(X[:, n_dense:]))
    if n_dense > 0:
        members = [_extra_trees(examples, n_dense), _logistic(examples, pool)]
        # This regression leaves out the labelled rows, and so their bias.
        # It learns how far to trust the first score, and how to correct it.
        unlabeled = training.answers.plus(training.unchecked)
        if unlabeled.has_both_classes:
            members.append(_logistic(unlabeled, pool, training.first_scores))
        models.append(reference.blend(members, [1.0] * len(members)))
        weights.append(total_variance(X[:, :n_dense]))
    learnt = reference.blend(models, weights)

    # The first ranking keeps half the weight until there are answers of both
    # classes, and a tenth once there are 40 of each.
    n_rarer = np.bincount(training.answers.y, minlength=2).min()
    kept = 5 / (10 + n_rarer)
    blend = reference.blend([first_ranking, learnt], [kept, 1 - kept])
    return reference.standardised(blend)


def _extra_trees(examples: Examples, n_columns: int) -> Model:
    """Fit extra trees to the first columns, with the classes balanced."""
    weight = examples.balanced_weights()
    # A leaf is limited by its weight, not by its number of rows. Otherwise a
    # few light rows would get a leaf to themselves, and a full vote.
    forest = ExtraTreesClassifier(
        N_TREES,
        min_weight_fraction_leaf=min(0.5, LEAF_WEIGHT / weight.sum()),
        random_state=0,
    )
    forest.fit(first_columns(examples.X, n_columns), examples.y, weight)
    return Model(Forest.of(forest))


def _svm(training: TrainingSet, pool: Matrix) -> Model:
    """Fit a linear support vector machine, in which yeses weigh heavily.

    On text, real noes teach more than unchecked rows do. So those rows only
    top up the noes to `SAMPLE_WEIGHT`, and are left out once there are enough.
    """
    examples = training.answers.plus(training.labelled)
    share_lacking = 1 - np.sum(training.answers.y == 0) / SAMPLE_WEIGHT
    if share_lacking > 0:
        X, y, weight = training.unchecked
        examples = examples.plus(Examples(X, y, share_lacking * weight))
    X = WordPooling(pool)(examples.X)
    # The penalty is meant for TF-IDF rows, whose norm is 1.
    norm = np.sqrt(X.multiply(X).sum() / X.shape[0]) or 1.0
    svm = LinearSVC(C=SVM_C, random_state=0)
    svm.fit(X / norm, examples.y, examples.balanced_weights(YES_TO_NO))
    return Model(Linear(pool @ svm.coef_[0]))


def _logistic(
    examples: Examples, pool: Matrix, first_scores: Array | None = None
) -> Model:
    """Fit a logistic regression, in which the two classes weigh the same.

    The examples' `first_scores`, if given, are one more feature.
    """
    X = WordPooling(pool)(examples.X)
    if first_scores is None:
        first_scores = np.zeros(X.shape[0])
    # With C = 1, the penalty expects the columns together to give a logit
    # this variance, and the first score to have a slope of about 1.
    unit = np.sqrt(LOGIT_VARIANCE / total_variance(X))
    features = join_columns(unit * X, first_scores[:, None])
    regression = LogisticRegression(C=1.0, max_iter=1000)
    regression.fit(features, examples.y, examples.balanced_weights())
    coef, slope = unit * regression.coef_[0, :-1], regression.coef_[0, -1]
    return Model(Linear(pool @ coef), float(slope))


def _spread(scores: Array) -> float:
    """Return the standard deviation, or 1 if the scores are all equal."""
    spread = float(scores.std())
    return spread if spread > 1e-9 else 1.0
