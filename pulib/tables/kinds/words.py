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
from pulib.tables.kind import MOST_LEVELS, Kind, Traits

MOST_WORDS = 50_000
SENTENCE = 6  # words; a shorter text is more like a category


class Spelt(Kind):
    def spelling(self, text: str) -> str:
        """Make 007, 7, 7. and 7.0 one value, as a trip through a file may."""
        text = text.removesuffix(".") or text
        digits = re.fullmatch(r"(\d+)(\.0)?", text)
        return digits[1].lstrip("0") or "0" if digits else text


class Category(Spelt):
    """A category takes no detail."""

    name, plural, has_levels = "category", "categories", True

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        if str(column.cells.dtype).startswith(("category", "dictionary")):
            levels = pd.api.types.infer_dtype(column.cells.astype(object))
            if levels != "string":  # the user has said what these numbers are
                return 2
        few = column.holds == "text" and len(column.texts) <= MOST_LEVELS
        return 0.4 if few else 0

    def parse(self, column: RawColumn) -> Array:
        place, texts = column.distinct
        return _hashes([*map(self.spelling, texts)])[place]


@dataclass(frozen=True)
class Text(Spelt):
    """A text takes no detail."""

    name = plural = "text"
    stop_words: frozenset[str] = frozenset()
    prose: float = 0.0

    @classmethod
    def of(cls, column: RawColumn, *details: Any) -> Self:
        size = np.mean([len(words(t)) for t in column.texts[:1000] or [""]])
        return replace(cls(*details), prose=float(size * (size > SENTENCE)))

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        return 0.1

    def parse(self, column: RawColumn) -> Array:
        place, texts = column.distinct
        return np.array([*map(self.spelling, texts)], dtype=object)[place]

    def codes(self, values: Array) -> Array:
        return _hashes(values.tolist())

    def encode(self, values: Array) -> Array:
        return np.empty((len(values), 0))  # its columns are the vectoriser's

    def tokens(self, text: str, pairs: bool = False) -> list[str]:
        """Split tidy text. A number also counts as its shape: 0800 as ####."""
        found = [word for word in words(text) if word not in self.stop_words]
        shapes = [shape(word) for word in found if not word.isalpha()]
        more = [s for s in shapes if "#" in s and s not in self.stop_words]
        return found + more + [*map(" ".join, pairwise(found * pairs))]

    def vectoriser(self) -> TfidfVectorizer:
        how = {"min_df": 2, "max_features": MOST_WORDS, "sublinear_tf": True}
        terms = partial(self.tokens, pairs=self.prose > 0)
        return TfidfVectorizer(analyzer=terms, **how)

    def traits(self, cells: Series, values: Array, marked: Mask) -> Traits:
        counter = CountVectorizer(analyzer=self.tokens, binary=True, min_df=2)
        try:
            holds = counter.fit_transform(values)
        except ValueError:  # no two rows share a word
            return Traits(np.empty((len(values), 0)), [])
        found = counter.get_feature_names_out()
        return Traits(holds, [f"“{word}”" for word in found])


def _hashes(texts: list[str]) -> Array:
    return np.array([number_for(t) if t else np.nan for t in texts], float)


@cache
def _word() -> re.Pattern[str]:
    # Python's \w lacks the marks, such as vowel signs, and the joiners.
    signs = map(chr, range(0x300, 0x20000))
    marks = "".join(c for c in signs if unicodedata.category(c)[0] == "M")
    # Chinese and Japanese have no spaces, so each character is a word.
    letter = r"[^\W\u3040-\u9fff]"
    mark = rf"(?=[^\0-\u02ff])[{marks}\u200c\u200d]"  # the guard is quicker
    return re.compile(rf"[\u3040-\u9fff]|{letter}+(?:{mark}{letter}*)*+")


def words(text: str) -> list[str]:
    return _word().findall(text)


def shape(word: str) -> str:
    return re.sub(r"\d", "#", word)
