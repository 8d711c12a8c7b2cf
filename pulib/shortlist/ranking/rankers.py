"""The rankers that each fold trains. Each errs in its own way.

To add one, write a function that trains it, and give it an entry in
`RANKERS`. No ranker searches for its settings: the blend is robust to a poor
one, and a search would multiply the time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Matrix, Rng
from pulib.estimators.propensity import LBE
from pulib.estimators.ranking import DRSB
from pulib.extras import tables_extra
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Rows
from pulib.shortlist.ranking.scorers import BoostedTrees, Scorer

LINEAR = "line"  # the ranker that every table gets, and that explanations use
LOGIT_VARIANCE = 2  # what the ridge penalty expects of a logit, before data
KERNEL_VARIANCE = 0.4  # of a whitened kernel basis, at the width used here
# With more columns than this, only a linear model is fast and accurate. The
# other rankers then see the main directions of the words.
MANY_COLUMNS = 200
N_DIRECTIONS = 50
# These bound the time of the slower rankers. The limits on rows apply to the
# labelled and to the unlabeled rows, each.
N_CENTRES, KERNEL_ROWS = 150, 10_000
LBE_ROWS = 1500
N_TREES = 120


@dataclass(frozen=True)
class Task:
    """What decides the rankers. It is fixed once, so that all folds agree.

    An encoded row has the dense columns, then the words, and then any columns
    that only explain the labelling.

    Attributes
    ----------
    prior : float or None
        The user's p(y=1).
    is_single_sample : bool
        Whether the labelled rows are part of the population's sample.
    propensity_columns : array or None
        The encoded columns that labelling depends on, if the user said.
    n_dense : int
        The number of dense columns.
    pool : sparse matrix
        Adds up each word over the columns of prose.
    """

    prior: float | None
    is_single_sample: bool
    propensity_columns: Array | None
    n_dense: int
    pool: Matrix

    @property
    def n_features(self) -> int:
        """The number of columns that a score may use: dense, and words."""
        return self.pool.shape[0]

    @property
    def has_many_words(self) -> bool:
        return self.pool.shape[1] - self.n_dense > MANY_COLUMNS

    @property
    def names_the_bias(self) -> bool:
        return self.propensity_columns is not None

    @property
    def suits_linear_lbe(self) -> bool:
        if self.names_the_bias or not self.is_single_sample:
            return False
        if self.has_many_words:
            return self.n_dense + N_DIRECTIONS <= MANY_COLUMNS
        return self.pool.shape[1] <= MANY_COLUMNS


class Ranker(NamedTuple):
    """How to train one member of the blend.

    Attributes
    ----------
    title : str
        What the report calls it.
    train : callable
        Returns a scorer. If that also has ``propensity(X)``, its score is
        taken for the logit of p(y=1 | x), and not of p(s=1 | x).
    input : {"all", "pooled", "reduced"}
        The columns that it sees. "all" is the whole encoded row. "pooled"
        lacks what only explains the labelling, and has one column for each
        word. "reduced" has the main directions in place of many words.
    suits : callable
        Says if a task gets this ranker.
    votes : int
        Multiplies its weight in the blend.
    """

    title: str
    train: Callable[[Rows, Task, Rng], Scorer]
    input: Literal["all", "pooled", "reduced"]
    suits: Callable[[Task], bool] = lambda task: True
    votes: int = 1


def logistic_regression(rows: Rows, task: Task, rng: Rng) -> DRSB:
    reg = _ridge_penalty(rows, total_variance(rows.X))
    return _fit_against_unlabeled(rows, rng, model="linear", reg=reg)


def two_step_regression(rows: Rows, task: Task, rng: Rng) -> DRSB:
    """Fit again, without the unlabeled rows that first looked positive."""
    first = logistic_regression(rows, task, rng)
    logits = first.decision_function(rows.X) + first.threshold_
    # At least half of the unlabeled rows stay.
    is_reliable = logits <= max(0, np.median(logits[~rows.labelled]))
    kept = np.flatnonzero(rows.labelled | is_reliable)
    return logistic_regression(rows.take(kept), task, rng)


def kernel_model(rows: Rows, task: Task, rng: Rng) -> DRSB:
    rows = subsample(rows, KERNEL_ROWS, rng)
    return _fit_against_unlabeled(
        rows,
        rng,
        model="kernel",
        sigma=float(np.sqrt(total_variance(rows.X))),
        reg=_ridge_penalty(rows, KERNEL_VARIANCE),
        n_centres=N_CENTRES,
    )


def boosted_trees(rows: Rows, task: Task, rng: Rng) -> BoostedTrees:
    """Boost small trees on s. With many labels, they may be larger."""
    lightgbm, s = tables_extra("lightgbm"), rows.labelled
    settings = {
        "objective": "binary",
        "learning_rate": 0.05,
        "num_leaves": int(np.clip(np.sqrt(s.sum()) / 4, 8, 32)),
        "min_data_in_leaf": int(np.clip(len(s) // 20, 2, 20)),
        "lambda_l2": 5,
        "feature_fraction_bynode": 0.6,
        "max_bin": 63,
        "seed": _seed(rng),
        "num_threads": 1,
        "force_col_wise": True,  # else it times both ways, and results vary
        "feature_pre_filter": False,  # else a table of constants fails
        "verbose": -1,
    }
    data = lightgbm.Dataset(rows.X, s, params=settings)
    booster = lightgbm.train(settings, data, N_TREES)
    return BoostedTrees(booster.model_to_string())


def linear_lbe(rows: Rows, task: Task, rng: Rng) -> LBE:
    rows = subsample(rows, LBE_ROWS, rng)
    model = LBE(_prior_for(rows, task), swap=False, n_starts=2)
    return _fit(model, rows, rng)


def boosted_lbe(rows: Rows, task: Task, rng: Rng) -> LBE:
    model = LBE(
        _prior_for(rows, task),
        model="boosting",
        classifier_features=list(range(task.n_features)),
        propensity_features=task.propensity_columns,
    )
    return _fit(model, rows, rng)


# Two of the rankers give up some fit to s on purpose, to raise the hidden
# positives. The blend would underrate them, so they have two votes.
RANKERS = {
    LINEAR: Ranker("logistic regression", logistic_regression, "pooled"),
    "trees": Ranker("boosted trees", boosted_trees, "reduced"),
    "kernel": Ranker("a kernel model", kernel_model, "reduced"),
    "LBE": Ranker(
        "linear LBE",
        linear_lbe,
        "reduced",
        suits=lambda task: task.suits_linear_lbe,
    ),
    "two-step": Ranker(
        "a two-step regression",
        two_step_regression,
        "pooled",
        suits=lambda task: task.has_many_words,
        votes=2,
    ),
    "boosted LBE": Ranker(
        "boosted LBE",
        boosted_lbe,
        "all",
        suits=lambda task: task.names_the_bias,
        votes=2,
    ),
}


def total_variance(X: Matrix) -> float:
    """Return the sum of the columns' variances, but never quite 0."""
    squares = X.multiply(X) if sparse.issparse(X) else X**2
    mean: Array = X.T @ np.full(X.shape[0], 1 / X.shape[0])
    return max(float(squares.sum() / X.shape[0] - mean @ mean), 1e-6)


