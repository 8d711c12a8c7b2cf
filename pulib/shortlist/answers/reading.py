"""Read the sheets that come back: workbooks, folders of them, and frames.

Lists and audits share this reader. It finds the lines of a sheet and what
each says. Which row a line is about is settled in `matching`.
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
from pulib.shortlist.answers import files, workbooks
from pulib.shortlist.answers.hashing import plain_text
from pulib.shortlist.answers.keys import KEY, key_in
from pulib.shortlist.answers.lottery import Ticket
from pulib.tables import frames
from pulib.tables.cells import BLANKS, NO, YES, quoted, shown, tidy

# An answer is 1, 0, UNSURE, or NaN for a blank.
UNSURE, UNREADABLE = 0.5, np.inf
WORDS = (
    dict.fromkeys(BLANKS, np.nan)
    | dict.fromkeys(YES | {"positive", "pos", "include", "included"}, 1.0)
    | dict.fromkeys(NO | {"negative", "neg", "-1", "exclude", "excluded"}, 0.0)
    | dict.fromkeys(["unsure", "not sure", "unknown", "maybe", "?"], UNSURE)
    | dict.fromkeys(["don't know", "don’t know"], UNSURE)
)
TRAILING = r"(?<=\d)[.,]0+$|(?<=\w)[.!]$"  # as in 1.0, or "yes."
TEXT_FILES = (".csv", ".tsv", ".txt")
READABLE = (".xlsx", ".xlsm", *TEXT_FILES)
# The heading of the answers, as a cell in a line of text.
ANSWER_CELL = re.compile(r'(?im)(^|[,;\t])[" ]*(pulib )*answer[" ]*($|[,;\t])')
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
LIST_COLUMNS = {"rank", "score", "reasons"}  # of every release's lists
MOST_NAMED = 10  # faults, in one message


def answer_in(cell: object) -> float:
    """Return 1, 0, UNSURE, NaN for a blank, or UNREADABLE."""
    return WORDS.get(re.sub(TRAILING, "", tidy(shown(cell))), UNREADABLE)


def answers_in(cells: Iterable[object]) -> Array:
    return np.array([*map(answer_in, cells)], dtype=float)


def unreadable(where: str, cell: object) -> str:
    """Return the fault of a cell that holds no answer that we know."""
    if isinstance(cell, str) and cell == workbooks.UNCOMPUTED:
        return (
            f"{where} has {cell}. Open the file in a spreadsheet and save "
            "it, or type the answer."
        )
    return (
        f"{where} has {quoted(cell, 40)!r}. Write yes, no or unsure, or leave "
        "it blank."
    )


def is_heading(name: str, cell: object) -> bool:
    """Say if a cell is one of our headings, such as "pulib answer"."""
    return bool(re.fullmatch(f"(pulib)*{name}", plain_text(cell)))


def refuse(faults: list[str]) -> None:
    """Raise one error that names the faults, if there are any."""
    if faults:
        more = len(faults) - MOST_NAMED
        ending = f" There are {more:,} more such faults." if more > 0 else ""
        named = " ".join(faults[:MOST_NAMED])
        raise ValueError(f"The answers were not taken. {named}{ending}")


@dataclass(frozen=True)
class FilledSheet:
    """The lines of one tab, or of a frame, indexed as in a spreadsheet.

    `name` says where they came from, for messages, and `path` is their file.
    """

    cells: DataFrame
    name: str
    path: Path | None = None

    @classmethod
    def of_frame(cls, given: Table, name: str = "the frame") -> "FilledSheet":
        cells = frames.as_table(given)
        if frames.has_index(cells):
            cells = frames.with_index(cells)
        return cls(cells.set_axis(cells.index + frames.FIRST_ROW), name)

    def __len__(self) -> int:
        return len(self.cells)

    def where(self, line: int) -> str:
        return f"Row {self.cells.index[line]} of {self.name}"

    def column(self, heading: Hashable) -> "Series | None":
        """Return the column with this heading, however it is now spelled."""
        places = self._places.get(plain_text(heading), [])
        exact = [j for j in places if self.cells.columns[j] == str(heading)]
        return self.cells.iloc[:, (exact or places)[0]] if places else None

    def own_heading(self, name: str, today: Hashable) -> Hashable:
        """Return the heading that we gave one of our columns on this sheet.

        `today` is the one that we would give it now, which differs if the
        table has since gained or lost a column of that `name`. Ours stand
        to the left of the keys, and the table's own to the right.
        """
        for heading in self.cells.columns[: self._key_place][::-1]:
            if is_heading(name, heading):
                return heading
        return today

    def answer_cells(self, heading: Hashable) -> Series:
        n_columns = len(self._places.get(plain_text(heading), []))
        if n_columns > 1:
            raise ValueError(
                f"There are {n_columns} columns {heading!r} in {self.name}. "
                "Keep only one."
            )
        if (cells := self.column(heading)) is None:
            raise ValueError(
                f"There is no column {heading!r} in {self.name}. "
                + frames.why_missing(self.cells, heading)
            )
        return cells

    @cached_property
    def keys(self) -> list[str]:
        """Each line's key, or an empty text."""
        return [*map(key_in, self.cells.iloc[:, self._key_place])]

    @cached_property
    def tickets(self) -> list[Ticket | None]:
        """Each line's ticket, if it was drawn at random."""
        for _, cells in self.cells.items():
            if any(tickets := [*map(Ticket.read, cells)]):
                return tickets
        return [None] * len(self)

    @cached_property
    def _key_place(self) -> int:
        """The first column that holds keys, or 0 if none does."""
        for j, (_, cells) in enumerate(self.cells.items()):
            if any(map(key_in, cells)):
                return j
        return 0

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for j, heading in enumerate(self.cells.columns):
            places.setdefault(plain_text(heading), []).append(j)
        return places


