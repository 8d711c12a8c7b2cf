"""Write and open Excel workbooks, in which each cell shows as it came."""

import datetime
import io
import json
import re
from collections.abc import Collection, Hashable
from numbers import Number
from typing import Any

import numpy as np

from pulib.doubts import doubt
from pulib.extras import DataFrame, tables_extra
from pulib.tables.cells import BLANKS, cell_text, normalise

Tab = list[list[Any]]  # the values of a worksheet, line by line

# Excel's own limits.
MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
MOST_DIGITS = 15
HIDDEN_CHUNK = 30_000  # characters of hidden data in a cell, within the limit
INSTRUCTION = "Choose yes or no in every row, or unsure if you cannot tell."
# The dates that Excel can hold: from 1900 on, in whole seconds, with no zone.
EXCEL_DATE = re.compile(
    r"(19|[2-9]\d)\d\d-\d\d-\d\d(?P<time> \d\d:\d\d:\d\d)?"
)
DECIMAL = re.compile(
    r"-?(0|[1-9]\d*)(\.(?P<decimals>\d+))?(?P<exponent>e[+-]\d+)?"
)
# What XML cannot hold, and what would be taken for its escape.
UNSAFE = re.compile(
    r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)"
)


class Uncomputed(str):
    """Stands for a formula whose value the file does not hold."""


UNCOMPUTED = Uncomputed("a formula with no saved value")


def as_workbook(
    frame: DataFrame,
    answer: Hashable,
    text_columns: Collection[Hashable],
    hidden: dict[str, Any] | None = None,
) -> bytes:
    """Return a workbook with a column to `answer` in, and any `hidden` data.

    Numbers typed as text are written as numbers, except in `text_columns`.
    """
    if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise ValueError(
            f"A workbook holds at most {MOST_ROWS:,} rows and "
            f"{MOST_COLUMNS:,} columns. Use to_csv."
        )
    book = tables_extra("openpyxl").Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "rows", "A2"
    for number, (name, cells) in enumerate(frame.items(), 1):
        is_text = name in text_columns
        _write_column(sheet, number, name, list(cells.array), is_text)
        if name == answer and len(frame):
            letter = sheet.cell(1, number).column_letter
            _offer_answers(sheet, letter, len(frame))
    if hidden is not None:
        _hide(book.create_sheet("design"), hidden)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _write_column(
    sheet: Any, number: int, name: Hashable, values: list[Any], is_text: bool
) -> None:
    heading = sheet.cell(1, number)
    heading.style = "Headline 4"
    _write_text(heading, str(name))
    texts = [cell_text(value) for value in values]
    holds_numbers = not is_text and all(
        DECIMAL.fullmatch(text) or normalise(text) in BLANKS for text in texts
    )
    for line, value in enumerate(values, 2):
        _write_cell(sheet.cell(line, number), value, holds_numbers)
    longest = max(map(len, [str(name), *texts]))
    sheet.column_dimensions[heading.column_letter].width = min(longest + 4, 60)
    if any(_excel_length(_escaped(text)) > MOST_CHARACTERS for text in texts):
        doubt(
            "cut-cells",
            f"The column {name!r} has cells of over {MOST_CHARACTERS:,} "
            "characters, which Excel cannot hold. They were cut, and end "
            "in “…”. to_csv writes them whole.",
        )


def _write_cell(cell: Any, value: Any, among_numbers: bool) -> None:
    """Write a number or a date as one, if Excel can hold all of it."""
    text = cell_text(value)
    decimal = date = None
    if among_numbers or isinstance(value, Number):
        decimal = DECIMAL.fullmatch(text)
    if isinstance(value, datetime.date):
        date = EXCEL_DATE.fullmatch(text)

    if isinstance(value, bool | np.bool_):
        cell.value = bool(value)
    elif decimal and _excel_holds(text):
        # We hand over the text, since openpyxl rounds a float to 16 digits.
        cell.value, cell.data_type = text, "n"
        n_decimals = len(decimal["decimals"] or "")
        if n_decimals < 10 and not decimal["exponent"]:
            cell.number_format = "0." + "0" * n_decimals if n_decimals else "0"
    elif date and date["time"]:
        cell.value = value
    elif date:
        cell.value = datetime.date.fromisoformat(text)
    elif text:
        _write_text(cell, text)


def _excel_holds(number: str) -> bool:
    """Say if a number is short, or else is exactly the text of a float."""
    if len(re.sub(r"\D", "", number).lstrip("0")) <= MOST_DIGITS:
        return True
    return "." in number and number == cell_text(float(number))


def _write_text(cell: Any, text: str) -> None:
    text = _escaped(text)
    if _excel_length(text) > MOST_CHARACTERS:
        kept = text.encode("utf-16-le")[: 2 * (MOST_CHARACTERS - 1)]
        text = kept.decode("utf-16-le", errors="ignore") + "…"
    cell.value = text
    cell.data_type = "s"  # never a formula
    cell.quotePrefix = not text[:1].isalpha()  # and still text when edited


def _escaped(text: str) -> str:
    return UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _excel_length(text: str) -> int:
    """Count as Excel does, in UTF-16 units: an emoji takes two."""
    return len(text.encode("utf-16-le")) // 2


def _offer_answers(sheet: Any, letter: str, n_rows: int) -> None:
    """Give a column a list of answers, and make the workbook open there."""
    rule = tables_extra("openpyxl.worksheet.datavalidation").DataValidation(
        "list", '"yes,no,unsure"', allow_blank=True, showInputMessage=True
    )
    rule.prompt, rule.sqref = INSTRUCTION, f"{letter}2:{letter}{n_rows + 1}"
    sheet.add_data_validation(rule)
    selected = sheet.sheet_view.selection[0]
    selected.activeCell = selected.sqref = f"{letter}2"


def _hide(sheet: Any, data: dict[str, Any]) -> None:
    """Store data as JSON, in a form that no spreadsheet will convert."""
    sheet.sheet_state = "hidden"
    text = json.dumps(data).replace("_", r"\u005f")  # it may start an escape
    for line, start in enumerate(range(0, len(text), HIDDEN_CHUNK), 1):
        # The bars keep spaces from being trimmed, and digits from being read.
        sheet.cell(line, 1, f"|{text[start : start + HIDDEN_CHUNK]}|")


def holds_hidden_data(tab: Tab) -> bool:
    """Say if a tab holds hidden data, whose first key is always "format"."""
    return bool(tab and tab[0]) and str(tab[0][0]).startswith('|{"format"')


def hidden_data(tab: Tab) -> dict[str, Any]:
    """Return the data that `as_workbook` hid on this tab."""
    text = "".join(line[0][1:-1] for line in tab if line[0] is not None)
    # A spreadsheet may have decoded an escape to a control character.
    return json.loads(text, strict=False)


def read_tabs(content: bytes) -> dict[str, Tab]:
    """Return the values of each tab of a workbook, by the tab's name."""
    load = tables_extra("openpyxl").load_workbook
    with_values = load(io.BytesIO(content), data_only=True)
    with_formulas = load(io.BytesIO(content))
    tabs = {}
    for sheet in with_values.worksheets:
        lines = zip(sheet.rows, with_formulas[sheet.title].rows, strict=True)
        tabs[sheet.title] = [
            list(map(_value, computed, typed)) for computed, typed in lines
        ]
    return tabs


def _value(computed: Any, typed: Any) -> Any:
    """Return a cell's value, given the cell as computed and as typed."""
    # A formula that gives an empty text has no value either, but has a type.
    if computed.value is None and computed.data_type == "n":
        return UNCOMPUTED if typed.data_type == "f" else None
    return computed.value
