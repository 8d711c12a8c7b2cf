"""The exercises that build PUSB, each with its classic mistakes.

Each section has the examples for its exercises, any solution that the textbook
lacks, and the mistakes. A mistake is a wrong function, and its docstring is
the message that a student sees. `EXERCISES`, at the end, puts them together.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator, default_rng
from scipy.spatial.distance import cdist
from scipy.special import expit as sigmoid

from pulib.exercises.exercise import Example, Exercise
from pulib.textbook import pusb

# The top-share rule and the threshold


def scores_and_priors() -> list[Example]:
    g = default_rng(0).normal(size=1000)
    return [(g, 0.3), (3 * g + 1, 0.8)]


def top_share(scores: Array, prior: float) -> Array:
    """The solution: call the highest share `prior` of the scores positive."""
    return scores > pusb.threshold(scores, prior)


def top_share_of_wrong_size(scores: Array, prior: float) -> Array:
    """It calls a share 1 - prior positive. The threshold must leave that
    share below it, so it is the (1 - prior) quantile."""
    return top_share(scores, 1 - prior)


def bottom_share(scores: Array, prior: float) -> Array:
    """It calls the lowest scores positive, and not the highest."""
    return top_share(-scores, prior)


def shares_called(called: Array, example: Example) -> Array:
    """Return the share called positive in each fifth of the ranking."""
    scores, _ = example
    in_order = np.asarray(called, dtype=float)[np.argsort(scores)]
    return in_order.reshape(5, -1).mean(axis=1)


def threshold_at_the_prior(g_U: Array, prior: float) -> float:
    """It leaves a share `prior` of the scores below it. That share must lie
    above it, so take the (1 - prior) quantile."""
    return pusb.threshold(g_U, 1 - prior)


def share_above(theta: float, example: Example) -> Array:
    """Return the share of the scores above a threshold.

    Right functions interpolate differently, but they all agree on this.
    """
    scores, _ = example
    return np.array(np.mean(scores > float(theta)))


# The loss and the risk


def some_scores() -> list[Example]:
    return [(np.linspace(-5, 5, 8),)]


def flipped_loss(g: Array) -> Array:
    """The sign is flipped: this is the loss of a negative. A positive with a
    high score must cost little, so the exponent is -g."""
    return pusb.loss(-g)


def negated_loss(g: Array) -> Array:
    """The sign is flipped: this is log f, and the loss is -log f."""
    return -pusb.loss(g)


def two_samples_of_scores() -> list[Example]:
    rng = default_rng(0)
    return [
        (rng.normal(loc=1, size=7), rng.normal(size=12), prior)
        for prior in (0.3, 0.6)
    ]


def risk_with_sums(g_P: Array, g_U: Array, prior: float) -> float:
    """It has sums where the risk has means."""
    return -prior * g_P.sum() + pusb.loss(-g_U).sum()


def risk_with_a_sum_over_P(g_P: Array, g_U: Array, prior: float) -> float:
    """It has a sum over P, where the risk has a mean."""
    return -prior * g_P.sum() + pusb.loss(-g_U).mean()


def risk_with_a_sum_over_U(g_P: Array, g_U: Array, prior: float) -> float:
    """It has a sum over U, where the risk has a mean."""
    return -prior * g_P.mean() + pusb.loss(-g_U).sum()


def risk_with_flipped_loss(g_P: Array, g_U: Array, prior: float) -> float:
    """The sign in the term for U is flipped. Those rows pay the loss of a
    negative, which is loss(-g)."""
    return pusb.risk(g_P, -g_U, prior)


def risk_with_flipped_P(g_P: Array, g_U: Array, prior: float) -> float:
    """The sign of the term for P is flipped. High scores on labeled rows must
    lower the risk."""
    return pusb.risk(-g_P, g_U, prior)


def risk_without_prior(g_P: Array, g_U: Array, prior: float) -> float:
    """The term for P lacks the prior."""
    return pusb.risk(g_P, g_U, prior=1)


def risk_without_correction(g_P: Array, g_U: Array, prior: float) -> float:
    """It lacks the correction term. A labeled row pays loss(g) - loss(-g),
    which is -g."""
    return prior * pusb.loss(g_P).mean() + pusb.loss(-g_U).mean()


# The objective and its derivatives


def linear_problems() -> list[Example]:
    """Return arguments (b, Phi_P, Phi_U, prior, lam)."""
    rng = default_rng(0)
    Phi = np.column_stack([rng.normal(size=(20, 3)), np.ones(20)])
    Phi_P, Phi_U = Phi[:7] + [1, 0, 0, 0], Phi[7:]
    return [
        (rng.normal(size=4), Phi_P, Phi_U, prior, lam)
        for prior, lam in [(0.3, 0.2), (0.6, 0.05)]
    ]


def objective_with_intercept(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> float:
    """It penalises the intercept, which is the last entry of b. Penalise only
    the weights."""
    return pusb.objective(b, Phi_P, Phi_U, prior, lam) + lam * b[-1] ** 2


def objective_with_half(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> float:
    """Its penalty is lam / 2 times the squared weights. That is a common
    convention, but this book's penalty has no half."""
    return pusb.objective(b, Phi_P, Phi_U, prior, lam / 2)


