"""Elkan and Noto's method: predict s, then divide by a constant."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone

from pulib import _checks
from pulib._base import PUClassifier, two_columns
from pulib._risk_classifier import RiskClassifier
from pulib._types import Array, Column, Seed, Table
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


@dataclass(repr=False, eq=False, kw_only=True)
class ElkanNoto(PUClassifier):
    """Rescale a classifier of s (Elkan and Noto, 2008). Assumes SCAR.

    In one sample, p(s=1 | x) = c p(y=1 | x). The label frequency c is
    estimated as the mean of p(s=1 | x) on held-out labelled rows. That
    needs no prior, but comes out too low where the classes overlap.

    Parameters
    ----------
    model : {"kernel", "linear"} or a scikit-learn classifier
        The model of p(s=1 | x). A classifier is cloned, and its
        probabilities should be calibrated.
    cv : int
        The number of folds; each labelled row is held out once.
    scale, random_state
        As in :class:`PUSB`.

    Attributes
    ----------
    label_frequency_ : float
        The estimate of c = p(s=1 | y=1).
    prior_ : float
        The prior that this implies.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, distance=6, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> round(ElkanNoto(random_state=0).fit(X, s).label_frequency_, 1)
    0.5
    """

    model: Any = "kernel"
    cv: int = 3
    scale: bool = True
    random_state: Seed = None

    def _fit(self, X: Table, s: Column) -> None:
        X, labelled = self._prepare(X, s)
        rng = _checks.check_seed(self.random_state)
        _checks.check_count("cv", self.cv, 2)
        purpose = f"Holding out rows with cv={self.cv}"
        _checks.check_enough(labelled, self.cv, purpose)
        model = self.model
        if isinstance(model, str):
            _checks.check_choice("model", model, ("kernel", "linear"))
            model = LabelModel(model=model, scale=False)
        model = fresh_copy(model, rng)
        if not hasattr(model, "predict_proba"):
            raise ValueError(f"model needs predict_proba; {model} has none.")
        self.estimator_ = clone(model).fit(X, labelled)
        if isinstance(model, LabelModel):  # choose once, not in every fold
            model.reg = self.estimator_.reg_
            model.sigma = getattr(self.estimator_, "sigma_", "auto")
        fold, chances = stratified_folds(labelled, self.cv, rng), []
        for k in range(self.cv):
            fit = clone(model).fit(X[fold != k], labelled[fold != k])
            chances.append(fit.predict_proba(X[labelled & (fold == k)])[:, 1])
        # No fewer positives are labelled than if all rows were positive.
        c = max(np.concatenate(chances).mean(), labelled.mean())
        self.label_frequency_ = float(c)
        self.prior_ = float(labelled.mean() / c)

    def predict_proba(self, X: Table) -> Array:
        """Return p(y=0 | x) and p(y=1 | x), which hold under SCAR."""
        return two_columns(np.minimum(1, self.decision_function(X) + 0.5))

    def decision_function(self, X: Table) -> Array:
        """Return p(s=1 | x) / c - 1/2, not capped, so that it ranks."""
        X = self._prepare_new(X)
        chance = self.estimator_.predict_proba(X)[:, 1]
        return chance / self.label_frequency_ - 0.5
