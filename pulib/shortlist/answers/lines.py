"""Turn a sheet, a column or a Series of answers into lines for the record.

The columns of those lines are described at `record.new_lines`.
"""

from collections.abc import Hashable

import numpy as np

from pulib.core.types import Array, Column
from pulib.extras import DataFrame, pd
from pulib.shortlist.answers.random_draws import Ticket
from pulib.shortlist.answers.record import new_lines
from pulib.shortlist.sheets import matching
from pulib.shortlist.sheets.keys import (
    AMBIGUOUS,
    BLANK,
    MISSING,
    as_key,
    cell_hashes,
    id_hashes,
    index_hashes,
    key_in,
    look_up,
)
from pulib.shortlist.sheets.reading import (
    UNREADABLE,
    FilledSheet,
    answers_in,
    raise_faults,
    unreadable_fault,
)
from pulib.shortlist.table import LabelledTable
from pulib.tables.cells import normalise

LAST_ROUND = 10**9  # keeps a mistyped round's number within an integer


def lines_of_sheet(sheet: FilledSheet, source: LabelledTable) -> DataFrame:
    """Read a filled list, or raise an error that names all its faults."""
    heading = sheet.own_heading("answer", source.heading("answer"))
    cells = sheet.answer_cells(heading)
    y = answers_in(cells)
    rows = matching.rows_of_lines(sheet, source.keys)
    lines = located_lines(sheet, rows, y, source)
    if np.isnan(y).all():
        _check_not_misplaced(sheet, heading, rows, source)
    _add_rounds(lines, sheet, source)

    # A line that names no row may be a note or a total, unless it answers.
    names_a_row = (rows != MISSING) | (lines.key != "").to_numpy(bool)
    has_key = np.array([key != "" for key in sheet.keys], dtype=bool)
    was_handed_out = has_key | lines.dated.to_numpy(bool)
    fits_no_row = np.all(rows < 0)
    faults = []
    for line in np.flatnonzero(~np.isnan(y)).tolist():
        where = sheet.where(line)
        is_stray = rows[line] == MISSING and not was_handed_out[line]
        if y[line] == UNREADABLE:
            if not is_stray:
                faults.append(unreadable_fault(where, cells.iloc[line]))
        elif rows[line] == AMBIGUOUS:
            faults.append(
                f"{where} ({lines.name[line]}) fits several rows of the "
                "table. Give those rows IDs of their own, or remove the copy."
            )
        elif not names_a_row[line] or (is_stray and fits_no_row):
            faults.append(
                f"{where} has an answer, but no key or ID that a row of the "
                "table has. Keep the sheet's column "
                f"{source.heading('key')!r} beside the answers."
            )
    raise_faults(faults)
    _add_tickets(lines, sheet)
    # A blank line matters only while its row can be answered, or was drawn.
    matters = np.isfinite(y) | (rows >= 0) | (lines.draw != "")
    return lines[names_a_row & (y != UNREADABLE) & matters]


def located_lines(
    sheet: FilledSheet, rows: Array, y: Array, source: LabelledTable
) -> DataFrame:
    """Return a sheet's lines, each with a key.

    `rows` has their positions in the table, and `y` their answers. A line
    whose row is not in the table also gets a name, for messages.
    """
    table_keys, rows = source.keys, rows.copy()
    # A no cannot be about a labelled row, so it was about a twin of that row.
    noes = np.flatnonzero((rows >= 0) & (y == 0))
    noes = noes[np.isin(rows[noes], source.rows.labelled_positions)]
    if len(noes):  # else the table's cells need not be hashed
        rows[noes[table_keys.has_twin[rows[noes]]]] = MISSING

    keys, names = list(sheet.keys), [""] * len(sheet)
    found = np.flatnonzero(rows >= 0)
    for line, key in zip(found, table_keys.at(rows[found]), strict=True):
        keys[line] = keys[line] or key
    if np.any(rows < 0):
        ids = matching.ids_on(sheet, table_keys)
        shared = matching.shared_columns(sheet, table_keys)
        contents = matching.hash_lines(sheet, shared)
        for i in np.flatnonzero(rows < 0).tolist():
            names[i] = f"row {sheet.cells.index[i]} of {sheet.name}"
            if ids[i] != BLANK:
                keys[i] = keys[i] or as_key(int(ids[i]), is_id=True)
                names[i] = matching.id_in_words(sheet, table_keys, i)
            elif contents[i] != BLANK:
                keys[i] = keys[i] or as_key(int(contents[i]), is_id=False)
    path = str(sheet.path.resolve()) if sheet.path else ""
    return new_lines(rows, y, sheet.name, path=path, key=keys, name=names)


def _add_rounds(
    lines: DataFrame, sheet: FilledSheet, source: LabelledTable
) -> None:
    """Copy the rounds' numbers from the sheet to its lines."""
    heading = sheet.own_heading("round", source.heading("round"))
    if sheet.has_column(heading):
        numbers = pd.to_numeric(sheet.column(heading), errors="coerce")
        numbers = numbers.astype(float).fillna(0).clip(0, LAST_ROUND)
        lines["round"] = numbers.to_numpy(int)
        lines["dated"] = lines["round"] > 0


def _add_tickets(lines: DataFrame, sheet: FilledSheet) -> None:
    """Copy the tickets of a random draw, from the first column with any."""
    for _, cells in sheet.cells.items():
        tickets = [Ticket.read(cell) for cell in cells]
        for line, ticket in enumerate(tickets):
            if ticket:
                facts = str(ticket), ticket.round, True
                lines.loc[line, ["draw", "round", "dated"]] = facts
        if any(tickets):
            return


