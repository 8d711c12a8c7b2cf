"""Methods for labels without bias: each cuts its score at 0."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from pulib.core import risks
from pulib.core.criteria import pu_error, pu_mistakes
from pulib.core.losses import LOGISTIC, SIGMOID
from pulib.core.types import Array, Attributes, Column, Grid, Rng, Seed, Table
from pulib.doubts import collect_doubts
from pulib.estimators import threshold_checks
from pulib.estimators.base import (
    PUClassifier,
    RiskMinimiser,
    minimised,
    predict_proba,
)
from pulib.estimators.docstrings import documented
from pulib.estimators.score_models.base import Goal, Rescaled, two_columns
from pulib.estimators.score_models.cross_fitting import CrossFitted, cross_fit
from pulib.estimators.score_models.labels import calibration, label_model
from pulib.estimators.score_models.memory import Memory
from pulib.inputs.arguments import check_choice, check_prior
from pulib.inputs.splitting import CV, DEFAULT_FOLDS
from pulib.inputs.training_rows import Rows

LOSSES = {"logistic": LOGISTIC, "sigmoid": SIGMOID}


class CutAtZero(PUClassifier):
    """Minimises ``_risk``, and chooses among candidates by ``_error``."""

    loss = "logistic"
    _error = staticmethod(pu_error)

    def _fit(self, rows: Rows, rng: Rng) -> Attributes:
        prior = check_prior(self.prior, rows.share)
        check_choice("loss", self.loss, LOSSES)
        goal = Goal(
            lambda r: self._risk(r, prior),
            lambda g, r: -self._error(g, r.P, r.U, prior),
        )
        if self.loss == "sigmoid":  # from most starts, it sinks into one class
            goal = goal._replace(start=lambda r: risks.PURisk(r.P, r.U, prior))
        found, g, scored = minimised(self, goal, rows, rng)
        threshold_checks.check_cut(g, scored, prior)
        return found | {"prior_": prior, "threshold_": 0.0}

    @collect_doubts()
    def _score(self, X: Table, s: Column, sample_weight: Column) -> float:
        g, rows = self._scored(X, s, sample_weight)
        for cut in 0, *np.percentile(g[rows.labelled], [10, 25, 50]):
            threshold_checks.check_region(g > cut, rows, self.prior_)
        error = pu_error(g, rows.P, rows.U, self.prior_)
        return np.clip(1 - error, 0, 1)  # noise can push it out


def _has_probabilities(self: CutAtZero) -> bool:
    if self.loss != "logistic":
        raise AttributeError('Only loss="logistic" estimates p(y=1 | x).')
    return True


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class UPU(CutAtZero, RiskMinimiser):
    """Unbiased PU learning (du Plessis et al., 2015). Assumes SCAR.

    Minimises the PU risk and cuts the score at 0. Candidates are compared by
    the held-out PU risk with the zero-one loss, an estimate of the error
    rate: an AUC would be blind to the offset that this cut needs. ``score``
    is one minus that rate. Arguments that `model` has no use for are ignored.

    Parameters
    ----------
    $prior_and_sampling
    $model_and_loss
    $model_settings
    $cv
    $scale_and_seed

    Attributes
    ----------
    $model_attributes
    $held_out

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

    predict_proba = available_if(_has_probabilities)(predict_proba)

    def _risk(self, rows: Rows, prior: float) -> risks.Risk:
        return risks.unbiased_risk(rows.P, rows.U, prior, LOSSES[self.loss])


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class NNPU(CutAtZero, RiskMinimiser):
    """Non-negative PU learning (Kiryo et al., 2017). Assumes SCAR.

    As :class:`UPU`, but the part of the risk that stands for the negatives
    is clipped at 0, which stops a flexible model from overfitting. The
    network follows the paper's training step; the other models minimise the
    clipped risk itself. The paper's setting is ``model="mlp",
    loss="sigmoid"``. ``score`` estimates the accuracy. Arguments that
    `model` has no use for are ignored.

    Parameters
    ----------
    $prior_and_sampling
    $model_and_loss
    $model_settings
    $cv
    $scale_and_seed

    Attributes
    ----------
    $model_attributes
    $held_out

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_ring
    >>> X, y, _ = make_ring(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> model = NNPU(prior=0.4, model="mlp", random_state=0).fit(X, s)
    >>> model.predict([[0, 1], [3, 0]])
    array([1, 0])
    """

    loss: str = "logistic"

    predict_proba = available_if(_has_probabilities)(predict_proba)

    def _risk(self, rows: Rows, prior: float) -> risks.NonNegativeRisk:
        return risks.NonNegativeRisk(rows.P, rows.U, prior, LOSSES[self.loss])

    def _error(self, g: Array, P: Array, U: Array, prior: float) -> float:
        # Fewer than no false alarms is as wrong as too many.
        missed, false_alarms = pu_mistakes(g, P, U, prior)
        return missed + abs(false_alarms)


