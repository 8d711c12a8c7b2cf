"""The record in which checked rows travel, and how equal rows are merged."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from pulib.core.criteria import chance_spread, pu_auc
from pulib.core.samples import sample_weights
from pulib.core.types import Array, Column, Mask, Table
from pulib.doubts import doubt
from pulib.inputs.features import distinct, random_projection, row_keys, take
from pulib.inputs.labels import check_labels, check_weights

FEW_ROWS = 10  # of either kind; with fewer, a result is doubted
FEW_DISTINCT_ROWS = 20  # among so few, equal rows are a coincidence
MOST_PIECES = 10_000  # of each kind, into which equal rows are divided


@dataclass(frozen=True)
class Labels:
    """All that is known of some rows, apart from their features.

    Attributes
    ----------
    labelled, weight : arrays
        Whether each row is labelled, and how often it counts.
    group : array of whole numbers
        Rows with the same number are not independent, and share a fold.
    sampling : str
        Whether all rows stand for the population, or only the unlabeled ones.
    user_splits : array of shape (rows, splits, 2), or None
        If the user gave a splitter: whether each row is trained on in each
        split, and whether it is held out. In this form the splits stay true
        when rows are reordered or dropped.
    """

    labelled: Mask
    weight: Array
    group: Array
    sampling: str = "single-sample"
    user_splits: Array | None = None

    @staticmethod
    def of(s: Column, n_rows: int, weight: Column, sampling: str) -> "Labels":
        """Check the user's labels and weights. Each row is its own group."""
        labelled = check_labels(s, n_rows)[0]
        weight = check_weights(weight, n_rows, labelled)
        return Labels(labelled, weight, np.arange(n_rows), sampling)

    def with_features(self, X: Table) -> "Rows":
        """Return these rows with the features X."""
        return Rows(
            self.labelled,
            self.weight,
            self.group,
            self.sampling,
            self.user_splits,
            X=X,
        )

    def __len__(self) -> int:
        return len(self.labelled)

    @cached_property
    def P(self) -> Array:
        """Weights that average over the labelled rows."""
        return sample_weights(self.labelled, self.sampling, self.weight)[0]

    @cached_property
    def U(self) -> Array:
        """Weights that average over the population."""
        weight = self.weight * self.in_population
        return weight / weight.sum()

    @property
    def in_population(self) -> Mask:
        """Mark the rows that stand for the population."""
        return ~self.labelled | (self.sampling == "single-sample")

    @property
    def labelled_share(self) -> float:
        """The share of the population that is labelled.

        It is 0 under case-control sampling, whose labelled rows stand apart.
        """
        return float(self.U @ self.labelled)

    @property
    def effective_counts(self) -> Array:
        """How many independent cases each row amounts to.

        A group whose rows all have the same label is one case in all. In any
        other group, each row is a case.
        """
        size = np.bincount(self.group)[self.group]
        n_labelled = np.bincount(self.group, self.labelled)[self.group]
        all_agree = (n_labelled == 0) | (n_labelled == size)
        return np.where(all_agree, 1 / size, 1)

    def take(self, index: Array, weight: Array | None = None) -> Self:
        """Return the rows at `index`, with new weights if any are given."""
        taken = {}
        for field in fields(self):
            values = getattr(self, field.name)
            if hasattr(values, "shape"):  # it has an entry for each row
                taken[field.name] = take(values, index)
        if weight is not None:
            taken["weight"] = weight
        return replace(self, **taken)

    def as_case_control(self) -> Self:
        """Set the labelled rows against the others, not against all rows."""
        return replace(self, sampling="case-control")

    def auc(self, g: Array) -> float:
        """Return the chance that a row of P scores above a row of U."""
        return pu_auc(g, self.P, self.U)

    def chance_spread(self) -> float:
        """Return the standard deviation of `auc` for random scores.

        It is greater if the rows of a group share their score.
        """
        P_of_groups = np.bincount(self.group, self.P)
        U_of_groups = np.bincount(self.group, self.U)
        return max(
            chance_spread(P_of_groups, U_of_groups),
            chance_spread(self.P, self.U),
        )

    def n_rows(self) -> dict[str, int]:
        """Count the labelled rows, and the unlabeled ones."""
        n_labelled = int(self.labelled.sum())
        return {"labelled": n_labelled, "unlabeled": len(self) - n_labelled}

    def n_groups(self) -> dict[str, int]:
        """Count the groups with a labelled row, and with an unlabeled one."""
        kinds = {"labelled": self.labelled, "unlabeled": ~self.labelled}
        return {
            kind: int(np.count_nonzero(np.bincount(self.group[mask])))
            for kind, mask in kinds.items()
        }

    def can_fill(self, n_folds: int) -> bool:
        """Say whether each of so many folds can have rows of both kinds."""
        return min(self.n_groups().values()) >= n_folds

    def require(
        self, needed: int, purpose: str, *, count_groups: bool = True
    ) -> None:
        """Refuse too few rows of either kind, and doubt very few."""
        counts = self.n_groups() if count_groups else self.n_rows()
        note = (
            " A group, or a row's copies, count once." if count_groups else ""
        )
        for kind, count in counts.items():
            if count < needed:
                raise ValueError(
                    f"{purpose} needs at least {needed} {kind} rows, but s "
                    f"has {count}.{note}"
                )
        self.doubt_if_few()

    def doubt_if_few(self) -> None:
        """Doubt a result that rests on very few rows of either kind."""
        for kind, count in self.n_rows().items():
            if count < FEW_ROWS:
                doubt(
                    "few-rows",
                    f"There are only {count} {kind} rows. With fewer than "
                    f"{FEW_ROWS}, the result is mostly chance.",
                )