def _check_not_misplaced(
    sheet: FilledSheet, heading: Hashable, rows: Array, source: LabelledTable
) -> None:
    """Refuse a sheet whose answers went into the table's own column."""
    own_columns = source.matching_columns("answer")
    is_found = rows >= 0
    if not own_columns or not is_found.any() or normalise(heading) == "answer":
        return
    before = answers_in(source.table[own_columns[0]].iloc[rows[is_found]])
    for name, cells in sheet.cells.items():
        if normalise(name) == "answer":
            now = answers_in(cells[is_found])
            if np.any(np.isfinite(now) & (now != before)):
                raise ValueError(
                    f"The table has a column {own_columns[0]!r} of its own, "
                    f"so the answers in {sheet.name} belong in the column "
                    f"{heading!r}."
                )


def lines_of_column(
    cells: Column, source: LabelledTable, name: str
) -> DataFrame:
    """Read one answer, or a blank, for every row of the table."""
    if len(cells) != source.n_rows:
        raise ValueError(
            f"There are {len(cells)} answers for {source.n_rows} rows. Give "
            "one for each row, or a Series with the index of those that you "
            "checked."
        )
    y = answers_in(cells)
    raise_faults(
        [
            unreadable_fault(f"In {name}, {source.name_row(i)}", cells[i])
            for i in np.flatnonzero(y == UNREADABLE).tolist()
        ]
    )
    lines = new_lines(np.arange(source.n_rows), y, name)
    return _without_blanks_or_labels(lines, source)


def lines_of_series(
    series: Column, source: LabelledTable, name: str
) -> DataFrame:
    """Read a Series or a dict, whose labels are the index, IDs or keys."""
    cells = [cell for _, cell in series.items()]
    index = source.index
    if index is None:
        index = pd.RangeIndex(source.n_rows)
    own = getattr(series, "index", None)
    if (
        own is not None
        and own.equals(index)
        and own.name in (None, index.name)
    ):
        return lines_of_column(cells, source, name)
    labels = matching.labels_of(series, source.heading("answer"))
    if any(map(key_in, labels)):
        columns = {"key": list(labels), source.heading("answer"): cells}
        sheet = FilledSheet.of_frame(pd.DataFrame(columns), name)
        return lines_of_sheet(sheet, source)

    column, rows = _rows_of_labels(labels, index, source)
    y, is_gone = answers_in(cells), rows < 0
    # Only an ID can name a row that has left. Any other label is a mistake,
    # and so are IDs of which none is in the table.
    has_gone_ids = is_gone.any() and [column] == source.keys.id_columns
    may_have_left = has_gone_ids and not is_gone.all()
    faults = []
    for i in np.flatnonzero(~np.isnan(y)).tolist():
        where = f"The {column} {labels[i]}"
        if y[i] == UNREADABLE:
            faults.append(unreadable_fault(where, cells[i]))
        elif rows[i] == AMBIGUOUS:
            faults.append(f"{where} fits several rows. Pass the whole sheet.")
        elif rows[i] == MISSING and not may_have_left:
            faults.append(f"{where} is not in the table. Is it misspelled?")
    raise_faults(faults)

    lines = new_lines(rows, y, name)
    if has_gone_ids:
        gone = labels[is_gone]
        hashes = id_hashes([pd.Series(gone)]).tolist()
        lines.loc[is_gone, "key"] = [as_key(h, is_id=True) for h in hashes]
        lines.loc[is_gone, "name"] = [f"{column} {label}" for label in gone]
    return _without_blanks_or_labels(lines, source)


def _rows_of_labels(
    labels: "pd.Index", index: "pd.Index", source: LabelledTable
) -> tuple[Hashable, Array]:
    """Return the column that the labels are from, and the rows they mean."""
    columns = _columns_that_labels_may_name(labels.name, index, source)
    wanted = index_hashes(labels)
    candidates = {
        name: look_up(wanted, index_hashes(values))
        for name, values in columns.items()
    }
    column = matching.column_of_labels(candidates)
    rows = candidates[column]
    if labels.name is not None and np.any(rows == MISSING):
        # A file may have respelled them, as it turns the ID 00123 into 123.
        given = cell_hashes(pd.Series(labels.to_flat_index()))
        in_table = cell_hashes(pd.Series(columns[column].to_flat_index()))
        rows = np.where(rows == MISSING, look_up(given, in_table), rows)
    return column, rows


def _columns_that_labels_may_name(
    name: Hashable, index: "pd.Index", source: LabelledTable
) -> "dict[Hashable, pd.Index]":
    """Return the column of the labels' `name`, or else the index and IDs."""
    index_name = index.name or source.heading("row")
    if name is not None and (matches := source.matching_columns(name)):
        return {matches[0]: pd.Index(source.table[matches[0]])}
    if name == index_name:
        return {index_name: index}
    if name == "position":
        return {"position": pd.RangeIndex(len(index))}
    columns = {index_name: index}
    if source.is_frame:
        for id_name in source.keys.all_ids:
            if id_name in source.table:
                columns[id_name] = pd.Index(source.table[id_name])
    return columns


def _without_blanks_or_labels(
    lines: DataFrame, source: LabelledTable
) -> DataFrame:
    """Drop the blanks, and any yeses that merely repeat all of the labels."""
    lines = lines[lines.answer.notna()]
    labelled = source.rows.labelled_positions
    is_yes = lines.answer == 1
    if np.isin(labelled, lines.row[is_yes]).all():
        return lines[~(is_yes & lines.row.isin(labelled))]
    return lines
