"""The user's table with its labels and groups, once they are checked."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Column, Mask, Table
from pulib.doubts import doubt
from pulib.extras import DataFrame, Series, pd
from pulib.inputs.labels import check_groups, check_labels, one_for_each_row
from pulib.inputs.training_rows import Labels
from pulib.shortlist.sheets.keys import RowKeys, cell_hashes
from pulib.shortlist.storage import Stored
from pulib.tables import frames
from pulib.tables.cells import (
    BLANKS,
    NO,
    YES,
    RawColumn,
    abbreviate,
    cell_text,
)
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.words import Category

MOST_LABEL_VALUES = 5  # in a column of labels, such as yes, no and a blank


@dataclass(frozen=True, kw_only=True)
class TableRows(Labels, Stored):
    """The labels, weights and groups of some rows, and their positions."""

    position: Array

    @property
    def labelled_positions(self) -> Array:
        return self.position[self.labelled]

    @property
    def unlabeled_positions(self) -> Array:
        return self.position[~self.labelled]

    def labelled_mask(self, n_rows: int) -> Mask:
        """Mark the labelled rows among all `n_rows` of the table."""
        return np.isin(np.arange(n_rows), self.labelled_positions)


@dataclass(frozen=True)
class LabelledTable(Stored):
    """A copy of the user's table, with what the user has said about it.

    Attributes
    ----------
    table : DataFrame, CSR matrix or None
        An audit may be planned without a table.
    rows : TableRows
        All the rows, except those that are blank in every cell.
    named : dict
        For each of the arguments "s", "groups" and "answers" that named a
        column, that column.
    has_own_index : bool
        Whether the table came with an index, as a pandas frame does.
    declared_ids : list
        The columns that the user called IDs.
    ignored : list
        The columns that the user kept from the models.
    odd_rows : list of int
        The positions of copies and totals, which no list offers.
    """

    table: Table
    rows: TableRows
    named: dict[str, Hashable]
    has_own_index: bool
    declared_ids: Sequence[Hashable] = ()
    ignored: Sequence[Hashable] = ()
    odd_rows: Sequence[int] = ()

    @classmethod
    def of(
        cls, given: Table, s: Column, groups: Column, sampling: str
    ) -> Self:
        """Check the user's arguments. `s` and `groups` may name columns."""
        table = None if given is None else frames.as_table(given)
        named = {
            argument: _column_for(table, argument, value)
            for argument, value in {"s": s, "groups": groups}.items()
            if np.isscalar(value)
        }
        n_rows = np.size(s) if table is None else table.shape[0]
        position = np.arange(n_rows)
        if table is not None and "s" in named:
            position = _filled_rows(table, named["s"])
            s = table[named["s"]].iloc[position]
        is_series_of_text = hasattr(s, "iloc") and hasattr(s, "str")
        if "s" in named or is_series_of_text:
            s = _read_labels(RawColumn(s.name or "s", s), table, position)
        labelled, _ = check_labels(s, len(position))

        if table is not None and "groups" in named:
            name = named["groups"]
            groups = Category().parse(RawColumn(name, table[name]))
        elif groups is None:
            groups = np.arange(n_rows)
        groups = one_for_each_row("groups", groups, n_rows)[position]
        group = np.asarray(check_groups(groups, len(position)))
        weight = np.ones(len(position))
        rows = TableRows(labelled, weight, group, sampling, position=position)
        return cls(table, rows, named, hasattr(given, "iloc"))

    def for_new_rows(self, table: Table) -> "LabelledTable":
        """Return new rows, which need have no labels, nor their column."""
        if not sparse.issparse(table):
            table = frames.without_unused_levels(table)
        position = np.arange(table.shape[0])
        labelled = np.zeros(len(position), dtype=bool)
        if "s" in self.named and (
            matches := frames.matching_columns(table, self.named["s"])
        ):
            name = matches[0]
            position = _filled_rows(table, name)
            column = RawColumn(name, table[name].iloc[position])
            s = _read_labels(column, table, position)
            labelled = s if s.dtype == bool else s > s.min()
        if labelled.all():
            raise ValueError("The new table has no unlabeled row.")
        rows = TableRows(
            labelled,
            weight=np.ones(len(position)),
            group=position,
            sampling=self.rows.sampling,
            position=position,
        )
        # A few rows are too few to tell an ID by, so we keep the old table's.
        ids = [
            match
            for name in self.keys.id_columns
            for match in frames.matching_columns(table, name)
        ]
        has_index = frames.has_index(table)
        return LabelledTable(table, rows, self.named, has_index, ids)

    @property
    def n_rows(self) -> int:
        """The length of the table, with any empty rows."""
        return len(self.rows) if self.table is None else self.table.shape[0]

    @property
    def is_frame(self) -> bool:
        return self.index is not None

    @property
    def index(self) -> "pd.Index | None":
        return getattr(self.table, "index", None)

    @cached_property
    def keys(self) -> RowKeys:
        """The keys by which answers find their rows."""
        groups = self.named.get("groups")
        changing = [name for name in self.named.values() if name != groups]
        return RowKeys.of(
            self.table,
            left_out=[*changing, *self._columns_like_labels()],
            declared=self.declared_ids,
            avoided=self.ignored,
            groups=groups,
        )

    def _columns_like_labels(self) -> list[Hashable]:
        """Return the columns of a few values from which s could be made.

        They change when a row is flagged, so they are no part of its key.
        """
        labelled = self.rows.labelled
        if not self.is_frame or not labelled.any():
            return []
        names = []
        for name, cells in self.table.items():
            first_values = {cell_text(cell) for cell in cells.iloc[:100]}
            if len(first_values) > MOST_LABEL_VALUES:
                continue
            hashes = cell_hashes(cells.iloc[self.rows.position])
            of_labelled = set(hashes[labelled].tolist())
            of_others = set(hashes[~labelled].tolist())
            are_few = len(of_labelled | of_others) <= MOST_LABEL_VALUES
            if are_few and of_labelled.isdisjoint(of_others):
                names.append(name)
        return names

    def matching_columns(self, name: Hashable) -> list[Hashable]:
        """Return the columns that a name may mean. A matrix has no names."""
        if not self.is_frame:
            return []
        return frames.matching_columns(self.table, name)

    def heading(self, name: str) -> Hashable:
        """Return the heading of a column that a sheet adds to the table's."""
        if not self.is_frame:
            return name
        return frames.unused_name(name, [*self.table, *self.table.index.names])

    def name_row(self, position: int) -> str:
        """Name a row by the user's index and IDs, or as a spreadsheet does."""
        names = []
        for column in self.keys.all_ids:
            if column in self.table:  # and not in its index
                cell = cell_text(self.table[column].iloc[position])
                if cell.strip():
                    names.append(f"{column} {cell}")
        if frames.has_index(self.table) or not names:
            names.insert(0, frames.row_name(self.table, position))
        return ", ".join(names)


