"""The exercises that build LBE, each with its classic mistakes.

Each section has the examples for its exercises, any solution that the textbook
lacks, and the mistakes. A mistake is a wrong function, and its docstring is
the message that a student sees. `EXERCISES`, at the end, puts them together.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import default_rng
from scipy.special import expit as sigmoid

from pulib.exercises.exercise import Example, Exercise
from pulib.textbook import lbe


def models_and_labels() -> list[Example]:
    """Return arguments (theta, Phi, s), all drawn at random."""
    rng = default_rng(0)
    Phi = lbe.design(rng.normal(size=(40, 2)))
    s = rng.integers(2, size=40)
    return [(rng.normal(size=(2, 3)), Phi, s) for _ in range(2)]


def curves(theta: Array, Phi: Array) -> Array:
    """Return h and eta for each row."""
    return sigmoid(theta @ Phi.T)


# The model


def chances() -> list[Example]:
    h = np.array([0.9, 0.6, 0.2])
    eta = np.array([0.95, 0.1, 0.7])
    return [(h, eta)]


def outcomes(h: Array, eta: Array) -> tuple[Array, Array, Array]:
    """The solution: the chances of labelled, hidden positive and negative."""
    return h * eta, h * (1 - eta), 1 - h


def outcomes_exchanged(h: Array, eta: Array) -> tuple[Array, Array, Array]:
    """It has h and eta exchanged. The class is drawn first, with the chance
    h."""
    return outcomes(eta, h)


def outcomes_of_two_coins(h: Array, eta: Array) -> tuple[Array, Array, Array]:
    """The chances do not add up to 1. A negative is never labeled, so eta
    plays no part in its chance."""
    return h * eta, h * (1 - eta), (1 - h) * (1 - eta)


def likelihood_with_a_sum(theta: Array, Phi: Array, s: Array) -> float:
    """It is a sum over the rows, where L is their mean."""
    return len(s) * lbe.likelihood(theta, Phi, s)


def likelihood_negated(theta: Array, Phi: Array, s: Array) -> float:
    """The sign is flipped. L is a log-likelihood, which is below 0 and which
    we raise."""
    return -lbe.likelihood(theta, Phi, s)


def likelihood_without_negatives(theta: Array, Phi: Array, s: Array) -> float:
    """It takes every unlabeled row for a hidden positive. Such a row may also
    be negative, so its chance is 1 - h * eta."""
    if_positive, _ = lbe.log_joint(theta, Phi, s)
    return if_positive.mean()


# The E-step


def e_step_exchanged(theta: Array, Phi: Array, s: Array) -> Array:
    """It has h and eta exchanged. The first row of theta belongs to h."""
    return lbe.e_step(theta[::-1], Phi, s)


def e_step_without_labels(theta: Array, Phi: Array, s: Array) -> Array:
    """It forgets that a labeled row is surely positive: q = 1 where s = 1."""
    return lbe.e_step(theta, Phi, np.zeros_like(s))


def e_step_without_denominator(theta: Array, Phi: Array, s: Array) -> Array:
    """It lacks the denominator of Bayes' rule, 1 - h * eta."""
    h, eta = curves(theta, Phi)
    return np.where(s == 1, 1, h * (1 - eta))


def e_step_as_h(theta: Array, Phi: Array, s: Array) -> Array:
    """It gives an unlabeled row the chance h. But that row was passed over,
    which makes it less likely to be positive."""
    h, _ = curves(theta, Phi)
    return np.where(s == 1, 1, h)


# The M-step


def weighted_problems() -> list[Example]:
    """Return arguments (b, Phi, target, weight, lam), with soft targets."""
    rng = default_rng(0)
    Phi = lbe.design(rng.normal(size=(40, 2)))
    target = sigmoid(Phi @ [2, -1, 1] + rng.normal(size=40))
    weight = 3 * rng.random(40)
    return [(np.zeros(3), Phi, target, weight, 0.05)]


def logistic_without_weights(
    b: Array, Phi: Array, target: Array, weight: Array, lam: float
) -> Array:
    """It ignores the weights."""
    return lbe.logistic(b, Phi, target, np.ones(len(Phi)), lam)


def logistic_with_weighted_mean(
    b: Array, Phi: Array, target: Array, weight: Array, lam: float
) -> Array:
    """It divides by the sum of the weights. Divide by the number of rows."""
    return lbe.logistic(b, Phi, target, weight / weight.mean(), lam)


