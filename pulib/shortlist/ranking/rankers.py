"""The rankers that each fold trains. Each errs in its own way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Matrix, Rng
from pulib.estimators.propensity import LBE
from pulib.estimators.ranking import DRSB
from pulib.estimators.score_models.base import Fit
from pulib.estimators.score_models.trees import SETTINGS, TreesFit
from pulib.extras import tables_extra
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Rows

LOGIT_VARIANCE = 2  # what the penalty expects of a logit, before the data
BASIS_VARIANCE = 0.4  # of a whitened kernel basis, at the width used here
CENTRES, N_TREES = 150, 120
NARROW, DIRECTIONS = 200, 50  # columns; and how many stand for more words
KERNEL_ROWS, LBE_ROWS = 10_000, 1500  # of each kind


@dataclass(frozen=True)
class Task:
    """What decides the rankers. It is fixed once, so that all folds agree.

    The encoded rows have `n_dense` columns, then words up to `width`, then
    any columns that only the propensity may see. It sees those in `biased`.
    """

    prior: float | None
    biased: Array | None
    single_sample: bool
    n_dense: int
    width: int
    pool: Matrix  # adds up each word over the columns of prose

    @property
    def many_words(self) -> bool:
        return self.pool.shape[1] - self.n_dense > NARROW

    @property
    def suits_lbe(self) -> bool:
        width = (
            self.n_dense + DIRECTIONS
            if self.many_words
            else self.pool.shape[1]
        )
        return width <= NARROW and self.single_sample and self.biased is None


class Ranker(NamedTuple):
    """`train` returns the score that ranks, then any propensity."""

    title: str
    train: Callable[[Rows, Task, Rng], list[Fit]]
    wanted: Callable[[Task], bool] = lambda task: True
    sees: str = "directions"  # of many words; or the "words"; or "all" columns
    votes: int = 1


def line(rows: Rows, task: Task, rng: Rng) -> list[Fit]:
    reg = _penalty(rows, total_variance(rows.X))
    return DRSB(model="linear", reg=reg)._rank(rows.apart(), rng)


def two_step(rows: Rows, task: Task, rng: Rng) -> list[Fit]:
    """Fit it again, without the unlabeled rows that it took for positives."""
    g, s = line(rows, task, rng)[0].scores(rows.X), rows.labelled
    reliable = g <= max(0, np.median(g[~s]))
    return line(rows.take(np.flatnonzero(s | reliable)), task, rng)


def kernel(rows: Rows, task: Task, rng: Rng) -> list[Fit]:
    rows = subsample(rows, KERNEL_ROWS, rng)
    sigma, reg = (
        np.sqrt(total_variance(rows.X)),
        _penalty(rows, BASIS_VARIANCE),
    )
    return DRSB(sigma=sigma, reg=reg, n_centres=CENTRES)._rank(
        rows.apart(), rng
    )


def trees(rows: Rows, task: Task, rng: Rng) -> list[Fit]:
    """Boost small trees on s; they may be larger if labels are plenty."""
    lightgbm, s = tables_extra("lightgbm"), rows.labelled
    settings = SETTINGS | {
        "objective": "binary",
        "learning_rate": 0.05,
        "num_leaves": int(np.clip(np.sqrt(s.sum()) / 4, 8, 32)),
        "min_data_in_leaf": int(np.clip(len(s) // 20, 2, 20)),
        "max_bin": 63,
        "seed": int(rng.integers(2**31)),
    }
    data = lightgbm.Dataset(rows.X, s, params=settings)
    booster = lightgbm.train(settings, data, N_TREES)
    return [TreesFit([booster.model_to_string()], 0.0)]


def linear_lbe(rows: Rows, task: Task, rng: Rng) -> list[Fit]:
    model = LBE(task.prior, swap=False, n_starts=2)
    return model._rank(subsample(rows, LBE_ROWS, rng), rng)


def boosted_lbe(rows: Rows, task: Task, rng: Rng) -> list[Fit]:
    prior = task.prior and max(task.prior, rows.share)  # a fold may have more
    model = LBE(prior, model="boosting", propensity_features=task.biased)
    return model.set_params(scale=False)._rank(rows, rng, task.width)


# Those that give up some fit to s on purpose, to raise the hidden positives,
# have two votes.
RANKERS = {
    "line": Ranker("logistic regression", line, sees="words"),
    "trees": Ranker("boosted trees", trees),
    "kernel": Ranker("a kernel model", kernel),
    "LBE": Ranker("linear LBE", linear_lbe, lambda task: task.suits_lbe),
    "two-step": Ranker(
        "a two-step regression",
        two_step,
        lambda task: task.many_words,
        "words",
        2,
    ),
    "boosted LBE": Ranker(
        "boosted LBE",
        boosted_lbe,
        lambda task: task.biased is not None,
        "all",
        2,
    ),
}


def _penalty(rows: Rows, variance: float) -> float:
    s = rows.labelled
    evidence = 4 * s.sum() * (~s).sum() / len(s)  # as many rows, if balanced
    return float(variance / (2 * LOGIT_VARIANCE * evidence))


def total_variance(X: Matrix) -> float:
    """Return the columns' total variance, or a trace if they have none."""
    squares = X.multiply(X) if sparse.issparse(X) else X**2
    mean: Array = X.T @ np.full(X.shape[0], 1 / X.shape[0])
    return max(float(squares.sum() / X.shape[0] - mean @ mean), 1e-6)
