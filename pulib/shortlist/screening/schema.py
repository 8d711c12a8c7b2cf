"""Which columns of a table the models use, and how each is read."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Table
from pulib.doubts import collect_doubts, doubt
from pulib.extras import DataFrame, pd
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Places
from pulib.shortlist.screening import leakage
from pulib.shortlist.screening.leakage import A_COPY, AN_ID, ColumnProfile
from pulib.tables.cells import RawColumn
from pulib.tables.frames import matching, why_missing
from pulib.tables.kind import Traits, guessed, stated
from pulib.tables.vectorizer import Cells

SCREENED_ROWS = 10_000  # of each kind, at most
SCREENED = 20  # of a sparse matrix's columns: the fullest, and most telling
MOST_NUMBERS = 500_000  # in a row, once it is encoded


@dataclass(frozen=True)
class Wishes:
    """What the user said of the columns. The `unused` come with a note."""

    unused: dict[Hashable, str] = field(default_factory=dict)
    keep: Sequence[Hashable] = ()
    kinds: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Schema:
    """A profile of each column of a frame, or of some of a sparse matrix.

    `used` has a frame's columns in the order that the models see them.
    """

    profiles: list[ColumnProfile]
    used: list[ColumnProfile]
    width: int

    @staticmethod
    def of(
        table: Table,
        rows: Places,
        wishes: Wishes,
        rng: np.random.Generator,
        flagged: Sequence[int] | Array = (),
    ) -> "Schema":
        """Screen each column. The rows at `flagged` got their labels later."""
        sample = subsample(rows, SCREENED_ROWS, rng)
        since = np.isin(sample.position, flagged)
        today = replace(sample, labelled=sample.labelled | since)
        if sparse.issparse(table):
            profiles, used = _of_sparse(table, today, wishes), []
        else:
            profiles, room = [], MOST_NUMBERS
            for column in (RawColumn(*pair) for pair in table.items()):
                profiles.append(
                    new := _profile(column, sample, today, wishes, room)
                )
                room -= new.kind.width if new.kind else 0
            # By content, so that the table's own order does not move a score.
            used = [profile for profile in profiles if profile.kind]
            used.sort(key=lambda p: (-round(p.auc, 9), str(p.name)))
            if not used:
                notes = {p.name: p.note for p in profiles[:10]}
                raise ValueError(f"No column is left to learn from: {notes}.")
        _doubt_guesses([profile for profile in profiles if profile.guess])
        return Schema(profiles, used, table.shape[1])

    @property
    def names(self) -> Sequence[Hashable]:
        """The table's name for each column of the cells."""
        return [profile.name for profile in self.used] or range(self.width)

    @property
    def ids(self) -> list[Hashable]:
        return [p.name for p in self.profiles if self.used and AN_ID in p.note]

    @property
    def texts(self) -> list[Hashable]:
        """The columns in which digits are not a number."""
        kinds = [(p.name, p.kind.name) for p in self.used if p.kind]
        return self.ids + [name for name, kind in kinds if kind != "number"]

    def read(self, table: Table) -> Cells:
        if sparse.issparse(table) == bool(self.used):
            was = "a dense table" if self.used else "a sparse matrix"
            raise ValueError(f"The models were fitted to {was}; pass one too.")
        numbered = all(p.name == j for j, p in enumerate(self.profiles))
        if (numbered or not self.used) and table.shape[1] != self.width:
            raise ValueError(
                f"The table has {table.shape[1]} columns, but the models "
                f"were fitted to {self.width}."
            )
        if not self.used:
            aside = np.array([p.name for p in self.profiles if not p.kind])
            kept = 1.0 * ~np.isin(np.arange(self.width), aside)
            return Cells([table @ sparse.diags(kept)], [])
        found = {name: matching(table, name) for name in self.names}
        if missing := [name for name, own in found.items() if len(own) != 1]:
            raise ValueError(
                f"The table lacks the columns {missing}, which the models "
                f"use. {why_missing(table, missing[0])}"
            )
        kinds = [profile.kind for profile in self.used if profile.kind]
        raw = (RawColumn(own, table[own]) for [own] in found.values())
        values = [k.parse(c) for k, c in zip(kinds, raw, strict=True)]
        return Cells(values, kinds)

    def of_used_columns(self) -> "Schema":
        """Drop the examples of cells that it has from the other columns."""
        profiles = [
            p if p.kind else p._replace(contrast="") for p in self.profiles
        ]
        return Schema(profiles, self.used, self.width)

    def renamed(self, table: Table) -> "Schema":
        """Keep the columns that a new table has, under its own spellings."""

        def kept(profiles: list[ColumnProfile]) -> list[ColumnProfile]:
            pairs = ((p, matching(table, p.name)) for p in profiles)
            return [p._replace(name=own[0]) for p, own in pairs if own]

        if not self.used:
            return self
        profiles = self.of_used_columns().profiles
        return Schema(kept(profiles), kept(self.used), table.shape[1])

    def summary(self) -> DataFrame:
        """Return a frame with a row for each column, most telling first."""
        rows = [
            (p.kind.plural, p.auc, p.contrast, p.note or p.typed)
            if p.kind
            else ("set aside", p.auc, p.contrast, p.note)
            for p in self.profiles
        ]
        names = [profile.name for profile in self.profiles]
        frame = pd.DataFrame(
            rows,
            pd.Index(names, name="column", tupleize_cols=False),
            ["read as", "AUC alone", "labelled against others", "note"],
        )
        return frame.sort_values("AUC alone", ascending=False, kind="stable")


