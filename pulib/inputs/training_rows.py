"""The one record in which training rows travel, and how it is made."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pulib.core.criteria import chance_spread, pu_auc
from pulib.core.samples import sample_weights
from pulib.core.types import Array, Column, Mask, Table
from pulib.doubts import doubt
from pulib.inputs.features import distinct, projection, row_keys, take
from pulib.inputs.labels import check_labels, check_weights

FEW_ROWS = 10
FEW_PATTERNS = 20
MOST_PIECES = 10_000  # of each kind, into which equal rows are cut


@dataclass(frozen=True)
class Labels:
    """For each row: is it labelled, its weight, and its group.

    `roles` holds the splits of a user's splitter: for each row and split,
    whether the row trains, and whether it is held out.
    """

    labelled: Mask
    weight: Array
    group: Array
    sampling: str = "single-sample"
    roles: Array | None = None

    @staticmethod
    def of(s: Column, n_rows: int, weight: Column, sampling: str) -> "Labels":
        labelled = check_labels(s, n_rows)[0]
        weight = check_weights(weight, labelled)
        return Labels(labelled, weight, np.arange(n_rows), sampling)

    def with_features(self, X: Table) -> "Rows":
        shared = (getattr(self, field.name) for field in fields(Labels))
        return Rows(*shared, X=X)

    def __len__(self) -> int:
        return len(self.labelled)

    @cached_property
    def P(self) -> Array:
        return sample_weights(self.labelled, self.sampling, self.weight)[0]

    @cached_property
    def U(self) -> Array:
        weight = self.weight * self.in_population
        return weight / weight.sum()

    @property
    def in_population(self) -> Mask:
        """Mark the rows that stand for the population."""
        return ~self.labelled | (self.sampling == "single-sample")

    @property
    def share(self) -> float:
        """The share of the population that is labelled."""
        return float(self.U @ self.labelled)

    @property
    def cases(self) -> Array:
        """What each row counts as evidence: a group of one label, once."""
        size = np.bincount(self.group)[self.group]
        labels = np.bincount(self.group, self.labelled)[self.group]
        return np.where(labels % size == 0, 1 / size, 1)

    def take(self, index: Array, weight: Array | None = None) -> Self:
        parts = {
            field.name: take(values, index)
            for field in fields(self)
            if hasattr(values := getattr(self, field.name), "shape")
        }
        if weight is not None:
            parts["weight"] = weight
        return replace(self, **parts)

    def apart(self) -> Self:
        """Set the labelled rows against the others, not against all rows."""
        return replace(self, sampling="case-control")

    def auc(self, g: Array) -> float:
        return pu_auc(g, self.P, self.U)

    def chance_spread(self) -> float:
        """Return the noise in `auc`, which grows if groups score alike."""
        P, U = (np.bincount(self.group, w) for w in (self.P, self.U))
        return max(chance_spread(P, U), chance_spread(self.P, self.U))

    def n_folds(self, cv: Any) -> int:
        """Count the user's splits; without any, `cv` is the count."""
        return cv if self.roles is None else self.roles.shape[1]

    def can_fill(self, n_folds: int) -> bool:
        return min(self.n_groups().values()) >= n_folds

    def require(
        self, needed: int, purpose: str, *, apart: bool = True
    ) -> None:
        """Refuse too few rows of either kind, and doubt very few."""
        counts = {k: int(mask.sum()) for k, mask in self._kinds().items()}
        for kind, count in (self.n_groups() if apart else counts).items():
            if count < needed:
                raise ValueError(
                    f"{purpose} needs at least {needed} {kind} rows, but s "
                    f"has {count}. A group, or a row's copies, count once."
                )
        for kind, count in counts.items():
            if count < FEW_ROWS:
                doubt(
                    "few-rows",
                    f"There are only {count} {kind} rows. With fewer than "
                    f"{FEW_ROWS}, the result is mostly chance.",
                )

    def _kinds(self) -> dict[str, Mask]:
        return {"labelled": self.labelled, "unlabeled": ~self.labelled}

    def n_groups(self) -> dict[str, int]:
        return {
            kind: int(np.count_nonzero(np.bincount(self.group[mask])))
            for kind, mask in self._kinds().items()
        }


@dataclass(frozen=True, kw_only=True)
class Rows(Labels):
    """Labels, and the rows' features."""

    X: Table


@dataclass(frozen=True, kw_only=True)
class Places(Labels):
    """Labels, and where each row stands in the user's table."""

    position: Array

    def marks(self, length: int) -> Mask:
        """Mark the labelled rows among all the table's, empty ones too."""
        return np.isin(np.arange(length), self.position[self.labelled])


def grouped(rows: Rows, groups: Array | None) -> tuple[Rows, Array, bool]:
    """Give the rows their groups: by default, the copies of a row.

    Also number the distinct rows, in an order that their content sets, and
    say if equal rows are independent. Copies of one case agree on the label.
    But in a table of categories most labelled rows have unlabeled equals,
    which are other cases that gave the same answers.
    """
    first, pattern = distinct(row_keys(rows.X))
    place = projection(rows.X, np.random.default_rng(0))[first]
    rank = np.empty_like(first)
    rank[np.argsort(place)] = np.arange(len(first))
    pattern = rank[pattern]
    if groups is not None:
        return replace(rows, group=groups), pattern, False
    yes = np.bincount(pattern, rows.weight * rows.labelled)
    no = np.bincount(pattern, rows.weight * ~rows.labelled)
    mixed = (no > 0) & (no != yes)  # a list of positives may repeat rows of U
    if len(first) <= FEW_PATTERNS or yes[mixed].sum() > yes.sum() / 2:
        return rows, pattern, True
    return replace(rows, group=pattern), pattern, False


def merged(rows: Rows, pattern: Array, *, independent: bool) -> Rows:
    """Sort the rows by content, and merge equal ones into their weight.

    Whatever follows then cannot tell a weight from repeated rows, or one
    order from another. Equal rows that are `independent` are cut apart again,
    to be dealt among the folds.
    """
    group = pattern if independent else rows.group
    key = 2 * (pattern * (group.max() + 1) + group) + rows.labelled
    if rows.roles is not None:
        role = distinct(row_keys(rows.roles.reshape(len(rows), -1)))[1]
        key = distinct(key)[1] * len(rows) + role
    first, same = distinct(key)
    weight = np.bincount(same, rows.weight)
    if not independent:
        return rows.take(first, weight)
    labelled = rows.labelled[first].astype(int)
    least = np.bincount(labelled, weight)[labelled] / MOST_PIECES
    unit = np.maximum(least, min(1, rows.weight.min()))
    pieces = np.ceil(weight / unit - 1e-9).astype(int).clip(min=1)
    rows = rows.take(first.repeat(pieces), (weight / pieces).repeat(pieces))
    return replace(rows, group=np.arange(len(rows)))


def check_signal(
    auc: float, rows: Labels, deviations: float = 2, lead: str = ""
) -> None:
    """Doubt an AUC that random scores could have."""
    if auc < 0.5 + deviations * rows.chance_spread():
        doubt(
            "no-signal",
            f"{lead}This fit tells labelled rows from the population no "
            f"better than chance might (AUC {auc:.2f}). Try more labelled "
            "rows, other features or another model.",
        )
