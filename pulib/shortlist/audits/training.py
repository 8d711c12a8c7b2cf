"""Train an ordinary classifier on the labelled and the checked rows."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from pulib.core.types import Array, Table
from pulib.estimators.propensity import LBE, SAREM
from pulib.estimators.ranking import DRSB, PUSB
from pulib.estimators.unbiased import LDCE, NNPU, UPU, ElkanNoto
from pulib.inputs.classifiers import final_step, fit_copy, fresh_copy
from pulib.inputs.features import take
from pulib.inputs.splitting import stratified_folds
from pulib.shortlist.audits.draw import Draw

PU_ESTIMATORS = (PUSB, DRSB, UPU, NNPU, LDCE, ElkanNoto, LBE, SAREM)
N_FOLDS = 5


class KnownRows(NamedTuple):
    """The rows of known class, each weighted by how many it stands for."""

    position: Array
    y: Array
    weight: Array

    def take(self, chosen: Array) -> "KnownRows":
        return KnownRows(*(values[chosen] for values in self))


def known_rows(draw: Draw, answers: Array) -> KnownRows:
    """Gather the labelled rows, the audit's answers and any earlier ones."""
    answered, y = draw.answered(answers)
    stratum = draw.stratum[answered]
    weight = draw.N[stratum] / np.bincount(stratum)[stratum]
    # A row that was checked before the draw stands for itself.
    yeses, noes = draw.earlier_yeses, draw.earlier_noes
    checked = np.concatenate([answered, yeses, noes])
    y = np.concatenate([y, np.ones(len(yeses)), np.zeros(len(noes))])
    weight = np.append(weight, np.ones(draw.n_checked_before))

    labelled = draw.labelled_positions
    label_weight = 1.0
    if draw.table_rows.sampling == "case-control":
        # Positives collected apart add nothing to the population's share, so
        # they take half of the weight of those that were found.
        weight = np.where(y == 1, weight / 2, weight)
        total = max(float(weight @ y), weight.min() / 2)
        label_weight = total / len(labelled)
    return KnownRows(
        np.append(labelled, checked),
        np.append(np.ones(len(labelled)), y).astype(int),
        np.append(np.full(len(labelled), label_weight), weight),
    )


def train(model: BaseEstimator, X: Table, known: KnownRows) -> BaseEstimator:
    """Fit a clone of the model to the known rows of the table X."""
    if isinstance(final_step(model), PU_ESTIMATORS):
        raise ValueError(
            "model must be an ordinary classifier, since the checked rows "
            "hold true negatives. Give a PU estimator audit.prior instead."
        )
    # This raises an error if the model is no classifier, or takes no weights.
    fresh_copy(model, np.random.default_rng(0), "sample_weight")
    if known.y.all() or not known.y.any():
        raise ValueError(
            "The rows of known class are all of one class, so there is "
            "nothing to tell them from. Check more rows."
        )
    position, y, weight = known.take(np.argsort(known.position))
    # A penalty should see how many equal rows these are worth (Kish's size).
    weight = weight * weight.sum() / (weight @ weight)
    return fit_copy(model, take(X, position), y, sample_weight=weight)


def cross_predict(
    model: BaseEstimator, X: Table, draw: Draw, answers: Array
) -> Array:
    """Deal the groups into folds, blind to the answers, and predict each."""
    rows, rng = draw.table_rows, np.random.default_rng(0)
    group_has_label = np.bincount(rows.group, rows.labelled) > 0
    fold_of_group = stratified_folds(group_has_label, N_FOLDS, rng)
    fold_of = np.full(draw.n_rows, -1)
    fold_of[rows.position] = fold_of_group[rows.group]

    known = known_rows(draw, answers)
    predicted = np.zeros(draw.n_rows, dtype=int)
    for k in np.unique(fold_of[rows.position]):
        fitted = train(model, X, known.take(fold_of[known.position] != k))
        held_out = np.flatnonzero(fold_of == k)
        predicted[held_out] = fitted.predict(take(X, held_out))
    return predicted
