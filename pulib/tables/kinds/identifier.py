"""IDs: cells that name their rows, and say nothing else.

A table's ID gives its rows the keys that users' sheets hold. So a change in
which columns are taken for IDs can change those keys.
"""

import re
from collections import Counter
from collections.abc import Hashable
from typing import Literal

import numpy as np

from pulib.core.types import Array
from pulib.tables.cells import RawColumn, normalise
from pulib.tables.kinds.base import MOST_LEVELS, Kind
from pulib.tables.kinds.number import Number
from pulib.tables.kinds.words import Text, split_words

Certainty = Literal["sure", "likely", "repeats", "possible"]

NEARLY_ALL = 0.98  # of the rows; real IDs have a few slips
MOST_REPEATS = 20  # rows for each value, on average, in a column named ID
LONGEST_ID = 100  # characters
ID_NAME = re.compile(r"(\b|_)(id|uuid|guid)$|^id(\b|_)|^unnamed: 0$|^index$")
NUMBER_NAME = re.compile(r"(\b|_)(no\.?|nr|num|number|ref|key)$")
DIGITS_OR_HEX = re.compile(r"\b(\w*\d\w*|[a-f]+)\b")


class Id(Kind):
    """The kind that a user gives to an ID. Its cells are never parsed."""

    name = "id"
    plural = "IDs"


def id_certainty(
    column: RawColumn, kind: Kind, values: Array
) -> Certainty | None:
    """Say how sure it is that whole numbers, or texts, only name their rows.

    Returns
    -------
    "sure" or "likely"
        Nearly every row has a value of its own, and the column's name or
        the values' form suggests an ID.
    "repeats"
        The column is named as an ID, but rows share values.
    "possible"
        The values are distinct whole numbers of one length, as those of a
        fine measurement may also be.
    None
        It is no ID.
    """
    is_whole = isinstance(kind, Number) and not np.any(values % 1 > 0)
    if not (is_whole or isinstance(kind, Text)):
        return None
    n_filled = np.isfinite(kind.codes(values)).sum()
    if column.content_type == "numbers":
        n_distinct = column.cells.nunique()
    else:
        n_distinct = len(column.texts)
    if n_distinct <= MOST_LEVELS:
        return None

    is_distinct = n_distinct >= NEARLY_ALL * n_filled
    if is_named_id(column.name):
        if is_distinct:
            return "sure"
        return "repeats" if n_distinct >= n_filled / MOST_REPEATS else None
    if not is_distinct:
        return None
    is_named_number = bool(NUMBER_NAME.search(_spaced(column.name)))
    if not is_whole:
        texts = column.texts[:1000]
        if not _are_codes(texts):
            return None
        has_one_length = len({len(text) for text in texts}) == 1
        return "sure" if is_named_number or has_one_length else "likely"

    # Measurements would come in no order, with gaps, and of several lengths.
    numbers = values[np.isfinite(values)]
    has_few_gaps = np.ptp(numbers) < 2 * n_filled
    is_sorted = np.ptp(np.sign(np.diff(numbers))) == 0
    is_a_counter = has_few_gaps or is_sorted
    has_one_length = len(f"{numbers.min():.0f}") == len(f"{numbers.max():.0f}")
    if is_named_number and (is_a_counter or has_one_length):
        return "sure"
    if is_named_number or is_a_counter:
        return "likely"
    if has_one_length and n_distinct == n_filled and n_filled > 100:
        return "possible"
    return None


def is_named_id(name: Hashable) -> bool:
    """Say if a column has a name such as CustomerID or row_id."""
    return bool(ID_NAME.search(_spaced(name)))


def _spaced(name: Hashable) -> str:
    """Turn a name such as CustomerID into "customer id"."""
    return normalise(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))


def _are_codes(texts: list[str]) -> bool:
    """Say if short texts have one pattern, and most a word of their own."""
    if max(map(len, texts)) > LONGEST_ID:
        return False
    patterns = Counter(DIGITS_OR_HEX.sub("#", text) for text in texts)
    have_one_pattern = max(patterns.values()) > NEARLY_ALL * len(texts)
    counts = Counter(word for text in texts for word in split_words(text))
    has_own_word = [
        any(counts[word] == 1 for word in split_words(text)) for text in texts
    ]
    return bool(have_one_pattern and np.mean(has_own_word) > 0.5)
