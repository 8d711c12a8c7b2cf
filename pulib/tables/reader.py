"""The reader of columns: give each a kind, and parse a table by those kinds.

The kinds are chosen once, from the training table. Later rows are parsed by
the same kinds, so that a cell means the same in both.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pulib.core.types import Array, Matrix
from pulib.extras import DataFrame
from pulib.inputs.arguments import check_choice
from pulib.tables.cells import RawColumn
from pulib.tables.frames import matching_columns, why_missing
from pulib.tables.kinds.base import Kind
from pulib.tables.kinds.identifier import Id
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.times import Date, Duration, Time
from pulib.tables.kinds.vector import Vector
from pulib.tables.kinds.words import Category, Text

# Of two kinds that fit a column equally well, the earlier is taken.
KINDS: dict[str, type[Kind]] = {
    "id": Id,
    "number": Number,
    "date": Date,
    "time": Time,
    "duration": Duration,
    "vector": Vector,
    "category": Category,
    "text": Text,
}


def guess_kind(column: RawColumn) -> Kind:
    """Return the kind that fits the column's cells best."""
    best = max(KINDS.values(), key=lambda kind: kind.recognise(column))
    return best.for_column(column)


def stated_kind(column: RawColumn, given: Any) -> Kind:
    """Return the kind that the user gave, as a name or a name and details."""
    name, *details = given if isinstance(given, tuple | list) else [given]
    check_choice(f"The kind of {column.name!r}", name, KINDS)
    unreadable = ValueError(
        f"No cell of the column {column.name!r} can be read by "
        f"{column.kinds_argument(name, *details)}. {KINDS[name].details_help}"
    )
    try:
        kind = KINDS[name].for_column(column, *details)
        if isinstance(kind, Id):
            return kind
        codes = kind.codes(kind.parse(column))
    except (TypeError, KeyError) as error:  # the details are wrong
        raise unreadable from error
    if np.isnan(codes).all() and column.texts:
        raise unreadable
    return kind


def find_columns(
    frame: DataFrame, names: Sequence[Hashable]
) -> list[RawColumn]:
    """Return the columns with these names, in whatever letter case."""
    matches = {name: matching_columns(frame, name) for name in names}
    if missing := [name for name in names if len(matches[name]) != 1]:
        raise ValueError(
            f"The table lacks the columns {missing}, which the models use. "
            + why_missing(frame, missing[0])
        )
    spelt_as = [match[0] for match in matches.values()]
    return [RawColumn(name, frame[name]) for name in spelt_as]


@dataclass(frozen=True)
class ParsedTable:
    """The values of each column, and the kinds that parsed them.

    A sparse matrix needs no parsing. It is held whole, as the only entry of
    `columns`, and has no `kinds`.
    """

    columns: list[Matrix]
    kinds: list[Kind]

    @classmethod
    def parse(
        cls, columns: Sequence[RawColumn], kinds: Sequence[Kind]
    ) -> Self:
        pairs = zip(kinds, columns, strict=True)
        return cls([kind.parse(column) for kind, column in pairs], list(kinds))

    @classmethod
    def of_sparse(cls, X: Matrix) -> Self:
        return cls([X], [])

    @property
    def is_sparse(self) -> bool:
        return not self.kinds

    def __len__(self) -> int:
        return self.columns[0].shape[0]

    def take(self, rows: Array) -> Self:
        return replace(self, columns=[values[rows] for values in self.columns])

    def codes(self) -> Matrix:
        """Return a float for each cell. Equal cells get equal floats."""
        if self.is_sparse:
            return self.columns[0]
        pairs = zip(self.kinds, self.columns, strict=True)
        return np.column_stack([kind.codes(values) for kind, values in pairs])

    def blocks(self) -> list[Array]:
        """Return, for each column, the columns of floats that encode it."""
        pairs = zip(self.kinds, self.columns, strict=True)
        return [kind.encode(values) for kind, values in pairs]