def _profile(
    column: RawColumn,
    sample: Places,
    today: Places,
    wishes: Wishes,
    room: int = 1,
) -> ColumnProfile:
    """Read and screen a column, which may take `room` numbers in a row."""
    name, said = column.name, column.name in wishes.kinds
    if name in wishes.unused:
        return ColumnProfile(name, None, wishes.unused[name], asked=True)
    with collect_doubts(quietly=True) as doubts:
        kind = stated(column, wishes.kinds[name]) if said else guessed(column)
        if kind.name == "id":
            return ColumnProfile(name, None, AN_ID, asked=True)
        if kind.width > room:
            raise ValueError(
                f"With the column {name!r}, a row is past the limit of "
                f"{MOST_NUMBERS:,} numbers. Pass ignore={[name]}."
            )
        wish = "keep" if name in wishes.keep else "kind" if said else ""
        values = kind.parse(column)
        if wish != "keep" and (cleaned := kind.cleaned(values)) != kind:
            kind, values = cleaned, cleaned.parse(column)
        profile = leakage.screen(column, kind, values, sample, today, wish)
    for record in doubts if profile.kind else []:
        doubt(*record)
    return profile


def _of_sparse(X: Table, rows: Places, wishes: Wishes) -> list[ColumnProfile]:
    if wishes.kinds:
        raise ValueError("kinds is for frames: a sparse matrix holds numbers.")
    holds, unused = 1.0 * (X[rows.position] != 0), wishes.unused
    free = np.setdiff1d(holds.indices, [*unused, *wishes.keep])
    leaks = leakage.leaky_tokens(holds[:, free], rows, free.tolist())
    profiles = [ColumnProfile(j, None, unused[j], asked=True) for j in unused]
    profiles += [ColumnProfile(j, None, "it marks the label") for j in leaks]
    a, b, strength = Traits(holds, []).contrast(rows.labelled)
    best = np.argsort([-a - b, -abs(strength)], kind="stable")[:, :SCREENED]
    for j in np.setdiff1d(best, [*unused, *leaks]).tolist():
        column = RawColumn(j, pd.Series(X[:, j].toarray().ravel()))
        profiles.append(_profile(column, rows, rows, wishes))
    return profiles


def _doubt_guesses(guesses: list[ColumnProfile]) -> None:
    names = [profile.name for profile in guesses]
    each = [f"The column {p.name!r} was set aside: {p.note}." for p in guesses]
    said = (
        f"{' '.join(each)} To agree, pass ignore={names}. To use a column all "
        f"the same, name it in keep, as in keep={names[:1]}."
    )
    if any(profile.note == A_COPY for profile in guesses):
        doubt("label-copy", said)
    elif guesses:
        doubt("set-aside", said)
