"""Write a sheet as a CSV file in which no cell can run as a formula."""

import csv
import io
import re
from collections.abc import Hashable
from numbers import Number

from pulib.doubts import doubt
from pulib.extras import DataFrame, pd
from pulib.tables.cells import shown

# Where a cell may start, by any separator, and would then run as a formula.
FORMULA = r'(?<![^;\r\n])(?=[^\S\r\n]*+"?[-=+@＝＋－＠])|^(?=[\t\r])'
NEGATIVE = re.compile(r"-[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)
DIGIT_CODE = re.compile(r"0\d+|\d{16,}")


def as_csv(frame: DataFrame) -> bytes:
    """Return the file's bytes. Excel needs their byte-order mark."""
    _doubt_digit_codes(frame)
    rows = [[*map(_inert, row)] for row in frame.astype(object).to_numpy()]
    safe = pd.DataFrame(rows, columns=[*map(_inert, frame)], dtype=object)
    text = safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    return text.encode("utf-8-sig", errors="replace")


def is_unanswered(content: bytes, frame: DataFrame, answer: Hashable) -> bool:
    """Say if a CSV file has exactly the frame's columns, and no answers.

    A CSV file has no place for a checksum, so this is how we know our own.
    """
    if not content:
        return True
    headings = [str(_inert(name)) for name in frame]
    how = {"header": None, "dtype": str, "keep_default_na": False}
    try:
        cells = pd.read_csv(io.BytesIO(content), **how)
    except ValueError:  # not UTF-8, or some line has cells of its own
        return False
    answers = cells.iloc[1:, frame.columns.get_loc(answer) :].iloc[:, :1]
    return cells.iloc[0].tolist() == headings and answers.eq("").all(axis=None)


def _inert(value: object) -> object:
    """Put an apostrophe before whatever could start a formula."""
    if isinstance(value, Number) or pd.isna(value) is True:
        return value
    text = shown(value) if hasattr(value, "ndim") else str(value)
    return text if NEGATIVE.fullmatch(text) else re.sub(FORMULA, "'", text)


def _doubt_digit_codes(frame: DataFrame) -> None:
    codes = [
        name
        for name, cells in frame.items()
        if any(map(DIGIT_CODE.fullmatch, map(shown, cells)))
    ]
    if codes:
        doubt(
            "digit-codes",
            f"The columns {codes} hold codes of digits. The file has them "
            "whole, but a spreadsheet that opens a CSV drops leading zeros, "
            "and all but 15 digits. For a spreadsheet, use to_excel.",
        )
