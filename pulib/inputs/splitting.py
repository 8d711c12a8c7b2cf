"""The one place where rows are split: folds and thinning, by group."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import TypeAlias, TypeVar

import numpy as np
from sklearn import model_selection

from pulib.core.types import Array, Mask, Rng
from pulib.inputs.arguments import check_count
from pulib.inputs.training_rows import Labels, Rows

__all__ = ["stratified_folds"]

Split = tuple[Array, Array]  # the rows that train, and those held out
Some = TypeVar("Some", bound=Labels)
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
    """Return the user's splits, or `cv` folds that keep groups whole."""
    if rows.roles is not None:
        rows.require(1, "Cross-validation")
        return _usable(rows, rows.roles)
    k = rows.n_folds(cv)
    rows.require(k, f"Holding out {k} folds")
    names, group = np.unique(rows.group, return_inverse=True)
    if len(names) <= min(MANY_GROUPS, len(rows) / 3):
        shuffled = rng.permutation(len(names))[group]
        splitter = model_selection.StratifiedGroupKFold(k)
        folds = splitter.split(group, rows.labelled, shuffled)
        return _usable(rows, _roles(len(rows), folds))
    fold = stratified_folds(np.bincount(group, rows.labelled) > 0, k, rng)
    held_out = fold[group, None] == np.arange(k)
    return _usable(rows, np.dstack([~held_out, held_out]))


def with_splitter(rows: Rows, cv: CV, groups: Array | None) -> Rows:
    """Ask a splitter for its splits, while rows are in the user's order."""
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        check_count("cv", cv, 2, MOST_FOLDS)
        return rows
    s = rows.labelled.astype(int)
    folds = model_selection.check_cv(cv).split(rows.X, s, groups)
    return replace(rows, roles=_roles(len(rows), folds))


def with_whole_groups(rows: Rows, *, strictly: bool) -> Rows:
    """Make each group follow its first row, if the splitter parted them."""
    if rows.roles is None:
        return rows
    _, first, group = np.unique(rows.group, True, True)
    roles = rows.roles[first[group]]
    spoilt = not roles.any(axis=0).all()  # some fold has lost all its rows
    return rows if spoilt and not strictly else replace(rows, roles=roles)


def subsample(rows: Some, limit: int, rng: Rng) -> Some:
    """Keep about `limit` rows of each kind, reweighted to stay unbiased.

    Groups are kept or dropped whole, unless they are too large for that.
    """
    if np.bincount(rows.labelled).max() <= limit:
        return rows
    factor = _draw(rows, rows.group, limit, rng)
    coarse = np.bincount(rows.group).max() > limit / 10
    if coarse or np.count_nonzero(factor) > 4 * limit:
        factor = _draw(rows, np.arange(len(rows)), limit, rng)
    kept = np.flatnonzero(factor)
    return rows.take(kept, (rows.weight * factor)[kept])


def _draw(rows: Labels, unit: Array, limit: int, rng: Rng) -> Array:
    """Return how many rows each stands for, by priority sampling.

    Heavy units are the likelier to be kept, and the heaviest are certain.
    """
    mass, size = np.bincount(unit, rows.weight), np.bincount(unit)
    labels, factor = np.bincount(unit, rows.labelled), np.ones(len(mass))
    # A simulation with this seed may have drawn its classes from this stream.
    luck = np.random.default_rng(rng.integers(2**63)).random(len(mass))
    priority = mass / (1 - luck)
    for count in labels, size * (labels == 0):
        units = np.flatnonzero(count)
        factor[units], total = 0, mass[units].sum()
        if len(units) > limit:  # the rest cannot matter, and sorting is slow
            best = np.argpartition(-priority[units], limit)
            units = units[best[: limit + 1]]
        units = units[np.argsort(-priority[units])]
        fits = count[units].cumsum() <= limit
        kept, dropped = units[fits], units[~fits]
        factor[kept] = 1
        if kept.size and dropped.size:
            new = np.maximum(mass[kept], priority[dropped[0]])
            factor[kept] = new / new.sum() * total / mass[kept]
    return factor[unit]


def _roles(n_rows: int, folds: Iterable[Split]) -> Array:
    folds = list(islice(folds, MOST_FOLDS + 1))
    check_count("The number of splits in cv", len(folds), 1, MOST_FOLDS)
    roles = np.zeros((n_rows, len(folds), 2), dtype=bool)
    for k, (train, held_out) in enumerate(folds):
        roles[train, k, 0] = roles[held_out, k, 1] = True
    return roles


def _usable(rows: Labels, roles: Array) -> list[Split]:
    """Leave out splits that train on one kind of row, or test on none."""
    found = [
        (np.flatnonzero(train), np.flatnonzero(held_out))
        for train, held_out in roles.transpose(1, 2, 0)
        if held_out.any() and has_both_kinds(rows.labelled[train])
    ]
    tested = [rows.labelled[held_out] for _, held_out in found]
    if not (found and has_both_kinds(np.concatenate(tested))):
        raise ValueError(
            "cv must train on, and hold out, both labelled and unlabeled "
            "rows. Use StratifiedKFold, or with groups StratifiedGroupKFold."
        )
    return found


def has_both_kinds(labelled: Mask) -> bool:
    return bool(labelled.any() and not labelled.all())
