"""A table with its labels and groups, once they are checked."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Column, Table
from pulib.doubts import doubt
from pulib.extras import Series, pd
from pulib.inputs.labels import check_groups, check_labels, one_for_each_row
from pulib.inputs.training_rows import Places
from pulib.shortlist.answers.hashing import cell_hashes
from pulib.shortlist.answers.keys import RowKeys
from pulib.shortlist.screening.schema import Schema
from pulib.tables.cells import BLANKS, NO, YES, RawColumn, quoted, shown
from pulib.tables.frames import (
    as_table,
    column_named,
    has_index,
    matching,
    row_name,
    unused_name,
    without_unused_levels,
)
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.words import Category

FEW_MARKS = 5  # values, such as yes, no and a blank


@dataclass(frozen=True)
class LabelledTable:
    """A copy of any table, and its rows but for the empty ones.

    `named` has the columns that gave "s", "groups" or "answers", and `indexed`
    says if the index is the user's. `declared_ids` and `ignored` are columns
    that the user named so, and `odd` has the rows that no list offers.
    """

    table: Table
    rows: Places
    named: dict[str, Hashable]
    indexed: bool
    declared_ids: Sequence[Hashable] = ()
    ignored: Sequence[Hashable] = ()
    odd: Sequence[int] = ()

    @classmethod
    def of(
        cls, given: Table, s: Column, groups: Column, sampling: str
    ) -> Self:
        table: Table = None if given is None else as_table(given)
        named, values = {}, {"s": s, "groups": groups}
        for argument in (
            a for a, value in values.items() if np.isscalar(value)
        ):
            if table is None or sparse.issparse(table):
                raise ValueError(
                    f"{argument} must hold one value for each row. To name a "
                    "column, pass the table as a frame, or findings as scores."
                )
            named[argument] = column_named(table, argument, values[argument])
            values[argument] = table[named[argument]]
        s, groups = values.values()
        n = np.size(s) if table is None else table.shape[0]
        present = np.arange(n)
        if "s" in named:
            present = np.flatnonzero(~_empty_rows(table, s))
            s = s.iloc[present]
        if hasattr(s, "str") and hasattr(s, "iloc") or "s" in named:
            s = _marks(RawColumn(s.name or "s", s), table, present)
        s = check_labels(s, len(present))[0]
        if "groups" in named:
            groups = Category().parse(RawColumn(named["groups"], groups))
        groups = np.arange(n) if groups is None else groups
        groups = one_for_each_row("groups", groups, n)[present]
        group = np.asarray(check_groups(groups, len(s)))
        rows = Places(s, np.ones(len(s)), group, sampling, position=present)
        return cls(table, rows, named, hasattr(given, "iloc"))

    def like(self, table: Table) -> "LabelledTable":
        """Return new rows, which need have no labels, nor their column."""
        if not sparse.issparse(table):
            table = without_unused_levels(table)
        at = np.arange(table.shape[0])
        s, name = np.zeros(len(at), dtype=bool), self.named.get("s")
        for own in matching(table, name)[:1] if name is not None else []:
            at = np.flatnonzero(~_empty_rows(table, table[own]))
            s = _marks(RawColumn(own, table[own].iloc[at]), table, at)
            s = s if s.dtype == bool else s > s.min()
        if s.all():
            raise ValueError("The new table has no unlabeled row.")
        rows = Places(s, np.ones(len(at)), at, self.rows.sampling, position=at)
        # A few rows are too few to tell an ID by, so the old table says.
        ids = [
            own
            for name in self.keys.id_columns
            for own in matching(table, name)
        ]
        return LabelledTable(table, rows, self.named, has_index(table), ids)

    @property
    def index(self) -> "pd.Index | None":
        return getattr(self.table, "index", None)

    @cached_property
    def keys(self) -> RowKeys:
        groups = self.named.get("groups")
        named = [name for name in self.named.values() if name != groups]
        return RowKeys.of(
            self.table,
            left_out=[*named, *self._columns_like_s()],
            declared=self.declared_ids,
            avoided=self.ignored,
            groups=groups,
        )

    def _columns_like_s(self) -> list[Hashable]:
        """Return the columns of a few values from which s could be made.

        They change when a row is flagged, so they are no part of its key.
        """
        s, like = self.rows.labelled, []
        if self.index is None or not s.any():
            return []
        for name, cells in self.table.items():
            if len({*map(shown, cells.iloc[:100])}) <= FEW_MARKS:
                marks = cell_hashes(cells.iloc[self.rows.position])
                on, off = set(marks[s].tolist()), set(marks[~s].tolist())
                if len(on | off) <= FEW_MARKS and on.isdisjoint(off):
                    like.append(name)
        return like

    def heading(self, name: str) -> Hashable:
        """Return the heading of a column that a sheet adds to the table's."""
        if self.index is None:
            return name
        return unused_name(name, [*self.table, *self.index.names])

    def name_row(self, position: int) -> str:
        """Name a row by the user's index and IDs, or as a spreadsheet does."""
        table = self.table
        ids = [name for name in self.keys.all_ids if name in table]
        cells = [(name, shown(table[name].iloc[position])) for name in ids]
        names = [f"{name} {cell}" for name, cell in cells if cell.strip()]
        if has_index(table) or not names:
            names.insert(0, row_name(table, position))
        return ", ".join(names)

    def screened(self, schema: Schema, odd: Sequence[int]) -> "ScreenedTable":
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        own.update(schema=schema, odd=odd)
        return ScreenedTable(**own)

    def __getstate__(self) -> dict[str, object]:
        return {k: v for k, v in vars(self).items() if k != "keys"}


@dataclass(frozen=True, kw_only=True)
class ScreenedTable(LabelledTable):
    """A labelled table, with the schema by which the models read it."""

    schema: Schema


def _empty_rows(table: Table, s: Series) -> Array:
    empty = np.ones(len(table), dtype=bool)
    for cells in s, *(cells for _, cells in table.items()):
        empty[empty] = [not shown(cell).strip() for cell in cells[empty].array]
    return empty


def _marks(column: RawColumn, table: Table, present: Array) -> Array:
    """Read a column of yes, no and blanks, or of two numbers."""
    place, texts = column.distinct
    words = pd.Index(texts, dtype=object)
    blank, no, yes = (words.isin(k)[place] for k in (BLANKS, NO, YES))
    if (odd := ~(blank | no | yes)).any():
        numbers = Number().read(texts)[place]
        if len(np.unique(numbers)) <= 2 and not np.isnan(numbers).any():
            return numbers
        row, cell = present[odd.argmax()], column.cells.iloc[odd.argmax()]
        raise ValueError(
            f"The column {column.name!r} must hold yes or no, 1 or 0, true or "
            f"false, or blanks. But {row_name(table, row)} has "
            f"{quoted(cell)!r}. Mend such cells ({odd.sum()} in all), or pass "
            "as s True or False for each row."
        )
    if blank.any() and no.any():
        doubt(
            "label-coding",
            f"The column {column.name!r} has both noes and blanks, and both "
            "count as unlabeled. The first blank is in "
            f"{row_name(table, present[blank.argmax()])}. If such rows are "
            "totals or notes, drop them. If no means checked and negative, "
            f"give find_positives answers={column.name!r} too. If not, fill "
            "the blanks with no.",
        )
    return yes