def logistic_with_a_sum(
    b: Array, Phi: Array, target: Array, weight: Array, lam: float
) -> Array:
    """It has a sum over the rows, where the objective has a mean."""
    return lbe.logistic(b, Phi, target, weight * len(Phi), lam)


def logistic_without_two(
    b: Array, Phi: Array, target: Array, weight: Array, lam: float
) -> Array:
    """The factor 2 is missing from the penalty's term in the gradient."""
    return lbe.logistic(b, Phi, target, weight, lam / 2)


def m_step_problems() -> list[Example]:
    """Return arguments (theta, Phi, s, q, lams), with unequal penalties."""
    lams = np.array([0.01, 0.1])
    return [
        (theta, Phi, s, lbe.e_step(theta, Phi, s), lams)
        for theta, Phi, s in models_and_labels()
    ]


def m_step_exchanged(
    theta: Array, Phi: Array, s: Array, q: Array, lams: Array
) -> Array:
    """It has h and eta exchanged. The first row of theta belongs to h."""
    return lbe.m_step(theta, Phi, s, q, lams)[::-1]


def m_step_without_weights(
    theta: Array, Phi: Array, s: Array, q: Array, lams: Array
) -> Array:
    """It fits eta without weights. Only positives can be labeled, so each row
    counts with the weight q."""
    theta_1, _ = lbe.m_step(theta, Phi, s, q, lams)
    theta_2 = lbe.logistic(theta[1], Phi, s, np.ones(len(s)), lams[1])
    return np.array([theta_1, theta_2])


def m_step_fitting_h_to_s(
    theta: Array, Phi: Array, s: Array, q: Array, lams: Array
) -> Array:
    """It fits h to the labels s. The targets of h are the posteriors q."""
    theta_1 = lbe.logistic(theta[0], Phi, s, np.ones(len(s)), lams[0])
    _, theta_2 = lbe.m_step(theta, Phi, s, q, lams)
    return np.array([theta_1, theta_2])


def m_step_with_roles_exchanged(
    theta: Array, Phi: Array, s: Array, q: Array, lams: Array
) -> Array:
    """It has eta's targets and weights exchanged. The targets are s, and the
    weights are q."""
    theta_1, _ = lbe.m_step(theta, Phi, s, q, lams)
    theta_2 = lbe.logistic(theta[1], Phi, target=q, weight=s, lam=lams[1])
    return np.array([theta_1, theta_2])


def m_step_with_penalties_exchanged(
    theta: Array, Phi: Array, s: Array, q: Array, lams: Array
) -> Array:
    """It has the penalties of h and eta exchanged. The first belongs to h."""
    return lbe.m_step(theta, Phi, s, q, lams[::-1])


# The swap


def fits_and_priors() -> list[Example]:
    """Return both readings of one fit, each with a low and a high prior."""
    Phi = lbe.design(default_rng(0).normal(size=(50, 1)))
    theta = np.array([[2.0, -1.5], [-1.0, 1.0]])  # means of about 0.3 and 0.7
    return [
        (reading, Phi, prior)
        for reading in (theta, theta[::-1])
        for prior in (0.3, 0.7)
    ]


def settle_swap(theta: Array, Phi: Array, prior: float) -> Array:
    """The solution: h is the curve whose mean is nearer the prior."""
    h, eta = curves(theta, Phi)
    if abs(h.mean() - prior) <= abs(eta.mean() - prior):
        return theta
    return theta[::-1]


def settle_swap_backwards(theta: Array, Phi: Array, prior: float) -> Array:
    """It has h and eta exchanged. The curve whose mean is nearer the prior
    goes in the first row."""
    return settle_swap(theta, Phi, prior)[::-1]


# The whole method


def doubtful_labels() -> list[Example]:
    """Return (X, s), where h rises with x and the propensity falls."""
    rng = default_rng(0)
    X = rng.normal(size=(1000, 1))
    h, eta = curves(np.array([[6, 0], [-2.5, 3]]), lbe.design(X))
    s = (rng.random(1000) < h * eta).astype(int)
    return [(X, s)]


def curves_along_x(fitted: Any, example: Example) -> Array:
    """Return h and eta at a few places, from theta or a record that has it."""
    theta = np.asarray(getattr(fitted, "theta", fitted), dtype=float)
    places = np.array([[-0.5], [0], [0.5], [1.5]])
    return curves(theta, lbe.design(places))


