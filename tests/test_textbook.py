"""The textbook files, and the estimators held to them.

The two share no code, so each is the other's independent reference.
"""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pulib import LBE, PUSB
from pulib.core import objective
from pulib.core.risks import PURisk
from pulib.core.samples import sample_weights
from pulib.datasets import (
    draw_case_control,
    label_positives,
    make_gaussians,
    make_ring,
)
from pulib.estimators.factor_models.factors import LinearFactor
from pulib.solvers.em import EM
from pulib.textbook import lbe, original, pusb

PRIOR = 0.4
both = pytest.mark.parametrize("module", [pusb, lbe], ids=["pusb", "lbe"])


def case_control(n_P, n_U, seed=0):
    X, y, h = make_ring(5000, prior=PRIOR, random_state=seed)
    rows, s = draw_case_control(
        X, y, n_P, n_U, mechanism="far", probability=h, random_state=seed
    )
    return X[rows], s


def single_sample(n=2000):
    """The propensity falls as h rises, so the order assumption is false."""
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(n, 2)), np.array([[4, 0, 0], [-1, 1, 1.0]])
    y, seen = rng.random((2, n)) < expit(truth @ lbe.design(X).T)
    return X, 1 * (y & seen), truth


def fit(module, X, s):
    return module.fit(X, s, *[PRIOR] * (module is pusb))


