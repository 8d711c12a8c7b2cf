"""How 0.2.0 read and encoded tables, for the pickles that name these classes.

Their models were fitted to that release's spellings, words and columns, so
the kinds and encoders here go on reading tables as it did.
"""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pulib._stored import tables
from pulib._stored.tables import SparseEncoder, State, as_profile
from pulib.core.types import Array, Matrix
from pulib.extras import pd
from pulib.inputs.features import number_for
from pulib.shortlist.screening import schema
from pulib.shortlist.screening.leakage import ColumnProfile
from pulib.tables.cells import RawColumn
from pulib.tables.encoding import Encoder
from pulib.tables.kinds.base import Kind
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.times import Date, Duration
from pulib.tables.kinds.words import Category, Text, digit_pattern
from pulib.tables.reader import ParsedTable

__all__ = ["SparseEncoder"]  # pickles look for it here too

WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


class BoostedCategory(Category):
    """A category as boosted LBE spelt its levels."""

    def parse(self, column: RawColumn) -> Array:
        codes, levels = pd.factorize(column.cells.astype(object))
        return np.array([*map(_hashed, levels), np.nan])[codes]


def _hashed(value: object) -> float:
    text = str(value).strip().casefold()
    if isinstance(value, Real):
        text = text.removesuffix(".0")
    return number_for(text) if text else np.nan


class Coding(tables.Coding):
    category = BoostedCategory()


class OldCategory(Category):
    def spelling(self, text: str) -> str:
        return text.removesuffix(".0")


class OldText(Text):
    def spelling(self, text: str) -> str:
        return text.removesuffix(".0")


def _words_but(stop_words: frozenset[str], text: str) -> list[str]:
    """The analyser inside the vectorisers."""
    words = WORD.findall(text)
    words += [digit_pattern(word) for word in words if not word.isalpha()]
    return [word for word in words if word not in stop_words]


@dataclass(frozen=True)
class Field:
    """How one column was read."""

    name: Hashable
    kind: str
    style: str
    stop_words: frozenset[str]

    def as_kind(self) -> Kind:
        notation = {
            "a decimal point": ".",
            "a decimal comma": ",",
            "the month first": "month first",
            "the day first": "day first",
        }.get(self.style, "")
        return {
            "numbers": Number(notation),
            "dates": Date(notation),
            "durations": Duration(),
            "text": OldText(self.stop_words),
        }.get(self.kind, OldCategory())


class Verdict(NamedTuple):
    """What screening had learnt of one column."""

    name: Hashable
    field: Field | None
    note: str
    auc: float
    contrast: str
    asked: bool

    def as_profile(self) -> ColumnProfile:
        name, field, note, auc, contrast, asked = self
        kind, conversion = None, ""
        if field is not None:
            kind = field.as_kind()
            if field.style:
                conversion = f"{field.kind} typed as text, with {field.style}"
        return as_profile(name, kind, note, auc, contrast, asked, conversion)


@dataclass(frozen=True)
class Schema:
    verdicts: list[Verdict]
    width: int
    is_sparse: bool

    def converted(self) -> schema.Schema:
        profiles = [verdict.as_profile() for verdict in self.verdicts]
        used = [] if self.is_sparse else [p for p in profiles if p.kind]
        return schema.Schema(profiles, used, self.width)


class FrameEncoder(Encoder):
    """It put all the dates' hours and days last."""

    plain: list[int]
    dates: list[int]

    def __setstate__(self, state: State) -> None:
        if "lines" in state:
            state["preprocessor"] = state.pop("lines")
        vars(self).update(state)

    def _floats(self, table: ParsedTable) -> Array:
        blocks = table.blocks()
        values = [blocks[j][:, :1] for j in self.plain]
        cycles = [blocks[j][:, 1:] for j in self.dates]
        return np.hstack([np.empty((len(table), 0)), *values, *cycles])


@dataclass(frozen=True)
class FoldEncoders(Encoder):
    """The encoders of all folds, side by side. Each fold had its own.

    `order` brings all of their dense columns to the front.
    """

    encoders: list[Encoder]
    order: Array

    @classmethod
    def of(cls, encoders: list[Encoder]) -> "FoldEncoders":
        is_dense = np.concatenate(
            [np.arange(len(e.source)) < e.n_dense for e in encoders]
        )
        order = np.argsort(~is_dense, kind="stable")
        source = np.concatenate([e.source for e in encoders])[order]
        typical = np.concatenate([e.typical for e in encoders])
        return cls(source, typical, None, {}, encoders, order)

    def __call__(self, table: ParsedTable) -> Matrix:
        blocks = [encoder(table) for encoder in self.encoders]
        if any(map(sparse.issparse, blocks)):
            blocks = [sparse.csr_matrix(block) for block in blocks]
            return sparse.hstack(blocks, format="csr")[:, self.order]
        return np.hstack(blocks)[:, self.order]

    def words(self) -> Array:
        return np.concatenate([e.words() for e in self.encoders])[self.order]

    def selector(self, k: int) -> Callable[[Matrix], Matrix]:
        """Return a step that takes the columns of the k-th fold's encoder."""
        widths = [len(encoder.source) for encoder in self.encoders]
        fold_of = np.repeat(np.arange(len(widths)), widths)[self.order]
        is_dense = self.encoders[k].n_dense == widths[k]
        return Columns(np.flatnonzero(fold_of == k), is_dense)


@dataclass(frozen=True)
class Columns:
    """A step that takes some columns, as an array if `is_dense`."""

    columns: Array
    is_dense: bool

    def __call__(self, X: Any) -> Matrix:
        X = X[:, self.columns]
        return X.toarray() if self.is_dense and sparse.issparse(X) else X
