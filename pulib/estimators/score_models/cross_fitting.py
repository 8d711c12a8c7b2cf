"""Score the training rows as new rows would be scored.

A flexible model learns that its unlabeled rows are unlabeled, and scores the
hidden positives among them too low. Those are the rows that users ask about,
and the threshold is set on them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from pulib.core.types import Array, Attributes, Rng, Table
from pulib.doubts import collect_doubts
from pulib.estimators.score_models.base import Fit, Plan
from pulib.estimators.score_models.memory import Memory
from pulib.inputs.features import take
from pulib.inputs.splitting import CV, splits
from pulib.inputs.training_rows import Rows, check_signal

LABELS_PER_PARAMETER = 20  # with more, a model cannot memorise
MEMORISED = 0.6  # of its held-out mistakes, or fewer, on rows it has seen


@dataclass(frozen=True)
class CrossFitted(Fit):
    """A fit that gives its training rows their held-out scores."""

    fit: Fit
    memory: Memory

    def scores(self, X: Table) -> Array:
        g = self.memory.scores(X)
        return np.where(np.isnan(g), self.fit.scores(X), g)

    def remembered(self) -> Fit:
        return self.memory

    def shown(self) -> Attributes:
        return self.fit.shown()


def cross_fit(
    fit_to: Callable[[Rows], Fit],
    rows: Rows,
    cv: CV,
    rng: Rng,
    n_jobs: int | None = None,
) -> tuple[list[Fit], Array, Rows]:
    """Return each fold's fit, held-out scores, and the rows that got one.

    Unlike with ``cross_val_predict``, any splitter will do. Scores that
    are no better than chance are doubted.
    """
    folds = splits(rows, cv, rng)
    fits = Parallel(n_jobs)(delayed(fit_to)(rows.take(i)) for i, _ in folds)
    total, count = np.zeros((2, len(rows)))
    for fit, (_, held_out) in zip(fits, folds, strict=True):
        total[held_out] += fit.scores(take(rows.X, held_out))
        count[held_out] += 1
    tested = np.flatnonzero(count)
    g, scored = total[tested] / count[tested], rows.take(tested)
    check_signal(scored.auc(g), scored)
    return fits, g, scored


def guarded(fit: Fit, plan: Plan, rows: Rows, cv: CV, rng: Rng) -> Fit:
    """Return the fit, with held-out scores if it memorised its rows."""
    n_labels = rows.n_groups()["labelled"]
    plenty = n_labels > LABELS_PER_PARAMETER * plan.n_parameters
    if plenty or rows.roles is None and not rows.can_fill(rows.n_folds(cv)):
        return fit
    perfect = rows.auc(rows.labelled)
    mistakes = perfect - rows.auc(fit.scores(rows.X))
    if plan.auc is not None and mistakes >= MEMORISED * (perfect - plan.auc):
        return fit
    with collect_doubts(quietly=True):  # the final fit speaks for these
        folds, g, scored = cross_fit(plan.fit_to, rows, cv, rng)
    if plan.auc is None:
        check_signal(scored.auc(g), scored)
    if mistakes >= MEMORISED * (perfect - scored.auc(g)):
        return fit
    return CrossFitted(fit.like(folds), Memory.of(scored, g))
