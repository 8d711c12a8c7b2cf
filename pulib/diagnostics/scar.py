"""Test whether the labelled rows are a fair sample of the positives."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from pulib.core.types import Array, Column, Mask, Rng, Seed, Table
from pulib.doubts import collect_doubts
from pulib.estimators.naive import label_risk
from pulib.estimators.score_models.kernel import KernelModel
from pulib.inputs.arguments import check_count, check_prior, check_seed
from pulib.inputs.features import named_columns
from pulib.inputs.reading import read
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Rows
from pulib.threads import one_blas_thread

__all__ = ["ScarResult"]

MAX_ROWS = 10_000
MOST_RESAMPLES = 10**6
REGION_SIZES = np.array([0.2, 0.4, 0.6])  # as shares of the positives
# The ranker's candidates; the widths are multiples of the median distance.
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
    rows = read(X, s, groups=groups, sampling=sampling).rows
    prior = check_prior(prior, rows.labelled_share)
    rows = _one_per_group(rows, rng)
    rows.require(3, "The test")
    test = _RelabellingTest(rows, prior, rng)

    # Each region's excess counts in units of its own spread under the null.
    fair = np.array([test.fair_excess(rng) for _ in range(n_resamples)])
    region_weights = 1 / (fair.std(axis=0) + 1e-9)
    totals = fair @ region_weights
    mean, spread = totals.mean(), totals.std() + 1e-9
    null = (totals - mean) / spread
    # Subtract the null's mean only if it is positive. Tuning the ranker on the
    # real labels biases that mean down, and subtracting a negative mean would
    # inflate the statistic.
    observed = test.observed_excess() @ region_weights - max(mean, 0)
    statistic = observed / spread
    pvalue = (1 + np.sum(null >= statistic - 1e-6)) / (1 + n_resamples)

    shift = test.feature_shifts()
    features = {
        names[j] if names else int(j): float(shift[j])
        for j in np.argsort(-np.abs(shift), kind="stable")[:10]
    }
    return ScarResult(float(statistic), float(pvalue), features, null)


class _RelabellingTest:
    """The excess of labels in the top regions, with real and with fair labels.

    The top-ranked rows stand in for the positives, and a fair labelling picks
    among them at random. Weights are shares of the whole population.

    Attributes
    ----------
    rows, chance_kept, label_weights
        The results of `_likeliest_rows`.
    score_leaving_one_out : function
        Takes any labels for `rows`, and returns the ranker's scores.
    ranked, positives : arrays
        The positions of the rows by their real scores, best first; and the top
        ones of those, which stand in for the positives.
    hidden_weights, n_hidden
        The weights of the unlabeled stand-ins, and how many those are.
    sizes : array
        The number of top rows in each region.
    """

    def __init__(self, population: Rows, prior: float, rng: Rng) -> None:
        self.prior = prior
        self.n_population = np.count_nonzero(population.U)
        self.rows, self.chance_kept, self.label_weights = _likeliest_rows(
            population, prior, rng
        )
        self.score_leaving_one_out = _leave_one_out(self.rows, rng)
        labelled = self.rows.labelled
        self.ranked = np.argsort(-self.score_leaving_one_out(labelled))

        # The top unlabeled rows whose weights make up the hidden share.
        hidden_share = prior - population.labelled_share
        unlabeled = self.rows.weight[self.ranked][~labelled[self.ranked]]
        n_needed = 1 + np.sum(unlabeled.cumsum() < hidden_share)
        self.hidden_weights = unlabeled[:n_needed]
        self.n_hidden = max(0, hidden_share) / self.hidden_weights.mean()

        n_positives = len(self.label_weights) + round(self.n_hidden)
        self.positives = self.ranked[:n_positives]
        self.sizes = (REGION_SIZES * len(self.positives)).astype(int)

    def observed_excess(self) -> Array:
        """Return each region's excess of labels, for the real labels."""
        return self._excess(self.rows.labelled, self.rows.weight, self.prior)

    def fair_excess(self, rng: Rng) -> Array:
        """Return each region's excess, for one fair labelling."""
        picked = rng.permutation(self.positives)[: len(self.label_weights)]
        labelled = np.zeros(len(self.rows), dtype=bool)
        labelled[picked] = True
        weight = rng.choice(self.hidden_weights, len(self.rows))
        weight[picked] = self.label_weights  # weights move with the labels
        return self._excess(labelled, weight, self._jittered_prior(rng))

    def _jittered_prior(self, rng: Rng) -> float:
        """Return the prior times two random errors, each near 1.

        A real sample's share of positives differs from the prior by chance,
        and subsampling adds to that. Our stand-ins' share is fixed, so we give
        the same relative errors to the prior instead.
        """
        n_drawn = rng.binomial(self.n_population, self.prior) or 1
        sampling_error = self.prior / (n_drawn / self.n_population)
        spread = np.sqrt(self.n_hidden * (1 - self.chance_kept))
        spread *= self.hidden_weights.mean() / self.prior
        subsampling_error = np.exp(spread * rng.normal())
        return self.prior * sampling_error * subsampling_error

    def _excess(self, labelled: Mask, weight: Array, prior: float) -> Array:
        P = weight * labelled / self.label_weights.sum()
        U = weight * (~labelled | (self.rows.sampling == "single-sample"))
        g = self.score_leaving_one_out(labelled)
        return label_excess(g, P, U, prior, self.sizes)

    def feature_shifts(self) -> Array:
        """Return how far the labelled positives lie from the hidden ones, in
        standard deviations of each column.
        """
        top = self.ranked[: len(self.positives) * 3 // 4 + 1]  # few negatives
        X, labelled = self.rows.X[top], self.rows.labelled[top]
        if labelled.all() or not labelled.any():
            return np.zeros(X.shape[1])
        difference = X[labelled].mean(axis=0) - X[~labelled].mean(axis=0)
        spread = StandardScaler(with_mean=False).fit(X).scale_
        return np.asarray(difference).ravel() / spread


def _one_per_group(rows: Rows, rng: Rng) -> Rows:
    """Draw a row from each group, to carry the weight of them all."""
    # With case-control sampling, a group's labelled rows are a separate unit.
    unit = 2 * rows.group + ~rows.in_population
    # Sorting by an exponential variate over the weight puts each row first in
    # its unit with a chance that is proportional to its weight.
    order = np.argsort(rng.exponential(size=len(rows)) / rows.weight)
    first = np.unique(unit[order], return_index=True)[1]
    drawn = np.sort(order[first])
    total = rows.weight[rows.in_population].sum()
    weight = np.bincount(unit, rows.weight) / total
    return rows.take(drawn, weight[unit[drawn]])


def _likeliest_rows(
    rows: Rows, prior: float, rng: Rng
) -> tuple[Rows, float, Array]:
    """Subsample a large table, and drop low scores, which no region reaches.

    Also return the chance that an unlabeled row was in the subsample, and
    the weights of the labelled rows that were.
    """
    if len(rows) <= MAX_ROWS:
        return rows, 1.0, rows.weight[rows.labelled]
    # Keep about `quota` labelled rows, and as many hidden positives.
    quota = MAX_ROWS // 4
    n_hidden = (prior - rows.labelled_share) * np.count_nonzero(rows.U)
    labelled_chance = quota / max(quota, rows.labelled.sum())
    unlabeled_chance = quota / max(quota, n_hidden)
    factor = np.zeros(len(rows))
    for kind, chance in [
        (rows.labelled, labelled_chance),
        (~rows.labelled, unlabeled_chance),
    ]:
        n_kept = round(chance * kind.sum())
        kept = rng.permutation(np.flatnonzero(kind))[:n_kept]
        factor[kept] = rows.weight[kind].sum() / rows.weight[kept].sum()
    kept = np.flatnonzero(factor)
    rows = rows.take(kept, (rows.weight * factor)[kept])
    label_weights = rows.weight[rows.labelled]
    if len(rows) > MAX_ROWS:
        with collect_doubts(quietly=True):  # a rough ranking will do
            naive = KernelModel(make_risk=label_risk, n_centres=100)
            naive.tune(rows, rng)
            score = naive.fit(subsample(rows, quota, rng))
        g = score.decision_function(rows.X)
        rows = rows.take(np.sort(np.argsort(-g)[:MAX_ROWS]))
    return rows, unlabeled_chance, label_weights


def _leave_one_out(rows: Rows, rng: Rng) -> Callable[[Mask], Array]:
    """Return a function from any labels to scores that ignore each row's own.

    The scores are those of kernel ridge regression, whose width and penalty
    are chosen on the real labels. It is linear in the labels, so a refit that
    leaves out each row in turn costs only two products.
    """
    share = rows.labelled.mean()

    def scores(B: Array, leverage: Array, labelled: Mask) -> Array:
        """The hat matrix is B B', and `leverage` is its diagonal."""
        target = labelled - share
        return (B @ (target @ B) - leverage * target) / (1 - leverage)

    basis = KernelModel(make_risk=label_risk).make_basis(rows, rng)
    distances = basis.precompute(rows.X)
    least_error = np.inf
    for width in WIDTHS:
        (Phi,) = basis.designs(width * basis.median_distance(), distances)
        Phi -= Phi.mean(axis=0)
        variance, axes = np.linalg.eigh(Phi.T @ Phi)
        Phi = Phi @ axes
        for reg in REGS:
            B = Phi / np.sqrt(variance + reg * len(rows))
            candidate = partial(scores, B, np.sum(B**2, axis=1))
            residuals = candidate(rows.labelled) + share - rows.labelled
            error = np.mean(residuals**2)
            if error < least_error:
                least_error, best = error, candidate
    return best
