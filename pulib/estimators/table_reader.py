"""Let boosted LBE read a table through the reader in ``pulib.tables``."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from pulib.core.types import Array, Table
from pulib.doubts import collect_doubts, doubt
from pulib.extras import pd
from pulib.inputs.features import as_it_came
from pulib.inputs.reading import Reader
from pulib.tables.cells import RawColumn
from pulib.tables.frames import as_table
from pulib.tables.kinds.base import Kind, Quantity
from pulib.tables.kinds.number import HUGE, Number
from pulib.tables.kinds.words import Category
from pulib.tables.reader import ParsedTable, guess_kind

# A category teaches almost nothing if it has more levels than this, and
# fewer rows for each.
MANY_LEVELS = 50
ROWS_PER_LEVEL = 5


class Blank(Kind):
    """A column that was blank in training, and so is always read as blank."""

    def parse(self, column: RawColumn) -> Array:
        return np.full(len(column.cells), np.nan)


@dataclass(frozen=True)
class TableReader(Reader):
    """Reads each cell as one float, by the kind that its column had in fit.

    A date becomes its seconds, a level its hash, and a blank NaN. Any column
    that is no number, date, time or duration is read as a category.
    """

    numbers: bool = False
    kinds: tuple[Kind, ...] = ()

    @classmethod
    def of(cls, X: Table) -> Self:
        """Return a reader for the training table X, and for later rows."""
        columns = _raw_columns(_dense_table(X))
        return cls(kinds=tuple(_kind_of(column) for column in columns))

    @property
    def categories(self) -> list[int]:
        """The positions of the categorical columns."""
        return [j for j, kind in enumerate(self.kinds) if kind.is_categorical]

    def check(self, X: Table, estimator: BaseEstimator, reset: bool) -> Array:
        """Return X as floats. With `reset`, X is the training table."""
        X = _dense_table(X)
        if self._needs_no_parsing(X):
            return as_it_came(X, estimator, reset).astype(float)
        columns = _raw_columns(X)
        as_it_came(X, estimator, reset)  # records or compares the columns
        with collect_doubts():  # so that an error comes without warnings
            codes = ParsedTable.parse(columns, self.kinds).codes()
            for j, column in enumerate(columns):
                _check_kind(column, self.kinds[j], codes[:, j])
        if reset:
            self._doubt_many_levels(columns, codes)
        return codes

    def _needs_no_parsing(self, X: Table) -> bool:
        """Spot an array of plain floats, on which pandas would waste time."""
        return (
            isinstance(X, np.ndarray)
            and X.dtype == np.float64
            and all(isinstance(kind, Number) for kind in self.kinds)
            and not np.any(abs(X) > HUGE)
        )

    def _doubt_many_levels(
        self, columns: list[RawColumn], codes: Array
    ) -> None:
        names = []
        for j in self.categories:
            filled = codes[~np.isnan(codes[:, j]), j]
            limit = max(MANY_LEVELS, len(filled) / ROWS_PER_LEVEL)
            if len(np.unique(filled)) > limit:
                names.append(columns[j].name)
        if names:
            doubt(
                "many-levels",
                f"The columns {names} are read as categories, but few rows "
                "share a value, so they teach almost nothing. Drop an ID, "
                "and vectorise free text.",
            )


def _kind_of(column: RawColumn) -> Kind:
    if column.content_type == "blanks":
        return Blank()
    if column.has_categorical_dtype:
        return Category()
    kind = guess_kind(column)
    return kind if isinstance(kind, Quantity) else Category()


def _dense_table(X: Table) -> Table:
    """Return X as a frame or an array, with at least one row and column."""
    X = as_it_came(X)
    if sparse.issparse(X):
        raise ValueError("This model was fitted to a dense table, not sparse.")
    if len(X.shape) != 2:
        raise ValueError(
            f"X must be a table, but has the shape {X.shape}. Reshape your "
            "data to have a row for each case."
        )
    check_array(np.empty(X.shape, dtype=bool))  # refuses an empty table
    return X


def _raw_columns(X: Table) -> list[RawColumn]:
    """Return the columns, if each cell holds one value that trees can take."""
    columns = []
    for name, cells in as_table(X).items():
        column = RawColumn(name, cells, has_options=False)
        if column.content_type == "numbers":
            if np.isinf(Number().from_native(cells)).any():
                raise ValueError(
                    f"The column {name!r} holds infinity. Make it a blank or "
                    "a number."
                )
        elif column.content_type in ("text", "lists") and not all(
            map(pd.api.types.is_hashable, cells)
        ):
            raise TypeError(
                f"The column {name!r} holds lists or the like. Each cell of "
                "this argument must be a string, a number, a date or a blank."
            )
        columns.append(column)
    return columns


def _check_kind(column: RawColumn, kind: Kind, values: Array) -> None:
    """Refuse a column of which no filled cell can be read as it was in fit."""
    if not isinstance(kind, Quantity):
        return
    has_other_type = column.content_type != kind.content_type
    if has_other_type and np.isnan(values).all() and column.texts:
        raise ValueError(
            f"The column {column.name!r} held {kind.plural} in fit, but now "
            f"holds {column.content_type}, and no cell can be read as before. "
            "Convert it, for example with pandas.to_numeric or to_datetime."
        )
