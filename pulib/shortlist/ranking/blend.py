"""Train the rankers in folds, put them on one scale, and weigh them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from pulib.core.types import Array, Matrix, Rng
from pulib.doubts import collect_doubts, unconverged
from pulib.inputs.splitting import splits, subsample
from pulib.inputs.training_rows import Labels, Rows
from pulib.shortlist.ranking.rankers import N_DIRECTIONS, RANKERS, Task
from pulib.shortlist.ranking.scorers import (
    Projection,
    Scorer,
    Transformed,
    WeightedSum,
    WordPooling,
    ZeroPadding,
)
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import TableRows
from pulib.tables.encoding import Encoder
from pulib.threads import one_blas_thread

N_FOLDS = 5
FEW_LABELS = 25  # with fewer, a fold cannot spare a fifth, so we make ten
TRAINING_ROWS = 50_000  # labelled, and as many unlabeled; more add little
REFERENCE_ROWS = 2000  # unlabeled rows, which set each ranker's scale
SHARPNESS = 4  # a ranker with a fifth more mistakes gets half the weight
QUIET_SECONDS = 10  # a shorter run shows no progress bar


@dataclass(frozen=True)
class Fold(Stored):
    """One fold's rankers, by name, and their weights in its blend."""

    rankers: dict[str, Scorer]
    weights: Array

    def ranker_scores(self, X: Matrix) -> Array:
        """Return a column of scores for each ranker."""
        scores = [r.decision_function(X) for r in self.rankers.values()]
        return np.column_stack(scores)

    def decision_function(self, X: Matrix) -> Array:
        return self.ranker_scores(X) @ self.weights


@dataclass(frozen=True)
class Ranking(Stored):
    """The fitted models, and what they said of each row of a table.

    Attributes
    ----------
    encoder : Encoder
        Makes the rows that the rankers take. It has seen no label, so all the
        folds share it.
    folds : list of Fold
    fold_of : array
        For each row, the fold whose rankers did not see it. An empty row has
        -1.
    ranker_scores : array
        For each row, the score of each ranker in that fold.
    """

    encoder: Encoder
    folds: list[Fold]
    fold_of: Array
    ranker_scores: Array

    @property
    def names(self) -> list[str]:
        return list(self.folds[0].rankers)

    def scores(self) -> Array:
        """Blend each row's scores by the weights of its own fold."""
        weights = np.array([fold.weights for fold in self.folds])
        return np.sum(self.ranker_scores * weights[self.fold_of], axis=1)

    def scores_by_fold(self, X: Matrix) -> Array:
        """Return each fold's blended scores of encoded rows, one per line."""
        return np.array([fold.decision_function(X) for fold in self.folds])

    def take(self, positions: Array) -> "Ranking":
        return replace(
            self,
            fold_of=self.fold_of[positions],
            ranker_scores=self.ranker_scores[positions],
        )


class TrainedFold(NamedTuple):
    """What the training of one fold returns.

    `scores` and `label_scores` have a row for each held-out row, and a column
    for each ranker. The first rank by the class, and the second by the chance
    of a label. They differ only for LBE, which models both.
    """

    rankers: dict[str, Scorer]
    scores: Array
    label_scores: Array
    converged: bool


class RankerInput(NamedTuple):
    """The rows as a ranker sees them, and the `steps` that new rows take."""

    training: Matrix
    held_out: Matrix
    steps: list[Callable[[Matrix], Matrix]]

    def then(self, step: Callable[[Matrix], Matrix]) -> "RankerInput":
        steps = [*self.steps, step]
        return RankerInput(step(self.training), step(self.held_out), steps)


