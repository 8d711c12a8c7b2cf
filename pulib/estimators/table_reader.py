"""Read a table by its dtypes alone, as one float for each cell.

A date becomes its seconds, a category its hash, and a blank NaN. So a cell's
code does not depend on the other rows. Boosted LBE reads its tables so.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from pulib.core.types import Array, Table
from pulib.doubts import doubt
from pulib.extras import pd
from pulib.inputs.features import as_it_came
from pulib.inputs.reading import Reader
from pulib.tables.cells import RawColumn
from pulib.tables.frames import as_table
from pulib.tables.kind import Kind
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.times import Date, Duration
from pulib.tables.kinds.words import Category

QUANTITIES = {kind.plural: kind() for kind in (Number, Date, Duration)}
MANY_LEVELS = 50
ROWS_PER_LEVEL = 5  # with fewer, a column is no category to learn from


@dataclass(frozen=True)
class Coding(Reader):
    """Reads each column as what it held in the training table."""

    category: ClassVar[Kind] = Category()
    numbers: bool = False
    kinds: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: Table) -> Self:
        return cls(kinds=tuple(column.holds for column in _columns(X)))

    @property
    def categories(self) -> list[int]:
        return [j for j, kind in enumerate(self.kinds) if kind == "text"]

    def check(self, X: Table, estimator: BaseEstimator, reset: bool) -> Array:
        columns = _columns(X)  # its errors say more than scikit-learn's
        as_it_came(X, estimator, reset)
        codes = [*map(self._codes, columns, self.kinds)]
        crowded = [columns[j].name for j in self.categories if _many(codes[j])]
        if reset and crowded:
            doubt(
                "many-levels",
                f"The columns {crowded} are read as categories, but few rows "
                "share a value, so they teach almost nothing. Drop an ID, "
                "convert numbers or dates typed as text, and vectorise free "
                "text.",
            )
        return np.column_stack(codes)

    def _codes(self, column: RawColumn, kind: str) -> Array:
        name, cells = column.name, column.cells
        if "blanks" in (kind, column.holds):
            return np.full(len(cells), np.nan)
        if kind in ("text", "lists"):
            if not all(map(pd.api.types.is_hashable, cells)):
                raise TypeError(
                    f"The column {name!r} holds lists or the like. Each cell "
                    "of this argument must be a string, a number, a date or a "
                    "blank."
                )
            return self.category.parse(column)
        if column.holds != kind:
            raise ValueError(
                f"The column {name!r} held {kind} in fit, but now holds "
                f"{column.holds}. Convert it, for example with "
                "pandas.to_numeric or to_datetime."
            )
        if np.isinf(codes := QUANTITIES[kind].from_typed(cells)).any():
            raise ValueError(
                f"The column {name!r} holds infinity. Make it a blank or a "
                "number."
            )
        return codes


def _columns(X: Table) -> list[RawColumn]:
    if sparse.issparse(X := as_it_came(X)):
        raise ValueError("This model was fitted to a dense table, not sparse.")
    if len(X.shape) != 2:
        raise ValueError(
            f"X must be a table, but has the shape {X.shape}. Reshape your "
            "data to have a row for each case."
        )
    check_array(np.empty(X.shape, dtype=bool))  # refuses an empty table
    return [RawColumn(*pair) for pair in as_table(X).items()]


def _many(codes: Array) -> bool:
    codes = codes[~np.isnan(codes)]
    return len(np.unique(codes)) > max(
        MANY_LEVELS, len(codes) / ROWS_PER_LEVEL
    )
