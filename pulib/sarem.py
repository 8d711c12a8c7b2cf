"""SAR-EM: LBE's EM, then a refit by the propensity-weighted risk."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from pulib import _checks
from pulib._propensity_fit import PropensityClassifier
from pulib._types import Array, Column, Seed, Table
from pulib.newton import minimise
from pulib.risks import WeightedRisk

__all__ = ["propensity_weighted_risk"]


def propensity_weighted_risk(s: Array, eta: Array) -> WeightedRisk:
    """Let each labelled row stand for 1 / eta positives."""
    positives = np.divide(s, eta, out=np.zeros(len(s)), where=s > 0)
    return WeightedRisk(positives / len(s), (1 - positives) / len(s))


@dataclass(repr=False, eq=False)
class SAREM(PropensityClassifier):
    """SAR-EM (Bekker, Robberechts and Davis, 2019), also called PWE.

    It runs :class:`~pulib.LBE`'s EM with logistic models, then refits
    the classifier by :func:`~pulib.sarem.propensity_weighted_risk`.
    The authors use one start and no floor; ``n_starts=1, floor=0`` comes
    nearest.

    Parameters
    ----------
    propensity_features : list of column names or indices, optional
        The only columns that the propensity may use. Without it, the
        two models can swap, and are told apart as in LBE.
    floor : float
        In the refit, no propensity counts as less than this share of
        the positives' mean propensity. Small ones make the refit wild.
    reg, swap, n_starts, max_iter, scale, random_state
        As in LBE.

    Attributes
    ----------
    prior_, settled_by_, history_, parameters_
        As in LBE.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(2000, random_state=0)
    >>> s, _ = label_positives(
    ...     X, y, mechanism="feature", feature=1, random_state=0
    ... )
    >>> model = SAREM(propensity_features=[1], random_state=0).fit(X, s)
    >>> bool((model.predict(X) == y).mean() > 0.9)
    True
    """

    _: KW_ONLY
    propensity_features: Any = None
    floor: float = 0.1
    reg: float | str = "auto"
    swap: bool | None = None
    n_starts: int = 3
    max_iter: int = 2000
    scale: bool = True
    random_state: Seed = None

    def _fit(self, X: Table, s: Column) -> None:
        _checks.check_range("floor", self.floor, 0, 1)
        X, s = self._prepare(X, s)
        em, run = self._fit_factors(X, s, None)
        least = self.floor * s.mean() / self.prior_
        eta = np.maximum(expit(run.logits[1]), least)
        risk = propensity_weighted_risk(s, eta)
        if not risk.positive.sum() < 1:  # the risk then has no minimum
            _checks.warn(
                "The propensities imply more positives than rows, so EM's "
                "classifier was not refitted. Raise floor or reg."
            )
            return
        Phi = em.factors[0].X
        refit = minimise(Phi, risk, self.reg_, run.thetas[0])
        if not refit.converged:
            _checks.warn_unconverged("The refit", "Raise floor or reg.")
        self.parameters_ = [refit.b, run.thetas[1]]
        self.prior_ = float(expit(Phi @ refit.b).mean())
