"""Open the pickled estimators and scorers of earlier releases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from pulib import metrics
from pulib.core.kernels import gaussian_basis, squared_distances
from pulib.core.types import Array, Matrix, Table
from pulib.estimators.base import PUClassifier, predict_proba
from pulib.estimators.score_models.base import Fit, Rescaled
from pulib.estimators.score_models.cross_fitting import CrossFitted
from pulib.estimators.score_models.encoded import Encoded
from pulib.estimators.score_models.factors import FactorFit
from pulib.estimators.score_models.kernel import KernelFit
from pulib.estimators.score_models.linear import LinearFit
from pulib.estimators.score_models.memory import Memory
from pulib.estimators.score_models.mlp import NetworkFit
from pulib.estimators.score_models.trees import TreesFit
from pulib.estimators.score_models.wrapped import ClassifierFit
from pulib.inputs.features import row_keys
from pulib.inputs.reading import Reader
from pulib.inputs.scaling import Scaling
from pulib.tables.encoding import Preprocessor as Encoding


class LabelModel(PUClassifier):
    """The ``estimator_`` inside an old ElkanNoto."""

    predict_proba = predict_proba


@dataclass(frozen=True)
class Remembering(Fit):
    """A fit of 0.2.0, which knows its training rows only by their hashes."""

    fit: Fit
    keys: Array
    held_out: Array

    def scores(self, X: Table) -> Array:
        keys = row_keys(X, blur=12)
        at = np.searchsorted(self.keys, keys) % len(self.keys)
        known = self.keys[at] == keys
        return np.where(known, self.held_out[at], self.fit.scores(X))


@dataclass(frozen=True)
class Bumps(Fit):
    """The kernel ranker of 0.2.0."""

    centres: Matrix
    sigma: float
    line: Fit

    def scores(self, X: Matrix) -> Array:
        D = squared_distances(X, self.centres)
        return self.line.scores(gaussian_basis(D, self.sigma))


def _score(metric: str, propensity: Any, known: Any, *problem: Any) -> float:
    """The function inside an old scorer."""
    scorer = metrics.make_scorer(metric, propensity=propensity, **known)
    return scorer(*problem)


def _set_state(self: PUClassifier, state: dict[str, Any]) -> None:
    # Not "_fitted", which a worker's copy lacks in the middle of a fit.
    if "classes_" in state and "_reader" not in state:
        mean, spread = state["mean_"], state["spread_"]
        scaling = None if mean is None else Scaling(mean, spread)
        state = state | _fits(state) | {"_reader": Reader(scaling=scaling)}
        state |= {"diagnostics_": [], "tails_": scaling and {}}
    BaseEstimator.__setstate__(self, state)


def _fits(old: dict[str, Any]) -> dict[str, Any]:
    """Build the frozen fits from the attributes of 0.1.0."""
    if "parameters_" in old:
        (h, eta, *rho), seen = old["parameters_"], old["propensity_columns_"]
        others = [FactorFit(eta, seen)]
        others += [FactorFit(r, None if len(r) > 1 else seen[:0]) for r in rho]
        fit: Fit = Rescaled(FactorFit(h), 1.0, old["offset_"])
        unmoved = {"stretch_": 1.0, "eta_offset_": 0.0}
        return {"_fitted": fit, "_others": others} | unmoved
    if "estimator_" in old:
        fit = ClassifierFit([old["estimator_"]], floor=1e-16)
    elif "estimators_" in old:
        fit = ClassifierFit(old["estimators_"])
    elif "n_hidden_" in old:
        fit = NetworkFit(old["coef_"], old["n_hidden_"])
    elif "centres_" in old:
        bumps = old["centres_"], old["widths_"]
        fit = KernelFit(old["coef_"], old["intercept_"], *bumps)
    else:
        fit = LinearFit(old["coef_"], old["intercept_"])
    return {"_fitted": fit}


__all__ = ["CrossFitted", "Encoded", "Encoding", "Memory", "TreesFit"]
