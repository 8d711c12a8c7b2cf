"""Estimate the prior, assuming that labels are given without bias.

Both methods ask how much of the labelled rows' distribution fits inside
the unlabeled rows' distribution.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from pulib.core import kernels
from pulib.core.types import Array, Column, Matrix, Rng, Seed, Table
from pulib.doubts import collect_doubts, doubt
from pulib.estimators.members import cross_validated_scores, known_scores
from pulib.estimators.naive import naive_model
from pulib.inputs.arguments import (
    check_argument,
    check_choice,
    check_count,
    check_number,
    check_seed,
)
from pulib.inputs.reading import read, reader_for
from pulib.inputs.splitting import splits, subsample
from pulib.inputs.training_rows import Rows
from pulib.threads import one_blas_thread

MAX_ROWS = {"bbe": 20_000, "km2": 400}  # of each kind
SCORING_FOLDS = 5
Weights = Array | float
KM2_GAP = 0.1  # if KM2 exceeds BBE by more, it is doubted
KM2_FLOOR = 0.1  # its 400 rows cannot resolve a smaller share


def best_bin(
    g_P: Array,
    g_U: Array,
    w_P: Weights = 1,
    w_U: Weights = 1,
    noise: float = 0,
) -> float:
    """Return BBE's share of positives in U, from held-out scores.

    The *bin* is the rows that score above some threshold. If it has only
    positives, its share of U divided by its share of P is the answer. `w_P`
    and `w_U` weigh the rows. `noise` sets the width of the confidence bounds,
    and is the paper's 1 / sqrt(n_P) + 1 / sqrt(n_U) unless it is given.
    """
    top_P = share_above(g_P, g_P, w_P)  # a threshold at each labelled row
    top_U = share_above(g_P, g_U, w_U)
    # Small bins are noisy, so compare upper confidence bounds.
    noise = noise or len(g_P) ** -0.5 + len(g_U) ** -0.5
    # The constants are the paper's: gamma = 0.01, and delta = 0.1.
    slack = 1.01 * np.sqrt(np.log(4 / 0.1) / 2) * noise
    best = np.argmin((top_U + slack) / top_P)
    return float(min(1, top_U[best] / top_P[best]))


def share_above(thresholds: Array, g: Array, w: Weights) -> Array:
    """Return the share of the scores g that reach each threshold."""
    g, thresholds = np.asarray(g), np.asarray(thresholds)
    order = np.argsort(-g)
    total = np.append(0, np.broadcast_to(w, g.shape)[order].cumsum())
    n_above = np.searchsorted(-g[order], -thresholds, side="right")
    return total[n_above] / total[-1]


def _best_bin_twice(
    g_P: Array, g_U: Array, w_P: Array, w_U: Array, n_P: float, n_U: float
) -> float:
    """Let a first estimate tighten the bound, which a rare class needs.

    `n_P` and `n_U` count the independent cases in the two samples.
    """
    share = 1.0
    for _ in range(2):
        noise = share / n_P**0.5 + (share / n_U) ** 0.5
        share = best_bin(g_P, g_U, w_P, w_U, noise)
    return share


def kernel_mean_share(
    X_P: Matrix, X_U: Matrix, w_P: Weights = 1.0, w_U: Weights = 1.0
) -> float:
    """Return KM2's share of positives in U.

    Move U's kernel mean straight away from P's. It stays the mean
    of some distribution until no positives are left to remove.
    """
    samples = X_P, X_U
    D = np.block(
        [[kernels.squared_distances(a, b) for b in samples] for a in samples]
    )
    P = np.append(w_P * np.ones(X_P.shape[0]), np.zeros(X_U.shape[0]))
    U = np.append(np.zeros(X_P.shape[0]), w_U * np.ones(X_U.shape[0]))
    P, U = P / P.sum(), U / U.sum()
    # Take the kernel under which the two means lie farthest apart.
    widths = kernels.median_distance(D) * np.logspace(-1, 1, 5)
    candidates = (kernels.gaussian_basis(D, width) for width in widths)
    K = max(candidates, key=lambda K: (U - P) @ K @ (U - P))
    A = np.linalg.cholesky(K + 1e-9 * np.eye(len(K))).T
    # A heavy last row holds the weights' sum at 1.
    A = np.vstack([A, np.full(len(K), 100.0)])

    def slope(stretch: float) -> float:
        """Return the slope of the distance from the stretched mean to the
        nearest kernel mean of any distribution.
        """
        target = A @ (P + stretch * (U - P))
        gap = target - A @ nnls(A, target, maxiter=50 * len(K))[0]
        return float(gap @ A @ (U - P) / np.linalg.norm(gap))

    # The constants are the paper's.
    level = 0.8 * slope(1.025) + 0.2 * np.linalg.norm(A @ (U - P))
    # Bisect for the share at which the slope passes the paper's level.
    low, high = 0.0, 1.0
    for _ in range(8):
        share = (low + high) / 2
        outside = slope(1 / (1 - share)) > level
        low, high = (low, share) if outside else (share, high)
    return (low + high) / 2


@collect_doubts()
@one_blas_thread()
def estimate_prior(
    X: Table,
    s: Column,
    *,
    sampling: str = "single-sample",
    method: str = "bbe",
    model: str | BaseEstimator = "kernel",
    groups: Column = None,
    random_state: Seed = None,
) -> float:
    """Estimate the prior p(y=1) from the labels alone.

    On real tables the estimate is often several times too high or too low.
    It assumes SCAR, and that some region holds positives only. Overlap and
    many noisy columns make it too high. Bias mostly makes it too low, since
    positives unlike the labelled ones pass for negatives. It warns of what
    it can see, which is not all. For a figure that you can trust, check a
    few rows with :func:`plan_audit`, or take one from outside the table.

    Parameters
    ----------
    X, s, sampling, groups, random_state
        As for :class:`PUSB`.
    method : {"bbe", "km2"}, default="bbe"
        Best bin estimation (Garg et al., 2021), on about 20,000 rows of each
        kind at most, or kernel means (Ramaswamy et al., 2016), on 400. Unlike
        the paper's, BBE runs twice: the first answer tightens its bound.
    model : {"kernel", "linear"} or a classifier, default="kernel"
        What scores the rows, by 5-fold cross-fitting. KM2 ignores it.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(3000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.5, random_state=0)
    >>> round(estimate_prior(X, s, random_state=0), 1)
    0.4
    """
    rng = check_seed(random_state)
    return _estimate(X, s, groups, sampling, method, model, rng).prior


@collect_doubts()
@one_blas_thread()
def prior_interval(
    X: Table,
    s: Column,
    *,
    level: float = 0.9,
    n_resamples: int = 200,
    sampling: str = "single-sample",
    method: str = "bbe",
    model: str | BaseEstimator = "kernel",
    groups: Column = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> tuple[float, float]:
    """Return a bootstrap interval around :func:`estimate_prior`.

    It shows sampling noise only, not the error from bias or overlap. So on
    a real table it can miss severalfold, either way. The interval of
    :func:`plan_audit` holds whatever the bias.

    Whole groups are reweighted `n_resamples` times (a Bayesian bootstrap).
    BBE reuses its held-out scores, and KM2 starts afresh, on `n_jobs`
    workers. `level` is the nominal coverage.
    """
    check_number("level", level, 0.01, 0.999)
    check_count("n_resamples", n_resamples, 10, 10**5)
    check_argument("n_jobs", n_jobs)
    rng = check_seed(random_state)
    centre, rows, reweighted = _estimate(
        X, s, groups, sampling, method, model, rng
    )
    names, group = np.unique(rows.group, return_inverse=True)
    priors = Parallel(n_jobs)(
        delayed(reweighted)(rng.exponential(size=len(names))[group])
        for _ in range(n_resamples)
    )
    # Uneven weights shift both methods, so take only the spread from them.
    margin = float(ndtri((1 + level) / 2) * np.std(priors, ddof=1))
    least = min(rows.labelled_share, centre)
    return max(least, centre - margin), min(1.0, centre + margin)


class _PriorEstimate(NamedTuple):
    """The prior, the rows used, and a function that estimates it again with
    each row's weight multiplied by a factor.
    """

    prior: float
    rows: Rows
    reweighted: Callable[[Weights], float]


def _estimate(
    X: Table,
    s: Column,
    groups: Column,
    sampling: str,
    method: str,
    model: str | BaseEstimator,
    rng: Rng,
) -> _PriorEstimate:
    """Estimate the prior, and raise any doubts about it."""
    check_choice("method", method, MAX_ROWS)
    if method == "km2":
        model = "kernel"
    reader = reader_for(model, scale=True)
    rows = read(X, s, groups=groups, reader=reader, sampling=sampling).rows
    rows = subsample(rows, MAX_ROWS["bbe"], rng)
    if method == "bbe":
        return _by_best_bin(model, rows, rng)
    if not rows.can_fill(SCORING_FOLDS):
        return _by_kernel_means(rows, rng)
    # BBE runs beside KM2, because a classifier's scores can reveal overlap.
    by_bbe = _by_best_bin(model, rows, rng)
    by_km2 = _by_kernel_means(by_bbe.rows, rng)
    # Noisy columns blur KM2's distances long before they defeat a classifier.
    if by_km2.prior > by_bbe.prior + KM2_GAP:
        _doubt_overlap()
    return by_km2


def _by_best_bin(
    model: str | BaseEstimator, rows: Rows, rng: Rng
) -> _PriorEstimate:
    g, rows = _held_out_scores(model, rows, rng)
    n_U, n_P = np.bincount(rows.labelled, rows.effective_counts)
    bbe = partial(_best_bin_twice, n_P=n_P, n_U=n_U)
    reweighted = partial(_prior, bbe, g, rows)
    prior = reweighted(1.0)
    is_impure = _top_bin_is_impure(g, rows, n_P, n_U)
    if is_impure or _labels_among_negatives(g, rows, prior):
        _doubt_overlap()
    return _PriorEstimate(prior, rows, reweighted)


def _by_kernel_means(rows: Rows, rng: Rng) -> _PriorEstimate:
    rows = subsample(rows, MAX_ROWS["km2"], rng)
    rows.require(2, "KM2")
    reweighted = partial(_prior, kernel_mean_share, rows.X, rows)
    prior, labelled = reweighted(1.0), rows.labelled_share
    if (prior - labelled) / (1 - labelled) < KM2_FLOOR:
        doubt(
            "too-rare",
            "KM2 sees too few rows to count a class this rare, and may be "
            'far too high. Use method="bbe".',
        )
    return _PriorEstimate(prior, rows, reweighted)


def _doubt_overlap() -> None:
    doubt(
        "overlap",
        "No region seems to hold only fairly labelled positives. "
        "Overlap or many noisy columns make this estimate too high, "
        "and bias can make it too low. Take the prior from outside "
        "the table, above all for scar_test.",
    )


def _held_out_scores(
    model: str | BaseEstimator, rows: Rows, rng: Rng
) -> tuple[Array, Rows]:
    """Return the naive classifier's held-out scores, and the rows with one."""
    naive = naive_model(model)
    naive.tune(rows, rng)
    folds = splits(rows, SCORING_FOLDS, rng)
    return known_scores(cross_validated_scores(naive.fit, rows, folds), rows)


