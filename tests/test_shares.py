"""The right share of rows is called positive, in tables that make it hard."""

import warnings

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import pulib
from pulib import DRSB, LBE, LDCE, NNPU, PUSB, SAREM, UPU, ElkanNoto, metrics
from pulib.datasets import label_positives, make_gaussians

LINEAR = {
    "PUSB": PUSB(model="linear"),
    "DRSB": DRSB(model="linear"),
    "UPU": UPU(model="linear"),
    "NNPU": NNPU(model="linear", reg=[1, 0.1, 0.01]),
    "LDCE": LDCE(),
    "ElkanNoto": ElkanNoto(model="linear"),
    "LBE": LBE(propensity_features=[], n_starts=1),
    "SAREM": SAREM(propensity_features=[], n_starts=1),
}
ALL = LINEAR | {
    "PUSB kernel": PUSB(n_centres=40),
    "DRSB kernel": DRSB(n_centres=40),
    "nnPUSB": PUSB(model="mlp", n_hidden=8, patience=5, learning_rate=0.02),
}
each = pytest.mark.parametrize("model", ALL.values(), ids=ALL)


def fit(model, X, y, prior=0.3):
    """Label half the positives, and fit; `diagnostics_` keeps the doubts."""
    s = y * (np.random.default_rng(1).random(len(y)) < 0.5)
    model = clone(model).set_params(random_state=0)
    if hasattr(model, "prior"):
        model.prior = prior
    with warnings.catch_warnings(
        action="ignore", category=pulib.UnreliableFitWarning
    ):
        return model.fit(X, s), s


def gaussians(n, d=3, distance=4, prior=0.3):
    """Return n rows to train on, and 2,000 new ones."""
    X, y, _ = make_gaussians(
        n + 2000, n_features=d, prior=prior, distance=distance, random_state=2
    )
    return X[:n], y[:n], X[n:], y[n:]


def assert_right_shares(model, X, y, s, X_new):
    """About 30% are called positive, and so are most hidden positives."""
    for rows in X, X_new:
        assert model.predict(rows).mean() == pytest.approx(0.3, abs=0.1)
    assert model.predict(X)[y > s].mean() > 0.6


def kinds_of_doubt(model):
    return {doubt.kind for doubt in model.diagnostics_}


@each
def test_a_wide_table(model):
    rng = np.random.default_rng(0)
    y = 1 * (rng.random(1260) < 0.3)
    X = rng.normal(size=(1260, 250)) + 0.55 * y[:, None]
    model, s = fit(model, X[:260], y[:260])
    assert_right_shares(model, X[:260], y[:260], s, X[260:])


def short_texts():
    rng = np.random.default_rng(0)
    y = 1 * (rng.random(1400) < 0.3)
    topic = y[:, None] & (np.arange(2500) % 80 == 7)
    counts = rng.poisson(np.where(topic, 0.25, 9 / np.arange(9, 2509)))
    X = TfidfTransformer().fit_transform(counts)
    return X[:600], y[:600], X[600:]


@pytest.mark.parametrize("name", [name for name in LINEAR if name != "SAREM"])
def test_tf_idf(name):
    X, y, X_new = short_texts()
    model, s = fit(LINEAR[name], X, y)
    assert_right_shares(model, X, y, s, X_new)


def test_sarem_has_no_prior_to_mend_its_flat_fit_to_text_and_says_so():
    X, y, _ = short_texts()
    model, _ = fit(LINEAR["SAREM"], X, y)
    assert model.predict(X).mean() < 0.1
    assert kinds_of_doubt(model) & {"called-share", "one-class"}


@pytest.mark.parametrize("kind", [PUSB, DRSB, UPU, NNPU, LDCE, LBE])
def test_a_small_fixed_penalty(kind):
    X, y, X_new, _ = gaussians(240, d=50, distance=5)
    model = clone(LINEAR[kind.__name__]).set_params(reg=2e-4)
    model, s = fit(model, X, y)
    assert_right_shares(model, X, y, s, X_new)


@pytest.mark.parametrize(
    "inner",
    [
        ExtraTreesClassifier(15),
        KNeighborsClassifier(25, weights="distance"),
        GradientBoostingClassifier(n_estimators=10, max_depth=9),
    ],
    ids=lambda inner: type(inner).__name__,
)
@pytest.mark.parametrize("kind", [DRSB, ElkanNoto])
def test_training_rows_are_scored_as_new_ones_are(kind, inner):
    X, y, X_new, y_new = gaussians(700)
    model, s = fit(kind(model=inner), X, y)
    g, g_new = model.decision_function(X), model.decision_function(X_new)
    recall, new_recall = np.mean(g[y > s] > 0), np.mean(g_new[y_new > 0] > 0)
    assert recall == pytest.approx(new_recall, abs=0.2)
    assert recall > 0.6
    assert np.mean(g > 0) == pytest.approx(np.mean(g_new > 0), abs=0.06)
    assert np.mean((g_new > 0) == y_new) > 0.85
    np.testing.assert_array_equal(model.decision_function(X[::-7]), g[::-7])