@both
def test_a_file_runs_alone(module, tmp_path):
    shutil.copy(module.__file__, tmp_path / "mine.py")
    script = f"""
import sys
sys.modules["pulib"] = sys.modules["sklearn"] = None  # no import can succeed
import numpy as np, mine
X = np.random.default_rng(0).normal(size=(300, 2))
s = (X[:, 0] > 0.5) & (np.arange(300) % 3 > 0)
fit = mine.fit(X, s, *{[0.3] * (module is pusb)})
print(fit.predict([[1.5, 0], [-1.5, 0]]))
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path
    )
    assert printed.split() == [b"[1", b"0]"]


@both
def test_wrong_shapes_and_labels_are_refused(module):
    X, s, _ = single_sample(60)
    for bad in (X[:, 0], s), (X, s[1:]), (X, s[:, None]), (X, 2 * s - 1):
        with pytest.raises(ValueError, match="X must be n by d"):
            fit(module, *bad)


@both
def test_a_fit_is_plain_data_whatever_the_type_of_s(module):
    X, s, _ = single_sample(150)
    expected = fit(module, X, s).decision_function(X)
    for kind in bool, np.uint8:
        again = pickle.loads(pickle.dumps(fit(module, X, s.astype(kind))))
        np.testing.assert_array_equal(again.decision_function(X), expected)


def test_pusb_has_the_librarys_objective_gradient_and_hessian():
    X, s = case_control(40, 80)
    Phi, b = pusb.basis(X, X[:7], 1.0), np.cos(np.arange(8))
    ours = Phi[s == 1], Phi[s == 0], PRIOR, 0.03
    theirs = Phi, PURisk(*sample_weights(s, "case-control"), PRIOR), 0.03
    for mine, other in [
        (pusb.objective(b, *ours), objective.objective(b, *theirs)),
        (pusb.gradient(b, *ours), objective.gradient(b, *theirs)),
        (pusb.hessian(b, Phi[s == 0], 0.03), objective.hessian(b, *theirs)),
    ]:
        np.testing.assert_allclose(mine, other, rtol=1e-12, atol=1e-14)
    numeric = approx_fprime(b, pusb.objective, 1e-7, *ours)
    np.testing.assert_allclose(pusb.gradient(b, *ours), numeric, atol=1e-6)


@pytest.mark.parametrize("model", ["linear", "kernel"])
def test_the_estimator_pusb_finds_the_textbooks_coefficients(model):
    X, s = case_control(150, 300)
    options = {"sigma": 1.5, "reg": 0.01, "n_centres": 10, "scale": False}
    theirs = PUSB(PRIOR, sampling="case-control", model=model, **options)
    theirs.set_params(random_state=0).fit(X, s)
    Z = getattr(theirs, "centres_", None)
    Phi = lbe.design(X) if Z is None else pusb.basis(X, Z, 1.5)
    b = pusb.minimise(Phi[s == 1], Phi[s == 0], PRIOR, 0.01)
    # The estimator keeps each kernel's own coefficient, a = W w.
    raw = X if Z is None else pusb.kernel(X, Z, 1.5)
    a = np.linalg.lstsq(raw, Phi[:, :-1] @ b[:-1])[0]
    np.testing.assert_allclose(theirs.coef_[0], a, rtol=1e-3, atol=1e-4)
    assert theirs.intercept_ == pytest.approx(b[-1], abs=1e-3)
    called = Phi @ b > pusb.threshold(Phi[s == 0] @ b, PRIOR)
    assert np.sum(called != theirs.predict(X)) <= 1


def test_the_auc_counts_ties_as_half():
    g, s = np.arange(30.0) % 7, np.arange(30) % 3 == 0
    assert pusb.auc(g[s], g[~s]) == pytest.approx(roc_auc_score(s, g))


@pytest.mark.parametrize("seed", range(3))
def test_pusb_finds_a_ring_from_biased_labels_with_repeats(seed):
    X, s = case_control(200, 400, seed)
    X[:50] = X[0]  # without the jitter, K would have no Cholesky factor
    X_new, y_new, h = make_ring(3000, prior=PRIOR, random_state=9)
    model = pusb.fit(X, s, PRIOR, seed)
    assert model.predict(X[s == 0]).mean() == pytest.approx(PRIOR, abs=0.01)
    best = np.mean((h > 0.5) == y_new)
    assert np.mean(model.predict(X_new) == y_new) > best - 0.04


def test_a_search_that_cannot_end_warns():
    """With no penalty, the risk of these labels has no lower bound."""
    Phi = lbe.design(np.linspace(-1, 1, 50))
    with pytest.warns(UserWarning, match="did not converge"):
        pusb.minimise(Phi[-2:], Phi, PRIOR, 0)


def test_lbe_has_the_librarys_objective_gradient_and_step():
    X, s, truth = single_sample(300)
    Phi, lams, theta = lbe.design(X), np.array([0.01, 0.03]), truth / 2
    em = EM(
        [LinearFactor(X, lam) for lam in lams], s == 1, np.full(300, 1 / 300)
    )

    def objective(flat):
        return lbe.objective(flat.reshape(2, 3), Phi, s, lams)

    value, gradient = em.value_and_gradient([*theta])
    assert objective(theta) == pytest.approx(value, rel=1e-12)
    numeric = approx_fprime(theta.ravel(), objective, 1e-7)
    np.testing.assert_allclose(gradient, numeric, atol=1e-6)
    ours = lbe.m_step(theta, Phi, s, lbe.e_step(theta, Phi, s), lams)
    theirs = em.step([*theta], em.logits([*theta]))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_the_estimator_lbe_finds_the_textbooks_coefficients():
    X, s, _ = single_sample()
    Phi, lams = lbe.design(X), np.full(2, 1e-3)
    theta = lbe.em(lbe.start(Phi, s, lams), Phi, s, lams)
    theirs = LBE(reg=1e-3, scale=False, swap=False, random_state=0).fit(X, s)
    np.testing.assert_allclose(theta, theirs.parameters_, atol=0.02)
    value = lbe.objective(theta, Phi, s, lams)
    assert value == pytest.approx(theirs.history_[-1], abs=1e-5)


def test_lbes_start_is_the_naive_classifier():
    X, s, _ = single_sample(300)
    theta = lbe.start(lbe.design(X), s, np.full(2, 1 / 300))
    naive = LogisticRegression(C=0.5, tol=1e-8).fit(X, s)
    expected = [np.append(naive.coef_, naive.intercept_), np.zeros(3)]
    np.testing.assert_allclose(theta, expected, atol=1e-4)


def test_lbe_recovers_a_known_h_and_eta():
    X, s, truth = single_sample(20_000)
    model = lbe.fit(X, s)
    found = np.array([model.h(X), model.eta(X)])
    errors = np.abs(found - expit(truth @ lbe.design(X).T))
    assert errors.mean(axis=1).max() < 0.02


def test_lbe_finds_the_positives_that_near_labels_pass_over():
    X, y, _ = make_gaussians(2000, random_state=0)
    s, _ = label_positives(X, y, 0.7, mechanism="near", random_state=0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    assert np.mean(lbe.fit(X, s).predict(X) == y) > 0.9


def test_the_original_has_the_right_gradient_and_finds_the_minimum():
    X, t = case_control(40, 80)
    program, x, b = original.PU(PRIOR), lbe.design(X), np.array([1, -2, 0.5])
    without_penalty = pusb.risk(x[t == 1] @ b, x[t == 0] @ b, PRIOR)
    assert program.pu(x, b, t, 0.1) == pytest.approx(without_penalty + 0.525)
    numeric = approx_fprime(b, lambda b: program.pu(x, b, t, 0.1), 1e-7)
    np.testing.assert_allclose(program.gradient(x, b, t, 0.1), numeric, 1e-5)
    # Our file leaves its last column unpenalised, so give it an empty one.
    padded = np.c_[x, np.zeros(len(x))]
    best = pusb.minimise(padded[t == 1], padded[t == 0], PRIOR, 0.1)[:-1]
    np.testing.assert_allclose(program.minimize(x, t, 0.1), best, atol=1e-4)


def test_the_originals_threshold_is_one_of_the_test_scores():
    x, b = np.arange(-4.0, 6)[:, None], np.ones(1)
    program, y = original.PU(PRIOR), np.arange(10) >= 6
    assert program.test(x, b, y) == 0.9  # the fourth highest is not above it
    assert program.test(x, b, y, pi=0.5) == 1
    assert program.test(x, b, y, quant=False) == 0.9


def test_the_originals_search_finds_a_ring():
    X, t = case_control(100, 200)
    X_new, y_new, _ = make_ring(1000, prior=PRIOR, random_state=9)
    program = original.PU(PRIOR, seed=0)
    x, x_new, lda = program.kernel_cv(X, t, X_new, 3, 30, [0.01, 1], [0.01, 5])
    assert program.chosen == (1, 0.01) and x_new.shape == (1000, 31)
    assert program.test(x_new, program.minimize(x, t, lda), y_new) > 0.85
