"""Read the sheets that come back: workbooks, folders of them, and frames.

This module finds the lines of a sheet, and what each says. Which row of the
table a line is about is settled in `matching`.
"""

import io
import os
import re
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pulib.core.types import Array, Table
from pulib.doubts import doubt
from pulib.extras import DataFrame, Series, pd, tables_extra
from pulib.shortlist.sheets import files, workbooks
from pulib.shortlist.sheets.keys import KEY, key_in, plain_text
from pulib.shortlist.sheets.workbooks import Tab
from pulib.tables import frames
from pulib.tables.cells import (
    BLANKS,
    NO,
    YES,
    abbreviate,
    cell_text,
    normalise,
)

# An answer is held as a float: 1, 0, UNSURE, or NaN for a blank.
UNSURE = 0.5
UNREADABLE = np.inf  # a cell that holds none of the words below
ANSWERS = (
    dict.fromkeys(BLANKS, np.nan)
    | dict.fromkeys(YES | {"positive", "pos", "include", "included"}, 1.0)
    | dict.fromkeys(NO | {"negative", "neg", "-1", "exclude", "excluded"}, 0.0)
    | dict.fromkeys(["unsure", "not sure", "unknown", "maybe", "?"], UNSURE)
    | dict.fromkeys(["don't know", "don’t know"], UNSURE)
)
IDLE_ENDING = re.compile(r"(?<=\d)[.,]0+$|(?<=\w)[.!]$")  # as in 1.0 or "yes."

TEXT_FILES = (".csv", ".tsv", ".txt")
READABLE_FILES = (".xlsx", ".xlsm", *TEXT_FILES)
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
# The heading of the answers, as a cell in a line of a text file.
ANSWER_HEADING = re.compile(
    r'(^|[,;\t])[" ]*(pulib )*answer[" ]*($|[,;\t])',
    re.IGNORECASE | re.MULTILINE,
)
LIST_HEADINGS = {"rank", "score", "reasons"}  # which every release's lists had
MOST_NAMED = 10  # faults or rows, in one message


def answer_in(cell: object) -> float:
    """Return 1, 0, UNSURE, NaN for a blank, or UNREADABLE."""
    word = IDLE_ENDING.sub("", normalise(cell_text(cell)))
    return ANSWERS.get(word, UNREADABLE)


def answers_in(cells: Iterable[object]) -> Array:
    return np.array([answer_in(cell) for cell in cells], dtype=float)


def unreadable_fault(where: str, cell: object) -> str:
    """Return the sentences for a cell that holds no answer that we know."""
    if isinstance(cell, workbooks.Uncomputed):
        return (
            f"{where} has {cell}. Open the file in a spreadsheet and save "
            "it, or type the answer."
        )
    return (
        f"{where} has {abbreviate(cell, 40)!r}. Write yes, no or unsure, or "
        "leave it blank."
    )


def raise_faults(faults: list[str]) -> None:
    """Raise one error that names the faults, if there are any."""
    if faults:
        n_more = len(faults) - MOST_NAMED
        message = " ".join(faults[:MOST_NAMED])
        if n_more > 0:
            message += f" There are {n_more:,} more such faults."
        raise ValueError(f"The answers were not taken. {message}")