def _column_for(table: Table, argument: str, name: Hashable) -> Hashable:
    if table is None or sparse.issparse(table):
        raise ValueError(
            f"{argument} must hold one value for each row. To name a column, "
            "pass the table as a frame, or findings as scores."
        )
    return frames.column_named(table, argument, name)


def _filled_rows(table: DataFrame, label_column: Hashable) -> Array:
    """Return the positions of the rows that are not blank in every cell."""

    def are_blank(cells: Series) -> list[bool]:
        return [not cell_text(cell).strip() for cell in cells.array]

    empty = np.ones(len(table), dtype=bool)
    # The labels come first, since they usually rule out nearly every row.
    for name in label_column, *table.columns:
        empty[empty] = are_blank(table[name][empty])
    return np.flatnonzero(~empty)


def _read_labels(column: RawColumn, table: Table, position: Array) -> Array:
    """Read a column of yes, no and blanks as booleans, or one of two numbers.

    `position` says where its cells are in the table, for the messages.
    """
    codes, texts = column.factorised
    words = pd.Index(texts, dtype=object)
    blank, no, yes = (words.isin(known)[codes] for known in (BLANKS, NO, YES))
    unknown = ~(blank | no | yes)
    if unknown.any():
        numbers = Number().read_texts(texts)[codes]
        if len(np.unique(numbers)) <= 2 and not np.isnan(numbers).any():
            return numbers
        first = unknown.argmax()
        raise ValueError(
            f"The column {column.name!r} must hold yes or no, 1 or 0, true or "
            f"false, or blanks. But {frames.row_name(table, position[first])} "
            f"has {abbreviate(column.cells.iloc[first])!r}. Mend such cells "
            f"({unknown.sum()} in all), or pass as s True or False for each "
            "row."
        )
    if blank.any() and no.any():
        doubt(
            "label-coding",
            f"The column {column.name!r} has both noes and blanks, and both "
            "count as unlabeled. The first blank is in "
            f"{frames.row_name(table, position[blank.argmax()])}. If such "
            "rows are totals or notes, drop them. If no means checked and "
            f"negative, give find_positives answers={column.name!r} too. If "
            "not, fill the blanks with no.",
        )
    return yes
