"""Categories and free text."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from pulib.core.types import Array, Mask
from pulib.extras import Series, pd
from pulib.inputs.features import number_for
from pulib.tables.cells import RawColumn
from pulib.tables.kinds.base import MOST_LEVELS, Indicators, Kind

MOST_WORDS = 50_000  # in a column's vocabulary, to bound the models' size
SENTENCE_LENGTH = 6  # words; a shorter text is more like a category


class Textual(Kind):
    """Base class of the kinds whose cells are compared as text."""

    def spelling(self, text: str) -> str:
        """Make 007, 7, 7. and 7.0 one value, as a trip through a file may."""
        if text != ".":
            text = text.removesuffix(".")
        if whole_number := re.fullmatch(r"(\d+)(\.0)?", text):
            return whole_number[1].lstrip("0") or "0"
        return text


class Category(Textual):
    """Categories. A level is parsed as the hash of its text.

    So a cell's value does not depend on which other rows are in the table.
    """

    name = "category"
    plural = "categories"
    is_categorical = True

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        if column.has_categorical_dtype:
            levels = pd.api.types.infer_dtype(column.cells.astype(object))
            if levels != "string":
                return 2  # the user has said so, which outweighs any guess
        if column.content_type == "text" and len(column.texts) <= MOST_LEVELS:
            return 0.4  # below any quantity that can read these texts
        return 0

    def parse(self, column: RawColumn) -> Array:
        codes, texts = column.factorised
        return _hashes([self.spelling(text) for text in texts])[codes]


@dataclass(frozen=True)
class Text(Textual):
    """Free text, which the models see as a bag of words.

    Attributes
    ----------
    stop_words : frozenset
        Words that are left out.
    prose : float
        If the cells are sentences, the mean number of words in one. Else 0.
    """

    name = "text"
    plural = "text"

    stop_words: frozenset[str] = frozenset()
    prose: float = 0.0

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        return 0.1  # any column can be read as text, if nothing else fits

    @classmethod
    def for_column(cls, column: RawColumn, *details: Any) -> Self:
        lengths = [len(split_words(text)) for text in column.texts[:1000]]
        mean_length = float(np.mean(lengths)) if lengths else 0.0
        prose = mean_length if mean_length > SENTENCE_LENGTH else 0.0
        return replace(cls(*details), prose=prose)

    def parse(self, column: RawColumn) -> Array:
        codes, texts = column.factorised
        spelt = [self.spelling(text) for text in texts]
        return np.array(spelt, dtype=object)[codes]

    def codes(self, values: Array) -> Array:
        return _hashes(values.tolist())

    def encode(self, values: Array) -> Array:
        return np.empty((len(values), 0))  # its columns are the vectoriser's

    def tokens(self, text: str, pairs: bool = False) -> list[str]:
        """Split a normalised text into words, and if asked their `pairs`.

        A word with digits also counts as its pattern: 0800 as ####.
        """
        words = [w for w in split_words(text) if w not in self.stop_words]
        patterns = [digit_pattern(w) for w in words if not w.isalpha()]
        tokens = words + [
            pattern
            for pattern in patterns
            if "#" in pattern and pattern not in self.stop_words
        ]
        if pairs:
            tokens += map(" ".join, pairwise(words))
        return tokens

    def vectoriser(self) -> TfidfVectorizer:
        """Return an unfitted TF-IDF vectoriser. Prose gets pairs of words."""
        return TfidfVectorizer(
            analyzer=partial(self.tokens, pairs=self.prose > 0),
            min_df=2,
            max_features=MOST_WORDS,
            sublinear_tf=True,
        )

    def indicators(
        self, cells: Series, values: Array, marked: Mask
    ) -> Indicators:
        """Return an indicator for each word that two rows or more have."""
        counter = CountVectorizer(analyzer=self.tokens, binary=True, min_df=2)
        try:
            matrix = counter.fit_transform(values)
        except ValueError:  # no two rows share a word
            return Indicators(np.empty((len(values), 0)), [])
        return Indicators(matrix, counter.get_feature_names_out().tolist())

    def describe(
        self, cells: Series, values: Array, marked: Mask, found: Indicators
    ) -> str:
        quoted = found._replace(names=[f"“{word}”" for word in found.names])
        return super().describe(cells, values, marked, quoted)


def split_words(text: str) -> list[str]:
    return _word_pattern().findall(text)


def digit_pattern(word: str) -> str:
    """Replace each digit by #."""
    return re.sub(r"\d", "#", word)


@cache
def _word_pattern() -> re.Pattern[str]:
    """Return a pattern for a word in any script. It is slow to build."""
    # Python's \w lacks the combining marks, such as vowel signs.
    characters = map(chr, range(0x300, 0x20000))
    marks = "".join(c for c in characters if unicodedata.category(c)[0] == "M")
    joiners = "\u200c\u200d"
    # The look-ahead rules out Latin text without a search of the long list.
    mark = rf"(?=[^\0-\u02ff])[{marks}{joiners}]"
    # Chinese and Japanese have no spaces, so each character is a word.
    ideographs = "\u3040-\u9fff"
    letter = rf"[^\W{ideographs}]"
    return re.compile(rf"[{ideographs}]|{letter}+(?:{mark}{letter}*)*+")


def _hashes(texts: list[str]) -> Array:
    """Return a float for each text, and NaN for an empty one."""
    return np.array([number_for(t) if t else np.nan for t in texts], float)
