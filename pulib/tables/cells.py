"""A column's cells as they came, and as text.

The keys on users' sheets are hashes of `cell_text` and `normalise`, and
depend on `BLANKS`. So what those three do to a given cell must never change.
"""

import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulib.core.types import Array
from pulib.extras import Series, pd

MOST_CHARACTERS = 10_000_000  # in a cell; a longer one would exhaust memory
# The normalised texts that mean a missing value, a yes and a no.
BLANKS = {"", "-", "--", "?", "#n/a", "n/a", "na", "nan", "none", "null"}
YES = {"1", "1.0", "yes", "y", "true", "t"}
NO = {"0", "0.0", "no", "n", "false", "f"}
# From the answers of pandas.api.types.infer_dtype to our content types.
CONTENT_TYPES = {
    "floating": "numbers",
    "integer": "numbers",
    "mixed-integer-float": "numbers",
    "decimal": "numbers",
    "boolean": "numbers",
    "date": "dates",
    "datetime": "dates",
    "datetime64": "dates",
    "timedelta": "durations",
    "timedelta64": "durations",
}


@dataclass(frozen=True)
class RawColumn:
    """One column of the user's table, before it is parsed.

    `has_options` says whether the function that the user called takes the
    arguments ``kinds`` and ``keep``, so that a warning may suggest them.
    """

    name: Hashable
    cells: Series
    has_options: bool = True

    @cached_property
    def content_type(self) -> str:
        """What the cells are as Python objects, whatever they may mean.

        That is "numbers", "dates", "durations", "lists", "text" or "blanks".
        """
        filled = self.cells.dropna()
        if filled.empty:
            return "blanks"
        inferred = pd.api.types.infer_dtype(filled)
        if inferred in CONTENT_TYPES:
            return CONTENT_TYPES[inferred]
        if isinstance(filled.iloc[0], list | np.ndarray):
            return "lists"
        return "text"

    @property
    def has_categorical_dtype(self) -> bool:
        return str(self.cells.dtype).startswith(("category", "dictionary"))

    @cached_property
    def factorised(self) -> tuple[Array, list[str]]:
        """A code for each cell, and the normalised text of each code.

        A kind parses each text once, and spreads the results by the codes.
        A missing cell has the code -1, so the last text is an empty one.
        """
        try:
            codes, values = pd.factorize(self.cells)
        except (TypeError, NotImplementedError):  # lists cannot be hashed
            as_text = self.cells.astype(object).map(cell_text)
            codes, values = pd.factorize(as_text)
        texts = [cell_text(value) for value in values]
        if max(map(len, texts), default=0) > MOST_CHARACTERS:
            advice = f", or pass ignore={[self.name]}"
            raise ValueError(
                f"The column {self.name!r} has a cell of over "
                f"{MOST_CHARACTERS:,} characters, which is the limit. Cut it"
                f"{advice if self.has_options else ''}."
            )
        return codes, [normalise(text) for text in texts] + [""]

    @cached_property
    def texts(self) -> list[str]:
        """The distinct normalised texts, without those that mean a blank."""
        _, texts = self.factorised
        return [text for text in dict.fromkeys(texts) if text not in BLANKS]

    def kinds_argument(self, name: str, *details: object) -> str:
        """Return the argument that would give this column a kind."""
        kind = (name, *details) if details else name
        return f"kinds={ {self.name: kind} }"

    def advice(self, by_options: str) -> str:
        """Return advice that names an option, if the user has the options."""
        if self.has_options:
            return by_options
        return (
            "To decide how it is read, convert the column yourself, as with "
            "pandas.to_numeric or to_datetime."
        )


def normalise(value: object) -> str:
    """Return text in lower case and one Unicode form, with no outer spaces."""
    text = unicodedata.normalize("NFKC", str(value))
    return text.lstrip("\ufeff").strip().casefold()


def cell_text(value: object) -> str:
    """Return a cell's whole text, with every digit. A blank's is empty."""
    if isinstance(value, str):
        return value
    if (
        isinstance(value, float | np.floating)
        and 1e-6 < abs(float(value)) < 1e21  # else an exponent is clearer
    ):
        return np.format_float_positional(value, trim="-")
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    # For a list, isna returns an array, which is not True.
    if value is np.ma.masked or pd.isna(value) is True:
        return ""
    return str(value).removesuffix(" 00:00:00").removesuffix(".0")


def abbreviate(value: object, limit: int = 60) -> str:
    """Return a cell for a sentence: on one line, and marked if it is cut."""
    text = " ".join(cell_text(value).split()) or "blank"
    return text if len(text) <= limit else text[: limit - 1] + "…"