def _prior(
    share_in_unlabeled: Callable[..., float],
    inputs: Matrix,
    rows: Rows,
    multiplier: Weights,
) -> float:
    """Turn a method's share of positives in the unlabeled rows into p(y=1).

    `inputs` are what the method reads: the rows' scores, or their features.
    """
    s, w = rows.labelled, rows.weight * multiplier
    hidden = share_in_unlabeled(inputs[s], inputs[~s], w[s], w[~s])
    if rows.sampling == "case-control":
        return float(hidden)
    labelled = w @ s / w.sum()
    return float(labelled + (1 - labelled) * hidden)


def _top_bin_is_impure(g: Array, rows: Rows, n_P: float, n_U: float) -> bool:
    """Say whether the top bin is much richer in labels than the next one.

    Where all rows are positive, fair labels are equally dense throughout. The
    top bin has the best 40% of the labelled rows, and the next has 35% more.
    """
    s, weight = rows.labelled, rows.weight
    thresholds = np.percentile(
        g[s], [60, 25], method="inverted_cdf", weights=rows.P[s]
    )
    of_P = np.diff(share_above(thresholds, g[s], weight[s]), prepend=0)
    of_U = np.diff(share_above(thresholds, g[~s], weight[~s]), prepend=0)
    if not of_P.all():  # tied scores have left a bin empty
        return False
    top_ratio, next_ratio = of_U / of_P
    ratio = of_U.sum() / of_P.sum()
    noise = np.sqrt((ratio / n_U + ratio**2 / n_P) * np.sum(1 / of_P))
    # Our rule of thumb: half as large again, and by three standard errors.
    return next_ratio > max(1.5 * top_ratio, top_ratio + 3 * noise)


def _labels_among_negatives(g: Array, rows: Rows, prior: float) -> bool:
    """Say whether, in a wide table, many labels score as sure negatives.

    Noisy columns then blur the scores, so that no bin is pure.
    """
    n_labels = rows.effective_counts @ rows.labelled
    # The limits here are our rules of thumb.
    is_wide = np.prod(rows.X.shape[1:]) > n_labels / 4
    surely_negative = g <= np.quantile(g, (1 - prior) / 2)
    return (
        is_wide and rows.P @ surely_negative > 0.1 * rows.U @ surely_negative
    )
