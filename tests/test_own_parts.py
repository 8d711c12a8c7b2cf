"""Users pass their own loss, risk or model, with public names alone."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from pulib import DRSB, LBE, NNPU, PUSB, UPU, ElkanNoto
from pulib.core import losses, risks
from pulib.core.design import with_constant
from pulib.core.samples import sample_weights
from pulib.datasets import label_positives, make_gaussians, make_ring
from pulib.solvers.newton import minimise

X, y, _ = make_gaussians(1000, random_state=0)
s = label_positives(X, y, 0.5, random_state=1).s
P, U = sample_weights(s)
LINEAR = {"model": "linear", "reg": 0.01, "scale": False, "random_state": 0}


def squared(g):
    return (1 - g) ** 2 / 4


def squared_slope(g):
    return (g - 1) / 2


def squared_curvature(g):
    return np.full_like(g, 0.5)


SQUARED = losses.Loss(squared, squared_slope, squared_curvature)


def test_upu_with_the_squared_loss_has_a_closed_form():
    model = pickle.loads(
        pickle.dumps(UPU(0.4, loss=SQUARED, **LINEAR).fit(X, s))
    )
    Phi = with_constant(X)
    H = Phi.T * U @ Phi / 2 + np.diag([0.02, 0.02, 0])
    b = np.linalg.solve(H, Phi.T @ (0.4 * P - U / 2))
    assert_allclose(model.decision_function(X), Phi @ b, atol=1e-8)
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("model", ["linear", "kernel", "mlp"])
@pytest.mark.parametrize(
    "loss", [SQUARED, losses.HINGE], ids=["square", "hinge"]
)
def test_nnpu_takes_a_loss_with_any_model(loss, model):
    nnpu = NNPU(
        0.4, loss=loss, model=model, n_centres=20, n_hidden=8, reg=0.01
    )
    nnpu.set_params(random_state=0).fit(X, s)
    assert np.mean(nnpu.predict(X) == y) > 0.88


@pytest.mark.parametrize("name", ["logistic", "sigmoid"])
def test_a_built_in_loss_equals_its_name(name):
    by_name = NNPU(0.4, loss=name, **LINEAR).fit(X, s)
    given = NNPU(0.4, loss=getattr(losses, name.upper()), **LINEAR).fit(X, s)
    assert_allclose(given.coef_, by_name.coef_)
    assert hasattr(given, "predict_proba") == (name == "logistic")


@pytest.mark.parametrize(
    ("risk", "same"),
    [
        (risks.PURisk, PUSB(0.4)),
        (risks.unbiased_risk, PUSB(0.4)),
        (risks.NonNegativeRisk, PUSB(0.4, risk="non-negative")),
        (risks.SquaredRatioRisk, DRSB(0.4, loss="squared")),
        (partial(risks.unbiased_risk, loss=SQUARED), UPU(0.4, loss=SQUARED)),
        (lambda P, U: risks.WeightedRisk(P / 2, U / 2), DRSB(0.4)),
    ],
)
def test_pusb_minimises_the_risk_that_it_is_given(risk, same):
    given = PUSB(0.4, risk=risk, **LINEAR).fit(X, s)
    expected = same.set_params(**LINEAR).fit(X, s).coef_
    assert_allclose(given.coef_, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("risk", "remedy"),
    [(risks.PURisk(P, U, 0.4), "risk=PURisk"), (risks.CentroidRisk, "P, U")],
)
def test_a_risk_that_cannot_be_built_for_each_fold_is_explained(risk, remedy):
    with pytest.raises(ValueError, match=remedy):
        PUSB(0.4, risk=risk).fit(X, s)


def test_a_risk_that_is_not_a_number_is_named():
    class Broken(risks.PURisk):
        def value(self, g):
            return np.nan

    with pytest.raises(ValueError, match="criterion is NaN"):
        PUSB(0.4, model="mlp", risk=Broken, scoring="risk").fit(X, s)


PUBLIC_RISKS = [
    risks.PURisk(P, U, 0.4),
    risks.unbiased_risk(P, U, 0.4),
    risks.NonNegativeRisk(P, U, 0.6),  # so high a prior that the clip acts
    risks.SquaredRatioRisk(P, U),
    risks.CentroidRisk(s / 1000, (1 - s) / 1000, 0.2),
    risks.WeightedRisk(P, U, losses.HINGE),
    risks.WeightedRisk(P, U, losses.SIGMOID),
]


@pytest.mark.parametrize("risk", PUBLIC_RISKS, ids=lambda r: type(r).__name__)
def test_every_public_risk_pickles_and_the_solver_minimises_it(risk):
    risk, Phi = pickle.loads(pickle.dumps(risk)), with_constant(X)

    def objective(b):
        return risk.value(Phi @ b) + 0.05 * b[:-1] @ b[:-1]

    direct = minimize(objective, np.zeros(3), method="Nelder-Mead", tol=1e-9)
    assert objective(minimise(Phi, risk, 0.05).b) < direct.fun + 1e-5


class Quadratic(BaseEstimator):
    def __init__(self, reg=1e-3):
        self.reg = reg

    def design(self, X):
        return with_constant(np.hstack([X, X**2]))

    def fit_risk(self, X, risk):
        self.b_ = minimise(self.design(X), risk, self.reg).b

    def decision_function(self, X):
        return self.design(X) @ self.b_


ring = make_ring(800, noise=0.2, random_state=0)
ring_labels = label_positives(ring.X, ring.y, 0.5, random_state=1).s
new_ring = make_ring(1000, noise=0.2, random_state=2)


@pytest.mark.parametrize(
    "model",
    [
        PUSB(0.4),
        DRSB(0.4),
        UPU(0.4),
        NNPU(0.4),
        ElkanNoto(),
        LBE(0.4, propensity_features=[]),
    ],
    ids=repr,
)
def test_every_method_takes_a_score_model(model):
    given = Quadratic()
    model.set_params(model=given, random_state=0).fit(ring.X, ring_labels)
    model = pickle.loads(pickle.dumps(model))
    assert np.mean(model.predict(new_ring.X) == new_ring.y) > 0.9
    assert not hasattr(given, "b_")


@pytest.mark.filterwarnings("ignore::pulib.UnreliableFitWarning")
def test_a_grid_search_reaches_the_score_models_settings():
    model = PUSB(0.4, model=Quadratic(), random_state=0)
    search = GridSearchCV(model, {"model__reg": [1e-3, 1e4]}, cv=2)
    scores = search.fit(ring.X, ring_labels).cv_results_["mean_test_score"]
    assert scores[0] != scores[1]
    assert search.best_estimator_.estimators_[0].b_[2:4].max() < 0


def test_a_score_model_that_returns_the_wrong_shape_is_named():
    class TwoColumns(Quadratic):
        def decision_function(self, X):
            return X

    with pytest.raises(ValueError, match="TwoColumns.*one number for each"):
        PUSB(0.4, model=TwoColumns()).fit(X, s)


def test_a_classifier_is_sent_to_the_method_that_takes_one():
    with pytest.raises(ValueError, match="DRSB takes a classifier"):
        PUSB(0.4, model=LogisticRegression()).fit(X, s)


class Foreign:
    """Has scikit-learn's protocol without its classes, as CatBoost does."""

    def __init__(self, C=100):
        self.C = C

    def get_params(self, deep=True):
        return {"C": self.C}

    def __eq__(self, other):
        raise RuntimeError("Only fitted models can be compared.")

    def fit(self, X, y, sample_weight=None):
        self.inner = LogisticRegression(C=self.C).fit(X, y, sample_weight)

    def predict_proba(self, X):
        return self.inner.predict_proba(X)