@dataclass(frozen=True)
class FilledSheet:
    """The lines of one tab, or of a frame.

    Attributes
    ----------
    cells : DataFrame
        The lines, indexed by their numbers in the spreadsheet.
    name : str
        Where they came from, for messages.
    path : Path or None
        Their file, if they have one.
    """

    cells: DataFrame
    name: str
    path: Path | None = None

    @classmethod
    def of_frame(cls, given: Table, name: str = "the frame") -> "FilledSheet":
        cells = frames.as_table(given)
        if frames.has_index(cells):
            cells = frames.index_as_columns(cells)
        return cls(cells.set_axis(cells.index + frames.FIRST_ROW), name)

    def __len__(self) -> int:
        return len(self.cells)

    def where(self, line: int) -> str:
        """Name a line, at the start of a sentence."""
        return f"Row {self.cells.index[line]} of {self.name}"

    def has_column(self, heading: Hashable) -> bool:
        return plain_text(heading) in self._column_numbers

    def column(self, heading: Hashable) -> Series:
        """Return the column with this heading, however it is now spelled."""
        numbers = self._column_numbers[plain_text(heading)]
        exact = [j for j in numbers if self.cells.columns[j] == str(heading)]
        return self.cells.iloc[:, exact[0] if exact else numbers[0]]

    def own_heading(self, name: str, default: Hashable) -> Hashable:
        """Return the heading that we gave one of our columns on this sheet.

        The `default` is the one that we would give it now, which differs if
        the table has since gained or lost a column of that `name`. Ours stand
        to the left of the keys, and the table's own to the right.
        """
        for heading in reversed(self.cells.columns[: self._key_column]):
            if _is_our_heading(name, heading):
                return heading
        return default

    def answer_cells(self, heading: Hashable) -> Series:
        """Return the column of answers, of which there must be just one."""
        n_columns = len(self._column_numbers.get(plain_text(heading), []))
        if n_columns > 1:
            raise ValueError(
                f"There are {n_columns} columns {heading!r} in {self.name}. "
                "Keep only one."
            )
        if n_columns == 0:
            raise ValueError(
                f"There is no column {heading!r} in {self.name}. "
                + frames.why_missing(self.cells, heading)
            )
        return self.column(heading)

    @cached_property
    def keys(self) -> list[str]:
        """Each line's key, or an empty text."""
        return [key_in(cell) for cell in self.cells.iloc[:, self._key_column]]

    @cached_property
    def _key_column(self) -> int:
        """The number of the first column with keys, or 0 if none has any."""
        for j, (_, cells) in enumerate(self.cells.items()):
            if any(map(key_in, cells)):
                return j
        return 0

    @cached_property
    def _column_numbers(self) -> dict[str, list[int]]:
        """The numbers of the columns under each heading, as plain text."""
        numbers: dict[str, list[int]] = {}
        for j, heading in enumerate(self.cells.columns):
            numbers.setdefault(plain_text(heading), []).append(j)
        return numbers


@dataclass(frozen=True)
class OpenedFile:
    """A workbook or a CSV file, as it was read.

    Attributes
    ----------
    name, path
        What messages call it, and its path if it has one.
    tabs : dict
        The values of each tab, except that of the design.
    design : dict or None
        The hidden data, if it is an audit's workbook.
    must_have_answers : bool
        True if the user named this very file, and not just its folder.
    """

    name: str
    path: Path | None
    tabs: dict[str, Tab]
    design: dict[str, Any] | None
    must_have_answers: bool

    def sheets(
        self, answer: Hashable, row_names: Collection[Hashable]
    ) -> list[FilledSheet]:
        """Return the tabs that hold answers to rows.

        Those have keys, or a column `answer` beside one of `row_names`.
        """
        sheets = []
        for title, tab in self.tabs.items():
            name = self.name
            if len(self.tabs) > 1:
                name += f" (tab {title!r})"
            cells = _lines_of_tab(tab, name, answer, row_names)
            if cells is not None:
                sheets.append(FilledSheet(cells, name, self.path))
        if self.must_have_answers and not sheets:
            raise ValueError(
                f"{self.name} holds no sheet of answers. One needs the column "
                f"{answer!r}, and the column of keys that it was written with."
            )
        return sheets


