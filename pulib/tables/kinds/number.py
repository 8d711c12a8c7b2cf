"""Numbers, also as people type them: $1,426.77, 1.426,77 or (12)."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pulib.core.types import Array
from pulib.doubts import doubt
from pulib.extras import Series
from pulib.tables.cells import RawColumn, cell_text
from pulib.tables.kinds.base import Quantity

PLAIN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|inf(inity)?)")
# Digits in groups of three, or in India's lakhs: 1,234,567 or 12,34,567.
GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(([, '’]\d{3})+|(,\d\d)+,\d{3})(\.\d+)?"
)
CURRENCY_OR_PERCENT = re.compile(r" ?([$¢-¥₠-₿%]|usd|eur|gbp|chf) ?")
# An accountant's (12), a typographer's −12 and a mainframe's 12-.
NEGATIVE = re.compile(r"^\((.*)\)$|^−(.*)|(.+)-$")
SWAP_POINT_AND_COMMA = str.maketrans(".,", ",.")
ALL_NINES = re.compile(r"-?99+(\.9+)?")
HUGE = 1e30  # rasters mark missing data with a float's largest value


@dataclass(frozen=True)
class Number(Quantity):
    """Numbers. The values in `no_data`, such as -999, are read as blanks."""

    name = "number"
    plural = "numbers"
    details_help = 'A number takes its decimal mark, as in ("number", ",").'
    content_type = "numbers"
    notations = {".": "a decimal point", ",": "a decimal comma"}

    no_data: tuple[float, ...] = ()

    @classmethod
    def recognise(cls, column: RawColumn) -> float:
        # Leading zeros mark a code, such as a postcode.
        if column.content_type == "text" and any(
            text[0] == "0" and text[1:].isdigit() for text in column.texts
        ):
            return 0
        return super().recognise(column)

    def from_native(self, cells: Series) -> Array:
        return cells.to_numpy(float, na_value=np.nan)

    def from_texts(self, texts: list[str]) -> Array:
        if self.notation == ",":
            texts = [text.translate(SWAP_POINT_AND_COMMA) for text in texts]
        return np.array([_as_number(text) for text in texts], dtype=float)

    def conversion_note(self, column: RawColumn) -> str:
        if column.content_type != "text":
            return ""
        if all(PLAIN.fullmatch(text) for text in column.texts):
            return ""
        return super().conversion_note(column)

    def with_missing_markers(self, values: Array) -> Self:
        """Find a -999 or the like at either end, far from all the rest."""
        levels = np.unique(values[~np.isnan(values)])
        if len(levels) < 3:
            return replace(self, no_data=())
        markers = []
        for end, rest in (levels[0], levels[1:]), (levels[-1], levels[:-1]):
            if not ALL_NINES.fullmatch(cell_text(end)):
                continue
            is_far = np.min(abs(rest - end)) > np.ptp(rest)
            is_only_negative = end < 0 <= rest[0]
            is_minority = np.mean(values == end) < 0.5
            if (is_far or is_only_negative) and is_minority:
                markers.append(end)
        return replace(self, no_data=tuple(markers))

    def parse(self, column: RawColumn) -> Array:
        values = super().parse(column)
        missing = (abs(values) > HUGE) | np.isin(values, self.no_data)
        if missing.any():
            advice = (
                f"If such finite values are real, pass keep={[column.name]}."
            )
            doubt(
                "no-data",
                f"The column {column.name!r} has {missing.sum()} cells such "
                f"as {cell_text(values[missing][0])}, which stand for no "
                f"value. They count as blanks. {column.advice(advice)}",
            )
        return np.where(missing, np.nan, values)


def _as_number(text: str) -> float:
    """Read a normalised text that has a decimal point, or return NaN."""
    if PLAIN.fullmatch(text):
        return float(text)
    text = NEGATIVE.sub(r"-\1\2\3", CURRENCY_OR_PERCENT.sub("", text))
    if PLAIN.fullmatch(text) or GROUPED.fullmatch(text):
        return float(re.sub("[, '’]", "", text))
    return {"true": 1, "false": 0}.get(text, np.nan)
