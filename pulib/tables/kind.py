"""What every kind of column can do, and how a column gets its kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Mask, Matrix
from pulib.doubts import doubt
from pulib.extras import Series
from pulib.inputs.arguments import check_choice
from pulib.tables import kinds
from pulib.tables.cells import RawColumn, quoted

MOST_LEVELS = 20  # with more, a column is not guessed to be a category


class Traits(NamedTuple):
    """A 0/1 column for each thing that a cell may have, such as a word."""

    holds: Matrix
    names: Sequence[str]

    def contrast(self, marked: Mask) -> tuple[Array, Array, Array]:
        """Return each trait's share of the marked rows and of the others,
        and how strongly it points to the marked ones.
        """
        a, b = (self.holds.T @ (m / m.sum()) for m in (marked, ~marked))
        return a, b, (a - b) * abs(np.log((a + 0.03) / (b + 0.03)))


@dataclass(frozen=True)
class Kind:
    """`name` is for the argument ``kinds``, and `plural` for people."""

    name: ClassVar[str]
    plural: ClassVar[str]
    prose = 0.0  # the words in an average cell, if they make sentences
    has_levels: ClassVar[bool] = False  # whether its numbers only name things

    @property
    def width(self) -> int:
        """How many columns of floats it takes."""
        return self.encode(np.empty(0)).shape[1]

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        """Say how well the cells fit, from 0 to 1. The best kind is taken."""
        return 0

    @classmethod
    def of(cls, column: RawColumn, *details: Any) -> Self:
        """Settle how to read this column, by any details from the user."""
        return cls(*details)

    def cleaned(self, values: Array) -> Self:
        """Return a reading for which any marks of missing data are blanks."""
        return self

    def note(self, column: RawColumn) -> str:
        """Say how the cells are converted, unless it goes without saying."""
        return ""

    def parse(self, column: RawColumn) -> Array:
        """Return a value for each cell."""
        raise NotImplementedError

    def codes(self, values: Array) -> Array:
        """Return floats that are equal where values are; NaN for a blank."""
        return values

    def encode(self, values: Array) -> Array:
        """Return the columns of floats that stand for the values."""
        return values[:, None]

    def traits(self, cells: Series, values: Array, marked: Mask) -> Traits:
        _, first, level = np.unique(values, True, True)
        names = [quoted(cell, 30) for cell in cells.iloc[first]]
        return Traits(sparse.eye(len(first), format="csr")[level], names)

    def describe(
        self, cells: Series, values: Array, marked: Mask, traits: Traits
    ) -> str:
        """Say, in the user's own cells, what sets the marked rows apart."""
        a, b, strength = traits.contrast(marked)
        j = int(np.argmax(strength))
        return f"{traits.names[j]} in {a[j]:.0%}, against {b[j]:.0%}"

    def doubt_unread(self, column: RawColumn, unread: Mask) -> None:
        if unread.any():
            doubt(
                "unread-cells",
                f"The column {column.name!r} holds {self.plural}, but "
                f"{unread.sum()} of its cells could not be read, such as "
                f"{quoted(column.cells.iloc[unread.argmax()], 40)!r}. They "
                f"count as blanks. Mend them, or pass {column.line('text')}.",
            )


@cache
def all_kinds() -> dict[str, type[Kind]]:
    return {
        kind.name: kind
        for module in iter_modules(kinds.__path__, f"{kinds.__name__}.")
        for kind in vars(import_module(module.name)).values()
        if isinstance(kind, type) and issubclass(kind, Kind)
        if "name" in vars(kind)
    }


def guessed(column: RawColumn) -> Kind:
    best = max(all_kinds().values(), key=lambda kind: kind.recognise(column))
    return best.of(column)


def stated(column: RawColumn, given: str | tuple[Any, ...]) -> Kind:
    """Return the kind that the user gave: its name, then any details."""
    name, *details = given if isinstance(given, tuple | list) else [given]
    check_choice(f"The kind of {column.name!r}", name, all_kinds())
    try:
        kind = all_kinds()[name].of(column, *details)
        codes = 0 if name == "id" else kind.codes(kind.parse(column))
        if np.isnan(codes).all() and column.texts:
            raise KeyError(name)
    except (TypeError, KeyError) as error:
        raise ValueError(
            f"No cell of the column {column.name!r} can be read by "
            f"{column.line(name, *details)}. {all_kinds()[name].__doc__}"
        ) from error
    return kind
