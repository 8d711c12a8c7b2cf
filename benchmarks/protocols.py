"""The two papers' ways of turning a labelled table into a PU problem."""

from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.data import load
from pulib.core.types import Array
from pulib.datasets import draw_at_prior, draw_case_control, label_positives

PUSB_SETS = (
    "mushrooms",
    "shuttle",
    "page-blocks",
    "usps",
    "connect-4",
    "spambase",
)
PRIORS = (0.2, 0.4, 0.6, 0.8)
SMALL_SETS = (
    "australian",
    "banknote",
    "breast",
    "vote",
    "phishing",
    "spambase",
)
MECHANISMS = ("far", "near", "feature", "scar")


class Draw(NamedTuple):
    """A PU problem. No PU method may read `y` or `y_test`."""

    X: Array
    s: Array
    y: Array
    X_test: Array
    y_test: Array
    prior: float
    sampling: str
    class_ran_out: bool = False  # if so, some of its rows are repeated


def pusb_draw(
    folder: Path,
    name: str,
    prior: float,
    n_unlabeled: int,
    seed: int,
    kappa: float = 20,
) -> Draw:
    """Draw 400 biased positives, unlabeled rows and 1,000 test rows."""
    X, y, p = _scaled_with_probability(folder, name)
    rng = _generator(name, prior, n_unlabeled, seed)
    test, train = np.split(rng.permutation(len(y)), [min(3000, len(y) // 2)])
    rows, s = draw_case_control(
        X[train, :1],  # with p given, the features play no part
        y[train],
        n_labelled=400,
        n_unlabeled=n_unlabeled,
        prior=prior,
        mechanism="far",
        kappa=kappa,
        probability=p[train],
        random_state=rng,
    )
    train = train[rows]
    test = test[draw_at_prior(y[test] == 1, 1000, prior, rng)]
    ran_out = len(set(test)) < 1000 or len(set(train[s == 0])) < n_unlabeled
    return Draw(
        X[train], s, y[train], X[test], y[test], prior, "case-control", ran_out
    )


def lbe_draw(
    folder: Path,
    name: str,
    mechanism: str,
    share: float,
    seed: int,
    max_rows: int = 3000,
) -> Draw:
    """Standardise, split 80/20, and label a share of the positives."""
    X, y = load(folder, name)
    rng = _generator(name, seed)
    rows = rng.permutation(len(y))[:max_rows]
    X, y = X[rows], y[rows]
    X = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
    n = round(0.8 * len(y))
    s, _ = label_positives(
        X[:n], y[:n], share, mechanism=mechanism, random_state=rng
    )
    prior = float(y[:n].mean())
    return Draw(X[:n], s, y[:n], X[n:], y[n:], prior, "single-sample")


@cache
def _scaled_with_probability(
    folder: Path, name: str
) -> tuple[Array, Array, Array]:
    """Return X divided by its maxima, y, and an estimate of p(y=1 | x)."""
    X, y = load(folder, name)
    X = X / np.where(X.max(axis=0) == 0, 1, X.max(axis=0))
    model = LogisticRegression(C=0.01, max_iter=1000).fit(X, y)
    return X, y, model.predict_proba(X)[:, 1]


def _generator(*cell: object) -> np.random.Generator:
    """Seed by the cell alone, so that every method gets the same draw."""
    return np.random.default_rng(crc32(repr(cell).encode()))