def _fit_against_unlabeled(rows: Rows, rng: Rng, **settings: Any) -> DRSB:
    """Fit a logistic model of the labelled rows against the unlabeled ones.

    That is DRSB with case-control sampling. Its prior only sets a threshold,
    which a ranking does not use.
    """
    model = DRSB(prior=0.5, sampling="case-control", **settings)
    return _fit(model, rows, rng)


def _fit(model: DRSB | LBE, rows: Rows, rng: Rng) -> Any:
    # The rows are scaled already. And one member is enough, since the list
    # never shows the model's score for a row that it was trained on.
    model.set_params(scale=False, n_members=1, random_state=_seed(rng))
    return model.fit(
        rows.X, rows.labelled, sample_weight=rows.weight, groups=rows.group
    )


def _prior_for(rows: Rows, task: Task) -> float | None:
    """Return the user's prior, raised if these rows have more labels."""
    return None if task.prior is None else max(task.prior, rows.labelled_share)


def _ridge_penalty(rows: Rows, feature_variance: float) -> float:
    """Return the penalty of a normal prior on the weights.

    Under that prior, features of this total variance give a logit of variance
    `LOGIT_VARIANCE`.
    """
    n_labelled, n_unlabeled = rows.labelled.sum(), np.sum(~rows.labelled)
    # A sample with this many rows in equal classes would tell us as much.
    n_balanced = 4 * n_labelled * n_unlabeled / len(rows)
    return float(feature_variance / (2 * LOGIT_VARIANCE * n_balanced))


def _seed(rng: Rng) -> int:
    return int(rng.integers(2**31))
