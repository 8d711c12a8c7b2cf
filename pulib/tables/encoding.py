"""Turn a parsed table into the matrix that a model takes.

A `Preprocessor` deals with blanks and categories in a matrix of floats. An
`Encoder` takes a whole parsed table: it applies a preprocessor to the numbers
and categories, and adds a column for each word of the texts.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from pulib.core.types import Array, Matrix
from pulib.extras import pd
from pulib.inputs.scaling import Scaling, fit_scaling
from pulib.tables.kinds.base import MOST_LEVELS, Kind
from pulib.tables.kinds.words import Text
from pulib.tables.reader import ParsedTable

FARTHEST = 6  # standard deviations; a wilder cell counts as this far
TEXT_NORM = 3  # so that a text weighs as much as nine standardised numbers
MOST_ENCODED_LEVELS = 200  # of a category; the rarer levels share a column


@dataclass(frozen=True)
class Preprocessor:
    """Transforms a matrix of floats, and then applies any `scaling`.

    `source` gives, for each new column, the column that it was made from.
    """

    source: Array
    transformer: ColumnTransformer | None = None
    scaling: Scaling | None = None

    def __call__(self, X: Matrix) -> Matrix:
        if self.transformer is not None:
            X = self.transformer.transform(X)
        if self.scaling is not None:
            X = self.scaling(X)
        return X


def linear_preprocessor(
    X: Matrix, categories: list[int], most_levels: int = MOST_LEVELS
) -> Preprocessor:
    """Fit a preprocessor for a linear model.

    The columns listed in `categories` are one-hot encoded. In the others, a
    blank becomes the median, and is flagged in a column of its own.
    """
    one_hot = OneHotEncoder(
        max_categories=most_levels,
        handle_unknown="infrequent_if_exist",
        sparse_output=False,
    )
    imputer = SimpleImputer(
        strategy="median", add_indicator=True, keep_empty_features=True
    )
    return _fit_preprocessor(X, categories, one_hot, imputer)


def tree_preprocessor(X: Matrix, categories: list[int]) -> Preprocessor:
    """Fit a preprocessor for trees, which take blanks as they are.

    The categories come first, with their levels numbered from 0. A level that
    was not in X becomes a blank.
    """
    ordinal = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan
    )
    return _fit_preprocessor(X, categories, ordinal, "passthrough")


def _fit_preprocessor(
    X: Matrix,
    categories: list[int],
    for_categories: TransformerMixin,
    for_numbers: TransformerMixin | str,
) -> Preprocessor:
    if sparse.issparse(X):  # it holds finite numbers already
        return Preprocessor(np.arange(X.shape[1]))
    transformer = make_column_transformer(
        (for_categories, categories), remainder=for_numbers
    )
    transformer.set_output(transform="default").fit(X)
    # Each new column's name contains its source's, which is x0, x1 and so on.
    names = " ".join(transformer.get_feature_names_out())
    source = np.array(re.findall(r"_x(\d+)", names), dtype=int)
    return Preprocessor(source, transformer)


@dataclass(frozen=True)
class Encoder:
    """Encodes a parsed table: first the dense columns, and then the words.

    The dense columns are standardised numbers and 0/1 levels. If there are
    any words, the whole matrix is sparse.

    Attributes
    ----------
    source : array
        For each encoded column, the parsed column that it was made from.
    typical : array
        The dense columns of an ordinary row, which has the median numbers and
        the commonest levels. Such a row has no words.
    preprocessor : Preprocessor or None
        Makes the dense columns, if there are any.
    vectorisers : dict
        The fitted vectoriser of each text, by the number of its column.
    """

    source: Array
    typical: Array
    preprocessor: Preprocessor | None
    vectorisers: dict[int, TfidfVectorizer]

    @property
    def n_dense(self) -> int:
        return len(self.typical)

    def __call__(self, table: ParsedTable) -> Matrix:
        X = self._floats(table)
        if self.preprocessor is not None:
            X = self.preprocessor(X).clip(-FARTHEST, FARTHEST)
        if not self.vectorisers:
            return X
        # TF-IDF gives every text the norm 1. We shrink the shorter prose, so
        # that a word of a title counts no more than a word of an abstract.
        longest = max(_prose_length(table.kinds[j]) for j in self.vectorisers)
        blocks = [X]
        for j, vectoriser in self.vectorisers.items():
            norm = float(TEXT_NORM)
            if length := _prose_length(table.kinds[j]):
                norm *= np.sqrt(length / longest)
            blocks.append(norm * vectoriser.transform(table.columns[j]))
        return sparse.csr_matrix(sparse.hstack(blocks))

    def _floats(self, table: ParsedTable) -> Array:
        """Return the matrix that the preprocessor takes."""
        return np.hstack(table.blocks())

    def words(self) -> Array:
        """Return the word of each encoded column, or "" if it has none."""
        words = [v.get_feature_names_out() for v in self.vectorisers.values()]
        n_others = len(self.source) - sum(map(len, words))
        return np.concatenate([np.full(n_others, "", dtype=object), *words])

    def pooling_matrix(self, kinds: list[Kind]) -> Matrix:
        """Return a matrix that adds up each word over the columns of prose.

        After ``X @ matrix``, a word of the title and the same word of the
        abstract share one column. The other columns stay as they are.
        """
        prose = [j for j, kind in enumerate(kinds) if _prose_length(kind)]
        is_prose = np.isin(self.source, prose)
        keys = np.where(is_prose, self.words(), np.arange(len(self.source)))
        pooled_column, _ = pd.factorize(keys)
        return sparse.eye(pooled_column.max() + 1, format="csr")[pooled_column]


@dataclass(frozen=True)
class SparseEncoder(Encoder):
    """Keeps some columns of a sparse matrix, each times its `factor`."""

    factor: Array

    def __call__(self, table: ParsedTable) -> Matrix:
        return table.columns[0][:, self.source].multiply(self.factor).tocsr()


def fit_encoder(table: ParsedTable) -> Encoder:
    """Learn the levels, scales and words of a table."""
    if table.is_sparse:
        return _fit_sparse_encoder(table.columns[0])
    blocks = table.blocks()
    X = np.hstack(blocks)
    widths = np.array([block.shape[1] for block in blocks])
    parsed_column = np.repeat(np.arange(len(blocks)), widths)

    preprocessor, source, typical = None, [], np.empty(0)
    if X.size:
        categories = [
            j
            for j, column in enumerate(parsed_column)
            if table.kinds[column].is_categorical
        ]
        preprocessor = linear_preprocessor(X, categories, MOST_ENCODED_LEVELS)
        source = parsed_column[preprocessor.source].tolist()
        scaling = _fit_dense_scaling(preprocessor(X), widths[source])
        preprocessor = replace(preprocessor, scaling=scaling)
        typical = preprocessor(_typical_row(X, categories)[None])[0]

    vectorisers = {}
    for j, kind in enumerate(table.kinds):
        if isinstance(kind, Text):
            with suppress(ValueError):  # no two of these rows share a word
                vectorisers[j] = kind.vectoriser().fit(table.columns[j])
                source += [j] * len(vectorisers[j].vocabulary_)
    return Encoder(np.array(source, int), typical, preprocessor, vectorisers)


def _fit_sparse_encoder(X: Matrix) -> SparseEncoder:
    """Keep the columns that two rows use, shrunk to lie within 1 of zero."""
    source = np.flatnonzero(np.bincount(X.indices) > 1)
    sizes = abs(X[:, source])
    largest = np.ones(len(source))
    np.maximum.at(largest, sizes.indices, sizes.data)
    return SparseEncoder(source, np.empty(0), None, {}, 1 / largest)


def _fit_dense_scaling(X: Array, widths: Array) -> Scaling:
    """Standardise the columns, with two exceptions.

    A column of two values becomes 0 and 1, since standardising would make a
    rare level huge. And `widths` says how many numbers came from each column's
    cell: a long vector is shrunk to weigh as much as a text, so that it does
    not drown the other columns.
    """
    standard = fit_scaling(X, np.full(len(X), 1 / len(X)))
    low, high = X.min(axis=0), X.max(axis=0)
    is_binary = ((low == X) | (high == X)).all(axis=0) & (low < high)
    mean = np.where(is_binary, low, standard.mean)
    spread = np.where(is_binary, high - low, standard.spread)
    spread *= np.maximum(np.sqrt(widths) / TEXT_NORM, 1)
    return replace(standard, mean=mean, spread=spread)


def _typical_row(X: Array, categories: list[int]) -> Array:
    """Return each column's median or commonest level, which may be a blank."""
    middle = np.isfinite(X).sum(axis=0) // 2  # sorting puts the blanks last
    typical = np.sort(X, axis=0)[middle, np.arange(X.shape[1])]
    typical[np.isnan(X).mean(axis=0) > 0.5] = np.nan
    for j in categories:
        levels, counts = np.unique(X[:, j], return_counts=True)
        typical[j] = levels[np.argmax(counts)]
    return typical


def _prose_length(kind: Kind) -> float:
    return kind.prose if isinstance(kind, Text) else 0.0
