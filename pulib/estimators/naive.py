"""The naive classifier, which estimates p(s=1 | x) from the labels.

ElkanNoto rescales it, and the diagnostics rank rows by it.
"""

from scipy.special import expit
from sklearn.base import BaseEstimator

from pulib.core.design import with_constant
from pulib.core.risks import WeightedRisk
from pulib.core.types import Array
from pulib.estimators.score_models.base import ScoreModel
from pulib.estimators.score_models.external import ExternalModel
from pulib.estimators.score_models.kernel import KernelModel
from pulib.estimators.score_models.linear import LinearModel
from pulib.inputs.arguments import check_choice
from pulib.inputs.splitting import CV, DEFAULT_FOLDS
from pulib.inputs.training_rows import Rows
from pulib.solvers.newton import minimise

MODELS = {"kernel": KernelModel, "linear": LinearModel}
FLOOR = 1e-6  # for a classifier's probabilities, which may be 0
# Probabilities are recalibrated if their logits are off by this factor,
WRONG_SLOPE = 1.5
# or if their mean is off by this share of its true value.
WRONG_MEAN = 0.2


def label_risk(rows: Rows) -> WeightedRisk:
    """Return the logistic risk that takes unlabeled rows for negatives."""
    w = rows.weight / rows.weight.sum()
    return WeightedRisk(w * rows.labelled, w * ~rows.labelled)


def naive_model(
    model: str | BaseEstimator, cv: CV = DEFAULT_FOLDS
) -> ScoreModel:
    """Return a score model whose score is the logit of p(s=1 | x)."""
    if not isinstance(model, str):
        return ExternalModel(make_risk=label_risk, model=model, floor=FLOOR)
    check_choice("model", model, MODELS)
    return MODELS[model](make_risk=label_risk, cv=cv)


def platt_scaling(g: Array, rows: Rows) -> tuple[float, float]:
    """Return the slope and intercept that calibrate held-out logits g.

    A strong penalty, deep trees or class weights can make a classifier's
    probabilities too flat, too sure or too high. If they are only a little
    off, they are left alone, since the correction would be mostly noise.
    """
    spread = g.std() or 1.0
    standardised = (g - g.mean()) / spread
    Phi = with_constant(standardised[:, None])
    weight, bias = minimise(Phi, label_risk(rows), 1e-6).b
    slope = weight / spread
    intercept = bias - slope * g.mean()
    slope_is_wrong = not 1 / WRONG_SLOPE < slope < WRONG_SLOPE
    mean_is_wrong = (
        abs(rows.U @ expit(g) / rows.labelled_share - 1) > WRONG_MEAN
    )
    if slope > 0 and (slope_is_wrong or mean_is_wrong):
        return float(slope), float(intercept)
    return 1.0, 0.0
