"""The ordinary classifier of s, and its scores on held-out rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator

from pulib.core.design import with_constant
from pulib.core.risks import WeightedRisk
from pulib.core.types import Array, Rng
from pulib.estimators.score_models.base import Fit, Goal, named
from pulib.estimators.score_models.wrapped import ClassifierFit
from pulib.inputs.arguments import check_choice
from pulib.inputs.classifiers import fit_weighted, fresh_copy
from pulib.inputs.training_rows import Rows
from pulib.solvers.newton import minimise

FLOOR = 1e-6  # for a classifier's probabilities, which may be 0
OFF_SLOPE = 1.5  # if the logits must be stretched or shrunk by this factor
OFF_LEVEL = 0.2  # if the mean probability is off by this share of the truth


def label_risk(rows: Rows) -> WeightedRisk:
    w = rows.weight / rows.weight.sum()
    return WeightedRisk(w * rows.labelled, w * ~rows.labelled)


def label_model(
    model: str | BaseEstimator, rows: Rows, rng: Rng
) -> Callable[[Rows], Fit]:
    """Return what fits the logit of p(s=1 | x) to any of these rows."""
    if not isinstance(model, str):
        return partial(_classify, fresh_copy(model, rng, "predict_proba"))
    check_choice("model", model, ("kernel", "linear"))
    return named(model).plan(rows, Goal(label_risk), rng).fit_to


def calibration(g: Array, rows: Rows) -> tuple[float, float]:
    """Return the slope and intercept that make held-out logits true.

    That is Platt scaling. It is for probabilities that a penalty, deep trees
    or class weights have bent or shifted; others are left as they are.
    """
    spread = g.std() or 1.0
    Phi = with_constant((g[:, None] - g.mean()) / spread)
    height, level = minimise(Phi, label_risk(rows), 1e-6).b
    slope, shifted = height / spread, abs(rows.U @ expit(g) / rows.share - 1)
    bent = not 1 / OFF_SLOPE < slope < OFF_SLOPE
    if slope > 0 and (bent or shifted > OFF_LEVEL):
        return float(slope), float(level - slope * g.mean())
    return 1.0, 0.0


def _classify(model: BaseEstimator, rows: Rows) -> ClassifierFit:
    every, y = np.arange(len(rows)), rows.labelled.astype(int)
    fit = fit_weighted(model, rows.X, every, y, rows.weight)
    return ClassifierFit([fit], FLOOR)
