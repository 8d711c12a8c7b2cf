"""Decide which columns of a table the models use, and how each is read."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Matrix, Rng, Table
from pulib.doubts import collect_doubts, doubt
from pulib.extras import DataFrame, pd
from pulib.inputs.splitting import subsample
from pulib.shortlist.screening import leakage
from pulib.shortlist.screening.leakage import ColumnProfile
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import TableRows
from pulib.tables.cells import RawColumn
from pulib.tables.frames import matching_columns
from pulib.tables.kinds.base import Indicators, Kind
from pulib.tables.kinds.identifier import Id
from pulib.tables.kinds.number import Number
from pulib.tables.reader import (
    ParsedTable,
    find_columns,
    guess_kind,
    stated_kind,
)

SCREENED_ROWS = 10_000  # labelled, and as many unlabeled; more only cost time
# A sparse matrix may have millions of columns. We profile this many of the
# fullest, and this many of the most telling.
SCREENED_SPARSE_COLUMNS = 20
MOST_NUMBERS = 500_000  # in an encoded row; more would exhaust the memory


@dataclass(frozen=True)
class ColumnOptions:
    """What the user has said about the columns.

    Attributes
    ----------
    unused : dict
        The columns that the models must not see, each with the reason.
    keep : list
        The columns to use, whatever they look like.
    kinds : dict
        The kinds that the user has stated.
    """

    unused: dict[Hashable, str] = field(default_factory=dict)
    keep: Sequence[Hashable] = ()
    kinds: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Schema(Stored):
    """The result of screening a table's columns.

    Attributes
    ----------
    profiles : list of ColumnProfile
        One for each column of a frame, or for some of a sparse matrix.
    used : list of ColumnProfile
        A frame's features, in the order in which the models see them. It is
        empty for a sparse matrix.
    width : int
        The table's number of columns.
    """

    profiles: list[ColumnProfile]
    used: list[ColumnProfile]
    width: int

    @property
    def is_sparse(self) -> bool:
        return not self.used

    @property
    def names(self) -> Sequence[Hashable]:
        """The table's name for each of the columns that `read` returns."""
        if self.is_sparse:
            return range(self.width)
        return [profile.name for profile in self.used]

    @property
    def kinds(self) -> list[Kind]:
        """The kind of each column in `used`."""
        return [profile.kind for profile in self.used if profile.kind]

    @property
    def ids(self) -> list[Hashable]:
        """The columns that were set aside as IDs."""
        if self.is_sparse:
            return []
        return [p.name for p in self.profiles if p.role == "id"]

    @property
    def text_columns(self) -> list[Hashable]:
        """The columns in which digits are not a number."""
        others = [p.name for p in self.used if not isinstance(p.kind, Number)]
        return self.ids + others

    def read(self, table: Table) -> ParsedTable:
        """Parse the features of this table, or of any with its columns."""
        if sparse.issparse(table) != self.is_sparse:
            was = "a sparse matrix" if self.is_sparse else "a dense table"
            raise ValueError(f"The models were fitted to {was}; pass one too.")
        has_no_names = self.is_sparse or all(
            profile.name == j for j, profile in enumerate(self.profiles)
        )
        if has_no_names and table.shape[1] != self.width:
            raise ValueError(
                f"The table has {table.shape[1]} columns, but the models "
                f"were fitted to {self.width}."
            )
        if self.is_sparse:
            set_aside = np.array([p.name for p in self.profiles if not p.kind])
            is_used = ~np.isin(np.arange(self.width), set_aside)
            zeroed = table @ sparse.diags(is_used.astype(float))
            return ParsedTable.of_sparse(zeroed)
        return ParsedTable.parse(find_columns(table, self.names), self.kinds)

    def without_unused_cells(self) -> "Schema":
        """Drop the contrasts that quote cells of the columns set aside."""
        profiles = [
            profile if profile.kind else replace(profile, contrast="")
            for profile in self.profiles
        ]
        return replace(self, profiles=profiles)

    def for_new_rows(self, table: Table) -> "Schema":
        """Keep the columns that a new table has, under its own spellings."""
        if self.is_sparse:
            return self

        def renamed(profiles: list[ColumnProfile]) -> list[ColumnProfile]:
            return [
                replace(profile, name=matches[0])
                for profile in profiles
                if (matches := matching_columns(table, profile.name))
            ]

        profiles = renamed(self.without_unused_cells().profiles)
        return Schema(profiles, renamed(self.used), table.shape[1])

    def summary(self) -> DataFrame:
        """Return a frame with a row for each column, most telling first."""
        rows = [
            (p.kind.plural, p.auc, p.contrast, p.note or p.conversion)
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


def screen_columns(
    table: Table,
    rows: TableRows,
    options: ColumnOptions,
    rng: Rng,
    flagged_finds: Sequence[int] | Array = (),
) -> Schema:
    """Read and judge each column, and warn of those set aside on a guess.

    `flagged_finds` has the positions of the rows that are unlabeled in `rows`,
    but that checks have found and the user has since flagged in the table.
    """
    sample = subsample(rows, SCREENED_ROWS, rng)
    is_flagged = np.isin(sample.position, flagged_finds)
    with_finds = replace(sample, labelled=sample.labelled | is_flagged)
    if sparse.issparse(table):
        profiles, used = _profile_sparse(table, with_finds, options), []
    else:
        profiles, room = [], MOST_NUMBERS
        for name, cells in table.items():
            column = RawColumn(name, cells)
            profile = _profile(column, sample, with_finds, options, room)
            profiles.append(profile)
            if profile.kind:
                room -= profile.kind.width
        used = [profile for profile in profiles if profile.kind]
        if not used:
            notes = {profile.name: profile.note for profile in profiles[:10]}
            raise ValueError(f"No column is left to learn from: {notes}.")
        # By content, so that the table's own order does not move a score.
        used.sort(key=lambda p: (-round(p.auc, 9), str(p.name)))
    _doubt_guesses([profile for profile in profiles if profile.is_guess])
    return Schema(profiles, used, table.shape[1])


def _profile(
    column: RawColumn,
    sample: TableRows,
    with_finds: TableRows,
    options: ColumnOptions,
    room: int = MOST_NUMBERS,
) -> ColumnProfile:
    """Read and judge a column, which may add `room` numbers to a row."""
    name = column.name
    if name in options.unused:
        return _unused_by_user(name, options)
    is_kept, is_stated = name in options.keep, name in options.kinds
    with collect_doubts(quietly=True) as doubts:
        if is_stated:
            kind = stated_kind(column, options.kinds[name])
        else:
            kind = guess_kind(column)
        if isinstance(kind, Id):
            note = leakage.ID_NOTE
            return ColumnProfile(name, None, "id", note, by_user=True)
        if kind.width > room:
            raise ValueError(
                f"With the column {name!r}, a row is past the limit of "
                f"{MOST_NUMBERS:,} numbers. Pass ignore={[name]}."
            )
        values = kind.parse(column)
        if not is_kept:
            with_markers = kind.with_missing_markers(values)
            if with_markers != kind:
                kind, values = with_markers, with_markers.parse(column)
        profile = leakage.screen(
            column,
            kind,
            values,
            sample,
            with_finds,
            is_kept=is_kept,
            is_stated=is_stated,
        )
    if profile.kind:  # doubts about a column that is set aside do not matter
        for record in doubts:
            doubt(*record)
    return profile


def _unused_by_user(name: Hashable, options: ColumnOptions) -> ColumnProfile:
    note = options.unused[name]
    return ColumnProfile(name, None, "unused", note, by_user=True)


def _profile_sparse(
    X: Matrix, rows: TableRows, options: ColumnOptions
) -> list[ColumnProfile]:
    """Treat a sparse matrix's columns as words, and profile the main ones."""
    if options.kinds:
        raise ValueError("kinds is for frames: a sparse matrix holds numbers.")
    nonzero = (X[rows.position] != 0).astype(float)
    free = np.setdiff1d(nonzero.indices, [*options.unused, *options.keep])
    leaks = leakage.leaky_columns(nonzero[:, free], rows, free.tolist())
    profiles = [_unused_by_user(j, options) for j in options.unused]
    profiles += [
        ColumnProfile(j, None, "unused", "it marks the label") for j in leaks
    ]
    *shares, strength = Indicators(nonzero, []).compare(rows.labelled)
    fullest = np.argsort(-sum(shares), kind="stable")
    most_telling = np.argsort(-abs(strength), kind="stable")
    main = np.append(
        fullest[:SCREENED_SPARSE_COLUMNS],
        most_telling[:SCREENED_SPARSE_COLUMNS],
    )
    for j in np.setdiff1d(main, [*options.unused, *leaks]).tolist():
        column = RawColumn(j, pd.Series(X[:, j].toarray().ravel()))
        profiles.append(_profile(column, rows, rows, options))
    return profiles


def _doubt_guesses(guesses: list[ColumnProfile]) -> None:
    """Give one warning for all the columns that were set aside on a guess."""
    if not guesses:
        return
    names = [profile.name for profile in guesses]
    each = [f"The column {p.name!r} was set aside: {p.note}." for p in guesses]
    message = (
        f"{' '.join(each)} To agree, pass ignore={names}. To use a column all "
        f"the same, name it in keep, as in keep={names[:1]}."
    )
    if any(profile.role == "label copy" for profile in guesses):
        doubt("label-copy", message)
    else:
        doubt("set-aside", message)