def cross_fit(
    task: Task,
    encoder: Encoder,
    X: Matrix,
    rows: TableRows,
    rng: Rng,
    *,
    n_jobs: int | None,
    progress: bool,
) -> Ranking:
    """Score each row of the encoded table X by rankers that did not see it."""
    n_folds = N_FOLDS
    if rows.labelled.sum() < FEW_LABELS and rows.can_fill(2 * N_FOLDS):
        n_folds = 2 * N_FOLDS
    parts = splits(rows, n_folds, rng)
    if sum(len(held_out) for _, held_out in parts) < len(rows):
        raise ValueError("One fold has all the labelled rows. Check groups.")

    def job(training: Array, held_out: Array) -> object:
        # A generator of its own, so that n_jobs does not change the result.
        fold_rng = np.random.default_rng(rng.integers(2**63))
        some = subsample(rows.take(training), TRAINING_ROWS, fold_rng)
        some_rows = some.with_features(X[some.position])
        X_held_out = X[rows.position[held_out]]
        return delayed(train_fold)(task, some_rows, X_held_out, fold_rng)

    bar = tqdm(
        parts,
        "find_positives",
        leave=False,
        delay=QUIET_SECONDS,
        disable=not progress,
        unit="fold",
    )
    # Each job copies most of X, so none is made before a worker is free.
    parallel = Parallel(n_jobs, pre_dispatch="n_jobs")
    trained: list[TrainedFold] = parallel(job(*part) for part in bar)
    if not all(fold.converged for fold in trained):
        unconverged("A ranker", "The list may change from seed to seed.")

    names = list(trained[0].rankers)
    fold_of = np.full(X.shape[0], -1)
    scores = np.full((X.shape[0], len(names)), np.nan)
    label_scores = np.empty((len(rows), len(names)))
    for k, (_, held_out) in enumerate(parts):
        fold_of[rows.position[held_out]] = k
        scores[rows.position[held_out]] = trained[k].scores
        label_scores[held_out] = trained[k].label_scores
    weights = weigh(names, label_scores, rows)
    # The folds share these weights, until answers add a ranker to each.
    folds = [Fold(fold.rankers, weights) for fold in trained]
    return Ranking(encoder, folds, fold_of, scores)


def train_fold(
    task: Task, rows: Rows, X_held_out: Matrix, rng: Rng
) -> TrainedFold:
    """Train each ranker that suits the task, and score the held-out rows.

    Each ranker is standardised, so that the unlabeled training rows have a
    mean score of 0 and a standard deviation of 1.
    """
    rankers: dict[str, Scorer] = {}
    scores, label_scores = [], []
    # Only a failure to converge is passed on. A ranking uses no threshold,
    # a poor ranker gets little weight, and the blend is tested for signal.
    with one_blas_thread(), collect_doubts(quietly=True) as doubts:
        inputs = _ranker_inputs(task, rows.X, X_held_out, rng)
        unlabeled = rng.permutation(np.flatnonzero(~rows.labelled))
        reference = unlabeled[:REFERENCE_ROWS]
        for name, ranker in RANKERS.items():
            if not ranker.suits(task):
                continue
            training, held_out, steps = inputs[ranker.input]
            model = ranker.train(rows.with_features(training), task, rng)
            usual = model.decision_function(training[reference])
            slope = 1 / usual.std() if usual.std() > 1e-9 else 0.0
            intercept = -slope * usual.mean()
            scorer = Transformed(steps, model)
            rankers[name] = WeightedSum([scorer], [slope], intercept)

            raw = model.decision_function(held_out)
            scores.append(slope * raw + intercept)
            if hasattr(model, "propensity"):  # then p(s=1 | x) is h eta
                eta = np.maximum(model.propensity(held_out), 1e-300)
                label_scores.append(log_expit(raw) + np.log(eta))
            else:
                label_scores.append(scores[-1])
    return TrainedFold(
        rankers,
        np.column_stack(scores),
        np.column_stack(label_scores),
        converged=not any(d.kind == "no-convergence" for d in doubts),
    )


def _ranker_inputs(
    task: Task, X: Matrix, X_held_out: Matrix, rng: Rng
) -> dict[str, RankerInput]:
    """Return the rows in each form that `Ranker.input` can ask for."""
    width = task.n_features
    whole = RankerInput(X, X_held_out, [])
    features = whole
    if X.shape[1] > width:
        # These rows have the columns that only explain the labelling. New rows
        # lack them, and are padded with zeros.
        whole = RankerInput(X, X_held_out, [ZeroPadding(X.shape[1] - width)])
        features = RankerInput(X[:, :width], X_held_out[:, :width], [])
    pooled = features.then(WordPooling(task.pool))
    reduced = pooled
    if task.has_many_words:
        svd = Projection.fit(pooled.training, task.n_dense, N_DIRECTIONS, rng)
        reduced = pooled.then(svd)
    return {"all": whole, "pooled": pooled, "reduced": reduced}


def weigh(names: list[str], label_scores: Array, rows: Labels) -> Array:
    """Return a weight for each ranker, by how well it predicts held-out s.

    We blend the rankers, and do not just pick the best. The best fit to s has
    also learnt the bias of the labels best, so it need not be the best at
    finding positives.
    """
    aucs = np.array([rows.as_case_control().auc(g) for g in label_scores.T])
    mistakes = 1 - aucs + 0.001  # so that a perfect AUC has a finite weight
    votes = np.array([RANKERS[name].votes for name in names])
    weights = votes / mistakes**SHARPNESS
    return weights / weights.sum()