def objective_without_penalty(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> float:
    """It lacks the penalty."""
    return pusb.objective(b, Phi_P, Phi_U, prior, lam=0)


def objective_with_sums(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> float:
    """It has sums where the risk has means."""
    weights = b[:-1]
    penalty = lam * weights @ weights
    return risk_with_sums(Phi_P @ b, Phi_U @ b, prior) + penalty


def objective_with_flipped_loss(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> float:
    """The sign in the term for U is flipped. Those rows pay loss(-g)."""
    return pusb.objective(b, Phi_P, -Phi_U, prior, lam)


def gradient_without_two(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """The factor 2 is missing: the derivative of lam * w**2 is 2 * lam * w.
    The original PUSB program has the same slip."""
    return pusb.gradient(b, Phi_P, Phi_U, prior, lam / 2)


def gradient_with_intercept(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """It penalises the intercept, which is the last entry of b. Penalise only
    the weights."""
    return gradient_without_penalty(b, Phi_P, Phi_U, prior, lam) + 2 * lam * b


def gradient_of_the_original(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """The factor 2 is missing from the penalty's term, and it penalises the
    intercept. This is exactly the original PUSB program's gradient."""
    return gradient_without_penalty(b, Phi_P, Phi_U, prior, lam) + lam * b


def gradient_without_penalty(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """It lacks the penalty's term."""
    return pusb.gradient(b, Phi_P, Phi_U, prior, lam=0)


def gradient_without_sigmoid(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """It lacks the sigmoid. Each row of U is weighted by f = sigmoid(g), and
    not by g."""
    g = Phi_U @ b
    of_risk = -prior * Phi_P.mean(axis=0) + g @ Phi_U / len(g)
    return of_risk + 2 * lam * pusb.D(b) @ b


def gradient_with_sums(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """It has sums where the gradient has means."""
    of_risk = -prior * Phi_P.sum(axis=0) + sigmoid(Phi_U @ b) @ Phi_U
    return of_risk + 2 * lam * pusb.D(b) @ b


def gradient_with_a_sum_over_U(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """It has a sum over U, where the gradient has a mean."""
    of_risk = -prior * Phi_P.mean(axis=0) + sigmoid(Phi_U @ b) @ Phi_U
    return of_risk + 2 * lam * pusb.D(b) @ b


def gradient_with_flipped_P(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """The sign of the term for P is flipped."""
    return pusb.gradient(b, -Phi_P, Phi_U, prior, lam)


def gradient_with_flipped_score(
    b: Array, Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """The sign inside the sigmoid is flipped. The derivative of loss(-g) is
    sigmoid(g)."""
    g = Phi_U @ b
    of_risk = -prior * Phi_P.mean(axis=0) + sigmoid(-g) @ Phi_U / len(g)
    return of_risk + 2 * lam * pusb.D(b) @ b


def hessian_problems() -> list[Example]:
    return [(b, Phi_U, lam) for b, _, Phi_U, _, lam in linear_problems()]


def hessian_without_two(b: Array, Phi_U: Array, lam: float) -> Array:
    """The factor 2 is missing from the penalty's term."""
    return pusb.hessian(b, Phi_U, lam / 2)


def hessian_with_intercept(b: Array, Phi_U: Array, lam: float) -> Array:
    """It penalises the intercept. The last entry of D's diagonal is 0."""
    return pusb.hessian(b, Phi_U, lam=0) + 2 * lam * np.eye(len(b))


def hessian_with_a_sum(b: Array, Phi_U: Array, lam: float) -> Array:
    """It has a sum over U, where the Hessian has a mean."""
    return len(Phi_U) * pusb.hessian(b, Phi_U, lam=0) + 2 * lam * pusb.D(b)


# The solver


def problems_to_solve() -> list[Example]:
    """Return arguments (Phi_P, Phi_U, prior, lam): an easy and a hard one."""
    rng = default_rng(0)
    Phi = np.column_stack([rng.normal(size=(60, 2)), np.ones(60)])
    return [
        (Phi[:20] + [shift, 0, 0], Phi[20:], prior, lam)
        for shift, prior, lam in [(0.7, 0.4, 0.05), (2.0, 0.1, 0.002)]
    ]


def minimise_in_one_step(
    Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """It takes only one Newton step. Repeat the step, with a new gradient and
    a new Hessian, until the expected gain is tiny."""
    b = np.zeros(Phi_U.shape[1])
    grad = pusb.gradient(b, Phi_P, Phi_U, prior, lam)
    return np.linalg.solve(pusb.hessian(b, Phi_U, lam), -grad)


def minimise_without_moving(
    Phi_P: Array, Phi_U: Array, prior: float, lam: float
) -> Array:
    """It never leaves b = 0. Check the sign of the step, which solves
    H @ step = -grad, and the sign of the expected gain, -grad @ step / 2."""
    return np.zeros(Phi_U.shape[1])


# The kernel and the search


def points_and_centres() -> list[Example]:
    X = default_rng(0).normal(size=(8, 2))
    return [(X[:5], X[5:], sigma) for sigma in (0.7, 3.0)]


def kernel_without_minus(X: Array, Z: Array, sigma: float) -> Array:
    """The sign of the exponent is flipped, so the kernel grows with the
    distance. It must fade."""
    return 1 / pusb.kernel(X, Z, sigma)


def kernel_without_two(X: Array, Z: Array, sigma: float) -> Array:
    """The factor 2 is missing from the denominator, 2 * sigma**2."""
    return pusb.kernel(X, Z, sigma) ** 2


def kernel_of_plain_distance(X: Array, Z: Array, sigma: float) -> Array:
    """It uses the distance, where the kernel has the squared distance."""
    return np.exp(-cdist(X, Z) / (2 * sigma**2))


def kernel_of_plain_sigma(X: Array, Z: Array, sigma: float) -> Array:
    """It divides by 2 * sigma, where the kernel has 2 * sigma**2."""
    return pusb.kernel(X, Z, np.sqrt(sigma))


def kernel_transposed(X: Array, Z: Array, sigma: float) -> Array:
    """It is transposed. It needs a row for each row of X, and a column for
    each centre."""
    return pusb.kernel(Z, X, sigma)


def products_of_rows(Phi: Array, example: Example) -> Array:
    """Return Phi @ Phi.T, with the constant column of Phi beside it.

    Any square root of the kernel matrix may be used to whiten. Each gives a
    different Phi, but all give the same product.
    """
    Phi = np.asarray(Phi, dtype=float)
    return np.column_stack([Phi @ Phi.T, Phi[:, -1]])


def cholesky_factor(Z: Array, sigma: float) -> Array:
    """Return the triangular T for which T @ T.T is the centres' kernel."""
    K = pusb.kernel(Z, Z, sigma)
    return np.linalg.cholesky(K + 1e-6 * np.eye(len(Z)))


def basis_with(X: Array, Z: Array, sigma: float, W: Array) -> Array:
    """Return the basis that a given whitening matrix W would make."""
    return np.column_stack([pusb.kernel(X, Z, sigma) @ W, np.ones(len(X))])


def basis_not_whitened(X: Array, Z: Array, sigma: float) -> Array:
    """These are the plain bumps. Multiply them by W."""
    return basis_with(X, Z, sigma, W=np.eye(len(Z)))


def basis_without_transpose(X: Array, Z: Array, sigma: float) -> Array:
    """Its W is the inverse of T. It must be the inverse of T's transpose."""
    T = cholesky_factor(Z, sigma)
    return basis_with(X, Z, sigma, W=np.linalg.inv(T))


def basis_without_inverse(X: Array, Z: Array, sigma: float) -> Array:
    """It multiplies the bumps by T's transpose, and not by its inverse."""
    T = cholesky_factor(Z, sigma)
    return basis_with(X, Z, sigma, W=T.T)


def basis_without_constant(X: Array, Z: Array, sigma: float) -> Array:
    """It lacks the last column of ones, for the intercept."""
    return pusb.basis(X, Z, sigma)[:, :-1]


def labels_and_generators() -> list[Example]:
    """Return so many labels that plain shuffling will not stratify them."""
    s = default_rng(0).permutation(np.arange(6000) < 3000).astype(int)
    return [(s, default_rng(seed)) for seed in (1, 2)]


def qualities_of_folds(fold: Array, example: Example) -> Array:
    """Return 1 or 0 for each of three things that right folds must be.

    They are numbered 0, 1 and 2; they share out P and U evenly; and they are
    shuffled.
    """
    s, _ = example
    fold = np.asarray(fold)
    numbered = set(fold.tolist()) == {0, 1, 2}
    stratified = shuffled = True
    for part in fold[s == 0], fold[s == 1]:
        _, sizes = np.unique(part, return_counts=True)
        if sizes.max() - sizes.min() > 1:
            stratified = False
        # Among shuffled rows, a third share the fold of the row before.
        share_repeated = np.mean(part[1:] == part[:-1])
        if not 0.2 < share_repeated < 0.5:
            shuffled = False
    return np.array([numbered, stratified, shuffled], dtype=float)


def folds_not_shuffled(s: Array, rng: Generator) -> Array:
    """It does not shuffle the rows. If the table is sorted, the folds will
    differ from each other."""
    fold = np.empty(len(s), dtype=int)
    fold[np.argsort(s, kind="stable")] = np.arange(len(s)) % 3
    return fold


def folds_not_stratified(s: Array, rng: Generator) -> Array:
    """The folds are not stratified: some get more than their share of the
    labeled rows. Deal out P and U separately."""
    return rng.permutation(len(s)) % 3


def folds_from_one(s: Array, rng: Generator) -> Array:
    """Every row needs one of the three folds, numbered 0, 1 and 2."""
    return pusb.folds(s, rng) + 1


def tied_scores() -> list[Example]:
    """Return scores of P and U that are whole numbers, so that many tie."""
    rng = default_rng(0)
    g_P = rng.integers(1, 6, size=9).astype(float)
    g_U = rng.integers(0, 5, size=14).astype(float)
    return [(g_P, g_U)]


def auc_reversed(g_P: Array, g_U: Array) -> float:
    """It is the chance that U outscores P, and not the other way round."""
    return pusb.auc(g_U, g_P)


def auc_without_ties(g_P: Array, g_U: Array) -> float:
    """It counts a tie as a loss. A tie counts as half."""
    return float(np.mean(g_P[:, None] > g_U))


def auc_with_ties_won(g_P: Array, g_U: Array) -> float:
    """It counts a tie as a win. A tie counts as half."""
    return float(np.mean(g_P[:, None] >= g_U))


def features_and_folds() -> list[Example]:
    """Return arguments (Phi, s, fold, prior, lam), with a weak signal."""
    s = np.arange(90) % 2
    fold = np.arange(90) % 3
    X = default_rng(0).normal(loc=0.3 * s[:, None], size=(90, 8))
    Phi = np.column_stack([X, np.ones(90)])
    return [(Phi, s, fold, 0.4, lam) for lam in (0.5, 0.1)]


def mean_auc(
    Phi: Array,
    s: Array,
    splits: list[tuple[Array, Array]],
    prior: float,
    lam: float,
) -> float:
    """Return the mean AUC over splits, each a pair of masks (train, test)."""
    P, U = s == 1, s == 0
    aucs = []
    for train, test in splits:
        b = pusb.minimise(Phi[train & P], Phi[train & U], prior, lam)
        aucs.append(pusb.auc(Phi[test & P] @ b, Phi[test & U] @ b))
    return float(np.mean(aucs))


def held_out_auc(
    Phi: Array, s: Array, fold: Array, prior: float, lam: float
) -> float:
    """The solution: fit on two folds, and judge on the third, in turn."""
    splits = [(fold != k, fold == k) for k in range(3)]
    return mean_auc(Phi, s, splits, prior, lam)


def auc_of_training_rows(
    Phi: Array, s: Array, fold: Array, prior: float, lam: float
) -> float:
    """It judges each fit on its own training rows. Judge it on the fold that
    was held out."""
    splits = [(fold != k, fold != k) for k in range(3)]
    return mean_auc(Phi, s, splits, prior, lam)


def auc_after_a_leak(
    Phi: Array, s: Array, fold: Array, prior: float, lam: float
) -> float:
    """It fits on all the rows, so nothing is really held out."""
    all_rows = np.ones(len(s), dtype=bool)
    splits = [(all_rows, fold == k) for k in range(3)]
    return mean_auc(Phi, s, splits, prior, lam)


def auc_of_small_fits(
    Phi: Array, s: Array, fold: Array, prior: float, lam: float
) -> float:
    """It fits on one fold and judges on the other two. Fit on the two."""
    splits = [(fold == k, fold != k) for k in range(3)]
    return mean_auc(Phi, s, splits, prior, lam)


def auc_summed_over_folds(
    Phi: Array, s: Array, fold: Array, prior: float, lam: float
) -> float:
    """It is the sum over the folds, where we want their mean."""
    return 3 * held_out_auc(Phi, s, fold, prior, lam)


# The whole method


def labels_near_the_origin() -> list[Example]:
    """Return a problem in which P lies a little nearer the origin than U.

    The signal is so weak that hardly any score is above 0, which exposes a
    threshold of 0.
    """
    rng = default_rng(0)
    P = 0.6 * rng.normal(size=(300, 2))
    U = rng.normal(size=(500, 2))
    s = np.repeat([1, 0], [len(P), len(U)])
    prior = 0.15
    return [(np.vstack([P, U]), s, prior)]


def shares_called_by_radius(fitted: Any, example: Example) -> Array:
    """Return the share that a fit calls positive, in each of three batches.

    The batches are U, new rows near the origin, and new rows far from it. The
    first share is divided by the prior, so it should be near 1. `fitted` is an
    object with a method `predict`, or that function itself.
    """
    X, s, prior = example
    new = default_rng(1).normal(size=(4000, 2))
    new = new[np.argsort(np.linalg.norm(new, axis=1))]
    nearest, farthest = new[:120], new[-1200:]
    predict = getattr(fitted, "predict", fitted)

    def share_called(rows: Array) -> float:
        called = np.asarray(predict(rows), dtype=float)
        if not np.isin(called, [0, 1]).all():
            raise ValueError(
                "predict must give 0 or 1 for each row. Compare each score "
                "with the threshold."
            )
        return called.mean()

    return np.array(
        [
            share_called(X[s == 0]) / prior,
            share_called(nearest),
            share_called(farthest),
        ]
    )


def fit_without_threshold(X: Array, s: Array, prior: float) -> pusb.Fit:
    """Fit PUSB, with theta = 0 so that decision_function is the raw score."""
    return pusb.fit(X, s, prior)._replace(theta=0.0)


def fit_with_threshold_zero(X: Array, s: Array, prior: float) -> pusb.Fit:
    """It calls far too few rows positive. Is its threshold 0, or taken from
    the labeled rows? It must be the score that a share `prior` of U
    exceeds."""
    return fit_without_threshold(X, s, prior)


def fit_with_threshold_of_all(X: Array, s: Array, prior: float) -> pusb.Fit:
    """It calls too few rows positive. The threshold must come from the scores
    of U alone, and not from those of P."""
    fit = fit_without_threshold(X, s, prior)
    g = fit.decision_function(X)
    return fit._replace(theta=pusb.threshold(g, prior))


def fit_with_wrong_quantile(X: Array, s: Array, prior: float) -> pusb.Fit:
    """It calls a share 1 - prior of the rows positive. The threshold is the
    quantile at 1 - prior."""
    fit = fit_without_threshold(X, s, prior)
    g_U = fit.decision_function(X[s == 0])
    return fit._replace(theta=np.quantile(g_U, prior))


def fit_with_threshold_of_batch(
    X: Array, s: Array, prior: float
) -> Callable[[Array], Array]:
    """It calls about the same share of any batch positive, wherever the rows
    lie. There are three usual causes. The threshold may come from the rows
    that are being predicted, when it must be taken once, from U. The search
    may keep the lowest AUC, when it must keep the highest. Or the score may be
    linear, when this example needs the kernels."""
    fit = pusb.fit(X, s, prior)

    def predict(rows: Array) -> Array:
        return top_share(fit.decision_function(rows), prior)

    return predict


EXERCISES = [
    Exercise(
        solution=top_share,
        examples=scores_and_priors,
        mistakes=[top_share_of_wrong_size, bottom_share],
        summarise=shares_called,
        summary_name="the share called positive in a fifth of the ranking",
        tolerance=0.011,
    ),
    Exercise(
        solution=pusb.threshold,
        examples=scores_and_priors,
        mistakes=[threshold_at_the_prior],
        summarise=share_above,
        summary_name="the share of scores above your threshold",
        tolerance=0.0021,
    ),
    Exercise(
        solution=pusb.loss,
        examples=some_scores,
        mistakes=[flipped_loss, negated_loss],
    ),
    Exercise(
        solution=pusb.risk,
        examples=two_samples_of_scores,
        mistakes=[
            risk_with_sums,
            risk_with_a_sum_over_P,
            risk_with_a_sum_over_U,
            risk_with_flipped_loss,
            risk_with_flipped_P,
            risk_without_prior,
            risk_without_correction,
        ],
    ),
    Exercise(
        solution=pusb.objective,
        examples=linear_problems,
        mistakes=[
            objective_with_intercept,
            objective_with_half,
            objective_without_penalty,
            objective_with_sums,
            objective_with_flipped_loss,
        ],
    ),
    Exercise(
        solution=pusb.gradient,
        examples=linear_problems,
        mistakes=[
            gradient_without_two,
            gradient_with_intercept,
            gradient_of_the_original,
            gradient_without_penalty,
            gradient_without_sigmoid,
            gradient_with_sums,
            gradient_with_a_sum_over_U,
            gradient_with_flipped_P,
            gradient_with_flipped_score,
        ],
    ),
    Exercise(
        solution=pusb.hessian,
        examples=hessian_problems,
        mistakes=[
            hessian_without_two,
            hessian_with_intercept,
            hessian_with_a_sum,
        ],
    ),
    Exercise(
        solution=pusb.kernel,
        examples=points_and_centres,
        mistakes=[
            kernel_without_minus,
            kernel_without_two,
            kernel_of_plain_distance,
            kernel_of_plain_sigma,
            kernel_transposed,
        ],
    ),
    Exercise(
        solution=pusb.minimise,
        examples=problems_to_solve,
        mistakes=[minimise_in_one_step, minimise_without_moving],
        tolerance=0.005,  # another solver may stop a little earlier
        hint="Print J at each step: it must fall, and then level off.",
    ),
    Exercise(
        solution=pusb.basis,
        examples=points_and_centres,
        mistakes=[
            basis_not_whitened,
            basis_without_transpose,
            basis_without_inverse,
            basis_without_constant,
        ],
        summarise=products_of_rows,
        summary_name="the product Phi @ Phi.T",
        tolerance=0.001,
    ),
    Exercise(
        solution=held_out_auc,
        examples=features_and_folds,
        mistakes=[
            auc_of_training_rows,
            auc_after_a_leak,
            auc_of_small_fits,
            auc_summed_over_folds,
        ],
        tolerance=0.002,
    ),
    Exercise(
        solution=pusb.folds,
        examples=labels_and_generators,
        mistakes=[folds_not_shuffled, folds_not_stratified, folds_from_one],
        summarise=qualities_of_folds,
        summary_name="the test that it is numbered, stratified and shuffled",
    ),
    Exercise(
        solution=pusb.auc,
        examples=tied_scores,
        mistakes=[auc_reversed, auc_without_ties, auc_with_ties_won],
    ),
    Exercise(
        solution=pusb.fit,
        examples=labels_near_the_origin,
        mistakes=[
            fit_with_threshold_zero,
            fit_with_threshold_of_all,
            fit_with_wrong_quantile,
            fit_with_threshold_of_batch,
        ],
        summarise=shares_called_by_radius,
        summary_name="a measure of how many rows are called positive",
        tolerance=0.2,
        hint="Check each of your parts by itself, and then the threshold.",
    ),
]
