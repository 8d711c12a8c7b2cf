"""LDCE: loss decomposition and centroid estimation."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from pulib._base import PUClassifier
from pulib._types import Array, Column, Seed, Table
from pulib.criteria import pu_accuracy
from pulib.risks import CentroidRisk
from pulib.samples import labelled_share
from pulib.upu import UPU


class _CentroidFit(UPU):
    def _risk(self, P: Array, U: Array) -> CentroidRisk:
        share = min(labelled_share(P, U), self.prior_)
        return CentroidRisk(share * P, U - share * P, self.prior_ - share)


@dataclass(repr=False, eq=False)
class LDCE(PUClassifier):
    """A linear hinge-loss classifier for one sample (Gong et al., 2021).

    Assumes SCAR. On the unlabeled rows, the hinge loss is bounded by an
    even part, which needs no label, and a linear part, which needs only
    the centroid of y x.

    This departs from the paper, whose estimate of that centroid is
    biased: it uses an unbiased one, and so has no ellipsoid and no median
    of means. The hinge's corner is rounded for Newton's method.

    Parameters
    ----------
    prior : float
        p(y=1), counting the labelled rows. Required.
    reg, cv, max_iter, scale, random_state
        As in :class:`PUSB`. `reg` is chosen as :class:`UPU` chooses it.

    Attributes
    ----------
    coef_, intercept_, reg_, cv_results_
        As in the linear :class:`PUSB`.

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
    reg: Any = "auto"
    cv: int = 3
    max_iter: int = 300
    scale: bool = True
    random_state: Seed = None

    def _fit(self, X: Table, s: Column) -> None:
        X, labelled = self._prepare(X, s)
        options = self.get_params() | {"model": "linear", "scale": False}
        fit = _CentroidFit(**options).fit(X, labelled)
        self.coef_, self.intercept_ = fit.coef_, fit.intercept_
        self.prior_, self.reg_ = fit.prior_, fit.reg_
        self.cv_results_, self.n_iter_ = fit.cv_results_, fit.n_iter_

    def decision_function(self, X: Table) -> Array:
        """Return the margin: above 0 means positive."""
        return self._prepare_new(X) @ self.coef_[0] + self.intercept_

    def score(self, X: Table, s: Column) -> float:
        """Return the accuracy that the PU risk implies, under SCAR."""
        return pu_accuracy(*self._held_out(X, s), self.prior_)
