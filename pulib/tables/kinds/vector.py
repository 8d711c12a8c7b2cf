"""A list of numbers in each cell, such as a sentence's embedding."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pulib.core.types import Array, Mask
from pulib.extras import Series
from pulib.tables.cells import BLANKS, RawColumn, shown, tidy
from pulib.tables.kind import Kind, Traits


@dataclass(frozen=True)
class Vector(Kind):
    """A vector takes its length, as in ("vector", 384)."""

    name, plural = "vector", "vectors"
    width: int = 1

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        if column.holds not in ("lists", "text"):
            return 0
        counts = _lengths(column)
        share = counts[1:].max(initial=0) / max(counts.sum(), 1)
        return share * (share > 0.5)

    @classmethod
    def of(cls, column: RawColumn, *details: Any) -> Self:
        usual = 1 + np.argmax(np.append(_lengths(column)[1:], 0))
        return cls(*details or [int(usual)])

    def parse(self, column: RawColumn) -> Array:
        values = np.full((len(column.cells), self.width), np.nan)
        unread = np.zeros(len(values), dtype=bool)
        for i, cell in enumerate(column.cells):
            if len(numbers := _numbers(cell)) == self.width:
                values[i] = numbers
            unread[i] = np.isinf(values[i]).any() or (
                len(numbers) != self.width and tidy(shown(cell)) not in BLANKS
            )
        self.doubt_unread(column, unread)
        return np.where(np.isinf(values), np.nan, values)

    def codes(self, values: Array) -> Array:
        mix = np.random.default_rng(0).normal(size=self.width)
        sums = np.nansum(values * mix, axis=1)
        return np.where(np.isnan(values).all(axis=1), np.nan, sums)

    def encode(self, values: Array) -> Array:
        return values

    def traits(self, cells: Series, values: Array, marked: Mask) -> Traits:
        high = values > np.median(np.nan_to_num(values), axis=0)
        sides, places = ("high", "low"), range(1, 1 + self.width)
        names = [f"a {side} number {j}" for side in sides for j in places]
        return Traits(1.0 * np.hstack([high, ~high]), names)


def _numbers(cell: Any) -> Array:
    """Read a list, or its text in brackets. Anything else has no numbers."""
    if isinstance(cell, str) and (
        inside := re.fullmatch(r"(?s)\[(.*)\]", cell)
    ):
        cell = inside[1].replace(",", " ").split()
    try:
        numbers = np.asarray(cell, dtype=float)
    except (TypeError, ValueError):
        return np.empty(0)
    return numbers if numbers.ndim == 1 else np.empty(0)


def _lengths(column: RawColumn) -> Array:
    """Count the first cells by how many numbers they hold."""
    known = [
        c for c in column.cells.dropna()[:1000] if not isinstance(c, str) or c
    ]
    return np.bincount([len(_numbers(cell)) for cell in known], minlength=1)
