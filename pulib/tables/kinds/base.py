"""Base classes for the kinds of column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from pulib.core.types import Array, Mask, Matrix
from pulib.doubts import doubt
from pulib.extras import Series
from pulib.tables.cells import BLANKS, RawColumn, abbreviate

MOST_LEVELS = 20  # a column with more values is not guessed to be a category
SAMPLED_TEXTS = 200  # are enough to recognise a quantity by
LONGEST_QUANTITY = 80  # characters; longer texts would only slow the parsers
MOST_BINS = 10  # for each of the two groups of rows that are compared
ROWS_PER_BIN = 20  # with fewer, a bin's share is mostly noise
SHARE_FLOOR = 0.03  # keeps a rare value's ratio of shares from exploding


class Indicators(NamedTuple):
    """A 0/1 matrix, with a column for each level, range or word in `names`."""

    matrix: Matrix
    names: Sequence[str]

    def compare(self, marked: Mask) -> tuple[Array, Array, Array]:
        """Compare the marked rows with the others.

        Returns
        -------
        marked_share, other_share : array
            For each indicator, the share of each group's rows that have it.
        strength : array
            The difference of the shares, times the size of their log ratio.
            It is positive if the indicator points to the marked rows.
        """
        marked_share = self.matrix.T @ (marked / marked.sum())
        other_share = self.matrix.T @ (~marked / np.sum(~marked))
        ratio = (marked_share + SHARE_FLOOR) / (other_share + SHARE_FLOOR)
        strength = (marked_share - other_share) * abs(np.log(ratio))
        return marked_share, other_share, strength


@dataclass(frozen=True)
class Kind:
    """A way to read a column. Its fields are the details, such as a format.

    Attributes
    ----------
    name : str
        What the argument ``kinds`` calls it.
    plural : str
        What messages and reports call its cells.
    details_help : str
        Tells the user which details may follow the name in ``kinds``.
    is_categorical : bool
        Whether its numbers only name things, and so have no order.
    """

    name: ClassVar[str]
    plural: ClassVar[str]
    details_help: ClassVar[str] = "This kind takes no detail."
    is_categorical: ClassVar[bool] = False

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        """Say how well the cells fit, from 0 to 1. The best kind is taken."""
        return 0

    @classmethod
    def for_column(cls, column: RawColumn, *details: Any) -> Self:
        """Return this kind, with the user's details or else guessed ones."""
        return cls(*details)

    def with_missing_markers(self, values: Array) -> Self:
        """Return a kind that reads markers such as -999 as blanks."""
        return self

    def conversion_note(self, column: RawColumn) -> str:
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

    @property
    def width(self) -> int:
        """How many columns `encode` returns."""
        return self.encode(np.empty(0)).shape[1]

    def indicators(
        self, cells: Series, values: Array, marked: Mask
    ) -> Indicators:
        """Return 0/1 features by which to compare the marked rows."""
        _, first, level = np.unique(
            values, return_index=True, return_inverse=True
        )
        return Indicators(_one_hot(level), _short_names(cells, first))

    def describe(
        self, cells: Series, values: Array, marked: Mask, found: Indicators
    ) -> str:
        """Say, in the user's own cells, what sets the marked rows apart."""
        marked_share, other_share, strength = found.compare(marked)
        best = int(np.argmax(strength))
        return (
            f"{found.names[best]} in {marked_share[best]:.0%}, against "
            f"{other_share[best]:.0%}"
        )

    def doubt_unread(self, column: RawColumn, unread: Mask) -> None:
        """Warn of the cells that are filled, but could not be parsed."""
        if not unread.any():
            return
        example = abbreviate(column.cells.iloc[unread.argmax()], 40)
        advice = f"Mend them, or pass {column.kinds_argument('text')}."
        doubt(
            "unread-cells",
            f"The column {column.name!r} holds {self.plural}, but "
            f"{unread.sum()} of its cells could not be read, such as "
            f"{example!r}. They count as blanks. {column.advice(advice)}",
        )


