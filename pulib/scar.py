"""Test whether the labelled rows are a fair sample of the positives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from pulib import _checks
from pulib._base import checked_table, one_blas_thread
from pulib._types import Array, Column, Mask, Matrix, Seed, Table
from pulib.features import KernelFeatures
from pulib.kernels import median_distance
from pulib.samples import sample_weights

__all__ = ["ScarResult", "label_excess"]

MAX_ROWS = 10_000
REGION_SIZES = np.array([0.25, 0.5, 0.75])  # as shares of the positives


class ScarResult(NamedTuple):
    """What :func:`~pulib.scar_test` found.

    Attributes
    ----------
    statistic : float
        The largest excess of labels, in standard deviations of the null.
    pvalue : float
        The share of fair relabellings with at least that excess.
    features : dict
        For up to ten columns, largest first: among rows that rank high
        enough to be positive, how far the labelled ones' mean lies from
        the others', in standard deviations. It describes a bias and is no
        test of one; a column that defines the class can stand out too.
    null : array
        The statistic of each fair relabelling.
    """

    statistic: float
    pvalue: float
    features: dict[str | int, float]
    null: Array

    def __repr__(self) -> str:
        numbers = f"statistic={self.statistic:.2f}, pvalue={self.pvalue:.3f}"
        return f"ScarResult({numbers})"


def label_excess(
    g: Array, P: Array, U: Array, prior: float, sizes: Array
) -> Array:
    """Return prior P(A) - U(A), for the top-scoring regions A.

    Under SCAR this is minus the share of negatives in A, so it
    can exceed 0 only by chance.
    """
    return np.cumsum((prior * P - U)[np.argsort(-g)])[sizes]


@one_blas_thread()
def scar_test(
    X: Table,
    s: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    n_resamples: int = 999,
    random_state: Seed = None,
) -> ScarResult:
    """Test the hypothesis that every positive is as likely to be labelled.

    It looks for a region with more labels than it could have even if all
    its rows were positive. The null relabels the top-ranked rows at random
    and ranks again. Overlap between the classes only lowers the excess, so
    it costs power and raises no false alarms.

    Limits: `prior` must come from outside the table. One that is too high
    raises false alarms; one that is too low hides bias, and
    :func:`estimate_prior` is too low in just that way. A bias on something
    that X does not record is invisible. A large p-value is no proof of SCAR.

    Parameters
    ----------
    X, s, prior, sampling
        As for :class:`PUSB`. Tables over 10,000 rows are thinned.
    n_resamples : int
        How many fair relabellings to draw.
    random_state : int, optional

    Returns
    -------
    :class:`~pulib.scar.ScarResult`

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(1000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(
    ...     X, y, 0.5, mechanism="feature", feature=1, random_state=0
    ... )
    >>> result = scar_test(X, s, 0.4, random_state=0)
    >>> result.pvalue < 0.05, list(result.features)[0]
    (True, 1)
    """
    names = getattr(X, "columns", None)
    X, labelled = checked_table(X, s, sampling)
    prior = _checks.check_prior(prior, labelled, sampling)
    _checks.check_count("n_resamples", n_resamples, 19)
    _checks.check_enough(labelled, 3, "The test")
    rng = _checks.check_seed(random_state)
    if len(labelled) > MAX_ROWS:
        rows, labelled = _thin(labelled, sampling, rng)
        X, sampling = X[rows], "case-control"
    n, n_labelled = len(labelled), labelled.sum()
    apart = n_labelled if sampling == "case-control" else 0
    n_positive = round(apart + prior * (n - apart))
    sizes = (REGION_SIZES * n_positive).astype(int)
    held_out_scores = _leave_one_out(X, labelled, rng)
    ranked = np.argsort(-held_out_scores(labelled))

    def relabelled() -> Mask:
        # The prior is the population's, so the sample's count varies.
        drawn = apart + rng.binomial(n - apart, prior)
        positives = ranked[: max(drawn, n_labelled)]
        fair = np.zeros(n, dtype=bool)
        fair[rng.choice(positives, n_labelled, replace=False)] = True
        return fair

    def excess(labels: Mask) -> Array:
        P, U = sample_weights(labels, sampling)
        return label_excess(held_out_scores(labels), P, U, prior, sizes)

    table = np.array(
        [excess(labelled)] + [excess(relabelled()) for _ in range(n_resamples)]
    )
    z = (table - table[1:].mean(axis=0)) / (table[1:].std(axis=0) + 1e-9)
    statistic, null = z[0].max(), z[1:].max(axis=1)
    pvalue = (1 + np.sum(null >= statistic - 1e-6)) / (1 + n_resamples)
    top = ranked[: sizes[-1] + 1]  # few negatives rank this high
    shift = _shift(X[top], labelled[top])
    features = {
        int(j) if names is None else names[j]: float(shift[j])
        for j in np.argsort(-np.abs(shift), kind="stable")[:10]
    }
    return ScarResult(float(statistic), float(pvalue), features, null)


def _thin(
    labelled: Mask, sampling: str, rng: np.random.Generator
) -> tuple[Array, Mask]:
    """Draw two separate samples, which keeps rare labels."""
    population = np.flatnonzero(sample_weights(labelled, sampling)[1])
    U = rng.permutation(population)[: MAX_ROWS // 2]
    others = np.setdiff1d(np.flatnonzero(labelled), U)
    P = rng.permutation(others)[: MAX_ROWS // 2]
    return np.concatenate([P, U]), np.repeat([True, False], [len(P), len(U)])


def _leave_one_out(
    X: Matrix, labelled: Mask, rng: np.random.Generator
) -> Callable[[Mask], Array]:
    """Return a map from labels to scores that ignore each row's own.

    Kernel ridge regression is linear in the labels, so a refit that
    leaves out each row in turn costs only two products.
    """
    n, share = len(labelled), labelled.mean()
    features = KernelFeatures(X[rng.permutation(n)[:200]], whiten=True)
    D, least = features.prepare(X), np.inf

    def scores(B: Array, leverage: Array, labels: Mask) -> Array:
        t = labels - share
        return (B @ (t @ B) - leverage * t) / (1 - leverage)

    for width in 4, 1.5, 0.5:
        sigma = width * median_distance(features.between_centres)
        Phi = features.designs(sigma, D)[0]
        Phi -= Phi.mean(axis=0)
        variance, axes = np.linalg.eigh(Phi.T @ Phi)
        Phi = Phi @ axes
        for reg in 10.0 ** -np.arange(2, 8):
            B = Phi / np.sqrt(variance + reg * n)  # the hat matrix is B B'
            fit = B, np.sum(B**2, axis=1)
            error = np.mean((scores(*fit, labelled) + share - labelled) ** 2)
            if error < least:
                least, best = error, fit
    return lambda labels: scores(*best, labels)


def _shift(X: Matrix, labelled: Mask) -> Array:
    """Return how far the labelled rows lie from the rest, by column."""
    if labelled.all() or not labelled.any():
        return np.zeros(X.shape[1])
    difference = X[labelled].mean(axis=0) - X[~labelled].mean(axis=0)
    spread = StandardScaler(with_mean=False).fit(X).scale_
    return np.asarray(difference).ravel() / spread