def test_lbe_with_a_forest_finds_the_hidden_positives():
    X, y, X_new, _ = gaussians(400)
    model = clone(LINEAR["LBE"]).set_params(model=ExtraTreesClassifier(10))
    model, s = fit(model, X, y)
    assert_right_shares(model, X, y, s, X_new)


@pytest.mark.parametrize(
    "inner",
    [
        LogisticRegression(C=1e-4),
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(class_weight={0: 20, 1: 1}),
        GradientBoostingClassifier(n_estimators=3, learning_rate=0.01),
    ],
    ids=["shrunk", "balanced", "lopsided", "barely boosted"],
)
def test_flat_or_reweighted_probabilities_are_put_right(inner):
    X, y, X_new, y_new = gaussians(2000, prior=0.12, distance=5)
    model, _ = fit(ElkanNoto(model=inner), X, y)
    assert model.predict(X_new).mean() == pytest.approx(0.12, abs=0.03)
    assert np.mean(model.predict(X_new) == y_new) > 0.96
    assert model.diagnostics_ == []


def test_lbe_says_that_class_weights_have_spoilt_its_probabilities():
    X, y, _, _ = gaussians(600, distance=2)
    inner = LogisticRegression(class_weight={0: 1, 1: 6})
    model = clone(LINEAR["LBE"]).set_params(model=inner)
    model, _ = fit(model, X, y, prior=None)
    assert kinds_of_doubt(model) == {"miscalibrated"}


def with_slips(X):
    X = X.copy()
    X[::150] *= 1e5  # a few rows in the wrong unit
    return X


@each
@pytest.mark.parametrize(
    "spoil", [lambda X: 10**X, with_slips], ids=["powers", "slips"]
)
def test_heavy_tails_and_outliers_cost_little(model, spoil):
    X, y, X_new, y_new = gaussians(800)
    model, _ = fit(model, spoil(X), y)
    assert np.mean(model.predict(spoil(X_new)) == y_new) > 0.9


@pytest.mark.parametrize(
    "model",
    [
        PUSB(model="linear"),
        DRSB(n_centres=9),
        DRSB(model=DecisionTreeClassifier()),
    ],
    ids=repr,
)
def test_tied_scores_are_never_split_and_are_doubted(model):
    X, y, _, _ = gaussians(600)
    flag = 1.0 * (X[:, :1] > -2.3)
    model, _ = fit(model, flag, y)
    called = model.predict(flag)
    assert np.ptp(called[flag[:, 0] > 0]) == 0
    (message,) = [d.message for d in model.diagnostics_ if "tied" in d.kind]
    assert f"{called.mean():.1%}" in message


@pytest.mark.parametrize(
    ("name", "scoring"),
    [("UPU", None), ("NNPU", None), ("LDCE", None), ("DRSB", "f1")],
)
def test_a_grid_over_the_prior_is_warned_against(name, scoring):
    X, y, _, _ = gaussians(900)
    model, s = fit(LINEAR[name], X, y)
    model.reg = 0.03
    if scoring is None:
        model.score(X, s)  # the true prior is no cause for a warning
    else:
        metrics.make_scorer(scoring, 0.3)(model, X, s)
        scoring = metrics.make_scorer(scoring, 0.55)
    search = GridSearchCV(model, {"prior": [0.3, 0.55]}, scoring=scoring, cv=2)
    with pytest.warns(pulib.UnreliableFitWarning) as heard:
        search.fit(X, s)
    messages = " ".join(str(warning.message) for warning in heard)
    assert "[prior-contradicted]" in messages
    assert "prior=0.55" in messages and "prior=0.3" not in messages


def test_one_score_gives_a_doubt_once():
    X, y, _, _ = gaussians(900)
    s = label_positives(X, y, 0.5, random_state=0).s
    with warnings.catch_warnings(action="ignore"):
        model = pulib.UPU(0.7, model="linear", reg=0.03).fit(X, s)
    with pytest.warns(
        pulib.UnreliableFitWarning, match="prior-contradicted"
    ) as heard:
        model.score(X, s)
    assert len(heard) == 1


@pytest.mark.parametrize("prior", [0.25, 0.3, 0.45])
@pytest.mark.parametrize("features", [None, [1], []])
def test_posteriors_add_up_to_the_prior_given(prior, features):
    X, y, _, _ = gaussians(1500, distance=1.5)
    s = y * (np.random.default_rng(0).random(1500) < expit(1 + X[:, 1]))
    model = LBE(prior, propensity_features=features, swap=False, n_starts=1)
    with warnings.catch_warnings(
        action="ignore", category=pulib.UnreliableFitWarning
    ):
        model.fit(X, s)
    hidden = model.posterior(X, s)[s == 0].sum()
    assert hidden == pytest.approx(1500 * prior - s.sum(), rel=0.15)
