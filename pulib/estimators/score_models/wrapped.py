"""The one adapter for a scikit-learn classifier passed as ``model``."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator

from pulib.core.types import Array, Table
from pulib.estimators.score_models.base import Fit
from pulib.inputs.reading import Reader

# The families in scikit-learn whose answers hang on the columns' units.
NEED_SCALING = r"sklearn\.(gaussian_process|linear_model|neighbors|neural|svm)"
MOST_COPIES = 10  # of the average row, for a classifier without weights


@dataclass(frozen=True)
class ClassifierFit(Fit):
    """The mean log-odds of fitted classifiers.

    With a `floor`, they come from probabilities kept that far from 0 and 1.
    """

    estimators_: list[BaseEstimator]
    floor: float | None = None

    def scores(self, X: Table) -> Array:
        return np.mean([self._log_odds(e, X) for e in self.estimators_], 0)

    def _log_odds(self, classifier: BaseEstimator, X: Table) -> Array:
        if self.floor is None and hasattr(classifier, "decision_function"):
            return classifier.decision_function(X)
        p, floor = classifier.predict_proba(X)[:, 1], self.floor
        # Forests answer 0 and 1, whose logits would swamp any average.
        return logit(p.clip(floor, 1 - floor) if floor else 0.001 + 0.998 * p)


def reader_for(model: BaseEstimator, scale: bool) -> Reader:
    """Say what input a model wants: a classifier gets the table as it came.

    A bare one that needs scaling gets it, as it has no step to do so.
    """
    if isinstance(model, str):
        return Reader()
    while getattr(model, "estimator", None) is not None:
        model = model.estimator
    numbers = scale and bool(re.match(NEED_SCALING, type(model).__module__))
    return Reader(numbers, names=numbers)
