"""How 0.2.0 read and encoded tables, for the pickles that name these classes.

Their models were fitted to that release's spellings, words and columns.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pulib.core.types import Array, Matrix
from pulib.estimators import table_reader as dtypes
from pulib.extras import pd
from pulib.inputs.features import number_for
from pulib.shortlist.screening import schema
from pulib.shortlist.screening.leakage import ColumnProfile
from pulib.tables import vectorizer
from pulib.tables.cells import RawColumn
from pulib.tables.kind import Kind
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.times import Date, Duration
from pulib.tables.kinds.words import Category, Text, shape
from pulib.tables.vectorizer import Cells

WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


class BoostedCategory(Category):
    def parse(self, column: RawColumn) -> Array:
        level, levels = pd.factorize(column.cells.astype(object))
        return np.array([*map(_hashed, levels), np.nan])[level]


def _hashed(value: object) -> float:
    text = str(value).strip().casefold()
    text = text.removesuffix(".0") if isinstance(value, Real) else text
    return number_for(text) if text else np.nan


class Coding(dtypes.Coding):
    category = BoostedCategory()


class OldCategory(Category):
    def spelling(self, text: str) -> str:
        return text.removesuffix(".0")


class OldText(Text):
    def spelling(self, text: str) -> str:
        return text.removesuffix(".0")


def _words_but(stop_words: frozenset[str], text: str) -> list[str]:
    found = WORD.findall(text)
    found += [shape(word) for word in found if not word.isalpha()]
    return [word for word in found if word not in stop_words]


@dataclass(frozen=True)
class Field:
    name: Hashable
    kind: str
    style: str
    stop_words: frozenset[str]

    def as_kind(self) -> Kind:
        for typed in Number, Date, Duration:
            if typed.plural == self.kind:
                styles = {words: key for key, words in typed.notations.items()}
                return typed(styles.get(self.style, ""))
        return (
            OldText(self.stop_words) if self.kind == "text" else OldCategory()
        )


class Verdict(NamedTuple):
    name: Hashable
    field: Field | None
    note: str
    auc: float
    contrast: str
    asked: bool

    def as_profile(self) -> ColumnProfile:
        f = self.field
        typed = (
            f"{f.kind} typed as text, with {f.style}" if f and f.style else ""
        )
        return ColumnProfile(
            self.name, f.as_kind() if f else None, *self[2:], typed
        )


@dataclass(frozen=True)
class Schema:
    verdicts: list[Verdict]
    width: int
    is_sparse: bool

    def migrated(self) -> schema.Schema:
        profiles = [verdict.as_profile() for verdict in self.verdicts]
        used = [p for p in profiles if p.kind and not self.is_sparse]
        return schema.Schema(profiles, used, self.width)


class FrameEncoder(vectorizer.Encoder):
    """It put all the dates' cycles last."""

    plain: list[int]
    dates: list[int]

    def __call__(self, cells: Cells) -> Matrix:
        blocks = cells.encoded()
        first = [blocks[j][:, :1] for j in self.plain]
        cycles = [blocks[j][:, 1:] for j in self.dates]
        X = np.hstack([np.empty((len(cells), 0)), *first, *cycles])
        return self.finished(X, cells)


class SparseEncoder(vectorizer.SparseEncoder):
    lines: Any = None
    vectorisers: Any = {}
