"""Take in a table, and find its columns and rows by name."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from pulib.core.types import Table
from pulib.extras import DataFrame, Series, pd, tables_extra
from pulib.inputs.features import as_numbers
from pulib.inputs.labels import unmasked
from pulib.tables.cells import tidy

MOST_COLUMNS, MOST_SPARSE_COLUMNS = 100_000, 2**28
FIRST_ROW = 2  # of a spreadsheet, under its header


def as_table(table: Table) -> Table:
    """Return a copy, as a pandas frame or a CSR matrix."""
    if isinstance(table, str) or not np.iterable(table):
        raise TypeError(
            "table must be a frame, an array or a sparse matrix, not "
            f"{type(table).__name__}. Read a file with pandas.read_csv."
        )
    most = MOST_SPARSE_COLUMNS if sparse.issparse(table) else MOST_COLUMNS
    if max(getattr(table, "shape", ())[1:], default=0) > most:
        raise ValueError(f"The table is past the limit of {most:,} columns.")
    if sparse.issparse(table):
        matrix = sparse.csr_matrix(as_numbers(table), copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
    if hasattr(table, "columns") and not hasattr(table, "iloc"):
        other = tables_extra("narwhals").from_native(table, eager_only=True)
        table = {c.name: _series(c) for c in other.iter_columns()}
    frame = pd.DataFrame(unmasked(table), copy=True)
    frame.columns = frame.columns.to_flat_index()
    if twice := list(frame.columns[frame.columns.duplicated()].unique()):
        raise ValueError(
            f"The table has duplicate column names: {twice}. Rename or drop "
            "the copies."
        )
    return frame


def _series(column: Any) -> Series:
    """Copy a narwhals column; its own to_pandas would round long integers."""
    nw, kind = tables_extra("narwhals"), column.dtype
    if kind.is_float() or kind in (nw.Datetime, nw.Duration):
        cells = pd.Series(column.to_numpy())
        if zone := getattr(kind, "time_zone", None):
            cells = cells.dt.tz_localize("UTC").dt.tz_convert(zone)
        return cells
    if (kind.is_integer() or kind == nw.Boolean) and not column.null_count():
        return pd.Series(column.to_numpy())
    cells = pd.Series(column.to_list(), dtype=object)
    declared = kind in (nw.Categorical, nw.Enum)
    return cells.astype("category") if declared else cells


def matching(frame: DataFrame, name: Hashable) -> list[Hashable]:
    """Return the column of that name, or else all that are spelt like it."""
    if name in frame.columns:
        return [name]
    return [own for own in frame.columns if tidy(own) == tidy(name)]


def column_named(table: Table, argument: str, name: Any) -> Hashable:
    """Return the column that an argument names, or numbers."""
    dense = not sparse.issparse(table)
    known = table.columns if dense else range(table.shape[1])
    if len(found := matching(table, name) if dense else []) == 1:
        return found[0]
    by_place = not dense or all(isinstance(own, str) for own in known[:1])
    if by_place and not isinstance(name, str) and name in range(len(known)):
        return known[name]
    if found:
        raise ValueError(f"{argument} names {name!r}, which fits {found}.")
    raise ValueError(
        f"{argument} names {name!r}, but the table has no such column. "
        + why_missing(table, name)
    )


def columns_named(table: Table, argument: str, given: Any) -> list[Hashable]:
    one = isinstance(given, str) or not np.iterable(given)
    wanted = [] if given is None else [given] if one else given
    return [column_named(table, argument, name) for name in wanted]


def why_missing(table: Table, name: Hashable) -> str:
    """Say how reading the file may have lost a column."""
    if sparse.issparse(table):
        return f"A sparse matrix has the columns 0 to {table.shape[1] - 1}."
    # Under a short title, read_csv puts the first cells in the index.
    for line, (index, *cells) in enumerate(table[:20].itertuples(), 1):
        cells += index if isinstance(index, tuple) else [index]
        if tidy(name) in map(tidy, cells):
            return (
                "That name is in one of its rows, so the header lies under a "
                f"title row. Read the file with header={line}."
            )
    if table.shape[1] == 1 and (mark := re.search("[;\t|,]", str(*table))):
        return (
            "It came in as one column, so the separator was wrong. Read the "
            f"file with sep={mark[0]!r}."
        )
    return f"Its first columns are {list(table.columns[:20])}."


def has_index(table: Table) -> bool:
    """Say if the rows have names, and not just their positions."""
    index = getattr(table, "index", None)
    return index is not None and (
        any(index.names) or not index.equals(pd.RangeIndex(len(index)))
    )


def row_name(table: Table, position: int) -> str:
    if has_index(table):
        return f"{table.index.name or 'row'} {table.index[position]}"
    return f"spreadsheet row {position + FIRST_ROW}"


def unused_name(name: Hashable, taken: Iterable[Hashable]) -> Hashable:
    """Return a name for a new column that no column of the user's has."""
    clash = tidy(name) in map(tidy, taken)
    return unused_name(f"pulib {name}", taken) if clash else name


def with_index(frame: DataFrame) -> DataFrame:
    """Move the index into the first columns; an unnamed one is "row"."""
    names: list[Hashable] = []
    for name in frame.index.names:
        taken = [*frame.columns, *names]
        names.append(unused_name("row" if name is None else name, taken))
    return frame.reset_index(names=names)


def without_unused_levels(frame: DataFrame) -> DataFrame:
    """Return a frame that remembers nothing of the rows it was taken from.

    A categorical column or a MultiIndex keeps the values of all of them.
    """
    frame = frame.copy()
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            frame[name] = frame[name].cat.remove_unused_categories()
        elif str(dtype).startswith("dictionary"):  # Arrow's categories
            frame[name] = frame[name].astype(object)
    if isinstance(frame.index, pd.MultiIndex):
        frame.index = frame.index.remove_unused_levels()
    elif isinstance(frame.index, pd.CategoricalIndex):
        frame.index = frame.index.remove_unused_categories()
    return frame
