"""Formulas against closed forms, finite differences and other solvers."""

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pulib.core import kernels, losses, risks
from pulib.core.criteria import chance_spread, pu_auc, pu_error
from pulib.core.design import with_constant
from pulib.core.network import Network
from pulib.core.objective import gradient, hessian, objective
from pulib.core.samples import sample_weights
from pulib.core.thresholds import prior_threshold, top_share
from pulib.datasets import label_positives, make_gaussians
from pulib.estimators.score_models.kernel import KernelBasis
from pulib.solvers import newton

X, y, _ = make_gaussians(300, n_features=4, random_state=0)
s = label_positives(X, y, 0.5, random_state=0).s
P, U = sample_weights(s)
Phi = with_constant(X)
PU = risks.PURisk(P, U, 0.4)
CONVEX = {
    "pu": PU,
    "unbiased": risks.unbiased_risk(P, U, 0.4),
    "logistic ratio": risks.WeightedRisk(P / 2, U / 2),
    "squared ratio": risks.SquaredRatioRisk(P, U),
    "centroid": risks.CentroidRisk(s / 300, (1 - s) / 300, 0.2),
}
each_risk = pytest.mark.parametrize("risk", CONVEX.values(), ids=CONVEX)


def slopes(f, x, h=1e-6):
    return np.array(
        [(f(x + d) - f(x - d)) / (2 * h) for d in h * np.eye(len(x))]
    )


def test_logistic_loss_is_small_for_a_high_score():
    g = np.array([-2.0, 0.0, 3.0])
    np.testing.assert_allclose(losses.logistic_loss(g), -np.log(expit(g)))


@pytest.mark.parametrize(
    "loss", [losses.LOGISTIC, losses.SIGMOID, losses.HINGE]
)
def test_derivatives_of_losses(loss):
    g, h = np.linspace(-4, 4, 33), 1e-6
    for f, df in (loss.value, loss.slope), (loss.slope, loss.curvature):
        np.testing.assert_allclose(
            (f(g + h) - f(g - h)) / (2 * h), df(g), atol=1e-7
        )


@each_risk
def test_gradient_and_hessian_match_finite_differences(risk):
    b, problem = np.random.default_rng(1).normal(size=5), (Phi, risk, 0.3)
    numeric = slopes(lambda b: objective(b, *problem), b)
    np.testing.assert_allclose(gradient(b, *problem), numeric, atol=1e-7)
    numeric = slopes(lambda b: gradient(b, *problem), b)
    np.testing.assert_allclose(hessian(b, *problem), numeric, atol=1e-7)


@each_risk
def test_risks_are_finite_on_extreme_scores(risk):
    rng = np.random.default_rng(0)
    g = rng.choice([-1, 1], 300) * 10.0 ** rng.uniform(-300, 100, 300)
    assert np.isfinite(
        [risk.value(g), *risk.gradient(g), *risk.curvature(g)]
    ).all()


def test_pu_risk_is_the_ordinary_risk_when_every_positive_is_labelled():
    g = X[:, 0]
    ordinary = np.log1p(np.exp(-(2 * y - 1) * g)).mean()
    weights = sample_weights(y)
    assert risks.PURisk(*weights, y.mean()).value(g) == pytest.approx(ordinary)
    unbiased = risks.unbiased_risk(*weights, y.mean())
    assert unbiased.value(g) == pytest.approx(ordinary)
    assert pu_error(g, *weights, y.mean()) == pytest.approx(
        np.mean((g > 0) != y)
    )


def test_centroid_risk_is_unbiased_for_the_bound_with_true_labels():
    g, sign = 0.7 * X[:, 0] + X[:, 1], 2 * y - 1
    estimates, bounds = [], []
    for seed in range(200):
        s = label_positives(X, y, 0.3, random_state=seed).s
        risk = risks.CentroidRisk(s / 300, (1 - s) / 300, (y - s).mean())
        estimates.append(risk.signed() @ g)
        bounds.append(((1 - s) * sign) @ g / 300)
    assert np.mean(estimates) == pytest.approx(np.mean(bounds), abs=0.03)


def test_hand_check_of_the_clip():
    P, U = sample_weights(np.array([1, 0]), "case-control")
    g, problem = np.array([10.0, -10.0]), (P, U, 0.5, losses.SIGMOID)
    assert risks.unbiased_risk(*problem).value(g) == pytest.approx(
        -0.5, abs=1e-3
    )
    assert risks.NonNegativeRisk(*problem).value(g) == pytest.approx(
        0, abs=1e-3
    )


def test_training_step_descends_the_risk_or_raises_the_negative_part():
    risk = risks.NonNegativeRisk(P, U, 0.4)
    mild, overfitted = 0.1 * X[:, 0], 8.0 * s - 4
    assert risk.negative_part(overfitted) < 0 < risk.negative_part(mild)
    expected = slopes(risk.value, mild)
    np.testing.assert_allclose(
        risk.training_gradient(mild), expected, atol=1e-8
    )
    expected = -slopes(risk.negative_part, overfitted)
    np.testing.assert_allclose(
        risk.training_gradient(overfitted), expected, atol=1e-8
    )


@each_risk
@pytest.mark.parametrize("reg", [1, 1e-3])
def test_newton_reaches_the_minimum_that_scipy_finds(risk, reg):
    ours = newton.minimise(Phi, risk, reg)
    other = optimize.minimize(objective, np.zeros(5), (Phi, risk, reg))
    assert ours.converged
    assert ours.history[-1] == pytest.approx(other.fun, abs=1e-6)
    assert ours.history[-1] <= other.fun + 1e-12
    assert (np.diff(ours.history) < 0).all()


