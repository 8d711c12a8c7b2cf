"""DRSB: estimate the density ratio directly, then cut at the prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from pulib import _checks
from pulib._ranker import Ranker
from pulib._risk_classifier import UNUSED
from pulib._risk_fit import check_signal
from pulib._types import Array, Mask, Matrix
from pulib._wrapped import fresh_copy, log_odds
from pulib.criteria import chance_spread, pu_auc
from pulib.cross_validation import stratified_folds
from pulib.risks import SquaredRatioRisk, WeightedRisk
from pulib.samples import Sample, for_splitting


@dataclass(repr=False, eq=False, kw_only=True)
class DRSB(Ranker):
    """Rank by the density ratio r(x) = p(x | s=1) / p(x).

    It needs the same order assumption as :class:`PUSB`, and uses the same
    threshold. By default it fits log r by a logistic regression of the
    labelled rows against the population. No sample can drive that loss
    below zero, and it ranks better than the paper's choice, uLSIF, which
    is ``loss="squared", whiten=False, average=False``. (Ours adds an
    intercept, and does not clip negative heights.)

    The attributes and the other parameters are those of :class:`PUSB`,
    without `risk`. `prior` sets the threshold and nothing else.

    Parameters
    ----------
    loss : {"logistic", "squared"}
        The score g estimates log r, or r.
    model : {"kernel", "linear", "mlp"} or a scikit-learn classifier
        A classifier is cloned and fitted once for each of the `cv`
        folds. The clones' log-odds are averaged, and the threshold comes
        from the rows that each did not see.
    scoring : {"risk", "auc"}
        The held-out criterion; by default, the loss itself.
    average : bool
        Average the linear or kernel fits whose held-out score is within
        about a standard error of the best. Tables too large to search
        whole use the best alone.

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

    _choosing = ("scoring", "average")

    def _check_own_arguments(self) -> None:
        super()._check_own_arguments()
        _checks.check_choice("loss", self.loss, ("logistic", "squared"))
        _checks.check_choice("average", self.average, (True, False))
        if self.model == "mlp":
            _checks.refuse_unused(self, ["average"], 'with model="mlp"')

    def _risk(self, P: Array, U: Array) -> WeightedRisk | SquaredRatioRisk:
        if self.loss == "squared":
            return SquaredRatioRisk(P, U)
        return WeightedRisk(positive=P / 2, negative=U / 2)

    def _averaged(self, scores: Array, data: Sample) -> Mask:
        good = scores > np.nanmax(scores) - chance_spread(data.P, data.U)
        return good & self.average

    def _fit_model(self, data: Sample, rng: np.random.Generator) -> None:
        if isinstance(self.model, str):
            super()._fit_model(data, rng)
            return
        unused = (*UNUSED["linear"], *self._choosing, "reg", "loss")
        when = "when model is a classifier"
        _checks.refuse_unused(self, (*unused, "max_iter", "progress"), when)
        _checks.check_count("cv", self.cv, 2)
        purpose = f"Cross-fitting with cv={self.cv}"
        _checks.check_enough(data.P > 0, self.cv, purpose)
        n_population = np.count_nonzero(data.U)
        data = for_splitting(data, self.cv)
        fold = stratified_folds(data.P > 0, self.cv, rng)
        self.model_ = "classifier"
        self.estimators_ = Parallel(self.n_jobs)(
            delayed(_discriminate)(
                fresh_copy(self.model, rng), data.take(fold != k)
            )
            for k in range(self.cv)
        )
        self.n_iter_ = 1  # the classifier counts its own
        g = np.empty(len(fold))
        for k, estimator in enumerate(self.estimators_):
            g[fold == k] = log_odds(estimator, data.X[fold == k])
        check_signal(pu_auc(g, data.P, data.U), data)
        copies = np.rint(data.U * n_population).astype(int)
        self.threshold_ = self._cut(np.repeat(g, copies))

    def _scores(self, X: Matrix) -> Array:
        if self.model_ != "classifier":
            return super()._scores(X)
        return np.mean([log_odds(e, X) for e in self.estimators_], axis=0)


def _discriminate(classifier: Any, data: Sample) -> Any:
    """Fit P against U, balanced if the classifier takes weights."""
    in_P, in_U = np.flatnonzero(data.P), np.flatnonzero(data.U)
    rows = np.concatenate([in_P, in_U])
    is_P = np.repeat([1, 0], [len(in_P), len(in_U)])
    if not has_fit_parameter(classifier, "sample_weight"):
        return classifier.fit(data.X[rows], is_P)  # the order is the same
    weights = np.concatenate([data.P[in_P], data.U[in_U]]) * len(rows) / 2
    return classifier.fit(data.X[rows], is_P, sample_weight=weights)
