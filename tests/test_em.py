import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, logit, xlogy

from pulib.estimators.factor_models.factors import LinearFactor, NetworkFactor
from pulib.solvers.em import (
    EM,
    e_step,
    log_joint,
    log_likelihood,
    m_step_risks,
)

REG = 1e-3


def sample(n=400, rho=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    y = rng.random(n) < expit(5 * X[:, 0])
    return X, rng.random(n) < np.where(y, expit(2 * X[:, 1] + 1), rho)


def make_em(X, s, kinds, accelerate=False, tol=1e-12):
    factors = {
        "linear": LinearFactor(X, REG),
        "constant": LinearFactor(X[:, :0], REG),
        "mlp": NetworkFactor(X, REG, n_hidden=3),
    }
    w = np.full(len(s), 1 / len(s))

    class Strict(EM):
        tol = property(lambda self: tol)

    em = Strict([factors[k] for k in kinds], s, w, accelerate)
    rng = np.random.default_rng(1)
    guess = [X[:, 0], 0 * X[:, 0], 0 * X[:, 0] - 3][: len(kinds)]
    return em, [f.initial(rng) for f in em.factors], guess


def plain_value(flat, X, s):
    """The penalised likelihood, written without any of pulib."""
    Phi = np.column_stack([X, np.ones(len(X))])
    h, eta = expit(Phi @ flat[:3]), expit(Phi @ flat[3:6])
    p = h * eta + (1 - h) * (expit(flat[6]) if len(flat) > 6 else 0)
    ridge = REG * np.sum(flat[[0, 1, 3, 4]] ** 2)
    return np.log(np.where(s, p, 1 - p)).mean() - ridge


@pytest.mark.parametrize("noisy", [False, True])
def test_steps_match_the_formulas_in_probabilities(noisy):
    a, b, r = np.random.default_rng(0).normal(0, 2, (3, 50))
    s = np.arange(50) % 2
    h, eta, rho = expit(a), expit(b), expit(r) * noisy
    p = h * eta + (1 - h) * rho
    joint = log_joint(s, a, b, r if noisy else None)
    assert_allclose(log_likelihood(*joint), np.log(np.where(s, p, 1 - p)))
    q = np.where(s, h * eta / p, h * (1 - eta) / (1 - p))
    assert_allclose(e_step(*joint), q)


def test_extreme_logits_keep_their_exact_limits():
    a, b = np.array([1e4, 1e4, -1e4]), np.array([1e4, 1e4, -1e4])
    joint = log_joint(np.array([0, 1, 1]), a, b)
    assert_allclose(log_likelihood(*joint), [np.log(2) - 1e4, 0, -2e4])
    assert_allclose(e_step(*joint), [0.5, 1, 1])


def test_the_elbo_touches_the_likelihood_only_at_the_posterior():
    logits = np.random.default_rng(0).normal(size=(3, 30))
    s, w = np.arange(30) % 2, np.full(30, 1 / 30)
    joint = log_joint(s, *logits)

    def elbo(q):
        pairs = zip(m_step_risks(s, q, w), logits, strict=True)
        entropy = -w @ (xlogy(q, q) + xlogy(1 - q, 1 - q))
        return entropy - sum(risk.value(g) for risk, g in pairs)

    assert_allclose(elbo(e_step(*joint)), w @ log_likelihood(*joint))
    assert elbo(e_step(*joint) ** 2) < w @ log_likelihood(*joint) - 0.01


KINDS = [
    ("linear", "linear"),
    ("linear", "linear", "constant"),
    ("mlp", "mlp"),
    ("mlp", "linear", "mlp"),
]


@pytest.mark.parametrize("kinds", KINDS)
def test_gradient_matches_finite_differences(kinds):
    em, thetas, _ = make_em(*sample(60), kinds)
    cuts = np.cumsum([len(t) for t in thetas])
    flat = np.random.default_rng(2).normal(size=cuts[-1])

    def both(flat):
        return em.value_and_gradient(np.split(flat, cuts[:-1]))

    numeric = approx_fprime(flat, lambda f: both(f)[0], 1e-7)
    assert_allclose(both(flat)[1], numeric, atol=1e-6)


@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize("kinds", KINDS)
def test_no_iteration_lowers_the_penalised_likelihood(kinds, accelerate):
    # With this tol no fall can stop the run, so any fall is recorded.
    tol = 1e-12 if accelerate else -1.0
    em, thetas, guess = make_em(*sample(), kinds, accelerate, tol)
    history = em.run(thetas, guess, 15).history
    assert len(history) == 15
    assert np.diff(history).min() > -1e-14
    assert history[-1] > history[0] + 1e-3


@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize("kinds", KINDS[:2])
def test_em_reaches_the_optimum_of_a_direct_optimiser(kinds, accelerate):
    X, s = sample(rho=0.1 * (len(kinds) - 2))
    em, thetas, guess = make_em(X, s, kinds, accelerate)
    run = em.run(thetas, guess, 5000)
    flat = np.concatenate(run.thetas)
    start = np.array([1.0, 0, 0, 0, 0, 0, -3])[: len(flat)]
    direct = minimize(lambda f: -plain_value(f, X, s), start, tol=1e-8)
    assert run.converged
    assert_allclose(run.history[-1], plain_value(flat, X, s), atol=1e-12)
    assert_allclose(run.history[-1], -direct.fun, atol=1e-7)
    assert_allclose(expit(flat), expit(direct.x), atol=0.002)


def test_the_wide_m_step_agrees_with_newtons():
    X, s = sample()
    factor = LinearFactor(X, REG)
    risk = m_step_risks(s, np.where(s, 1, 0.3), np.full(400, 1 / 400))[1]
    assert_allclose(
        factor.descend(np.zeros(3), risk, 1e-12),
        factor.refit(np.zeros(3), risk),
        atol=1e-3,
    )


@pytest.mark.parametrize("n_hidden", [1, 4])
def test_stored_parameters_give_the_training_logits(n_hidden):
    X, rng = sample(20)[0], np.random.default_rng(0)
    factor = NetworkFactor(X, REG, n_hidden=n_hidden)
    theta = factor.initial(rng)
    g = factor.score_function(theta).decision_function(X)
    assert_allclose(g, factor.logits(theta))


class Steps:
    """A factor with one chance for each level, kept in a dictionary."""

    differentiable, tolerance = False, 1e-13

    def __init__(self, level):
        self.level = level

    def initial(self, rng):
        return {}

    def logits(self, theta):
        return logit([theta[k] for k in self.level])

    def penalty(self, theta):
        return 0.0

    def refit(self, theta, risk):
        yes = np.bincount(self.level, risk.positive)
        no = np.bincount(self.level, risk.negative)
        return dict(enumerate(yes / (yes + no)))


@pytest.mark.parametrize("accelerate", [False, True])
def test_a_factor_needs_only_the_protocol(accelerate):
    # Each cell's labelled share is exactly h eta, which is then the optimum.
    row, column = np.divmod(np.arange(400) // 100, 2)
    truth = np.array([0.2, 0.8])[row] * np.array([0.25, 0.75])[column]
    s = np.arange(400) % 100 < np.rint(100 * truth)
    em = EM([Steps(row), Steps(column)], s, np.full(400, 1 / 400), accelerate)
    run = em.run([{}, {}], [np.zeros(400)] * 2, 5000)
    assert run.converged
    assert_allclose(expit(run.logits).prod(axis=0), truth, atol=1e-4)


def test_a_foreign_factor_works_beside_a_linear_one():
    X, rng = sample(3000)[0], np.random.default_rng(1)
    chance = expit(5 * X[:, 0]) * np.where(X[:, 1] > 0, 0.9, 0.3)
    s = rng.random(3000) < chance
    h, eta = LinearFactor(X, 1e-5), Steps(1 * (X[:, 1] > 0))
    em = EM([h, eta], s, np.full(3000, 1 / 3000), accelerate=True)
    run = em.run([np.zeros(3), {}], [X[:, 0], np.zeros(3000)], 500)
    assert run.converged
    assert_allclose(list(run.thetas[1].values()), [0.3, 0.9], atol=0.04)
    assert_allclose(run.thetas[0], [5, 0, 0], atol=0.6)
