"""The ordinary classifier of s, and its chances on held-out rows."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone

from pulib import _checks
from pulib._base import two_columns
from pulib._risk_classifier import RiskClassifier
from pulib._types import Array, Mask, Matrix, Table
from pulib._wrapped import fresh_copy
from pulib.cross_validation import stratified_folds
from pulib.risks import WeightedRisk
from pulib.samples import labelled_share


class LabelModel(RiskClassifier):
    """A cross-validated logistic regression of s on x."""

    def _risk(self, P: Array, U: Array) -> WeightedRisk:
        labelled = labelled_share(P, U) * P
        return WeightedRisk(positive=labelled, negative=U - labelled)

    def _check_prior(self, labelled: Array) -> None:
        """s is observed, so no prior is needed."""

    def predict_proba(self, X: Table) -> Array:
        return two_columns(expit(self.decision_function(X)))


def cross_fit(
    model: Any, X: Matrix, labelled: Mask, cv: int, rng: np.random.Generator
) -> tuple[Any, Array]:
    """Return a fit to all rows, and each row's held-out p(s=1 | x)."""
    _checks.check_count("cv", cv, 2)
    _checks.check_enough(labelled, cv, f"Holding out {cv} folds")
    if isinstance(model, str):
        _checks.check_choice("model", model, ("kernel", "linear"))
        model = LabelModel(model=model, scale=False)
    model = fresh_copy(model, rng)
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"model needs predict_proba; {model} has none.")
    whole = clone(model).fit(X, labelled)
    if isinstance(model, LabelModel):  # choose once, not in every fold
        model.reg, model.sigma = whole.reg_, getattr(whole, "sigma_", "auto")
    fold, chances = (
        stratified_folds(labelled, cv, rng),
        np.empty(len(labelled)),
    )
    for k in range(cv):
        fit = clone(model).fit(X[fold != k], labelled[fold != k])
        chances[fold == k] = fit.predict_proba(X[fold == k])[:, 1]
    return whole, chances
