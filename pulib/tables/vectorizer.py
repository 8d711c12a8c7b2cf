"""Turn parsed columns into one matrix, and remember what came from where."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from pulib.core.types import Array, Matrix
from pulib.extras import pd
from pulib.inputs.scaling import Scaling, fit_scaling
from pulib.tables.kind import Kind
from pulib.tables.kinds.words import Text
from pulib.tables.preprocessing import Encoding, for_lines

FARTHEST = 6  # standard deviations; a wilder cell counts as this far
TEXT_LENGTH = 3  # so a text weighs as much as nine columns of numbers
MOST_STATED_LEVELS = 200  # of a category; the rarer share a column


@dataclass(frozen=True)
class Cells:
    """A table once read: each column's values, or one sparse matrix."""

    columns: list[Matrix]
    kinds: list[Kind]

    def __len__(self) -> int:
        return self.columns[0].shape[0]

    def take(self, rows: Array | slice) -> Self:
        return replace(self, columns=[values[rows] for values in self.columns])

    def codes(self) -> Matrix:
        """Return rows of floats, which are equal where the rows are."""
        codes = [
            k.codes(v) for k, v in zip(self.kinds, self.columns, strict=False)
        ]
        return np.column_stack(codes) if codes else self.columns[0]

    def encoded(self) -> list[Array]:
        return [
            k.encode(v) for k, v in zip(self.kinds, self.columns, strict=True)
        ]


@dataclass(frozen=True)
class Encoder:
    """Standardised numbers and 0/1 levels, then a column for each word.

    `source` gives the table's column for each new one, and `typical` its
    value in an ordinary row: the median, the commonest level, and no words.
    """

    source: Array
    typical: Array
    lines: Encoding | None
    vectorisers: dict[int, TfidfVectorizer]

    @staticmethod
    def of(cells: Cells) -> "Encoder":
        if not cells.kinds:
            return SparseEncoder.of(cells)
        X = np.hstack(blocks := cells.encoded())
        origin = np.repeat(range(len(blocks)), [b.shape[1] for b in blocks])
        lines, source, typical, vectorisers = None, [], np.empty(0), {}
        if X.size:
            levels = [
                j for j, k in enumerate(origin) if cells.kinds[k].has_levels
            ]
            lines = for_lines(X, levels, MOST_STATED_LEVELS)
            widths = np.bincount(origin)[origin[lines.source]]
            lines = _standardised(lines, X, widths)
            source = origin[lines.source].tolist()
            typical = lines(_typical(X, levels)[None])[0]
        for j, kind in enumerate(cells.kinds):
            if isinstance(kind, Text):
                with suppress(ValueError):  # no two of these rows share a word
                    vectorisers[j] = kind.vectoriser().fit(cells.columns[j])
                    source += [j] * len(vectorisers[j].vocabulary_)
        return Encoder(np.array(source, int), typical, lines, vectorisers)

    def __call__(self, cells: Cells) -> Matrix:
        return self.finished(np.hstack(cells.encoded()), cells)

    def finished(self, X: Array, cells: Cells) -> Matrix:
        X = (
            X
            if self.lines is None
            else self.lines(X).clip(-FARTHEST, FARTHEST)
        )
        # A title's few words count no more than as many of an abstract's.
        sizes = {j: cells.kinds[j].prose for j in self.vectorisers}
        most = max([1, *sizes.values()])
        texts = [
            TEXT_LENGTH
            * np.sqrt(sizes[j] / most or 1)
            * vectoriser.transform(cells.columns[j])
            for j, vectoriser in self.vectorisers.items()
        ]
        return sparse.csr_matrix(sparse.hstack([X, *texts])) if texts else X

    def pool(self, kinds: list[Kind]) -> Matrix:
        """Return a matrix that adds up each word over the columns of prose."""
        prose = [j for j, kind in enumerate(kinds) if kind.prose]
        keys = np.where(
            np.isin(self.source, prose), self.words(), range(len(self.source))
        )
        place = pd.factorize(keys)[0]
        return sparse.eye(place.max() + 1, format="csr")[place]

    def words(self) -> Array:
        """Return the word of each new column, or an empty text."""
        lists = [v.get_feature_names_out() for v in self.vectorisers.values()]
        others = np.full(len(self.source) - sum(map(len, lists)), "", object)
        return np.concatenate([others, *lists])


@dataclass(frozen=True)
class SparseEncoder(Encoder):
    """The columns that two rows use, shrunk to lie within 1 of zero."""

    factor: Array

    @staticmethod
    def of(cells: Cells) -> "SparseEncoder":
        source = np.flatnonzero(np.bincount(cells.columns[0].indices) > 1)
        X, largest = abs(cells.columns[0][:, source]), np.ones(len(source))
        np.maximum.at(largest, X.indices, X.data)
        return SparseEncoder(source, np.empty(0), None, {}, 1 / largest)

    def __call__(self, cells: Cells) -> Matrix:
        return cells.columns[0][:, self.source].multiply(self.factor).tocsr()


def _standardised(lines: Encoding, X: Array, widths: Array) -> Encoding:
    """Standardise, but leave two values 1 apart: a rare level stays small.

    `widths` says how many numbers share each one's cell: a long vector weighs
    as much as a text, lest it drown the other columns.
    """
    usual = fit_scaling(Z := lines(X), np.full(len(X), 1 / len(X)))
    low, high = Z.min(axis=0), Z.max(axis=0)
    flag = ((low == Z) | (high == Z)).all(axis=0) & (low < high)
    mean = np.where(flag, low, usual.mean)
    spread = np.where(flag, high - low, usual.spread)
    spread *= (np.sqrt(widths) / TEXT_LENGTH).clip(min=1)
    return replace(lines, scaling=Scaling(mean, spread, usual.tails))


def _typical(X: Array, levels: list[int]) -> Array:
    middle = np.isfinite(X).sum(axis=0) // 2
    typical = np.sort(X, axis=0)[middle, range(X.shape[1])]
    typical[np.isnan(X).mean(axis=0) > 0.5] = np.nan
    for j in levels:
        values, counts = np.unique(X[:, j], return_counts=True)
        typical[j] = values[np.argmax(counts)]
    return typical