@documented
@dataclass(repr=False, eq=False)
class LDCE(CutAtZero):
    """A linear hinge-loss classifier for one sample (Gong et al., 2021).

    Assumes SCAR. On the unlabeled rows, the hinge loss is bounded by an
    even part, which needs no label, and a linear part, which needs only
    the centroid of y x. ``score`` estimates the accuracy.

    This departs from the paper, whose estimate of that centroid is
    biased: it uses an unbiased one, and so has no ellipsoid and no median
    of means. The hinge's corner is rounded for Newton's method.

    Parameters
    ----------
    prior : float
        p(y=1), counting the labelled rows. Required.
    reg : "auto", float or list, default="auto"
        The weight of the squared penalty, chosen by the held-out error.
    max_iter : int, default=300
        The most Newton steps in a fit.
    $cv
    $scale_and_seed

    Attributes
    ----------
    coef_, intercept_, reg_
        One row of weights on the standardised columns, and the penalty.
    cv_results_, search_results_ : dict
        The held-out "score" and "auc" of each "reg".
    $held_out

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> LDCE(prior=0.4, random_state=0).fit(X, s).predict([[-3, 0], [3, 0]])
    array([0, 1])
    """

    prior: float | None = None
    _: KW_ONLY
    reg: Grid = "auto"
    max_iter: int = 300
    cv: CV = DEFAULT_FOLDS
    scale: bool = True
    random_state: Seed = None

    def _risk(self, rows: Rows, prior: float) -> risks.Risk:
        share = min(rows.share, prior)  # a fold may hold more by chance
        labelled = share * rows.P
        return risks.CentroidRisk(labelled, rows.U - labelled, prior - share)


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class ElkanNoto(PUClassifier):
    """Rescale a classifier of s (Elkan and Noto, 2008). Assumes SCAR.

    In one sample, p(s=1 | x) = c p(y=1 | x). The label frequency c is
    estimated as the mean of p(s=1 | x) on held-out labelled rows. That
    needs no prior, but comes out too low where the classes overlap.
    ``score`` is the AUC of the labelled rows against the population.

    Parameters
    ----------
    model : {"kernel", "linear"} or a classifier, default="kernel"
        The model of p(s=1 | x). A scikit-learn classifier or Pipeline is
        cloned. If its held-out probabilities are too flat or too sure, or
        off on average, they are recalibrated.
    $cv
    $scale_and_seed

    Attributes
    ----------
    label_frequency_, prior_ : float
        The estimate of c = p(s=1 | y=1), and the prior that it implies.
    estimator_
        The model of s, fitted to all rows.
    $held_out

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, distance=6, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> round(ElkanNoto(random_state=0).fit(X, s).label_frequency_, 1)
    0.5
    """

    model: str | BaseEstimator = "kernel"
    cv: CV = DEFAULT_FOLDS
    scale: bool = True
    random_state: Seed = None

    def _fit(self, rows: Rows, rng: Rng) -> Attributes:
        fit_to = label_model(self.model, rows, rng)
        _, g, scored = cross_fit(fit_to, rows, self.cv, rng)
        whole = fit_to(rows)
        slope, shift = calibration(g, scored)
        fit = Rescaled(CrossFitted(whole, Memory.of(scored, g)), slope, shift)
        chance = expit(slope * g + shift)
        # No fewer positives are labelled than if all rows were positive.
        c = max(float(scored.P @ chance), rows.share)
        # c presumes that classes barely overlap, so most must be called.
        prior = min(rows.share / c, 1 - 1e-9)
        threshold_checks.check_called(
            chance > c / 2, scored, prior, too_few=0.5
        )
        estimator = whole.shown().get("estimators_", [whole])[0]
        found = {"label_frequency_": c, "prior_": rows.share / c}
        return found | {"_fitted": fit, "estimator_": estimator}

    def predict_proba(self, X: Table) -> Array:
        """Return p(y=0 | x) and p(y=1 | x), which hold under SCAR."""
        return two_columns(np.minimum(1, self.decision_function(X) + 0.5))

    def decision_function(self, X: Table) -> Array:
        """Return p(s=1 | x) / c - 1/2, not capped, so that it ranks."""
        return super().decision_function(X)

    def _decision(self, g: Array) -> Array:
        return expit(g) / self.label_frequency_ - 0.5
