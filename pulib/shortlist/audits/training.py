"""Train an ordinary classifier on the labelled and the checked rows."""

import numpy as np
from sklearn.base import BaseEstimator

from pulib.core.types import Array, Table
from pulib.estimators.base import PUClassifier
from pulib.inputs.classifiers import final_step, fit_copy, fresh_copy
from pulib.inputs.features import take
from pulib.inputs.splitting import stratified_folds
from pulib.shortlist.audits.draw import Draw

PREDICTION_FOLDS = 5


def weighted_rows(draw: Draw, answers: Array) -> tuple[Array, Array, Array]:
    """Return the rows of known class, their classes, and their weights."""
    checked, y = draw.answered(answers)
    stratum = draw.stratum[checked]
    weight = draw.N[stratum] / np.bincount(stratum)[stratum]
    # A row that was checked before the draw stands for itself.
    checked = np.concatenate([checked, draw.yes, draw.no])
    y = np.append(y, np.repeat([1, 0], [len(draw.yes), len(draw.no)]))
    weight = np.append(weight, np.ones(len(y) - len(weight)))
    own = np.ones(len(draw.labelled))
    if draw.known.sampling == "case-control":
        # Positives collected apart add nothing to the population's share, so
        # they get half of the weight of those that were found.
        weight = weight * (1 - y / 2)
        own *= max(weight @ y, weight.min() / 2) / len(own)
    rows, y = np.append(draw.labelled, checked), np.append(own > 0, y)
    return rows, y.astype(int), np.append(own, weight)


def cross_predicted(
    model: BaseEstimator, X: Table, draw: Draw, answers: Array
) -> Array:
    """Deal the groups into folds, blind to the answers, and predict each."""
    rng, known = np.random.default_rng(0), draw.known
    fold = np.full(len(draw.stratum), -1)
    has_label = np.bincount(known.group, known.labelled) > 0
    dealt = stratified_folds(has_label, PREDICTION_FOLDS, rng)
    fold[known.position] = dealt[known.group]
    rows, y, weight = weighted_rows(draw, answers)
    called = np.zeros(len(fold), dtype=int)
    for k in np.unique(fold[known.position]):
        seen, unseen = fold[rows] != k, np.flatnonzero(fold == k)
        fit = trained(model, X, rows[seen], y[seen], weight[seen])
        called[unseen] = fit.predict(take(X, unseen))
    return called


def trained(
    model: BaseEstimator, X: Table, rows: Array, y: Array, weight: Array
) -> BaseEstimator:
    if isinstance(final_step(model), PUClassifier):
        raise ValueError(
            "model must be an ordinary classifier, since the checked rows "
            "hold true negatives. Give a PU estimator audit.prior instead."
        )
    fresh_copy(model, np.random.default_rng(0), "sample_weight")  # or raise
    if y.all() or not y.any():
        raise ValueError(
            "The rows of known class are all of one class, so there is "
            "nothing to tell them from. Check more rows."
        )
    # A penalty should see how many equal rows these are worth (Kish's size).
    weight = weight * weight.sum() / (weight @ weight)
    order = np.argsort(rows)
    X, y = take(X, rows[order]), y[order]
    return fit_copy(model, X, y, sample_weight=weight[order])
