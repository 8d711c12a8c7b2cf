"""An audit's sheet: the drawn rows that go out, and the answers to them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Column, Table
from pulib.extras import DataFrame, pd
from pulib.shortlist.sheets import matching, reading
from pulib.shortlist.sheets.keys import (
    BLANK,
    MISSING,
    RowKeys,
    as_key,
    cell_hashes,
    index_hashes,
    key_hashes,
    key_in,
    look_up,
    scramble,
    text_hash,
)
from pulib.shortlist.sheets.reading import (
    UNREADABLE,
    UNSURE,
    FilledSheet,
    OpenedFile,
)
from pulib.shortlist.storage import Stored
from pulib.tables import frames
from pulib.tables.cells import cell_text


@dataclass(frozen=True)
class AuditSheet(Stored):
    """A line for each drawn row, and the means to recognise those lines.

    Attributes
    ----------
    frame : DataFrame
        The lines, in the order of the draw.
    keys : list of str
        Each line's key. They are empty on the sheets of earlier releases.
    identifiers : dict
        The other columns that name a line, each with its cells' hashes. The
        first is the row's position in the table, and the rest are IDs.
    answer : hashable
        The heading of the answers.
    text_columns : list
        The columns in which digits are not a number.
    origin : str
        Names any files that it was read from.
    """

    frame: DataFrame
    keys: list[str]
    identifiers: dict[Hashable, Array]
    answer: Hashable
    text_columns: Sequence[Hashable] = ()
    origin: str = ""

    @classmethod
    def of(
        cls,
        table: Table,
        rows: Array,
        row_keys: RowKeys | None = None,
        ids: Sequence[Hashable] = (),
        text_columns: Sequence[Hashable] = (),
    ) -> Self:
        """Lay out the table's `rows`, with its index and `ids` in front."""
        cells, index_columns = pd.DataFrame(index=range(len(rows))), []
        if table is not None and not sparse.issparse(table):
            cells = table.iloc[rows]
            if frames.has_index(table):
                cells = frames.index_as_columns(cells)
                index_columns = list(cells.columns[: table.index.nlevels])
            cells = frames.without_unused_levels(cells.reset_index(drop=True))
        if row_keys is None:  # with no table, a position is all that a row has
            salt = np.uint64(text_hash("position"))
            hashes = scramble(rows.astype(np.uint64) ^ salt).tolist()
            keys = [as_key(hashed, is_id=False) for hashed in hashes]
        else:
            keys = row_keys.at(rows)
        ids = [n for n in dict.fromkeys([*index_columns, *ids]) if n in cells]
        position = frames.unused_name("position", cells)
        answer = frames.unused_name("answer", cells)
        key = frames.unused_name("key", cells)
        ours = pd.DataFrame({position: rows, answer: None, key: keys})
        order = list(dict.fromkeys([position, *ids, answer, key, *cells]))
        frame = pd.concat([ours, cells], axis=1)[order]
        identifiers = {n: cell_hashes(frame[n]) for n in [position, *ids]}
        return cls(frame, keys, identifiers, answer, [*ids, *text_columns])

    @property
    def position(self) -> Hashable:
        """The heading of the positions."""
        return next(iter(self.identifiers))

    def name_row(self, i: int) -> str:
        """Name the i-th drawn row by its position and IDs."""
        texts = {
            name: cell_text(self.frame[name].iloc[i])
            for name in self.identifiers
            if name in self.frame
        }
        return ", ".join(f"{n} {text}" for n, text in texts.items() if text)

    def as_filled(self) -> FilledSheet:
        """Return the lines as a list's are, to look for them in a table."""
        return FilledSheet.of_frame(self.frame, self.origin or "the audit")

    def read(self, answers: Column) -> Array:
        """Return 1, 0, UNSURE or NaN for each drawn row, or name a fault."""
        is_list = isinstance(answers, list | tuple) and len(answers) > 0
        items = answers if is_list else [answers]
        if all(reading.is_path(x) or hasattr(x, "columns") for x in items):
            sheets = []
            for item in items:
                if reading.is_path(item):
                    sheets += self.copies_in(reading.open_files(item))
                else:
                    sheets.append(FilledSheet.of_frame(item))
            return self.answers_on(sheets)
        if hasattr(answers, "items"):
            return self.answers_on([self._series_as_sheet(answers)])
        return self._read_in_order(answers)

    def copies_in(self, opened: list[OpenedFile]) -> list[FilledSheet]:
        """Return this audit's tabs. A folder may also hold other sheets."""
        return [
            sheet
            for file in opened
            for sheet in file.sheets(self.answer, ["key", *self.identifiers])
            if file.must_have_answers or self._is_a_copy(sheet)
        ]

    def answers_on(self, sheets: list[FilledSheet]) -> Array:
        """Merge the answers of several copies. A yes or no settles unsure."""
        y = np.full(len(self.frame), np.nan)
        answered_at: dict[int, str] = {}
        faults = []
        for sheet in sheets:
            cells = sheet.answer_cells(self.answer)
            given, drawn = reading.answers_in(cells), self._match(sheet)
            for line in np.flatnonzero(~np.isnan(given)).tolist():
                where, i, answer = sheet.where(line), drawn[line], given[line]
                if i < 0:
                    is_a_note = answer == UNREADABLE and not sheet.keys[line]
                    if not is_a_note:
                        faults.append(f"{where} is not one of the drawn rows.")
                elif answer == UNREADABLE:
                    where += f" ({self.name_row(i)})"
                    cell = cells.iloc[line]
                    faults.append(reading.unreadable_fault(where, cell))
                elif {answer, y[i]} == {0, 1}:
                    faults.append(
                        f"There are two answers for {self.name_row(i)}, a yes "
                        f"and a no. {answered_at[i]} has one. {where} has the "
                        "other."
                    )
                elif answer != UNSURE or np.isnan(y[i]):
                    y[i], answered_at[i] = answer, where
        reading.raise_faults(faults)
        return y

    def with_cells_of(self, sheets: list[FilledSheet]) -> Self:
        """Add the cells that the filled sheets show. A design has none."""
        parts = []
        for sheet in sheets:
            cells = sheet.cells.set_axis(self._match(sheet))
            parts.append(cells.loc[:, ~cells.columns.duplicated()])
        lines = pd.concat(parts)
        lines = lines[~lines.index.duplicated()].reindex(self.frame.index)
        others = [name for name in lines if name not in self.frame]
        frame = pd.concat([self.frame, lines[others]], axis=1)
        origin = " or ".join(sheet.name for sheet in sheets)
        return replace(self, frame=frame, origin=origin)

    def _match(self, sheet: FilledSheet) -> Array:
        """Return which drawn row each line is, or a negative number.

        A line goes by the first of its key, position and IDs that is filled.
        The others must not point to another row.
        """
        # For each such column, its hashes on the sheet and among our lines.
        columns: dict[Hashable, tuple[Array, Array]] = {}
        if any(sheet.keys) and any(self.keys):
            columns["key"] = key_hashes(sheet.keys), key_hashes(self.keys)
        for name, hashes in self.identifiers.items():
            if sheet.has_column(name):
                columns[name] = cell_hashes(sheet.column(name)), hashes
        if not columns:
            raise ValueError(
                f"Nothing in {sheet.name} says which rows it answers. It "
                f"needs the column of keys, or one of {[*self.identifiers]}."
            )
        drawn = np.full(len(sheet), MISSING)
        is_settled = np.zeros(len(sheet), dtype=bool)
        first = next(iter(columns))
        for name, (on_sheet, ours) in columns.items():
            found, is_filled = look_up(on_sheet, ours), on_sheet != BLANK
            matching.check_lined_up(sheet, drawn, found, first, name)
            drawn = np.where(is_settled, drawn, found)
            is_settled |= is_filled
            if name == self.position:  # unlike an ID, no file respells it
                drawn[is_filled & (found < 0)] = MISSING
        return drawn

    def _is_a_copy(self, sheet: FilledSheet) -> bool:
        """Say if a sheet lists drawn rows and no others, and is no list."""
        if all(sheet.has_column(name) for name in reading.LIST_HEADINGS):
            return False
        if any(sheet.keys):
            return set(sheet.keys) <= {*self.keys, ""}
        if not sheet.has_column(self.position):
            return False
        positions = cell_hashes(sheet.column(self.position))
        is_drawn = np.isin(
            positions, self.identifiers[self.position], kind="sort"
        )
        return bool(np.all(is_drawn | (positions == BLANK)))

    def _series_as_sheet(self, series: Column) -> FilledSheet:
        """Put a Series or a dict under the heading that its labels fit."""
        labels = matching.labels_of(series, self.answer)
        identifiers = self.frame[list(self.identifiers)]
        if any(map(key_in, labels)):
            heading: Hashable = "key"
        elif matches := frames.matching_columns(identifiers, labels.name):
            heading = matches[0]
        elif labels.nlevels > 1:
            raise ValueError(
                f"Index the answers by {self.position!r}, or pass the sheet."
            )
        else:
            wanted = index_hashes(labels)
            candidates = {
                name: look_up(wanted, cell_hashes(cells, exact=True))
                for name, cells in identifiers.items()
            }
            heading = matching.column_of_labels(candidates)
        answers = [cell for _, cell in series.items()]
        frame = pd.DataFrame({heading: list(labels), self.answer: answers})
        frame.index += 1
        return FilledSheet(frame, "the answers")

    def _read_in_order(self, answers: Column) -> Array:
        """Read one answer for each drawn row, in the order of the draw."""
        if isinstance(answers, str) or not np.iterable(answers):
            raise TypeError(
                "answers must be a workbook's path, a frame, a Series or a "
                f"list, not {answers!r}."
            )
        if getattr(answers, "name", None) == self.answer:
            raise ValueError(
                f"The column {self.answer!r} alone does not say which rows "
                "are meant, as the sheet may have been sorted. Pass the sheet."
            )
        cells = list(answers)
        if len(cells) != len(self.frame):
            raise ValueError(
                f"{len(self.frame)} rows were drawn, but there are "
                f"{len(cells)} answers. Give one for each of plan.rows, with "
                "None where you cannot."
            )
        y, faults = reading.answers_in(cells), []
        for i in np.flatnonzero(y == UNREADABLE).tolist():
            where = f"The row at {self.name_row(i)}"
            faults.append(reading.unreadable_fault(where, cells[i]))
        reading.raise_faults(faults)
        return y
