"""Numbers, also as people type them: $1,426.77, 1.426,77 or (12)."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pulib.core.types import Array
from pulib.doubts import doubt
from pulib.extras import Series
from pulib.tables.cells import RawColumn, shown
from pulib.tables.parsing import Quantity

PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|inf(inity)?)")
# In thousands, or in India's lakhs.
GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(([, '’]\d{3})+|(,\d\d)+,\d{3})(\.\d+)?"
)
UNIT = re.compile(r" ?([$¢-¥₠-₿%]|usd|eur|gbp|chf) ?")
MINUS = re.compile(r"^\((.*)\)$|^−(.*)|(.+)-$")  # also an accountant's
SWAPPED = str.maketrans(".,", ",.")
NINES = re.compile(r"-?99+(\.9+)?")
HUGE = 1e30  # rasters mark missing data with a float's largest value


@dataclass(frozen=True)
class Number(Quantity):
    """A number takes its decimal mark, as in ("number", ",")."""

    name, plural = "number", "numbers"
    notations = {".": "a decimal point", ",": "a decimal comma"}
    no_data: tuple[float, ...] = ()

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        texts = column.texts if column.holds == "text" else []
        # Leading zeros mark a code, such as a postcode.
        coded = any(t[0] == "0" and t[1:].isdigit() for t in texts)
        return 0 if coded else super().recognise(column)

    def from_typed(self, cells: Series) -> Array:
        return cells.to_numpy(float, na_value=np.nan)

    def from_texts(self, texts: list[str]) -> Array:
        if self.notation == ",":
            texts = [text.translate(SWAPPED) for text in texts]
        return np.array([*map(_number, texts)], dtype=float)

    def note(self, column: RawColumn) -> str:
        typed = super().note(column)
        return typed and typed * (not all(map(PLAIN.fullmatch, column.texts)))

    def cleaned(self, values: Array) -> Self:
        """Find a rare -999 or the like, which lies far from all the rest."""
        levels, marks = np.unique(values[~np.isnan(values)]), []
        for end, rest in (levels[:1], levels[1:]), (levels[-1:], levels[:-1]):
            if len(rest) > 1 and NINES.fullmatch(shown(end[0])):
                far = min(abs(rest - end)) > np.ptp(rest) or end < 0 <= rest[0]
                marks += [*end] if far and np.mean(values == end) < 0.5 else []
        return replace(self, no_data=tuple(marks))

    def parse(self, column: RawColumn) -> Array:
        values = super().parse(column)
        if (odd := (abs(values) > HUGE) | np.isin(values, self.no_data)).any():
            doubt(
                "no-data",
                f"The column {column.name!r} has {odd.sum()} cells such as "
                f"{shown(values[odd][0])}, which stand for no value. They "
                "count as blanks. If such finite values are real, pass "
                f"keep={[column.name]}.",
            )
        return np.where(odd, np.nan, values)


def _number(text: str) -> float:
    if PLAIN.fullmatch(text):
        return float(text)
    text = MINUS.sub(r"-\1\2\3", UNIT.sub("", text))
    if PLAIN.fullmatch(text) or GROUPED.fullmatch(text):
        return float(re.sub("[, '’]", "", text))
    return {"true": 1, "false": 0}.get(text, np.nan)
