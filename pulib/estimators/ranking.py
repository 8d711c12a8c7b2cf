"""PUSB and DRSB: a score that only ranks, cut where the prior says."""

from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np
from sklearn.base import BaseEstimator

from pulib.core import risks
from pulib.core.types import Array, Attributes, Rng
from pulib.estimators.base import RiskMinimiser, minimised, unseen_scores
from pulib.estimators.docstrings import documented
from pulib.estimators.score_models.base import Fit, Goal, named
from pulib.estimators.score_models.cross_fitting import CrossFitted, cross_fit
from pulib.estimators.score_models.memory import Memory
from pulib.estimators.score_models.wrapped import ClassifierFit
from pulib.estimators.threshold_checks import cut_at_prior
from pulib.inputs.arguments import check_choice, check_prior
from pulib.inputs.classifiers import fit_weighted, fresh_copy
from pulib.inputs.training_rows import Rows

CRITERIA = {"auc": lambda g, rows: rows.auc(g), "risk": None}


class Ranking(RiskMinimiser):
    @property
    def predict_proba(self) -> NoReturn:
        """Not available, since the score only ranks rows."""
        raise AttributeError(
            f"{type(self).__name__} has no predict_proba: under biased "
            "labelling its score keeps the order of p(y=1 | x), but not its "
            "values. Rank with decision_function, or use pulib.LBE."
        )


def _cut(prior: float, found: Attributes, g: Array, rows: Rows) -> Attributes:
    threshold = cut_at_prior(g, rows, prior)
    return found | {"prior_": prior, "threshold_": threshold}


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class PUSB(Ranking):
    """PU learning with a selection bias (Kato et al., 2019).

    Minimises the logistic PU risk, then calls positive the share `prior`
    of the population that scores highest. It needs the order assumption:
    a likelier positive is at least as likely to be labelled. ``score`` is
    the AUC of the labelled rows against the population.

    The nearest to the original code is ``sampling="case-control",
    scale=False, whiten=False, n_centres=300, cv=5, scoring="risk"``, with
    its lists of `sigma` and `reg`. The original also penalises the
    intercept, and keeps the penalty in the held-out score; no argument
    restores those. Arguments that `model` has no use for are ignored.

    Parameters
    ----------
    $prior_and_sampling
    model : {"kernel", "linear", "mlp"}, default="kernel"
        A Gaussian kernel model, a linear one, or a network (nnPUSB).
    risk : {"auto", "unbiased", "non-negative"}, default="auto"
        "auto" is non-negative for the network, otherwise unbiased.
    scoring : {"auc", "risk"}, default="auc"
        The held-out criterion: the AUC, or the risk without its penalty.
    $model_settings
    $cv
    $scale_and_seed

    Attributes
    ----------
    threshold_ : float
        The score that a share `prior` of the training population
        exceeds. The raw score g is ``decision_function + threshold_``.
    $model_attributes
    $held_out

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.3, mechanism="far", random_state=0)
    >>> model = PUSB(prior=0.4, random_state=0).fit(X, s)
    >>> bool((model.predict(X) == y).mean() > 0.9)
    True
    """

    risk: str = "auto"
    scoring: str = "auc"

    def _fit(self, rows: Rows, rng: Rng) -> Attributes:
        check_choice("risk", self.risk, ("auto", "unbiased", "non-negative"))
        check_choice("scoring", self.scoring, CRITERIA)
        prior = check_prior(self.prior, rows.share)
        by_default = self.risk == "auto" and self.model == "mlp"
        clipped = by_default or self.risk == "non-negative"
        risk = risks.NonNegativeRisk if clipped else risks.PURisk
        goal = Goal(lambda r: risk(r.P, r.U, prior), CRITERIA[self.scoring])
        return _cut(prior, *minimised(self, goal, rows, rng))


@documented
@dataclass(repr=False, eq=False, kw_only=True)
class DRSB(Ranking):
    """Density ratio, selection bias: rank by r(x) = p(x | s=1) / p(x).

    It has the order assumption, the threshold and the ``score`` of
    :class:`PUSB`; `prior` sets the threshold and nothing else. By default it
    fits log r by a logistic regression of the labelled rows against the
    population. No sample can drive that loss below zero, and it ranks better
    than the paper's uLSIF, which is ``loss="squared", whiten=False,
    average=False``. (Ours adds an intercept, and clips no weights.)
    Arguments that `model` has no use for are ignored.

    Parameters
    ----------
    $prior_and_sampling
    model : {"kernel", "linear", "mlp"} or a classifier, default="kernel"
        A scikit-learn classifier or Pipeline is cloned and fitted to each
        fold of `cv`, and the clones' log-odds are averaged.
    loss : {"logistic", "squared"}, default="logistic"
        Whether a built-in model's score g estimates log r, or r.
    scoring : {"risk", "auc"}, default="risk"
        The held-out criterion: the loss itself, or the AUC.
    average : bool, default=True
        Average the linear or kernel fits within about a standard error of
        the best. Tables too large to search whole use the best alone.
    $model_settings
    $cv
    $scale_and_seed

    Attributes
    ----------
    threshold_ : float
        The score that a share `prior` of the training population exceeds.
    estimators_ : list
        A classifier's fitted clones.
    $model_attributes
    $held_out

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.3, mechanism="far", random_state=0)
    >>> model = DRSB(prior=0.4, random_state=0).fit(X, s)
    >>> bool((model.predict(X) == y).mean() > 0.9)
    True
    """

    loss: str = "logistic"
    scoring: str = "risk"
    average: bool = True

    def _fit(self, rows: Rows, rng: Rng) -> Attributes:
        check_choice("loss", self.loss, ("logistic", "squared"))
        check_choice("scoring", self.scoring, CRITERIA)
        prior = check_prior(self.prior, rows.share)
        if isinstance(self.model, str):
            goal = Goal(self._risk, CRITERIA[self.scoring], self.average)
            return _cut(prior, *minimised(self, goal, rows, rng))
        fit_to = partial(_discriminate, fresh_copy(self.model, rng))
        fits, g, scored = cross_fit(fit_to, rows, self.cv, rng, self.n_jobs)
        mean = ClassifierFit([fit.shown()["estimators_"][0] for fit in fits])
        fit = CrossFitted(mean, Memory.of(scored, g))
        found = {"model_": "classifier", "cv_results_": None, "n_iter_": 1}
        found = _cut(prior, found, *unseen_scores(fit, scored))
        return found | {"_fitted": fit}

    def _rank(self, rows: Rows, rng: Rng) -> list[Fit]:
        plan = named(self.model, self).plan(rows, Goal(self._risk), rng)
        return [plan.fit or plan.fit_to(rows)]

    def _risk(self, rows: Rows) -> risks.Risk:
        if self.loss == "squared":
            return risks.SquaredRatioRisk(rows.P, rows.U)
        return risks.WeightedRisk(positive=rows.P / 2, negative=rows.U / 2)


def _discriminate(classifier: BaseEstimator, rows: Rows) -> ClassifierFit:
    """Fit P against U, with equal weight on each."""
    weights = np.array([rows.U, rows.P])
    is_P, index = np.nonzero(weights)
    w = weights[is_P, index] * len(index) / 2
    return ClassifierFit([fit_weighted(classifier, rows.X, index, is_P, w)])
