"""What numbers, dates, times and durations share: an order, and notations."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.stats import rankdata

from pulib.core.types import Array, Mask
from pulib.doubts import doubt
from pulib.extras import Series
from pulib.tables.cells import BLANKS, RawColumn, quoted
from pulib.tables.kind import MOST_LEVELS, Kind, Traits

TRIED = 200  # of a column's texts, to recognise it by
LONGEST = 80  # characters; a longer text is no quantity
BINS = 10  # for the marked rows, and for the others


@dataclass(frozen=True)
class Quantity(Kind):
    """One float for each cell. `notation` is "" until the cells show one."""

    # How the cells may be typed, and that in words. The first is the usual.
    notations: ClassVar[dict[str, str]] = {"": ""}
    notation: str = ""

    def from_typed(self, cells: Series) -> Array:
        """Convert cells whose type is this kind's own."""
        raise NotImplementedError

    def from_texts(self, texts: list[str]) -> Array:
        """Convert tidy texts, with NaN for any that cannot be read."""
        raise NotImplementedError

    def read(self, texts: list[str]) -> Array:
        return self.from_texts([t if len(t) <= LONGEST else "" for t in texts])

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        if column.holds != "text" or not column.texts:
            return float(column.holds == cls.plural)
        some = column.texts[:: 1 + len(column.texts) // TRIED]
        read = [cls(notation).read(some) for notation in cls.notations]
        share = float(np.mean(~np.isnan(read), axis=1).max())
        # Among a few values, one that is no quantity makes them all levels.
        return share if share >= (0.5 if some[MOST_LEVELS:] else 1) else 0

    @classmethod
    def of(cls, column: RawColumn, *details: Any) -> Self:
        kind = cls(*details)
        if details and "%" not in kind.notation:
            cls.notations[kind.notation]  # or raise
        return kind.settled(column)

    def settled(self, column: RawColumn) -> Self:
        """Take the notation that reads the most cells, and doubt a tie."""
        if self.notation or column.holds != "text" or len(self.notations) < 2:
            return self
        usual, other = (replace(self, notation=n) for n in self.notations)
        a, b = usual.read(column.texts), other.read(column.texts)
        if lead := np.isnan(b).sum() - np.isnan(a).sum():
            return usual if lead > 0 else other
        if not (differ := abs(a - b) > 0).any():
            return self
        if not np.allclose(1000 * b, a) and not np.allclose(1000 * a, b):
            doubt(
                "ambiguous-cells",
                f"The column {column.name!r} can be read in two ways: "
                f"{column.texts[differ.argmax()]!r} was taken to have "
                f"{self.notations[usual.notation]}. To confirm that, pass "
                f"{column.line(self.name, usual.notation)}, or else "
                f"{column.line(self.name, other.notation)}.",
            )
        return usual

    def note(self, column: RawColumn) -> str:
        how = self.notations.get(self.notation, self.notation)
        typed = f"{self.plural} typed as text" + (how and f", with {how}")
        return typed if column.holds == "text" else ""

    def parse(self, column: RawColumn) -> Array:
        if column.holds == self.plural:
            return self.from_typed(column.cells)
        place, texts = column.distinct
        values = self.settled(column).read(texts)
        unread = np.isnan(values) & [text not in BLANKS for text in texts]
        self.doubt_unread(column, unread[place])
        return values[place]

    def traits(self, cells: Series, values: Array, marked: Mask) -> Traits:
        """Cut at each side's quantiles, so that a gap between is an edge."""
        known, edges = ~np.isnan(values), []
        for side in values[known & marked], values[known & ~marked]:
            if side.size:
                shares = np.linspace(0, 1, 2 + min(BINS, len(side) // 20))
                cuts = np.quantile(side, shares, method="nearest")
                edges += [*cuts[:-1], np.nextafter(cuts[-1], np.inf)]
        bins = np.searchsorted(np.unique(edges), values, side="right")
        bins, order = np.where(known, bins, -1), np.argsort(values)
        # Each bin is named by its least cell, and by its greatest.
        (holds, lows), (_, highs) = (
            Kind().traits(cells.iloc[i], bins[i], marked[i])
            for i in (order, order[::-1])
        )
        pairs = zip(lows, highs, strict=True)
        names = [a if a == b else f"{a} to {b}" for a, b in pairs]
        return Traits(holds[np.argsort(order)], names)

    def describe(
        self, cells: Series, values: Array, marked: Mask, traits: Traits
    ) -> str:
        """Give the medians, if a shift explains more than any one range."""
        known = ~np.isnan(values)
        sides = [np.flatnonzero(known & m) for m in (marked, ~marked)]
        if len(traits.names) > 3 and all(map(len, sides)):
            a, b = (i[np.argsort(values[i])[len(i) // 2]] for i in sides)
            ranks = rankdata(values, nan_policy="omit") / len(values)
            shift = 2 * abs(ranks[sides[0]].mean() - ranks[sides[1]].mean())
            gaps = np.subtract(*traits.contrast(marked)[:2])
            if values[a] != values[b] and shift >= gaps.max():
                medians = map(quoted, cells.iloc[[a, b]])
                return "median {}, against {}".format(*medians)
        return super().describe(cells, values, marked, traits)
