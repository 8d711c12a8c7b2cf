"""Recall, precision, F1 and ROC AUC, estimated without negatives.

Each assumes SCAR, unless it is given `propensity`. With biased labels and
no propensities they describe the positives that tend to be labelled, and
usually flatter. Use rows that the model was not fitted to.

Common parameters: `s` says which rows are labelled. `predicted` holds
classes, in the values of `s` or as booleans. `prior` and `sampling` are as
in :class:`~pulib.PUSB`. `propensity` holds p(s=1 | y=1, x) for each row, up
to a constant; only the labelled rows' values count. Estimates are clipped
to [0, 1].

Examples
--------
Half the positives are labelled, and all of them are found:

>>> s, predicted = [1, 0, 0, 0] * 25, [1, 1, 0, 0] * 25
>>> round(precision(s, predicted, prior=0.5), 3)
1.0
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pulib import _checks
from pulib._types import Array, Column, Mask, Table
from pulib._wrapped import log_odds
from pulib.criteria import pu_auc
from pulib.samples import sample_weights

__all__ = ["f1", "make_scorer", "precision", "recall", "roc_auc"]


def recall(
    s: Column, predicted: Column, *, propensity: Column = None
) -> float:
    """Estimate the share of the positives that are found."""
    P, _ = _weights(s, predicted, "single-sample", propensity)
    return _clip(P @ _called_positive(s, predicted))


def precision(
    s: Column,
    predicted: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    propensity: Column = None,
) -> float:
    """Estimate prior * recall / p(called positive); 0 if none is."""
    P, U = _weights(s, predicted, sampling, propensity, (prior,))
    called = _called_positive(s, predicted)
    found = prior * P @ called
    return _clip(found / max(U @ called, found)) if found else 0.0


def f1(
    s: Column,
    predicted: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    propensity: Column = None,
) -> float:
    """Estimate the harmonic mean of precision and recall."""
    r = recall(s, predicted, propensity=propensity)
    p = precision(
        s, predicted, prior, sampling=sampling, propensity=propensity
    )
    return 2 * p * r / (p + r) if r else 0.0


def roc_auc(
    s: Column,
    scores: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    propensity: Column = None,
) -> float:
    """Estimate the chance that a positive outscores a negative."""
    P, U = _weights(s, scores, sampling, propensity, (prior,))
    g = _checks.check_column("scores", scores)
    # Against the positives in U, a positive wins half the time.
    return _clip((pu_auc(g, P, U) - prior / 2) / (1 - prior))


def make_scorer(
    metric: str,
    prior: float | None = None,
    *,
    sampling: str = "single-sample",
    propensity: Callable[[Table], Array] | None = None,
) -> Callable[[Any, Table, Column], float]:
    """Return a ``scoring`` argument for ``GridSearchCV`` and its kin.

    `metric` names a function of this module. Here `propensity` is a
    function of X, such as a fitted :class:`~pulib.LBE`'s ``propensity``.
    """
    _checks.check_choice("metric", metric, METRICS)
    if propensity is not None and not callable(propensity):
        raise ValueError(
            "A scorer sees different rows in each fold, so propensity must be "
            "a function that takes X and returns a value for each row."
        )
    known: dict[str, Any] = {}
    if metric != "recall" or prior is not None:
        _checks.check_prior(prior, sampling=sampling)
    if metric != "recall":
        known = {"prior": prior, "sampling": sampling}
    return partial(_score, metric, propensity, known)


METRICS: dict[str, Callable[..., float]] = {
    "recall": recall,
    "precision": precision,
    "f1": f1,
    "roc_auc": roc_auc,
}


def _score(
    metric: str,
    propensity: Callable[[Table], Array] | None,
    known: dict[str, Any],
    model: Any,
    X: Table,
    s: Column,
) -> float:
    answer = log_odds(model, X) if metric == "roc_auc" else model.predict(X)
    chances = None if propensity is None else propensity(X)
    return METRICS[metric](s, answer, propensity=chances, **known)


def _weights(
    s: Column,
    answers: Column,
    sampling: str,
    propensity: Column,
    priors: tuple[float, ...] = (),
) -> tuple[Array, Array]:
    """Return P and U, with P reweighted to stand for all positives."""
    labelled = _checks.check_labels(s, len(answers))[0]
    for prior in priors:
        _checks.check_prior(prior, labelled, sampling, held_out=True)
    P, U = sample_weights(labelled, sampling)
    if propensity is None:
        return P, U
    e = _checks.check_chances("propensity", propensity, len(P))[labelled]
    if not e.all():
        raise ValueError("propensity is 0 for a row that is labelled.")
    P[labelled] = e.min() / e
    P /= P.sum()
    worth = 1 / (P @ P)
    if worth < min(_checks.FEW_ROWS, len(e) / 2):
        _checks.warn(
            f"A few tiny propensities dominate: the {len(e)} labelled rows "
            f"count as about {worth:.0f}. Clip the propensities from below."
        )
    return P, U


def _called_positive(s: Column, predicted: Column) -> Mask:
    classes = _checks.check_labels(s, len(predicted))[1]
    values = _checks.check_column("predicted", predicted)
    if np.asarray(predicted).dtype == bool:
        return values > 0
    if not np.isin(values, classes).all():
        raise ValueError(
            f"predicted must hold booleans or the values of s, {classes}. "
            "Pass the result of predict, not scores."
        )
    return values == classes[1]


def _clip(value: float | Array) -> float:
    return float(np.clip(value, 0, 1))