@pytest.mark.parametrize(
    "model",
    [DRSB(0.4), ElkanNoto(), LBE(0.4, propensity_features=[])],
    ids=repr,
)
def test_a_classifier_need_not_descend_from_scikit_learn(model):
    model.set_params(model=Foreign(), random_state=0).fit(X, s)
    assert np.mean(model.predict(X) == y) > 0.88


def biased_ring():
    X, y, _ = make_ring(3000, noise=0.25, random_state=0)
    z = np.random.default_rng(1).normal(size=3000)
    eta = expit(2 * z)
    s = y * (np.random.default_rng(2).random(3000) < eta)
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "z": z}), y, s, eta


BY_NAME = make_pipeline(
    make_column_transformer(("passthrough", ["a", "b"])),
    HistGradientBoostingClassifier(
        max_iter=20, max_depth=3, learning_rate=0.3
    ),
)


@pytest.mark.parametrize(
    ("h", "eta"),
    [
        (Quadratic(), "linear"),
        ("mlp", "linear"),
        (BY_NAME, "linear"),
        (Quadratic(), LogisticRegression(C=100)),
        ("boosting", LogisticRegression(C=100)),
    ],
    ids=["own", "network", "pipeline", "both own", "boosting"],
)
def test_lbe_takes_one_model_for_h_and_another_for_eta(h, eta):
    table, y, s, true_eta = biased_ring()
    model = LBE(0.4, model=h, propensity_model=eta, n_starts=1, swap=False)
    model.set_params(classifier_features=["a", "b"], propensity_features=["z"])
    model.set_params(random_state=0).fit(table, s)
    assert np.mean(model.predict(table) == y) > 0.92
    assert abs(model.propensity(table) - true_eta).mean() < 0.07
    g = model.decision_function(table)
    assert_allclose(model.decision_function(table.assign(z=5.0)), g)
