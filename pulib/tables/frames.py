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
from pulib.tables.cells import normalise

# A wider table is refused at once, before it can exhaust the memory.
MOST_COLUMNS = 100_000
MOST_SPARSE_COLUMNS = 2**28
FIRST_ROW = 2  # a spreadsheet's number for the row under its header


def as_table(table: Table) -> Table:
    """Return a copy of any table, as a pandas frame or a CSR matrix."""
    if isinstance(table, str) or not np.iterable(table):
        raise TypeError(
            "table must be a frame, an array or a sparse matrix, not "
            f"{type(table).__name__}. Read a file with pandas.read_csv."
        )
    limit = MOST_SPARSE_COLUMNS if sparse.issparse(table) else MOST_COLUMNS
    shape: tuple[int, ...] = getattr(table, "shape", ())
    if len(shape) > 1 and shape[1] > limit:
        raise ValueError(f"The table is past the limit of {limit:,} columns.")
    if sparse.issparse(table):
        matrix = sparse.csr_matrix(as_numbers(table), copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
    if hasattr(table, "columns") and not hasattr(table, "iloc"):
        other = tables_extra("narwhals").from_native(table, eager_only=True)
        table = {c.name: _as_series(c) for c in other.iter_columns()}
    frame = pd.DataFrame(unmasked(table), copy=True)
    frame.columns = frame.columns.to_flat_index()
    if repeated := list(frame.columns[frame.columns.duplicated()].unique()):
        raise ValueError(
            f"The table has duplicate column names: {repeated}. Rename or "
            "drop the copies."
        )
    return frame


def _as_series(column: Any) -> Series:
    """Copy a narwhals column; its own to_pandas would round long integers."""
    narwhals, dtype = tables_extra("narwhals"), column.dtype
    if dtype.is_float() or dtype in (narwhals.Datetime, narwhals.Duration):
        cells = pd.Series(column.to_numpy())
        if zone := getattr(dtype, "time_zone", None):
            cells = cells.dt.tz_localize("UTC").dt.tz_convert(zone)
        return cells
    is_whole = dtype.is_integer() or dtype == narwhals.Boolean
    if is_whole and not column.null_count():
        return pd.Series(column.to_numpy())
    cells = pd.Series(column.to_list(), dtype=object)
    if dtype in (narwhals.Categorical, narwhals.Enum):
        return cells.astype("category")
    return cells


def matching_columns(frame: DataFrame, name: Hashable) -> list[Hashable]:
    """Return the column of that name, or else all that are spelt like it."""
    if name in frame.columns:
        return [name]
    return [own for own in frame.columns if normalise(own) == normalise(name)]


def column_named(table: Table, argument: str, name: Any) -> Hashable:
    """Return the column that the user's `argument` names, or raise an error.

    A number counts as a position, unless the columns' own names are numbers.
    """
    if sparse.issparse(table):
        columns, matches, takes_positions = range(table.shape[1]), [], True
    else:
        columns, matches = table.columns, matching_columns(table, name)
        takes_positions = len(columns) > 0 and isinstance(columns[0], str)
    if len(matches) == 1:
        return matches[0]
    is_position = not isinstance(name, str) and name in range(len(columns))
    if takes_positions and is_position:
        return columns[name]
    if matches:
        raise ValueError(f"{argument} names {name!r}, which fits {matches}.")
    raise ValueError(
        f"{argument} names {name!r}, but the table has no such column. "
        + why_missing(table, name)
    )


def columns_named(table: Table, argument: str, names: Any) -> list[Hashable]:
    """Return the columns for an argument that is None, a name or a list."""
    if names is None:
        return []
    if isinstance(names, str) or not np.iterable(names):
        names = [names]
    return [column_named(table, argument, name) for name in names]


def why_missing(table: Table, name: Hashable) -> str:
    """Return a sentence on how reading the file may have lost a column."""
    if sparse.issparse(table):
        return f"A sparse matrix has the columns 0 to {table.shape[1] - 1}."
    for line, (index, *cells) in enumerate(table[:20].itertuples(), 1):
        # Under a short title, read_csv puts the first cells in the index.
        cells += index if isinstance(index, tuple) else [index]
        if normalise(name) in map(normalise, cells):
            return (
                "That name is in one of its rows, so the header lies under a "
                f"title row. Read the file with header={line}."
            )
    if table.shape[1] == 1:
        separator = re.search("[;\t|,]", str(table.columns[0]))
        if separator:
            return (
                "It came in as one column, so the separator was wrong. Read "
                f"the file with sep={separator[0]!r}."
            )
    return f"Its first columns are {list(table.columns[:20])}."


def has_index(table: Table) -> bool:
    """Say if the rows have names, and not just their positions."""
    index = getattr(table, "index", None)
    if index is None:
        return False
    return any(index.names) or not index.equals(pd.RangeIndex(len(index)))


def row_name(table: Table, position: int) -> str:
    """Name a row by the table's index, or else as a spreadsheet would."""
    if has_index(table):
        return f"{table.index.name or 'row'} {table.index[position]}"
    return f"spreadsheet row {position + FIRST_ROW}"


def unused_name(name: Hashable, taken: Iterable[Hashable]) -> Hashable:
    """Return a name for a new column, after "pulib" if the name is taken."""
    normalised = {normalise(other) for other in taken}
    while normalise(name) in normalised:
        name = f"pulib {name}"
    return name


def index_as_columns(frame: DataFrame) -> DataFrame:
    """Move the index into the first columns. An unnamed one becomes "row"."""
    names: list[Hashable] = []
    for name in frame.index.names:
        taken = [*frame.columns, *names]
        names.append(unused_name("row" if name is None else name, taken))
    return frame.reset_index(names=names)


def without_unused_levels(frame: DataFrame) -> DataFrame:
    """Return a frame that remembers nothing of the table it was taken from.

    A categorical column or a MultiIndex keeps the values of all the table's
    rows, and a pickle of a few rows would give those values away.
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
