"""Keep a flexible model from hiding the positives in its own training rows.

Such a model learns that its unlabeled rows are unlabeled, and so gives the
hidden positives among them low scores. Those are the very rows that users ask
about. The remedy is an ensemble. Each *member* trains on a different part of
the unlabeled rows, and the score is the members' median. Only one member has
seen any given unlabeled row, and the others outvote it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from pulib.core.types import Array, Attributes, Rng, Table
from pulib.doubts import collect_doubts
from pulib.estimators.score_models.base import ScoreFunction
from pulib.inputs.features import take
from pulib.inputs.splitting import (
    Split,
    group_folds,
    has_both_kinds,
    splits,
)
from pulib.inputs.training_rows import Rows, check_signal

# Fits a score to any rows, with hyperparameters that are already chosen.
FitFunction: TypeAlias = Callable[[Rows], ScoreFunction]

N_MEMBERS = 5
FEWEST_MEMBERS = 3  # two could not outvote one
LABELS_PER_COEFFICIENT = 20  # with more, a model cannot memorise its rows
# A fit has memorised its rows if it makes under this share of the mistakes on
# them that it makes on held-out rows.
MEMORISED = 0.6


@dataclass(frozen=True)
class MedianScore(ScoreFunction):
    """The median of the members' scores."""

    members: list[ScoreFunction]

    def decision_function(self, X: Table) -> Array:
        each = [member.decision_function(X) for member in self.members]
        return np.median(each, axis=0)

    def attributes(self) -> Attributes:
        return self.members[0].attributes_of_members(self.members)


class FitResult(NamedTuple):
    """A fitted score, and what it makes of the training rows.

    Attributes
    ----------
    score : ScoreFunction
    training_scores : array
        A score for each training row, like the one that it would get as a new
        row. Thresholds are set on these.
    held_out_scores : array or None
        If members were fitted, each row's score from one that never saw it.
        It is NaN for a row that the user's splitter never holds out.
    n_members : int
        How many members the score is the median of, or else 1.
    """

    score: ScoreFunction
    training_scores: Array
    held_out_scores: Array | None = None
    n_members: int = 1


def single_or_median(
    single: ScoreFunction,
    fit: FitFunction,
    rows: Rows,
    rng: Rng,
    *,
    n_members: int | str,
    n_coefficients: float,
    held_out_auc: float | None = None,
) -> FitResult:
    """Keep the `single` fit to all rows, unless it has memorised them.

    In that case return the median of members, which `fit` makes. `n_members`
    is the estimator's argument, and overrules this test unless it is "auto".
    `held_out_auc` is the model's AUC on unseen rows, if that is known.
    """
    if n_members not in ("auto", 1):
        return fit_members(fit, rows, int(n_members), rng)
    g = single.decision_function(rows.X)
    n_labels = rows.n_groups()["labelled"]
    has_plenty = n_labels > LABELS_PER_COEFFICIENT * n_coefficients
    if n_members == 1 or has_plenty or not rows.can_fill(FEWEST_MEMBERS):
        return FitResult(single, g)
    if held_out_auc is not None and not _has_memorised(g, rows, held_out_auc):
        return FitResult(single, g)

    with collect_doubts(quietly=True):  # they would repeat the single fit's
        median = fit_members(fit, rows, affordable_members(rows), rng)
    scores, scored = known_scores(median.held_out_scores, rows)
    if held_out_auc is None:
        held_out_auc = scored.auc(scores)
        check_signal(held_out_auc, scored)
    if _has_memorised(g, rows, held_out_auc):
        return median
    return FitResult(single, g, median.held_out_scores)


def _has_memorised(g: Array, rows: Rows, held_out_auc: float) -> bool:
    """Say whether the scores g rank the training rows suspiciously well."""
    perfect_auc = rows.auc(rows.labelled)  # below 1, if U contains P
    training_mistakes = perfect_auc - rows.auc(g)
    return training_mistakes < MEMORISED * (perfect_auc - held_out_auc)


def affordable_members(rows: Rows) -> int:
    """Return `N_MEMBERS`, or fewer if there are too few rows for so many."""
    return max(FEWEST_MEMBERS, min(N_MEMBERS, *rows.n_groups().values()))


