"""The one place where rows are split into folds, or subsampled.

Both keep the rows of a group together.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np
from sklearn import model_selection

from pulib.core.types import Array, Mask, Rng
from pulib.inputs.arguments import check_count
from pulib.inputs.training_rows import Labels, Rows

Split = tuple[Array, Array]  # the rows that train, and those held out
AnyRows = TypeVar("AnyRows", bound=Labels)
# A count of folds, a splitter, or its splits.
CV: TypeAlias = int | model_selection.BaseCrossValidator | Iterable[Split]
DEFAULT_FOLDS, MOST_FOLDS = 3, 1000
MANY_GROUPS = 1000  # these even out by themselves; balancing them is slow


def stratified_folds(labelled: Mask, n_folds: int, rng: Rng) -> Array:
    """Give each row a fold, dealing both kinds out like cards."""
    shuffled = rng.permutation(len(labelled))
    order = shuffled[np.argsort(labelled[shuffled], kind="stable")]
    fold = np.empty(len(labelled), dtype=int)
    fold[order] = np.arange(len(labelled)) % n_folds
    return fold


def splits(rows: Labels, cv: CV, rng: Rng) -> list[Split]:
    """Return the user's splits if the rows have any, or else `cv` folds."""
    if rows.user_splits is not None:
        rows.require(1, "Cross-validation")
        return _usable_splits(rows, rows.user_splits)
    n_folds = n_splits(rows, cv)
    rows.require(n_folds, f"Holding out {n_folds} folds")
    held_out = group_folds(rows, n_folds, rng)[:, None] == np.arange(n_folds)
    return _usable_splits(rows, np.dstack([~held_out, held_out]))


def n_splits(rows: Labels, cv: Any) -> int:
    """Count the user's splits. Without any, `cv` is itself the count."""
    return cv if rows.user_splits is None else rows.user_splits.shape[1]


def group_folds(rows: Labels, n_folds: int, rng: Rng) -> Array:
    """Give each row a fold, keeping groups whole and the kinds in balance."""
    names, group = np.unique(rows.group, return_inverse=True)
    if len(names) > min(MANY_GROUPS, len(rows) / 3):
        has_label = np.bincount(group, rows.labelled) > 0
        return stratified_folds(has_label, n_folds, rng)[group]
    # A few large groups must be balanced with care.
    renumbered = rng.permutation(len(names))[group]
    splitter = model_selection.StratifiedGroupKFold(n_folds)
    fold = np.empty(len(rows), dtype=int)
    folds = splitter.split(
        np.zeros(len(rows)), rows.labelled, groups=renumbered
    )
    for k, (_, held_out) in enumerate(folds):
        fold[held_out] = k
    return fold


def with_user_splits(rows: Rows, cv: CV, groups: Array | None) -> Rows:
    """Check `cv`. If it is a splitter, store its splits with the rows.

    This must be done while the rows are still in the user's order.
    """
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        check_count("cv", cv, 2, MOST_FOLDS)
        return rows
    s = rows.labelled.astype(int)
    perhaps_endless = model_selection.check_cv(cv).split(rows.X, s, groups)
    given = list(islice(perhaps_endless, MOST_FOLDS + 1))
    check_count("The number of splits in cv", len(given), 1, MOST_FOLDS)
    masks = np.zeros((len(rows), len(given), 2), dtype=bool)
    for k, (train, held_out) in enumerate(given):
        masks[train, k, 0] = True
        masks[held_out, k, 1] = True
    return replace(rows, user_splits=masks)


def with_whole_groups(rows: Rows, *, force: bool) -> Rows:
    """Make each group follow its first row in the user's splits.

    If that would leave some split with no rows, the splits stay as they are,
    unless `force` is true.
    """
    if rows.user_splits is None:
        return rows
    _, first, group = np.unique(
        rows.group, return_index=True, return_inverse=True
    )
    masks = rows.user_splits[first[group]]
    if force or masks.any(axis=0).all():
        return replace(rows, user_splits=masks)
    return rows


def _usable_splits(rows: Labels, masks: Array) -> list[Split]:
    """Turn masks into splits, if they train on both kinds and hold any out."""
    usable = [
        (np.flatnonzero(train), np.flatnonzero(held_out))
        for train, held_out in masks.transpose(1, 2, 0)
        if held_out.any() and has_both_kinds(rows.labelled[train])
    ]
    tested = [rows.labelled[held_out] for _, held_out in usable]
    if not (usable and has_both_kinds(np.concatenate(tested))):
        raise ValueError(
            "cv must train on, and hold out, both labelled and unlabeled "
            "rows. Use StratifiedKFold, or with groups StratifiedGroupKFold."
        )
    return usable


def has_both_kinds(labelled: Mask) -> bool:
    """Say whether there is a labelled row, and an unlabeled one too."""
    return bool(labelled.any() and not labelled.all())


def subsample(rows: AnyRows, limit: int, rng: Rng) -> AnyRows:
    """Keep about `limit` rows of each kind, reweighted to stay unbiased.

    Groups are kept or dropped whole, unless they are too large for that. If
    there are no more rows than that, the same object is returned.
    """
    if np.bincount(rows.labelled).max() <= limit:
        return rows
    multiplier = _priority_sample(rows, rows.group, limit, rng)
    groups_are_large = np.bincount(rows.group).max() > limit / 10
    # A group with a label brings its unlabeled rows, which may be too many.
    too_many_kept = np.count_nonzero(multiplier) > 4 * limit
    if groups_are_large or too_many_kept:
        multiplier = _priority_sample(rows, np.arange(len(rows)), limit, rng)
    kept = np.flatnonzero(multiplier)
    return rows.take(kept, (rows.weight * multiplier)[kept])


def _priority_sample(rows: Labels, unit: Array, limit: int, rng: Rng) -> Array:
    """Sample whole units, and return what multiplies each row's weight.

    That is 0 for a row that is dropped. The method is priority sampling: a
    unit's priority is its weight divided by a uniform random number, and those
    of highest priority are kept. So the heaviest units are certain to be.
    """
    weight = np.bincount(unit, rows.weight)
    n_labelled = np.bincount(unit, rows.labelled)
    n_unlabeled = np.where(n_labelled == 0, np.bincount(unit), 0)
    # The user may have simulated the classes from the same seed. A new stream
    # keeps this sample independent of them.
    stream = np.random.default_rng(rng.integers(2**63))
    priority = weight / (1 - stream.random(len(weight)))
    multiplier = np.zeros(len(weight))
    # First the units that have labels, and then those that have none.
    for size in n_labelled, n_unlabeled:
        units = np.flatnonzero(size)
        total_weight = weight[units].sum()
        if len(units) > limit:  # the rest cannot matter, and sorting is slow
            highest = np.argpartition(-priority[units], limit)
            units = units[highest[: limit + 1]]
        units = units[np.argsort(-priority[units])]
        within_limit = size[units].cumsum() <= limit
        kept, dropped = units[within_limit], units[~within_limit]
        multiplier[kept] = 1
        if kept.size and dropped.size:
            new_weight = np.maximum(weight[kept], priority[dropped[0]])
            new_weight = new_weight / new_weight.sum() * total_weight
            multiplier[kept] = new_weight / weight[kept]
    return multiplier[unit]