def em_with(
    X: Array,
    s: Array,
    e_step: Callable[..., Array] = lbe.e_step,
    m_step: Callable[..., Array] = lbe.m_step,
    lams: tuple[float, float] = (1, 10),
    iterations: int = 100,
) -> Array:
    """Run EM, with one of its parts replaced by a mistaken one.

    The penalties of h and eta are `lams` divided by the number of rows.
    """
    Phi = lbe.design(X)
    penalties = np.array(lams) / len(s)
    theta = lbe.start(Phi, s, penalties)
    for _ in range(iterations):
        q = e_step(theta, Phi, s)
        theta = m_step(theta, Phi, s, q, penalties)
    return theta


def fit_exchanged(X: Array, s: Array) -> Array:
    """It has h and eta exchanged, so it predicts with the propensity. Check
    the start, and that the larger penalty is on eta."""
    return lbe.fit(X, s).theta[::-1]


def fit_without_em(X: Array, s: Array) -> Array:
    """It is still at its start. Does EM run, and does it keep each new
    theta?"""
    return em_with(X, s, iterations=0)


def fit_of_one_iteration(X: Array, s: Array) -> Array:
    """It stops after one iteration. Check the test for stopping: the objective
    rises, so the gain is the new value minus the old one."""
    return em_with(X, s, iterations=1)


def fit_without_weights(X: Array, s: Array) -> Array:
    """Its M-step fits eta without the weights q."""
    return em_with(X, s, m_step=m_step_without_weights)


def fit_with_q_as_h(X: Array, s: Array) -> Array:
    """Its E-step gives an unlabeled row the chance h, and not the
    posterior."""
    return em_with(X, s, e_step=e_step_as_h)


def fit_with_equal_penalties(X: Array, s: Array) -> Array:
    """It penalises h and eta alike. The penalty on eta is 10 / n."""
    return em_with(X, s, lams=(1, 1))


def fit_with_huge_penalties(X: Array, s: Array) -> Array:
    """Its penalties are far too large. Divide both by the number of rows."""
    return em_with(X, s, lams=(len(s), 10 * len(s)))


EXERCISES = [
    Exercise(
        solution=outcomes,
        examples=chances,
        mistakes=[outcomes_exchanged, outcomes_of_two_coins],
    ),
    Exercise(
        solution=lbe.likelihood,
        examples=models_and_labels,
        mistakes=[
            likelihood_with_a_sum,
            likelihood_negated,
            likelihood_without_negatives,
        ],
    ),
    Exercise(
        solution=lbe.e_step,
        examples=models_and_labels,
        mistakes=[
            e_step_exchanged,
            e_step_without_labels,
            e_step_without_denominator,
            e_step_as_h,
        ],
    ),
    Exercise(
        solution=lbe.logistic,
        examples=weighted_problems,
        mistakes=[
            logistic_without_weights,
            logistic_with_weighted_mean,
            logistic_with_a_sum,
            logistic_without_two,
        ],
        tolerance=0.005,  # another solver may stop a little earlier
    ),
    Exercise(
        solution=lbe.m_step,
        examples=m_step_problems,
        mistakes=[
            m_step_exchanged,
            m_step_without_weights,
            m_step_fitting_h_to_s,
            m_step_with_roles_exchanged,
            m_step_with_penalties_exchanged,
        ],
        tolerance=0.005,  # another solver may stop a little earlier
    ),
    Exercise(
        solution=settle_swap,
        examples=fits_and_priors,
        mistakes=[settle_swap_backwards],
    ),
    Exercise(
        solution=lbe.fit,
        examples=doubtful_labels,
        mistakes=[
            fit_exchanged,
            fit_without_em,
            fit_of_one_iteration,
            fit_without_weights,
            fit_with_q_as_h,
            fit_with_equal_penalties,
            fit_with_huge_penalties,
        ],
        summarise=curves_along_x,
        summary_name="one of the fitted curves",
        tolerance=0.02,
        hint=(
            "Check your e_step and m_step by themselves. If they are right, "
            "make sure that h starts from the naive classifier, that the "
            "penalties are 1 / n and 10 / n, and that EM goes on until it "
            "gains less than 1e-7, which can take hundreds of iterations."
        ),
    ),
]