def test_newton_fits_logistic_regression_with_a_free_intercept():
    b = newton.minimise(
        Phi, risks.WeightedRisk(y / 300, (1 - y) / 300), 0.05
    ).b
    other = LogisticRegression(C=1 / (2 * 0.05 * 300), tol=1e-10).fit(X, y)
    np.testing.assert_allclose(
        b, [*other.coef_[0], *other.intercept_], atol=1e-5
    )


def test_newton_reports_failure():
    assert not newton.minimise(Phi, PU, 1e-3, max_iter=1).converged


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_conjugate_gradients_reach_the_same_minimum(form, monkeypatch):
    exact = newton.minimise(Phi, PU, 0.01).b
    monkeypatch.setattr(newton, "MOST_COEFFICIENTS", 2)
    monkeypatch.setattr(newton, "MOST_SPARSE_COEFFICIENTS", 2)
    np.testing.assert_allclose(
        newton.minimise(form(Phi), PU, 0.01).b, exact, atol=1e-5
    )


@pytest.mark.parametrize(
    ("prior", "reg"), [(0.3, 0.1), (0.6, 1e-3), (0.8, 0.01)]
)
def test_clipped_minimum_matches_a_constrained_solver(prior, reg):
    risk = risks.NonNegativeRisk(P, U, prior)
    other = optimize.minimize(
        lambda z: risk.positive_part(Phi @ z[:5]) + z[5] + reg * z[:4] @ z[:4],
        np.append(np.zeros(5), 1),
        bounds=[(None, None)] * 5 + [(0, None)],
        constraints={
            "type": "ineq",
            "fun": lambda z: z[5] - risk.negative_part(Phi @ z[:5]),
        },
        tol=1e-12,
    )
    b = newton.minimise(Phi, risk, reg).b
    assert objective(b, Phi, risk, reg) == pytest.approx(other.fun, abs=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_gaussian_basis(form):
    D = kernels.squared_distances(form(X), form(X[:7]))
    expected = np.exp(-(cdist(X, X[:7]) ** 2) / (2 * 1.5**2))
    np.testing.assert_allclose(kernels.gaussian_basis(D, 1.5), expected)


def test_whitened_penalty_is_the_kernel_norm():
    K = kernels.gaussian_basis(kernels.squared_distances(X[:20], X[:20]), 1)
    W = kernels.whitening(K)
    np.testing.assert_allclose(W.T @ K @ W, np.eye(20), atol=1e-3)


def test_a_design_in_blocks_gives_the_same_fit(monkeypatch):
    features = KernelBasis(X[:30], whiten=True)
    whole = newton.minimise(features.design(2, X), PU, 1e-3).b
    monkeypatch.setattr(
        "pulib.estimators.score_models.kernel.MAX_HELD_ENTRIES", 0
    )
    monkeypatch.setattr("pulib.core.design.BLOCK_ENTRIES", 1)
    blocks = newton.minimise(features.design(2, X), PU, 1e-3).b
    np.testing.assert_allclose(blocks, whole, atol=1e-6)


def test_network_gradient_matches_finite_differences():
    network = Network(4, 3)
    theta = np.random.default_rng(0).normal(size=19)
    g, hidden = network.forward(theta, X)
    numeric = slopes(lambda t: PU.value(network.scores(t, X)), theta)
    ours = network.backward(theta, X, hidden, PU.gradient(g))
    np.testing.assert_allclose(ours, numeric, atol=1e-8)


@pytest.mark.parametrize("prior", [0.1, 0.4, 0.75])
def test_exactly_the_prior_share_exceeds_the_threshold(prior):
    assert top_share(X[:, 0], prior).sum() == round(300 * prior)


def test_threshold_keeps_ties_together():
    assert prior_threshold(
        np.array([0, 1, 1, 1 + 1e-15, 2]), 0.35
    ) == pytest.approx(1.5)
    assert top_share(np.ones(4), 0.8).all()
    assert not top_share(np.ones(4), 0.2).any()


def test_pu_auc_and_its_spread_by_chance():
    weights, g = sample_weights(s, "case-control"), X[:, 0].round()
    assert pu_auc(g, *weights) == pytest.approx(roc_auc_score(s, g))
    noise = np.random.default_rng(0).normal(size=(1000, 300))
    spread = np.std([pu_auc(g, P, U) for g in noise])
    assert chance_spread(P, U) == pytest.approx(spread, rel=0.1)


def test_a_weight_counts_as_copies_in_the_samples_and_the_threshold():
    counts, g = np.random.default_rng(0).integers(1, 6, 300), X[:, 0]
    copies = np.repeat(np.arange(300), counts)
    for sampling in "single-sample", "case-control":
        P, U = sample_weights(s, sampling, counts)
        g_U = g[copies][(s[copies] == 0) | (sampling == "single-sample")]
        assert P @ g == pytest.approx(g[copies][s[copies] == 1].mean())
        assert U @ g == pytest.approx(g_U.mean())
    threshold = prior_threshold(g, 0.3, counts)
    assert threshold == prior_threshold(g[copies], 0.3)
    assert np.mean(g[copies] > threshold) == pytest.approx(0.3, abs=0.003)
