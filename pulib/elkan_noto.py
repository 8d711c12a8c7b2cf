"""Elkan and Noto's method: predict s, then divide by a constant."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pulib import _checks
from pulib._base import PUClassifier, two_columns
from pulib._label_model import cross_fit
from pulib._types import Array, Column, Seed, Table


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
        self.estimator_, chances = cross_fit(
            self.model, X, labelled, self.cv, rng
        )
        # No fewer positives are labelled than if all rows were positive.
        c = max(chances[labelled].mean(), labelled.mean())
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
