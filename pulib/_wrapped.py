"""Use a scikit-learn classifier that the user passed as ``model``."""

from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline

from pulib._types import Array, Matrix


def fresh_copy(model: Any, rng: np.random.Generator) -> Any:
    """Clone a classifier, and seed whatever in it has no seed."""
    if not (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise ValueError(
            "model must be a model's name or an instance of a scikit-learn "
            f"classifier; got {model!r}."
        )
    seeds = {
        name: int(rng.integers(2**31))
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    }
    return clone(model).set_params(**seeds)


def final_step(model: Any) -> Any:
    """Return the estimator at the end of a Pipeline, or the model."""
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def log_odds(classifier: Any, X: Matrix) -> Array:
    """Return a fitted classifier's score for its second class."""
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(X)
    # Forests answer 0 and 1, whose logits would swamp any average.
    return logit(0.001 + 0.998 * classifier.predict_proba(X)[:, 1])
