"""A column's cells as they came, and as text."""

import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulib.core.types import Array
from pulib.extras import Series, pd

MOST_CHARACTERS = 10_000_000  # in a cell
BLANKS = {"", "-", "--", "?", "#n/a", "n/a", "na", "nan", "none", "null"}
YES = {"1", "1.0", "yes", "y", "true", "t"}
NO = {"0", "0.0", "no", "n", "false", "f"}
# As pandas.api.types.infer_dtype names them.
TYPES = {
    "numbers": "floating integer mixed-integer-float decimal boolean",
    "dates": "date datetime datetime64",
    "durations": "timedelta timedelta64",
}


@dataclass(frozen=True)
class RawColumn:
    name: Hashable
    cells: Series

    @cached_property
    def holds(self) -> str:
        """By the cells' types: one of `TYPES`, "blanks", "lists" or "text"."""
        if (known := self.cells.dropna()).empty:
            return "blanks"
        found = pd.api.types.infer_dtype(known)
        named = (k for k, types in TYPES.items() if found in types.split())
        nested = isinstance(known.iloc[0], list | np.ndarray)
        return next(named, "lists" if nested else "text")

    @cached_property
    def distinct(self) -> tuple[Array, list[str]]:
        """Each cell's place in a list of tidy texts, whose last is blank."""
        try:
            place, values = pd.factorize(self.cells)
        except (TypeError, NotImplementedError):  # lists and the like
            place, values = pd.factorize(self.cells.astype(object).map(shown))
        texts = [v if isinstance(v, str) else shown(v) for v in values]
        if max(map(len, texts), default=0) > MOST_CHARACTERS:
            raise ValueError(
                f"The column {self.name!r} has a cell of over "
                f"{MOST_CHARACTERS:,} characters, which is the limit. Cut it, "
                f"or pass ignore={[self.name]}."
            )
        return place, [*map(tidy, texts), ""]

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts, but for those that mean a blank."""
        return [t for t in dict.fromkeys(self.distinct[1]) if t not in BLANKS]

    def line(self, *kind: object) -> str:
        """Return the argument that would give this column a kind."""
        return f"kinds={ {self.name: kind if kind[1:] else kind[0]} }"


def tidy(value: object) -> str:
    """Return text in one letter case, with no outer spaces."""
    text = unicodedata.normalize("NFKC", str(value))
    return text.lstrip("\ufeff").strip().casefold()


def shown(value: object) -> str:
    """Return a cell's whole text, with every digit; a blank's is empty."""
    if isinstance(value, str):
        return value
    if (
        isinstance(value, float | np.floating)
        and 1e-6 < abs(float(value)) < 1e21
    ):
        return np.format_float_positional(value, trim="-")
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    if value is np.ma.masked or pd.isna(value) is True:
        return ""
    return str(value).removesuffix(" 00:00:00").removesuffix(".0")


def quoted(value: object, most: int = 60) -> str:
    """Return a cell for a sentence: on one line, and marked if it is cut."""
    text = " ".join(shown(value).split()) or "blank"
    return text if len(text) <= most else text[: most - 1] + "…"
