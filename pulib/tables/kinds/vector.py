"""A list of numbers in each cell, such as a sentence's embedding."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pulib.core.types import Array, Mask
from pulib.extras import Series
from pulib.tables.cells import BLANKS, RawColumn, cell_text, normalise
from pulib.tables.kinds.base import Indicators, Kind

SAMPLED_CELLS = 1000  # are enough to learn the usual length
IN_BRACKETS = re.compile(r"\[(.*)\]", re.DOTALL)


@dataclass(frozen=True)
class Vector(Kind):
    """Lists of `width` numbers. A list of another length counts as a blank."""

    name = "vector"
    plural = "vectors"
    details_help = 'A vector takes its length, as in ("vector", 384).'

    width: int = 1

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        if column.content_type not in ("lists", "text"):
            return 0
        _, share = _usual_length(column)
        return share if share > 0.5 else 0

    @classmethod
    def for_column(cls, column: RawColumn, *details: Any) -> Self:
        if details:
            return cls(*details)
        length, _ = _usual_length(column)
        return cls(length)

    def parse(self, column: RawColumn) -> Array:
        values = np.full((len(column.cells), self.width), np.nan)
        unread = np.zeros(len(values), dtype=bool)
        for i, cell in enumerate(column.cells):
            numbers = _numbers_in(cell)
            if len(numbers) == self.width:
                values[i] = numbers
                unread[i] = np.isinf(numbers).any()
            else:
                unread[i] = normalise(cell_text(cell)) not in BLANKS
        self.doubt_unread(column, unread)
        return np.where(np.isinf(values), np.nan, values)

    def codes(self, values: Array) -> Array:
        """Project on a random direction, where two vectors hardly ever tie."""
        direction = np.random.default_rng(0).normal(size=self.width)
        projections = np.nansum(values * direction, axis=1)
        return np.where(np.isnan(values).all(axis=1), np.nan, projections)

    def encode(self, values: Array) -> Array:
        return values

    def indicators(
        self, cells: Series, values: Array, marked: Mask
    ) -> Indicators:
        """Say of each of the numbers if it is above its median, or not."""
        high = values > np.median(np.nan_to_num(values), axis=0)
        names = [
            f"a {side} number {j + 1}"
            for side in ("high", "low")
            for j in range(self.width)
        ]
        return Indicators(np.hstack([high, ~high]).astype(float), names)


def _numbers_in(cell: Any) -> Array:
    """Read a list, or its text in brackets. Anything else has no numbers."""
    if isinstance(cell, str) and (match := IN_BRACKETS.fullmatch(cell)):
        cell = match[1].replace(",", " ").split()
    try:
        numbers = np.asarray(cell, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)
    return numbers if numbers.ndim == 1 else np.empty(0)


def _usual_length(column: RawColumn) -> tuple[int, float]:
    """Return the lists' commonest length, and its share of filled cells."""
    lengths = [
        len(_numbers_in(cell))
        for cell in column.cells.dropna().iloc[:SAMPLED_CELLS]
        if not (isinstance(cell, str) and cell == "")
    ]
    counts = np.bincount(lengths, minlength=2)
    length = 1 + int(np.argmax(counts[1:]))  # 0 is for what is no list
    return length, counts[length] / max(len(lengths), 1)
