"""Test whether the labelled rows are a fair sample of the positives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from pulib.core.types import Array, Column, Mask, Matrix, Rng, Seed, Table
from pulib.doubts import collect_doubts
from pulib.estimators.score_models.base import Goal
from pulib.estimators.score_models.kernel import Kernel
from pulib.estimators.score_models.labels import label_risk
from pulib.inputs.arguments import check_count, check_prior, check_seed
from pulib.inputs.features import named_columns
from pulib.inputs.reading import read
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Rows
from pulib.threads import one_blas_thread

__all__ = ["ScarResult", "label_excess"]

MAX_ROWS = 10_000
MOST_RESAMPLES = 10**6
REGION_SIZES = np.array([0.2, 0.4, 0.6])  # as shares of the positives
WIDTHS, REGS = (4, 1.5, 0.5), 10.0 ** -np.arange(2, 8)


class ScarResult(NamedTuple):
    """What :func:`~pulib.scar_test`, or an audit's ``scar_test``, found.

    An audit compares the labelled rows with the positives that it found.
    Its statistic is their largest difference in a column or in the score.

    Attributes
    ----------
    statistic : float
        The top regions' excess of labels, in standard deviations of the null.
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

    Under SCAR this is minus the share of all rows that are
    negative and in A, so it can exceed 0 only by chance.
    """
    return np.cumsum((prior * P - U)[np.argsort(-g)])[sizes]


@collect_doubts()
@one_blas_thread()
def scar_test(
    X: Table,
    s: Column,
    prior: float,
    *,
    sampling: str = "single-sample",
    groups: Column = None,
    n_resamples: int = 999,
    random_state: Seed = None,
) -> ScarResult:
    """Test the hypothesis that every positive is as likely to be labelled.

    It looks for a region with more labels than it could have even if all
    its rows were positive. The null relabels the top-ranked rows at random
    and ranks again. Overlap between the classes only lowers the excess, so
    it costs power and raises no false alarms.

    Limits: `prior` must come from outside the table. One that is too high
    raises false alarms, and one that is too low hides bias;
    :func:`estimate_prior` can be either. A bias on something that X does not
    record is invisible. A large p-value is no proof of SCAR.

    Parameters
    ----------
    X, s, prior, sampling, groups
        As for :class:`PUSB`. One row stands for each group. Of a table over
        10,000 rows, a sample of the likeliest positives is kept.
    n_resamples : int
        How many fair relabellings to draw.
    random_state : int, optional

    Returns
    -------
    :class:`~pulib.diagnostics.scar.ScarResult`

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
    names = [name for name, _ in named_columns(X)]
    check_count("n_resamples", n_resamples, 19, MOST_RESAMPLES)
    rng = check_seed(random_state)
    rows = read(X, s, groups=groups, sampling=sampling)[0]
    prior = check_prior(prior, rows.share)
    whole = _one_per_group(rows, rng)
    whole.require(3, "The test")
    rows, chance, labels = _likeliest(whole, prior, rng)
    held_out_scores = _leave_one_out(rows, rng)
    ranked = np.argsort(-held_out_scores(rows.labelled))
    # Weights are in units of the whole population's.
    w, single = rows.weight, sampling == "single-sample"
    n, n_population = len(rows), np.count_nonzero(whole.U)
    unlabeled = w[ranked][~rows.labelled[ranked]]
    hidden = unlabeled[: 1 + np.sum(unlabeled.cumsum() < prior - whole.share)]

    n_hidden = max(0, prior - whole.share) / hidden.mean()
    positives = ranked[: len(labels) + round(n_hidden)]
    sizes = (REGION_SIZES * len(positives)).astype(int)

    def excess(labelled: Mask, w: Array, prior: float) -> Array:
        P, U = w * labelled / labels.sum(), w * (single | ~labelled)
        return label_excess(held_out_scores(labelled), P, U, prior, sizes)

    def relabelled() -> tuple[Mask, Array, float]:
        fair = rng.permutation(positives)[: len(labels)]
        labelled, w = np.zeros(n, dtype=bool), rng.choice(hidden, n)
        labelled[fair], w[fair] = True, labels  # weights move with the labels
        # A sample's share of positives varies, and thinning adds to that.
        share = (rng.binomial(n_population, prior) or 1) / n_population
        lost = np.sqrt(n_hidden * (1 - chance)) * hidden.mean() / prior
        return labelled, w, prior**2 / share * np.exp(lost * rng.normal())

    fair = np.array([excess(*relabelled()) for _ in range(n_resamples)])
    per_region = 1 / (fair.std(axis=0) + 1e-9)
    totals = fair @ per_region
    mean, spread = totals.mean(), totals.std() + 1e-9
    null = (totals - mean) / spread
    # The null's mean is low, since the ranker was tuned to the real labels.
    observed = excess(rows.labelled, w, prior) @ per_region - max(mean, 0)
    statistic = observed / spread
    pvalue = (1 + np.sum(null >= statistic - 1e-6)) / (1 + n_resamples)
    top = ranked[: len(positives) * 3 // 4 + 1]  # few negatives are here
    shift = _shift(rows.X[top], rows.labelled[top])
    features = {
        names[j] if names else int(j): float(shift[j])
        for j in np.argsort(-np.abs(shift), kind="stable")[:10]
    }
    return ScarResult(float(statistic), float(pvalue), features, null)


def _one_per_group(rows: Rows, rng: Rng) -> Rows:
    """Draw a row from each group, to carry the weight of them all."""
    unit = 2 * rows.group + (rows.U == 0)  # positives collected apart stay so
    order = np.argsort(rng.exponential(size=len(rows)) / rows.weight)
    drawn = np.sort(order[np.unique(unit[order], return_index=True)[1]])
    weight = np.bincount(unit, rows.weight) / rows.weight[rows.U > 0].sum()
    return rows.take(drawn, weight[unit[drawn]])


def _likeliest(
    rows: Rows, prior: float, rng: Rng
) -> tuple[Rows, float, Array]:
    """Thin a large table; then drop its low scores, which no region reaches.

    Also return the chance that an unlabeled row survived the thinning, and
    the weights of the labelled rows that did.
    """
    if len(rows) <= MAX_ROWS:
        return rows, 1.0, rows.weight[rows.labelled]
    hidden = (prior - rows.share) * np.count_nonzero(rows.U)
    factor, quota = np.zeros(len(rows)), MAX_ROWS // 4
    s = rows.labelled
    for kind, count in (s, s.sum()), (~s, hidden):
        chance = quota / max(quota, count)
        n_kept = round(chance * kind.sum())
        kept = rng.permutation(np.flatnonzero(kind))[:n_kept]
        factor[kept] = rows.weight[kind].sum() / rows.weight[kept].sum()
    kept = np.flatnonzero(factor)
    rows = rows.take(kept, (rows.weight * factor)[kept])
    labels = rows.weight[rows.labelled]
    if len(rows) > MAX_ROWS:
        with collect_doubts(quietly=True):  # a rough ranking will do
            plan = Kernel(n_centres=100).plan(rows, Goal(label_risk), rng)
            g = plan.fit_to(subsample(rows, quota, rng)).scores(rows.X)
        rows = rows.take(np.sort(np.argsort(-g)[:MAX_ROWS]))
    return rows, chance, labels


def _leave_one_out(rows: Rows, rng: Rng) -> Callable[[Mask], Array]:
    """Return a map from labels to scores that ignore each row's own.

    Kernel ridge regression is linear in the labels, so a refit that
    leaves out each row in turn costs only two products.
    """
    n, labelled, share = len(rows), rows.labelled, rows.labelled.mean()
    features = Kernel().features(rows, rng)
    D, least = features.prepare(rows.X), np.inf

    def scores(B: Array, leverage: Array, labels: Mask) -> Array:
        t = labels - share
        return (B @ (t @ B) - leverage * t) / (1 - leverage)

    for width in WIDTHS:
        Phi = features.designs(width * features.median, D)[0]
        Phi -= Phi.mean(axis=0)
        variance, axes = np.linalg.eigh(Phi.T @ Phi)
        Phi = Phi @ axes
        for reg in REGS:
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
