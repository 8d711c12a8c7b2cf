"""Recall, precision, F1 and ROC AUC, estimated without negatives.

Each assumes SCAR, unless it is given `propensity`. With biased labels and
no propensities they describe the positives that tend to be labelled, and
usually flatter. Use rows that the model was not fitted to.

Common parameters: `s` says which rows are labelled. `predicted` holds
classes, in the values of `s` or as booleans. `prior` and `sampling` are as
in :class:`~pulib.PUSB`. `propensity` holds p(s=1 | y=1, x) for each row, up
to a constant; only the labelled rows' values count. `sample_weight` says how
often each row counts. Estimates are clipped to [0, 1].

Examples
--------
Half the positives are labelled, and all of them are found:

>>> s, predicted = [1, 0, 0, 0] * 25, [1, 1, 0, 0] * 25
>>> round(precision(s, predicted, prior=0.5), 3)
1.0
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import sklearn.metrics
from sklearn.base import BaseEstimator

from pulib.core.criteria import pu_auc as auc_of
from pulib.core.types import Array, Column, Mask, Table
from pulib.doubts import collect_doubts, doubt
from pulib.estimators.thresholding import check_region
from pulib.inputs.arguments import SAMPLINGS, check_choice, check_prior
from pulib.inputs.labels import check_aligned, check_chances, check_column
from pulib.inputs.training_rows import FEW_ROWS, Labels

__all__ = ["f1", "make_scorer", "precision", "pu_auc", "recall", "roc_auc"]


def recall(
    s: Column,
    predicted: Column,
    *,
    propensity: Column = None,
    sample_weight: Column = None,
) -> float:
    """Estimate the share of the positives that are found."""
    _, P = _weights(s, predicted, "single-sample", propensity, sample_weight)
    return _clip(P @ _called_positive(s, predicted))


def precision(
    s: Column,
    predicted: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    propensity: Column = None,
    sample_weight: Column = None,
) -> float:
    """Estimate prior * recall / p(called positive); 0 if none is."""
    rows, P = _weights(s, predicted, sampling, propensity, sample_weight)
    prior = _checked_prior(prior, rows)
    called = _called_positive(s, predicted)
    if propensity is None:
        check_region(called, rows, prior)
    found = prior * P @ called
    return _clip(found / max(rows.U @ called, found)) if found else 0.0


@collect_doubts()
def f1(
    s: Column,
    predicted: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    propensity: Column = None,
    sample_weight: Column = None,
) -> float:
    """Estimate the harmonic mean of precision and recall."""
    weights = {"propensity": propensity, "sample_weight": sample_weight}
    r = recall(s, predicted, **weights)
    p = precision(s, predicted, prior, sampling=sampling, **weights)
    return 2 * p * r / (p + r) if r else 0.0


def roc_auc(
    s: Column,
    scores: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    propensity: Column = None,
    sample_weight: Column = None,
) -> float:
    """Estimate the chance that a positive outscores a negative."""
    rows, P = _weights(s, scores, sampling, propensity, sample_weight)
    prior = _checked_prior(prior, rows)
    g = check_column("scores", scores, len(P))
    # Against the positives in U, a positive wins half the time.
    return _clip((auc_of(g, P, rows.U) - prior / 2) / (1 - prior))


def pu_auc(
    s: Column,
    scores: Column,
    *,
    sampling: str = "single-sample",
    propensity: Column = None,
    sample_weight: Column = None,
) -> float:
    """Return the chance that a labelled row outscores one of the population.

    It needs no prior and no threshold. Under SCAR, or given the true
    `propensity`, it orders models as the true AUC does. Under bias it rewards
    a model for learning who gets labelled, and can prefer a far worse
    classifier. Then compare methods on rows whose true class you have checked,
    with :func:`~pulib.plan_audit`.
    """
    rows, P = _weights(s, scores, sampling, propensity, sample_weight)
    return auc_of(check_column("scores", scores, len(P)), P, rows.U)


METRICS: dict[str, Callable[..., float]] = {
    metric.__name__: metric
    for metric in (recall, precision, f1, roc_auc, pu_auc)
}
# scikit-learn's threshold tuner takes only scorers of its own class.
_Base: Any = type(sklearn.metrics.make_scorer(recall))


class _Scorer(_Base):
    """A scorer that computes any propensities from the X that it is given."""

    def _score(
        self,
        call: object,
        model: BaseEstimator,
        X: Table,
        s: Column,
        **given: Column,
    ) -> float:
        check_aligned(X=X, s=s, **given)
        known = dict(self._kwargs)
        if "propensity" in known:
            known["propensity"] = known["propensity"](X)
        plain = _Base(self._score_func, 1, known, self._response_method)
        return plain._score(call, model, X, s, **given)


def make_scorer(
    metric: str,
    prior: float | None = None,
    *,
    sampling: str = "single-sample",
    propensity: Callable[[Table], Array] | None = None,
) -> Callable[[BaseEstimator, Table, Column], float]:
    """Return a ``scoring`` argument for ``GridSearchCV`` and its kin.

    `metric` names a function of this module, and shares its limits under bias.
    Here `propensity` is a function of X, such as a fitted
    :class:`~pulib.LBE`'s ``propensity``.
    """
    check_choice("metric", metric, METRICS)
    check_choice("sampling", sampling, SAMPLINGS)
    if propensity is not None and not callable(propensity):
        raise ValueError(
            "A scorer sees different rows in each fold, so propensity must be "
            "a function that takes X and returns a value for each row."
        )
    known: Any = {} if metric == "recall" else {"sampling": sampling}
    if metric not in ("recall", "pu_auc"):
        known["prior"] = check_prior(prior)
    elif prior is not None:
        check_prior(prior)
    if propensity is not None:
        known["propensity"] = propensity
    needs_scores = metric in ("roc_auc", "pu_auc")
    method = (
        ("decision_function", "predict_proba") if needs_scores else "predict"
    )
    return _Scorer(METRICS[metric], 1, known, method)


def _weights(
    s: Column,
    answers: Column,
    sampling: str,
    propensity: Column,
    weight: Column,
) -> tuple[Labels, Array]:
    """Return the rows, and P reweighted to stand for all positives."""
    check_choice("sampling", sampling, SAMPLINGS)
    check_aligned(
        s=s, answers=answers, propensity=propensity, sample_weight=weight
    )
    rows = Labels.of(s, len(answers), weight, sampling)
    if propensity is None:
        return rows, rows.P
    if callable(propensity):
        raise ValueError(
            "propensity must hold a number for each row. A scorer with a "
            "function for it needs X, which a threshold tuner does not pass."
        )
    eta = check_chances("propensity", propensity, len(rows))
    if not eta[rows.labelled].all():
        raise ValueError("propensity is 0 for a row that is labelled.")
    # Each labelled row stands for 1 / eta positives. Multiplying by the least
    # eta keeps that from overflowing.
    P = rows.P * eta[rows.labelled].min() / np.where(rows.labelled, eta, 1)
    P /= P.sum()
    n, effective_n = rows.labelled.sum(), 1 / (P @ P)
    if effective_n < min(FEW_ROWS, n / 2):
        doubt(
            "tiny-propensities",
            f"A few tiny propensities dominate: the {n} labelled rows count "
            f"as about {effective_n:.0f}. Clip the propensities from below.",
        )
    return rows, P


def _checked_prior(prior: float, rows: Labels) -> float:
    """Check the prior; a small sample's labels may exceed it by chance."""
    prior = check_prior(prior)
    noise = 3 * np.sqrt(prior * (1 - prior) * rows.U @ rows.U)
    if rows.labelled_share > prior + noise:
        check_prior(prior, rows.labelled_share)  # raises, and explains
    return prior


def _called_positive(s: Column, predicted: Column) -> Mask:
    """Mark the rows that `predicted` calls positive."""
    values = check_column("predicted", predicted, len(predicted))
    if np.asarray(predicted).dtype == bool:
        return values > 0
    classes = np.unique(s)
    if not np.isin(values, classes).all():
        raise ValueError(
            f"predicted must hold booleans or the values of s, {classes}. "
            "Pass the result of predict, not scores."
        )
    return values == classes[1]


def _clip(value: float | Array) -> float:
    return float(np.clip(value, 0, 1))


def __getattr__(name: str) -> object:
    """Find the function that the pickled scorers of 0.1.0 name."""
    if name == "_score":
        return import_module("pulib._stored.estimators")._score
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