def fit_members(
    fit: FitFunction,
    rows: Rows,
    n_members: int,
    rng: Rng,
    n_jobs: int | None = None,
) -> FitResult:
    """Fit the members, and return their median."""
    parts = member_splits(rows, n_members, rng)
    members = Parallel(n_jobs)(
        delayed(fit)(rows.take(train, member_weights(rows, train)))
        for train, _ in parts
    )
    each = np.array([member.decision_function(rows.X) for member in members])
    held_out = mean_held_out(
        [g[index] for g, (_, index) in zip(each, parts, strict=True)],
        parts,
        len(rows),
    )
    scores, scored = known_scores(held_out, rows)
    check_signal(scored.auc(scores), scored)
    g = like_new_rows(np.median(each, axis=0), held_out, rows)
    return FitResult(MedianScore(members), g, held_out, len(members))


def member_splits(rows: Rows, n_members: int, rng: Rng) -> list[Split]:
    """Return the rows that each member trains on, and those it is tested on.

    The rows are dealt into as many folds as there are members. Member k holds
    out fold k. It trains on the labelled rows of all the other folds, but on
    the unlabeled rows of the next fold alone.

    If the user gave a splitter, the members take its splits in turn. Each then
    holds out what its split does, and trains on no row outside its split.
    """
    rows.require(n_members, f"An ensemble of {n_members} members")
    fold = group_folds(rows, n_members, rng)
    if rows.user_splits is None:
        outer = [
            (np.flatnonzero(fold != k), np.flatnonzero(fold == k))
            for k in range(n_members)
        ]
    else:
        outer = splits(rows, n_members, rng)
    parts = []
    for k in range(max(n_members, len(outer))):
        allowed, held_out = outer[k % len(outer)]
        is_own = rows.labelled | (fold == (k + 1) % n_members)
        train = allowed[is_own[allowed]]
        if has_both_kinds(rows.labelled[train]):
            parts.append((train, held_out))
    if not parts:
        raise ValueError(
            "These groups or splits leave no member of the ensemble both "
            "labelled and unlabeled rows to train on. Pass n_members=1."
        )
    return parts


def member_weights(rows: Rows, train: Array) -> Array:
    """Weigh a member's rows so that the two kinds keep their balance."""
    labelled, weight = rows.labelled[train], rows.weight[train]
    balance = (
        rows.weight[~rows.labelled].sum() / rows.weight[rows.labelled].sum()
    )
    factor = balance * weight[labelled].sum() / weight[~labelled].sum()
    return np.where(labelled, weight, factor * weight)


def like_new_rows(median: Array, held_out: Array, rows: Rows) -> Array:
    """Return scores for the training rows that are like those of new rows.

    An unlabeled row keeps its median. A labelled row was seen by most members,
    which raises its median, so it gets its held-out score instead.
    """
    return np.where(rows.labelled & ~np.isnan(held_out), held_out, median)


def cross_validated_scores(
    fit: FitFunction, rows: Rows, folds: list[Split]
) -> Array:
    """Return each row's score from the fits that held it out, or else NaN.

    Unlike ``cross_val_predict``, this takes splits that overlap or leave gaps.
    Scores that are no better than chance are doubted.
    """
    of_each_fold = [
        fit(rows.take(train)).decision_function(take(rows.X, held_out))
        for train, held_out in folds
    ]
    held_out = mean_held_out(of_each_fold, folds, len(rows))
    scores, scored = known_scores(held_out, rows)
    check_signal(scored.auc(scores), scored)
    return held_out


def mean_held_out(
    scores: list[Array], folds: list[Split], n_rows: int
) -> Array:
    """Average each row's held-out scores; it is NaN if there are none."""
    total, count = np.zeros(n_rows), np.zeros(n_rows)
    for g, (_, held_out) in zip(scores, folds, strict=True):
        total[held_out] += g
        count[held_out] += 1
    return total / np.where(count > 0, count, np.nan)


def known_scores(scores: Array | None, rows: Rows) -> tuple[Array, Rows]:
    """Return the scores that are not NaN, and their rows."""
    assert scores is not None
    known = np.flatnonzero(~np.isnan(scores))
    return scores[known], rows if len(known) == len(rows) else rows.take(known)