@dataclass(frozen=True)
class OpenedFile:
    """A file's tabs, and the `design` that it hides if it is an audit's.

    `chosen` says if the user named the file, and not just its folder.
    """

    name: str
    path: Path | None
    tabs: dict[str, workbooks.Tab]
    design: dict[str, Any] | None
    chosen: bool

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
            cells = _under_headings(tab, name, answer, row_names)
            if cells is not None:
                sheets.append(FilledSheet(cells, name, self.path))
        if self.chosen and not sheets:
            raise ValueError(
                f"{self.name} holds no sheet of answers. One needs the column "
                f"{answer!r}, and the column of keys that it was written with."
            )
        return sheets


def is_path(item: object) -> bool:
    """Tell a file or a folder from a column's name or an answer."""
    if isinstance(item, str):
        suffixes = READABLE + OTHER_SPREADSHEETS
        return item.lower().endswith(suffixes) or (
            answer_in(item) == UNREADABLE
            and os.path.isdir(os.path.expanduser(item))
        )
    return isinstance(item, os.PathLike | io.IOBase)


def open_files(given: Any) -> list[OpenedFile]:
    """Open a file, or each sheet in a folder, but not those in its folders."""
    if not isinstance(given, str | os.PathLike):
        given.seek(0)
        return [_opened("the workbook", None, given.read(), chosen=True)]
    path = Path(given).expanduser()
    if not path.exists() and not is_path(path.name):
        return []  # a folder that write_round has yet to make
    chosen = not path.is_dir()
    opened = []
    for file in [path] if chosen else sorted(path.iterdir()):
        if files.is_lock_file(file):
            doubt(
                "unread-file",
                f"{file.name} is a lock file, so a workbook is open in a "
                "spreadsheet. Answers that are not saved yet were not read.",
            )
        elif chosen or _may_hold_answers(file):
            opened.append(_opened(str(file), file, file.read_bytes(), chosen))
    return opened


def _may_hold_answers(file: Path) -> bool:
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
        return bool(KEY.search(start) or ANSWER_CELL.search(start))
    return suffix in READABLE


def _opened(
    name: str, path: Path | None, content: bytes, chosen: bool
) -> OpenedFile:
    tables_extra("openpyxl")
    try:
        if name.lower().endswith(TEXT_FILES):
            tabs = {"": _csv_cells(content)}
        else:
            tabs = workbooks.read_tabs(content)
    except Exception as error:  # the readers raise errors of many kinds
        raise ValueError(
            f"{name} cannot be read ({error}). It may be damaged, or still "
            "being copied. Save it again as an .xlsx workbook with no "
            "password, or move it away."
        ) from error
    design = None
    for title in [*tabs]:
        if workbooks.holds_hidden_data(tabs[title]):
            try:
                design = workbooks.hidden_data(tabs.pop(title))
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"In {name}, the hidden sheet with the audit's design "
                    "was changed. Copy the answers into the workbook as it "
                    "was first written."
                ) from error
    return OpenedFile(name, path, tabs, design, chosen)


def _csv_cells(content: bytes) -> workbooks.Tab:
    text = io.StringIO(content.decode("utf-8-sig", "replace"), None).read()
    heading = ANSWER_CELL.search(text)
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
    return [
        [None] * cells.shape[1]
    ] * n_title_lines + cells.to_numpy().tolist()


def _under_headings(
    tab: workbooks.Tab,
    name: str,
    answer: Hashable,
    row_names: Collection[Hashable],
) -> "DataFrame | None":
    """Return a tab's lines under its headings, or None for any other tab."""
    has_key = [any(map(key_in, line)) for line in tab]
    wanted, naming = plain_text(answer), {*map(plain_text, row_names)}
    for top, line in enumerate(tab):
        if has_key[top]:
            continue
        headings = [*map(plain_text, line)]
        names_rows = [j for j, h in enumerate(headings) if h in naming]
        if wanted in headings and names_rows:
            break
        if any(has_key) and all(
            any(is_heading(own, cell) for cell in line)
            for own in ("answer", "key")
        ):
            break
        if wanted not in headings and LIST_COLUMNS.issubset(headings):
            has_key[top] = True  # a list, though it may be older than keys
    else:
        if any(has_key):
            raise ValueError(
                f"{name} lists rows to check, but has no column {answer!r} "
                "beside its keys. If a heading was changed, change it back."
            )
        return None
    # Above the headings there may be a title, or lines that a sort put there.
    kept = [i for i in range(len(tab)) if i > top or has_key[i]]
    cells = pd.DataFrame(
        [tab[i] for i in kept],
        [i + 1 for i in kept],
        [shown(heading) for heading in tab[top]],
        dtype=object,
    )
    if not any(has_key) and _is_tally(
        cells, headings.index(wanted), names_rows[0]
    ):
        return None
    return cells


def _is_tally(cells: DataFrame, answers: int, names: int) -> bool:
    """Say if a tab has each kind of answer once, followed by its counts.

    The two numbers are the places of the answers, and of what may be an ID.
    """
    given = answers_in(cells.iloc[:, answers])
    kinds = given[np.isfinite(given)]
    counts = cells.iloc[np.isfinite(given), names].map(shown)
    all_numbers = all(text.isdigit() for text in counts)
    return answers < names and len(kinds) == len(set(kinds)) and all_numbers