@dataclass(frozen=True)
class Quantity(Kind):
    """A kind with one ordered number in each cell, which may be typed as text.

    Attributes
    ----------
    content_type : str or None
        The content type of a column whose cells need no parsing.
    notations : dict
        The ways in which a text may be meant, each with its description.
        There are one or two, and the first is the usual one.
    notation : str
        The one that applies. It is empty until the cells have shown which.
    """

    content_type: ClassVar[str | None] = None
    notations: ClassVar[dict[str, str]] = {"": ""}
    notation: str = ""

    def from_native(self, cells: Series) -> Array:
        """Convert cells that have this kind's own `content_type`."""
        raise NotImplementedError

    def from_texts(self, texts: list[str]) -> Array:
        """Convert normalised texts, with NaN for any that cannot be read."""
        raise NotImplementedError

    def read_texts(self, texts: list[str]) -> Array:
        """Convert texts as `from_texts` does, but skip the very long ones."""
        short = [t if len(t) <= LONGEST_QUANTITY else "" for t in texts]
        return self.from_texts(short)

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        if column.content_type != "text" or not column.texts:
            return float(column.content_type == cls.content_type)
        sample = column.texts[:: 1 + len(column.texts) // SAMPLED_TEXTS]
        share_read = max(
            float(np.mean(~np.isnan(cls(notation).read_texts(sample))))
            for notation in cls.notations
        )
        # Among a few values, one that is no quantity makes them all levels.
        needed = 0.5 if len(sample) > MOST_LEVELS else 1
        return share_read if share_read >= needed else 0

    @classmethod
    def for_column(cls, column: RawColumn, *details: Any) -> Self:
        kind = cls(*details)
        is_format = "%" in kind.notation
        if details and not is_format and kind.notation not in cls.notations:
            raise KeyError(kind.notation)
        return kind.with_notation(column)

    def with_notation(self, column: RawColumn) -> Self:
        """Choose the notation that reads the most cells, and doubt a tie."""
        has_choice = not self.notation and len(self.notations) == 2
        if not has_choice or column.content_type != "text":
            return self
        usual, other = (replace(self, notation=n) for n in self.notations)
        by_usual = usual.read_texts(column.texts)
        by_other = other.read_texts(column.texts)
        if np.isnan(by_usual).sum() < np.isnan(by_other).sum():
            return usual
        if np.isnan(by_other).sum() < np.isnan(by_usual).sum():
            return other
        differ = abs(by_usual - by_other) > 0
        if not differ.any():
            return self
        # If 1.234 or 1,234 is the form of every cell, only the unit differs.
        only_unit_differs = np.allclose(
            1000 * by_other, by_usual
        ) or np.allclose(1000 * by_usual, by_other)
        if not only_unit_differs:
            advice = (
                "To confirm that, pass "
                f"{column.kinds_argument(self.name, usual.notation)}, or else "
                f"{column.kinds_argument(self.name, other.notation)}."
            )
            doubt(
                "ambiguous-cells",
                f"The column {column.name!r} can be read in two ways: "
                f"{column.texts[differ.argmax()]!r} was taken to have "
                f"{self.notations[usual.notation]}. {column.advice(advice)}",
            )
        return usual

    def conversion_note(self, column: RawColumn) -> str:
        if column.content_type != "text":
            return ""
        note = f"{self.plural} typed as text"
        notation = self.notations.get(self.notation, self.notation)
        return f"{note}, with {notation}" if notation else note

    def parse(self, column: RawColumn) -> Array:
        if column.content_type == self.content_type:
            return self.from_native(column.cells)
        codes, texts = column.factorised
        values = self.with_notation(column).read_texts(texts)
        unread = np.isnan(values) & [text not in BLANKS for text in texts]
        self.doubt_unread(column, unread[codes])
        return values[codes]

    def indicators(
        self, cells: Series, values: Array, marked: Mask
    ) -> Indicators:
        """Return an indicator for each range of values, and one for blanks."""
        bins = np.searchsorted(_bin_edges(values, marked), values, "right")
        bins[np.isnan(values)] = -1
        _, level = np.unique(bins, return_inverse=True)

        def first_of_each_bin(order: Array) -> list[str]:
            _, first = np.unique(level[order], return_index=True)
            return _short_names(cells, order[first])

        rising = np.argsort(values)
        lows, highs = map(first_of_each_bin, (rising, rising[::-1]))
        names = [
            low if low == high else f"{low} to {high}"
            for low, high in zip(lows, highs, strict=True)
        ]
        return Indicators(_one_hot(level), names)

    def describe(
        self, cells: Series, values: Array, marked: Mask, found: Indicators
    ) -> str:
        """Give the medians, if a shift explains more than any one range."""
        ours = np.flatnonzero(~np.isnan(values) & marked)
        others = np.flatnonzero(~np.isnan(values) & ~marked)
        if len(found.names) > 3 and len(ours) and len(others):
            ranks = rankdata(values, nan_policy="omit") / len(values)
            shift = 2 * abs(ranks[ours].mean() - ranks[others].mean())
            marked_share, other_share, _ = found.compare(marked)
            largest_gap = np.max(marked_share - other_share)
            i, j = _median_row(values, ours), _median_row(values, others)
            if values[i] != values[j] and shift >= largest_gap:
                medians = map(abbreviate, cells.iloc[[i, j]])
                return "median {}, against {}".format(*medians)
        return super().describe(cells, values, marked, found)


def _bin_edges(values: Array, marked: Mask) -> Array:
    """Return the quantiles of the marked rows, and those of the others.

    Each group's range ends at an edge, so no bin spans a gap between them.
    """
    known = ~np.isnan(values)
    edges = []
    for group in values[known & marked], values[known & ~marked]:
        if group.size:
            n_inner_edges = min(MOST_BINS, len(group) // ROWS_PER_BIN)
            shares = np.linspace(0, 1, n_inner_edges + 2)
            quantiles = np.quantile(group, shares, method="nearest")
            edges += [*quantiles[:-1], np.nextafter(quantiles[-1], np.inf)]
    return np.unique(edges)


def _median_row(values: Array, rows: Array) -> int:
    """Return the one of these rows that has the median value."""
    return rows[np.argsort(values[rows])[len(rows) // 2]]


def _one_hot(level: Array) -> Matrix:
    return sparse.eye(level.max() + 1, format="csr")[level]


def _short_names(cells: Series, rows: Array) -> list[str]:
    return [abbreviate(cell, 30) for cell in cells.iloc[rows]]
