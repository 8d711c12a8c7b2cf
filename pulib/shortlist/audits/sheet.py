"""An audit's sheet: the drawn rows that go out, and the answers to them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Column, Table
from pulib.extras import DataFrame, pd
from pulib.shortlist.answers import hashing, matching, reading
from pulib.shortlist.answers.hashing import BLANK, MISSING, look_up
from pulib.shortlist.answers.keys import RowKeys, as_key, key_hashes, key_in
from pulib.shortlist.answers.reading import (
    LIST_COLUMNS,
    UNREADABLE,
    UNSURE,
    FilledSheet,
    OpenedFile,
)
from pulib.tables import frames
from pulib.tables.cells import shown


@dataclass(frozen=True)
class Sheet:
    """A `frame` with a line for each drawn row, and how to know them again.

    A line is known by its key. `names` has the other columns that name it, as
    hashes: first its position in the table that it was drawn from, and then
    any IDs. `answer` is the heading of the answers. In the columns of `texts`,
    digits are not a number. `origin` names any files that it was read from.
    """

    frame: DataFrame
    keys: list[str]
    names: dict[Hashable, Array]
    answer: Hashable
    texts: Sequence[Hashable] = ()
    origin: str = ""

    @classmethod
    def of(
        cls,
        table: Table,
        rows: Array,
        row_keys: RowKeys | None,
        ids: Sequence[Hashable],
        texts: Sequence[Hashable],
    ) -> Self:
        """Lay out the table's `rows`, with its index and `ids` in front."""
        cells, levels = pd.DataFrame(index=range(len(rows))), []
        if table is not None and not sparse.issparse(table):
            cells = table.iloc[rows]
            if frames.has_index(table):
                cells = frames.with_index(cells)
                levels = [*cells.columns[: table.index.nlevels]]
            cells = frames.without_unused_levels(cells.reset_index(drop=True))
        if row_keys is None:  # with no table, a position is all that a row has
            salt = np.uint64(hashing.text_hash("position"))
            hashes = hashing.mixed(rows.astype(np.uint64) ^ salt)
            keys = [as_key(hashed, False) for hashed in hashes.tolist()]
        else:
            keys = row_keys.at(rows)
        ids = [
            name for name in dict.fromkeys([*levels, *ids]) if name in cells
        ]
        position, answer, key = (
            frames.unused_name(name, cells)
            for name in ("position", "answer", "key")
        )
        ours = pd.DataFrame({position: rows, answer: None, key: keys})
        order = dict.fromkeys([position, *ids, answer, key, *cells])
        frame = pd.concat([ours, cells], axis=1)[[*order]]
        names = {n: hashing.cell_hashes(frame[n]) for n in [position, *ids]}
        return cls(frame, keys, names, answer, [*ids, *texts])

    @property
    def position(self) -> Hashable:
        """The heading of the positions."""
        return next(iter(self.names))

    def name_row(self, i: int) -> str:
        cells = (
            (n, self.frame[n].iloc[i]) for n in self.names if n in self.frame
        )
        return ", ".join(f"{n} {shown(c)}" for n, c in cells if shown(c))

    def read(self, answers: Column) -> Array:
        """Return 1, 0, UNSURE or NaN for each drawn row, or name a fault."""
        is_list = isinstance(answers, list | tuple) and len(answers) > 0
        batches = answers if is_list else [answers]
        if all(reading.is_path(b) or hasattr(b, "columns") for b in batches):
            sheets = []
            for batch in batches:
                if reading.is_path(batch):
                    sheets += self.sheets_in(reading.open_files(batch))
                else:
                    sheets.append(FilledSheet.of_frame(batch))
            return self.answers_on(sheets)
        if hasattr(answers, "items"):
            return self.answers_on([self._as_sheet(answers)])
        return self._in_order(answers)

    def sheets_in(self, opened: list[OpenedFile]) -> list[FilledSheet]:
        """Return this audit's tabs. A folder may also hold other sheets."""
        return [
            sheet
            for file in opened
            for sheet in file.sheets(self.answer, ["key", *self.names])
            if file.chosen or self._is_a_copy(sheet)
        ]

    def answers_on(self, sheets: list[FilledSheet]) -> Array:
        """Merge the answers of several copies. A yes or no settles unsure."""
        y = np.full(len(self.frame), np.nan)
        said_in: dict[int, str] = {}
        faults = []
        for sheet in sheets:
            typed = sheet.answer_cells(self.answer)
            given, at = reading.answers_in(typed), self.rows_of_lines(sheet)
            for line in np.flatnonzero(~np.isnan(given)).tolist():
                where, i, answer = sheet.where(line), at[line], given[line]
                if i < 0:
                    if answer != UNREADABLE or sheet.keys[line]:
                        faults.append(f"{where} is not one of the drawn rows.")
                elif answer == UNREADABLE:
                    where += f" ({self.name_row(i)})"
                    faults.append(reading.unreadable(where, typed.iloc[line]))
                elif {answer, y[i]} == {0, 1}:
                    faults.append(
                        f"There are two answers for {self.name_row(i)}, a yes "
                        f"and a no. {said_in[i]} has one. {where} has the "
                        "other."
                    )
                elif answer != UNSURE or np.isnan(y[i]):
                    y[i], said_in[i] = answer, where
        reading.refuse(faults)
        return y

    def rows_of_lines(self, sheet: FilledSheet) -> Array:
        """Find each line among the drawn rows, by the first name it has."""
        ways: dict[Hashable, tuple[Array, Array]] = {}
        if any(sheet.keys) and any(self.keys):
            ways["key"] = key_hashes(sheet.keys), key_hashes(self.keys)
        for name, ours in self.names.items():
            if (cells := sheet.column(name)) is not None:
                ways[name] = hashing.cell_hashes(cells), ours
        if not ways:
            raise ValueError(
                f"Nothing in {sheet.name} says which rows it answers. It "
                f"needs the column of keys, or one of {[*self.names]}."
            )
        at, named = np.full(len(sheet), MISSING), np.zeros(len(sheet), bool)
        first = next(iter(ways))
        for name, (theirs, ours) in ways.items():
            found = look_up(theirs, ours)
            matching.check_lined_up(sheet, at, found, first, name)
            at = np.where(named, at, found)
            named |= theirs != BLANK
            if name == self.position:  # unlike an ID, no file respells it
                at[(theirs != BLANK) & (found < 0)] = MISSING
        return at

    def with_cells_of(self, sheets: list[FilledSheet]) -> Self:
        """Add the cells that the filled sheets show. A design has none."""
        parts = []
        for sheet in sheets:
            cells = sheet.cells.set_axis(self.rows_of_lines(sheet))
            parts.append(cells.loc[:, ~cells.columns.duplicated()])
        lines = pd.concat(parts)
        lines = lines[~lines.index.duplicated()].reindex(self.frame.index)
        others = [name for name in lines if name not in self.frame]
        frame = pd.concat([self.frame, lines[others]], axis=1)
        origin = " or ".join(sheet.name for sheet in sheets)
        return replace(self, frame=frame, origin=origin)

    def _is_a_copy(self, sheet: FilledSheet) -> bool:
        """Say if a sheet lists drawn rows, and no others."""
        if all(sheet.column(name) is not None for name in LIST_COLUMNS):
            return False
        if any(sheet.keys):
            return {*sheet.keys} <= {*self.keys, ""}
        if (positions := sheet.column(self.position)) is None:
            return False
        drawn = np.append(self.names[self.position], np.uint64(BLANK))
        return bool(np.isin(hashing.cell_hashes(positions), drawn).all())

    def _as_sheet(self, series: Column) -> FilledSheet:
        """Put a Series or a dict under the heading that its labels fit."""
        labels = matching.labels_of(series, self.answer)
        if any(map(key_in, labels)):
            heading: Hashable = "key"
        elif named := frames.matching(self.frame[[*self.names]], labels.name):
            heading = named[0]
        elif labels.nlevels > 1:
            raise ValueError(
                f"Index the answers by {self.position!r}, or pass the sheet."
            )
        else:
            wanted = hashing.index_hashes(labels)
            readings = {
                name: look_up(
                    wanted, hashing.cell_hashes(self.frame[name], exact=True)
                )
                for name in self.names
            }
            heading = matching.only_reading(readings)
        cells = [cell for _, cell in series.items()]
        frame = pd.DataFrame({heading: [*labels], self.answer: cells})
        frame.index += 1
        return FilledSheet(frame, "the answers")

    def _in_order(self, answers: Column) -> Array:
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
        if len(cells := list(answers)) != len(self.frame):
            raise ValueError(
                f"{len(self.frame)} rows were drawn, but there are "
                f"{len(cells)} answers. Give one for each of plan.rows, with "
                "None where you cannot."
            )
        y = reading.answers_in(cells)
        reading.refuse(
            [
                reading.unreadable(f"The row at {self.name_row(i)}", cells[i])
                for i in np.flatnonzero(y == UNREADABLE).tolist()
            ]
        )
        return y
