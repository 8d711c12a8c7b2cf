"""uPU and nnPU: PU risks cut at 0, for labels without bias."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils.metaestimators import available_if

from pulib import _checks
from pulib._base import two_columns
from pulib._basis_fit import SEARCH_TOL
from pulib._risk_classifier import RiskClassifier
from pulib._types import Array, Column, Matrix, Table
from pulib.criteria import pu_accuracy, pu_error, pu_mistakes
from pulib.losses import LOGISTIC, SIGMOID
from pulib.newton import Solution, minimise
from pulib.risks import NonNegativeRisk, PURisk, unbiased_risk
from pulib.samples import Sample

LOSSES = {"logistic": LOGISTIC, "sigmoid": SIGMOID}


def _has_probabilities(estimator: "UPU") -> bool:
    if estimator.loss != "logistic":
        raise AttributeError('Only loss="logistic" estimates p(y=1 | x).')
    return True


@dataclass(repr=False, eq=False, kw_only=True)
class UPU(RiskClassifier):
    """Unbiased PU learning (du Plessis et al., 2015). Assumes SCAR.

    Minimises the PU risk and cuts the score at 0. Candidates are compared
    by the held-out PU risk with the zero-one loss, an estimate of the
    error rate: an AUC would be blind to the offset that this cut needs.

    The attributes and the other parameters are those of :class:`PUSB`,
    without `scoring` and `risk`.

    Parameters
    ----------
    loss : {"logistic", "sigmoid"}
        The sigmoid loss is not convex, so its fit is a local minimum,
        and it gives no ``predict_proba``.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> model = UPU(prior=0.4, model="linear", random_state=0).fit(X, s)
    >>> model.predict([[-3, 0], [3, 0]])
    array([0, 1])
    """

    loss: str = "logistic"

    def _check_own_arguments(self) -> None:
        _checks.check_choice("loss", self.loss, LOSSES)

    def _risk(self, P: Array, U: Array) -> Any:
        return unbiased_risk(P, U, self.prior_, LOSSES[self.loss])

    def _criterion(self, g: Array, P: Array, U: Array) -> float:
        return -pu_error(g, P, U, self.prior_)

    def _solve(
        self,
        Phi: Matrix,
        data: Sample,
        reg: float,
        start: Array | None,
        tol: float = SEARCH_TOL,
    ) -> Solution:
        if self.loss == "sigmoid":
            # From most starts, this loss sinks into predicting one class.
            convex = PURisk(data.P, data.U, self.prior_)
            start = minimise(Phi, convex, reg, tol=SEARCH_TOL).b
            start /= max(1, np.std(Phi @ start) / 2)
        return super()._solve(Phi, data, reg, start, tol)

    def _threshold(self, data: Sample) -> float:
        positive = self._scores(data.X) > 0
        if positive.all() or not positive.any():
            _checks.warn(
                "This fit puts every training row in one class. Check prior, "
                "or try a smaller reg, the logistic loss or another model."
            )
        return 0.0

    @available_if(_has_probabilities)
    def predict_proba(self, X: Table) -> Array:
        """Return p(y=0 | x) and p(y=1 | x), which hold under SCAR."""
        return two_columns(expit(self.decision_function(X)))

    def score(self, X: Table, s: Column) -> float:
        """Return the accuracy that the PU risk implies, under SCAR."""
        return pu_accuracy(*self._held_out(X, s), self.prior_)


@dataclass(repr=False, eq=False, kw_only=True)
class NNPU(UPU):
    """Non-negative PU learning (Kiryo et al., 2017). Assumes SCAR.

    As :class:`UPU`, but the part of the risk that stands for the
    negatives is clipped at 0, which stops a flexible model from
    overfitting. The network follows the paper's training step; the
    linear and kernel models minimise the clipped risk itself. The
    held-out error counts a negative estimate of false alarms against a
    candidate too. The paper's setting is ``model="mlp", loss="sigmoid"``.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_ring
    >>> X, y, _ = make_ring(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> model = NNPU(prior=0.4, model="mlp", random_state=0).fit(X, s)
    >>> model.predict([[0, 1], [3, 0]])
    array([1, 0])
    """

    def _risk(self, P: Array, U: Array) -> Any:
        return NonNegativeRisk(P, U, self.prior_, LOSSES[self.loss])

    def _criterion(self, g: Array, P: Array, U: Array) -> float:
        # Fewer than no false alarms is as wrong as too many.
        missed, false_alarms = pu_mistakes(g, P, U, self.prior_)
        return -missed - abs(false_alarms)