def is_path(item: object) -> bool:
    """Tell a file or a folder from a column's name or an answer."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike | io.IOBase)
    if item.lower().endswith(READABLE_FILES + OTHER_SPREADSHEETS):
        return True
    is_an_answer = answer_in(item) != UNREADABLE
    return not is_an_answer and os.path.isdir(os.path.expanduser(item))


def open_files(given: Any) -> list[OpenedFile]:
    """Open a file, or each sheet in a folder, but not those in its folders."""
    if not isinstance(given, str | os.PathLike):
        given.seek(0)
        return [_open("the workbook", None, given.read(), is_named=True)]
    path = Path(given).expanduser()
    if not path.exists() and not is_path(path.name):
        return []  # a folder that write_round has yet to make
    is_named = not path.is_dir()
    opened = []
    for file in [path] if is_named else sorted(path.iterdir()):
        if files.is_lock_file(file):
            doubt(
                "unread-file",
                f"{file.name} is a lock file, so a workbook is open in a "
                "spreadsheet. Answers that are not saved yet were not read.",
            )
        elif is_named or _may_hold_answers(file):
            opened.append(_open(str(file), file, file.read_bytes(), is_named))
    return opened


def _may_hold_answers(file: Path) -> bool:
    """Say if a file in a folder is worth opening."""
    suffix = file.suffix.lower()
    if file.name.startswith(".") or not file.is_file():
        return False
    if suffix in OTHER_SPREADSHEETS:
        doubt(
            "unread-file",
            f"{file.name} was not read. If it holds answers, save it as an "
            ".xlsx workbook.",
        )
    if suffix in TEXT_FILES:  # it may as well be the user's table, or notes
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            start = opened.read(2**20).replace("\0", "").lower()
        return bool(KEY.search(start) or ANSWER_HEADING.search(start))
    return suffix in READABLE_FILES


def _open(
    name: str, path: Path | None, content: bytes, is_named: bool
) -> OpenedFile:
    tables_extra("openpyxl")  # so that its absence is not blamed on the file
    try:
        if name.lower().endswith(TEXT_FILES):
            tabs = {"": _read_csv(content)}
        else:
            tabs = workbooks.read_tabs(content)
    except Exception as error:  # the readers raise errors of many kinds
        raise ValueError(
            f"{name} cannot be read ({error}). It may be damaged, or still "
            "being copied. Save it again as an .xlsx workbook with no "
            "password, or move it away."
        ) from error
    design = None
    for title in list(tabs):
        if workbooks.holds_hidden_data(tabs[title]):
            try:
                design = workbooks.hidden_data(tabs.pop(title))
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"In {name}, the hidden sheet with the audit's design "
                    "was changed. Copy the answers into the workbook as it "
                    "was first written."
                ) from error
    return OpenedFile(name, path, tabs, design, must_have_answers=is_named)


def _read_csv(content: bytes) -> Tab:
    """Read a text file with any separator. Lines of a title become blanks."""
    decoded = content.decode("utf-8-sig", errors="replace")
    text = io.StringIO(decoded, newline=None).read()  # one kind of line end
    # Pandas guesses the separator from the first line, so we skip any title.
    heading = ANSWER_HEADING.search(text)
    n_title_lines = text.count("\n", 0, heading.start()) if heading else 0
    cells = pd.read_csv(
        io.StringIO(text.split("\n", n_title_lines)[-1]),
        sep=None,
        engine="python",
        header=None,
        dtype=str,
        keep_default_na=False,
        skip_blank_lines=False,
    )
    blank_line = [None] * cells.shape[1]
    return [blank_line] * n_title_lines + cells.to_numpy().tolist()


def _lines_of_tab(
    tab: Tab, name: str, answer: Hashable, row_names: Collection[Hashable]
) -> "DataFrame | None":
    """Return a tab's lines under its headings, or None for any other tab."""
    has_key = [any(map(key_in, line)) for line in tab]
    top = _heading_line(tab, has_key, name, answer, row_names)
    if top is None:
        return None
    # Above the headings there may be a title, or lines that a sort put there.
    kept = [i for i in range(len(tab)) if i > top or has_key[i]]
    cells = pd.DataFrame(
        [tab[i] for i in kept],
        index=[i + 1 for i in kept],
        columns=[cell_text(heading) for heading in tab[top]],
        dtype=object,
    )
    if not any(has_key) and _is_tally(cells, answer, row_names):
        return None
    return cells


def _heading_line(
    tab: Tab,
    has_key: list[bool],
    name: str,
    answer: Hashable,
    row_names: Collection[Hashable],
) -> int | None:
    """Find the line with the headings. A list that lacks one is an error."""
    naming_headings = {plain_text(heading) for heading in row_names}
    is_our_sheet = any(has_key)
    for number, line in enumerate(tab):
        if has_key[number]:
            continue
        headings = {plain_text(cell) for cell in line}
        has_answer = plain_text(answer) in headings
        if has_answer and headings & naming_headings:
            return number
        # Our headings may have another prefix than the table gives them now.
        if any(has_key) and all(
            any(_is_our_heading(ours, cell) for cell in line)
            for ours in ("answer", "key")
        ):
            return number
        if not has_answer and headings >= LIST_HEADINGS:
            is_our_sheet = True  # a list, though it may be older than keys
    if is_our_sheet:
        raise ValueError(
            f"{name} lists rows to check, but has no column {answer!r} "
            "beside its keys. If a heading was changed, change it back."
        )
    return None


def _is_our_heading(name: str, cell: object) -> bool:
    """Say if a cell is a heading such as "answer" or "pulib answer"."""
    return bool(re.fullmatch(f"(pulib)*{name}", plain_text(cell)))


def _is_tally(
    cells: DataFrame, answer: Hashable, row_names: Collection[Hashable]
) -> bool:
    """Say if a tab has each kind of answer once, followed by its count.

    A pivot table heads its counts by the column that it counted, such as the
    ID. Its counts would then be taken for the IDs of answered rows.
    """
    headings = [plain_text(heading) for heading in cells.columns]
    naming_headings = {plain_text(heading) for heading in row_names}
    answer_column = headings.index(plain_text(answer))
    id_column = min(j for j, h in enumerate(headings) if h in naming_headings)
    answers = answers_in(cells.iloc[:, answer_column])
    is_answer = np.isfinite(answers)
    counts = cells.iloc[is_answer, id_column]
    return (
        answer_column < id_column
        and len(set(answers[is_answer])) == is_answer.sum()
        and all(cell_text(count).isdigit() for count in counts)
    )
