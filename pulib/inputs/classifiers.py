"""A classifier that the user passes in: check it, clone it and fit it."""

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from pulib.core.types import Array, Rng, Table
from pulib.inputs.features import take

MOST_COPIES = 10  # of the average row, for a classifier without weights


def fresh_copy(model: BaseEstimator, rng: Rng, *needs: str) -> BaseEstimator:
    """Clone a classifier, and seed whatever in it has no seed."""
    if not (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise ValueError(
            "model must be a model's name or an instance of a scikit-learn "
            f"classifier; got {model!r}."
        )
    for need in needs:
        if not (hasattr(model, need) or keyword(model, need)):
            raise ValueError(f"model needs {need} here; {model} has none.")
    seeds = {
        name: int(rng.integers(2**31))
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    }
    return clone(model).set_params(**seeds)


def final_step(model: BaseEstimator) -> BaseEstimator:
    """Return the estimator at the end of a Pipeline, or the model."""
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def keyword(model: BaseEstimator, name: str) -> str | None:
    """Return the keyword of ``fit`` that takes `name` to the last step."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return (inner := keyword(last, name)) and f"{step}__{inner}"
    if has_fit_parameter(model, name):
        return name
    searches = hasattr(model, "refit") and hasattr(model, "estimator")
    return keyword(model.estimator, name) if searches else None


def fit_copy(
    model: BaseEstimator, X: Table, y: Array, **given: Array | None
) -> BaseEstimator:
    """Fit a clone, whose last step gets what is `given` if it takes it."""
    keyed = {keyword(model, name): value for name, value in given.items()}
    options = {k: v for k, v in keyed.items() if k and v is not None}
    with config_context(enable_metadata_routing=False):
        return clone(model).fit(X, y, **options)


def fit_weighted(
    model: BaseEstimator, X: Table, rows: Array, y: Array, w: Array
) -> BaseEstimator:
    """Fit to these rows of X. Without weights, copies stand in for them."""
    if keyword(model, "sample_weight") is None:
        kinds = w[y == 0], w[y == 1]
        unit = [max(v.min(), v.mean() / MOST_COPIES) for v in kinds]
        copies = np.rint(w / np.take(unit, y)).astype(int).clip(min=1)
        rows, y, w = (v.repeat(copies) for v in (rows, y, w))
    # Sorted rows would mislead a classifier's own folds, and its ties.
    order = np.random.default_rng(0).permutation(len(rows))
    weight = None if np.all(w == 1) else w[order]
    X, y = take(X, rows[order]), y[order]
    return fit_copy(model, X, y, sample_weight=weight)
