"""A classifier or score model of the user's own, passed as `model`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, clone

from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Attributes, Rng, Table
from pulib.estimators.score_models.base import ScoreFunction, ScoreModel
from pulib.inputs.classifiers import fit_weighted, fresh_copy, has_fit_risk
from pulib.inputs.training_rows import Rows


@dataclass(frozen=True)
class ExternalScore(ScoreFunction):
    """The score of a fitted classifier, or of the user's score model.

    Without a `floor`, it is the estimator's own ``decision_function``, if it
    has one. With a `floor`, it is the logit of ``predict_proba``, which is
    kept that far from 0 and 1.
    """

    estimator: BaseEstimator
    floor: float | None = None

    def decision_function(self, X: Table) -> Array:
        wants_probabilities = self.floor and not has_fit_risk(self.estimator)
        has_scores = hasattr(self.estimator, "decision_function")
        if has_scores and not wants_probabilities:
            return _one_score_for_each_row(self.estimator, X)
        p = self.estimator.predict_proba(X)[:, 1]
        if self.floor is None:
            # Forests answer 0 and 1, whose logits are infinite.
            return logit(0.001 + 0.998 * p)
        return logit(p.clip(self.floor, 1 - self.floor))

    def attributes(self) -> Attributes:
        return {"estimators_": [self.estimator]}

    @classmethod
    def attributes_of_members(cls, members: list[Self]) -> Attributes:
        return {"estimators_": [member.estimator for member in members]}


def _one_score_for_each_row(estimator: BaseEstimator, X: Table) -> Array:
    g = np.asarray(estimator.decision_function(X), dtype=float)
    if g.size != X.shape[0] or np.isnan(g).any():
        raise ValueError(
            f"The decision_function of {type(estimator).__name__} must return "
            f"one number for each of the {X.shape[0]} rows. It returned the "
            f"shape {g.shape}, with {np.isnan(g).sum()} NaN."
        )
    return g.ravel()


def fit_to_risk(
    model: Any, X: Table, risk: Any, total_weight: float
) -> BaseEstimator:
    """Fit a clone of a score model or of a classifier to a risk.

    A classifier can only be fitted to a ``WeightedRisk``. It uses its own
    loss, with the risk's weights scaled to add up to `total_weight`.
    """
    if has_fit_risk(model):
        fitted = clone(model, safe=False)
        fitted.fit_risk(X, risk)
        return fitted
    positive = total_weight * risk.positive
    negative = total_weight * risk.negative
    return fit_weighted(model, X, positive, negative)


@dataclass(kw_only=True)
class ExternalModel(ScoreModel):
    """Fits clones of the user's `model`, whose settings stay as they are.

    `floor` is as in :class:`ExternalScore`.
    """

    model: Any
    floor: float | None = None

    def tune(self, rows: Rows, rng: Rng) -> Attributes:
        needs = [] if self.floor is None else ["predict_proba"]
        self.model = fresh_copy(self.model, rng, *needs)
        return {"n_iter_": 1}

    def fit(self, rows: Rows) -> ExternalScore:
        risk = self.make_risk(rows)
        total_weight = rows.weight.sum()
        if isinstance(risk, WeightedRisk):
            # Tiny weights would leave a classifier nothing to set against its
            # own penalty, so each row that it gets counts once on average.
            n_passed = np.count_nonzero([risk.positive, risk.negative])
            total_weight = max(total_weight, n_passed)
        fitted = fit_to_risk(self.model, rows.X, risk, total_weight)
        return ExternalScore(fitted, self.floor)
