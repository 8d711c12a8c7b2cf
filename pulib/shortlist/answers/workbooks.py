"""Excel workbooks, in which each cell shows as it came."""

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
from pulib.tables.cells import BLANKS, shown, tidy

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
INSTRUCTION = "Choose yes or no in every row, or unsure if you cannot tell."
DAY_AND_TIME = r"(19|[2-9]\d)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d)?"
DECIMAL = re.compile(r"-?(?:0|[1-9]\d*)(?:\.(\d+))?(e[+-]\d+)?")
# What XML cannot hold, and what would be taken for its escape.
UNSAFE = r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)"
# Stands for a formula whose value the file does not hold.
UNCOMPUTED = "a formula with no saved value"
Tab = list[list[Any]]  # the values of a worksheet, row by row


def as_workbook(
    frame: DataFrame,
    answer: Hashable,
    texts: Collection[Hashable],
    hidden: dict[str, Any] | None = None,
) -> bytes:
    """Return a workbook with a column to `answer` in, and any `hidden` data.

    Numbers typed as text go as numbers, but not in the columns of `texts`.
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
        _put_column(sheet, number, name, [*cells.array], name in texts)
        if name == answer and len(frame):
            _ask(sheet, sheet.cell(1, number).column_letter, len(frame))
    if hidden is not None:
        _hide(book.create_sheet("design"), hidden)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _put_column(
    sheet: Any, number: int, name: Hashable, values: list[Any], is_text: bool
) -> None:
    header, typed = sheet.cell(1, number), [*map(shown, values)]
    header.style = "Headline 4"
    _put_text(header, str(name))
    numbers = not is_text and all(
        DECIMAL.fullmatch(text) or tidy(text) in BLANKS for text in typed
    )
    for row, value in enumerate(values, 2):
        _put(sheet.cell(row, number), value, numbers)
    longest = max(map(len, [str(name), *typed]))
    sheet.column_dimensions[header.column_letter].width = min(longest + 4, 60)
    if any(_excel_length(_escaped(text)) > MOST_CHARACTERS for text in typed):
        doubt(
            "cut-cells",
            f"The column {name!r} has cells of over {MOST_CHARACTERS:,} "
            "characters, which Excel cannot hold. They were cut, and end "
            "in “…”. to_csv writes them whole.",
        )


def _put(cell: Any, value: Any, numbers: bool) -> None:
    """Write a number or a date as one, if Excel holds all of it."""
    text = shown(value)
    numeric = numbers or isinstance(value, Number)
    if isinstance(value, bool | np.bool_):
        cell.value = bool(value)
    elif numeric and (decimal := DECIMAL.fullmatch(text)) and _fits(text):
        # As text, since openpyxl would round a float to 16 digits.
        cell.value, cell.data_type = text, "n"
        if len(places := decimal[1] or "") < 10 and not decimal[2]:
            cell.number_format = f"0.{'0' * len(places)}".rstrip(".")
    elif isinstance(value, datetime.date) and re.fullmatch(DAY_AND_TIME, text):
        cell.value = value if text[10:] else datetime.date.fromisoformat(text)
    elif text:
        _put_text(cell, text)


def _fits(number: str) -> bool:
    short = len(re.sub(r"\D", "", number).lstrip("0")) <= 15
    return short or "." in number and number == shown(float(number))


def _put_text(cell: Any, text: str) -> None:
    text = _escaped(text)
    if _excel_length(text) > MOST_CHARACTERS:
        kept = text.encode("utf-16-le")[: 2 * (MOST_CHARACTERS - 1)]
        text = kept.decode("utf-16-le", errors="ignore") + "…"
    cell.value = text
    cell.data_type, cell.quotePrefix = "s", not text[:1].isalpha()


def _escaped(text: str) -> str:
    return re.sub(UNSAFE, lambda found: f"_x{ord(found[0]):04X}_", text)


def _excel_length(text: str) -> int:
    """Count as Excel does, in UTF-16 units: an emoji takes two."""
    return len(text.encode("utf-16-le")) // 2


def _ask(sheet: Any, letter: str, n_rows: int) -> None:
    """Offer the answers. The workbook opens there, and shows what to do."""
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
    for row, start in enumerate(range(0, len(text), 30_000), 1):
        # The bars keep spaces from being trimmed, and digits from being read.
        sheet.cell(row, 1, f"|{text[start : start + 30_000]}|")


def holds_hidden_data(tab: Tab) -> bool:
    return bool(tab and tab[0]) and str(tab[0][0]).startswith('|{"format"')


def hidden_data(tab: Tab) -> dict[str, Any]:
    """Return the data that `as_workbook` hid on this tab."""
    text = "".join(row[0][1:-1] for row in tab if row[0] is not None)
    # A spreadsheet may have decoded an escape to a control character.
    return json.loads(text, strict=False)


def read_tabs(content: bytes) -> dict[str, Tab]:
    """Return the values of each tab of a workbook, by the tab's name."""
    load = tables_extra("openpyxl").load_workbook
    with_values = load(io.BytesIO(content), data_only=True)
    with_formulas = load(io.BytesIO(content))
    tabs = {}
    for sheet in with_values.worksheets:
        rows = zip(sheet.rows, with_formulas[sheet.title].rows, strict=True)
        tabs[sheet.title] = [[*map(_value, *pair)] for pair in rows]
    return tabs


def _value(computed: Any, typed: Any) -> Any:
    """Return a cell's value, given the cell as computed and as typed."""
    # A formula that gives an empty text has no value either, but has a type.
    if computed.value is None and computed.data_type == "n":
        return UNCOMPUTED if typed.data_type == "f" else None
    return computed.value