@dataclass(frozen=True, kw_only=True)
class Rows(Labels):
    """Labels, and the rows' features."""

    X: Table


def check_signal(
    auc: float, rows: Labels, deviations: float = 2, prefix: str = ""
) -> None:
    """Doubt an AUC that is within some standard deviations of chance.

    `prefix` goes before the message.
    """
    if auc < 0.5 + deviations * rows.chance_spread():
        doubt(
            "no-signal",
            f"{prefix}This fit tells labelled rows from the population no "
            f"better than chance might (AUC {auc:.2f}). Try more labelled "
            "rows, other features or another model.",
        )


def row_ids(X: Table) -> Array:
    """Number the distinct rows of X, so that equal rows share a number.

    The numbers depend on the rows' values, and not on their order or units.
    """
    position, number = distinct(row_keys(X))
    projected = random_projection(X, np.random.default_rng(0))[position]
    rank = np.empty_like(position)
    rank[np.argsort(projected)] = np.arange(len(position))
    return rank[number]


def equal_rows_are_copies(rows: Labels, ids: Array) -> bool:
    """Say whether rows with equal features are copies of one case.

    Copies of one case agree on the label. But in a table of categories, most
    labelled rows have unlabeled equals, which are other cases that gave the
    same answers. `ids` comes from :func:`row_ids`.
    """
    labelled = np.bincount(ids, rows.weight * rows.labelled)
    unlabeled = np.bincount(ids, rows.weight * ~rows.labelled)
    if len(labelled) <= FEW_DISTINCT_ROWS:
        return False
    # They are copies, unless over half of the labelled weight has unlabeled
    # twins. Twins of the very same weight do not count, because those arise
    # when a list of positives is stacked on a table that already has them.
    has_twins = (unlabeled > 0) & (unlabeled != labelled)
    return bool(labelled[has_twins].sum() <= labelled.sum() / 2)


def with_groups(rows: Rows, groups: Array | None) -> Rows:
    """Give the rows the user's groups, or else group the copies of a row."""
    if groups is not None:
        return replace(rows, group=groups)
    ids = row_ids(rows.X)
    if equal_rows_are_copies(rows, ids):
        return replace(rows, group=ids)
    return rows


def merge_equal_rows(rows: Rows, ids: Array) -> tuple[Rows, Array]:
    """Sort the rows by `ids`, and merge equal ones into one weight.

    Whatever follows then cannot tell a weight from repeated rows, or one order
    of the rows from another. Rows merge if they agree in their features, group
    and label, and in their part in each of the user's splits.

    Return the new rows, and the new position of each old row.
    """
    # One whole number for each combination, which sorts by `ids` first.
    n_groups = rows.group.max() + 1
    key = (ids * n_groups + rows.group) * 2 + rows.labelled
    if rows.user_splits is not None:
        splits = row_keys(rows.user_splits.reshape(len(rows), -1))
        key = distinct(key).inverse * len(rows) + distinct(splits).inverse
    kept, new_position = distinct(key)
    weight = np.bincount(new_position, rows.weight)
    return rows.take(kept, weight), new_position


def divide_rows(rows: Rows, unit: float) -> tuple[Rows, Array]:
    """Divide each row into pieces of about the weight `unit`.

    Each piece is a group of its own. The pieces are heavier if either kind of
    row would otherwise have over `MOST_PIECES`.

    Return the pieces, and the position of each row's first piece.
    """
    kind = rows.labelled.astype(int)
    total_of_kind = np.bincount(kind, rows.weight)[kind]
    piece = np.maximum(unit, total_of_kind / MOST_PIECES)
    n_pieces = np.ceil(rows.weight / piece - 1e-9).astype(int).clip(min=1)
    pieces = rows.take(
        np.arange(len(rows)).repeat(n_pieces),
        (rows.weight / n_pieces).repeat(n_pieces),
    )
    first_piece = n_pieces.cumsum() - n_pieces
    return replace(pieces, group=np.arange(len(pieces))), first_piece
