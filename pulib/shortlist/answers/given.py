"""Turn whatever a user passes as `answers` into lines for the record."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pulib.core.types import Array, Column
from pulib.extras import DataFrame, pd
from pulib.shortlist.answers import hashing, matching, reading
from pulib.shortlist.answers.hashing import AMBIGUOUS, BLANK, MISSING
from pulib.shortlist.answers.keys import as_key, id_hashes, key_in
from pulib.shortlist.answers.reading import UNREADABLE, FilledSheet, OpenedFile
from pulib.shortlist.answers.record import new_lines
from pulib.shortlist.audits.audit import Audit
from pulib.shortlist.audits.design import audits_in
from pulib.shortlist.screening.validation import LabelledTable
from pulib.tables import frames
from pulib.tables.cells import quoted, tidy


@dataclass
class NewAnswers:
    """The `lines` of each sheet or Series, and any `audits`.

    `without_design` names the audits' sheets that came with no design.
    """

    lines: list[DataFrame] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    without_design: list[str] = field(default_factory=list)


def column_of_answers(given: Column, source: LabelledTable) -> Hashable:
    """Return the table's column that `answers` names, or None."""
    if not np.isscalar(given):
        return None
    is_column = source.index is not None and frames.matching(
        source.table, given
    )
    if not is_column and (reading.is_path(given) or _has_folders(given)):
        return None
    try:
        return frames.column_named(source.table, "answers", given)
    except ValueError as error:
        raise ValueError(f"{error} Nor is there such a folder.") from None


def read(given: Column, source: LabelledTable) -> NewAnswers:
    """Read a column, a Series, sheets, folders or audits, or name a fault."""
    if (name := column_of_answers(given, source)) is not None:
        cells = source.table[name].to_numpy()
        return NewAnswers([_of_column(cells, source, f"the column {name!r}")])
    if isinstance(given, str):
        given = Path(given)
    elif isinstance(given, Iterator) and not reading.is_path(given):
        given = list(given)
    elif hasattr(given, "to_numpy") and not _is_batch(given):  # polars, Arrow
        given = np.asarray(given)
    is_list = isinstance(given, list | tuple | np.ndarray)
    if is_list and len(given) and not any(map(_is_batch, given)):
        return NewAnswers([_of_column(given, source, "the answers given")])

    new, opened = NewAnswers(), []
    for number, batch in enumerate(given if is_list else [given], 1):
        if not _is_batch(batch):
            raise TypeError(
                "answers takes a column's name, a Series, or filled frames, "
                f"workbooks or folders of them, not {quoted(batch)!r}."
            )
        suffix = f" (item {number})" if is_list else ""
        if isinstance(batch, Audit):
            new.audits += batch.parts
        elif reading.is_path(batch):
            opened += reading.open_files(batch)
        elif hasattr(batch, "columns"):
            sheet = FilledSheet.of_frame(batch, f"the frame{suffix}")
            new.lines.append(_of_sheet(sheet, source))
        else:
            name = f"the answers given{suffix}"
            new.lines.append(_of_series(batch, source, name))
    for sheet in _sheets_in([f for f in opened if f.design is None], source):
        new.lines.append(_of_sheet(sheet, source))
        has_position = sheet.column(source.heading("position")) is not None
        if has_position and sheet.column(source.heading("rank")) is None:
            new.without_design.append(sheet.name)
    new.audits += audits_in(opened)
    return new


def _has_folders(given: object) -> bool:
    return isinstance(given, str) and len(Path(given).parts) > 1


def _is_batch(item: object) -> bool:
    """Tell a set of answers from a single one."""
    is_table = hasattr(item, "columns") or hasattr(item, "iloc")
    return (
        is_table or isinstance(item, Audit | Mapping) or reading.is_path(item)
    )


def _sheets_in(
    opened: list[OpenedFile], source: LabelledTable
) -> list[FilledSheet]:
    if not opened:
        return []
    ours = [source.heading(name) for name in ("key", "rank", "position")]
    headings = source.heading("answer"), [*ours, *source.keys.id_columns]
    return [sheet for file in opened for sheet in file.sheets(*headings)]


def _of_sheet(sheet: FilledSheet, source: LabelledTable) -> DataFrame:
    heading = sheet.own_heading("answer", source.heading("answer"))
    typed = sheet.answer_cells(heading)
    y, keys = reading.answers_in(typed), source.keys
    at = matching.rows_of_lines(sheet, keys)
    lines = located_lines(sheet, at, y, source)
    if np.isnan(y).all():
        _check_not_misplaced(sheet, heading, at, source)
    rounds = sheet.column(sheet.own_heading("round", source.heading("round")))
    if rounds is not None:
        numbers = pd.to_numeric(rounds, errors="coerce").astype(float)
        lines["round"] = numbers.fillna(0).clip(0, 10**9).to_numpy(int)
        lines["dated"] = lines["round"] > 0

    faults = []
    # A line that names no row may be a note or a total, unless it answers.
    names_a_row = (at != MISSING) | (lines.key != "").to_numpy(bool)
    was_handed_out = lines.dated | np.array(sheet.keys, dtype=object).astype(
        bool
    )
    for line in np.flatnonzero(~np.isnan(y)).tolist():
        where, cell = sheet.where(line), typed.iloc[line]
        if y[line] == UNREADABLE:
            if at[line] != MISSING or was_handed_out[line]:
                faults.append(reading.unreadable(where, cell))
        elif at[line] == AMBIGUOUS:
            faults.append(
                f"{where} ({lines.name[line]}) fits several rows of the "
                "table. Give those rows IDs of their own, or remove the copy."
            )
        elif not names_a_row[line] or (
            at[line] == MISSING and not was_handed_out[line] and np.all(at < 0)
        ):
            faults.append(
                f"{where} has an answer, but no key or ID that a row of the "
                "table has. Keep the sheet's column "
                f"{source.heading('key')!r} beside the answers."
            )
    for line, ticket in enumerate(sheet.tickets):
        if ticket:
            dating = str(ticket), ticket.round, True
            lines.loc[line, ["draw", "round", "dated"]] = dating
    reading.refuse(faults)
    # A blank line matters only while its row can be answered, or was drawn.
    matters = np.isfinite(y) | (at >= 0) | (lines.draw != "")
    return lines[names_a_row & (y != UNREADABLE) & matters]


def _check_not_misplaced(
    sheet: FilledSheet, heading: Hashable, at: Array, source: LabelledTable
) -> None:
    """Refuse a sheet whose answers went into the table's own column."""
    own = (
        [] if source.index is None else frames.matching(source.table, "answer")
    )
    if not own or not np.any(at >= 0) or tidy(heading) == "answer":
        return
    before = reading.answers_in(source.table[own[0]].iloc[at[at >= 0]])
    for name, cells in sheet.cells.items():
        if tidy(name) == "answer":
            now = reading.answers_in(cells[at >= 0])
            if np.any(np.isfinite(now) & (now != before)):
                raise ValueError(
                    f"The table has a column {own[0]!r} of its own, so the "
                    f"answers in {sheet.name} belong in the column "
                    f"{heading!r}."
                )


def located_lines(
    sheet: FilledSheet, at: Array, y: Array, source: LabelledTable
) -> DataFrame:
    """Return a sheet's lines, with a key and a name for any that has left."""
    rows, at = source.keys, at.copy()
    # A no cannot be about a labelled row, so it was about a twin of that row.
    labelled = source.rows.marks(len(rows))
    if np.any(wrong := (at >= 0) & (y == 0) & labelled[at.clip(0)]):
        at[wrong & rows.has_twin[at.clip(0)]] = MISSING
    keys, names = list(sheet.keys), [""] * len(sheet)
    found = np.flatnonzero(at >= 0)
    for line, key in zip(found.tolist(), rows.at(at[found]), strict=True):
        keys[line] = keys[line] or key
    ids = matching.ids_on(sheet, rows)
    shared = matching.shared_columns(sheet, rows) if np.any(at < 0) else []
    cells = matching.cell_hashes(sheet, shared)
    for line in np.flatnonzero(at < 0).tolist():
        names[line] = f"row {sheet.cells.index[line]} of {sheet.name}"
        if ids[line] != BLANK:
            keys[line] = keys[line] or as_key(int(ids[line]), True)
            names[line] = matching.id_in_words(sheet, rows, line)
        elif cells[line] != BLANK:
            keys[line] = keys[line] or as_key(int(cells[line]), False)
    path = str(sheet.path.resolve()) if sheet.path else ""
    return new_lines(at, y, sheet.name, path=path, key=keys, name=names)


def _of_column(cells: Column, source: LabelledTable, name: str) -> DataFrame:
    """Read one answer, or a blank, for every row of the table."""
    n = source.table.shape[0]
    if len(cells) != n:
        raise ValueError(
            f"There are {len(cells)} answers for {n} rows. Give one for each "
            "row, or a Series with the index of those that you checked."
        )
    y = reading.answers_in(cells)
    reading.refuse(
        [
            reading.unreadable(f"In {name}, {source.name_row(i)}", cells[i])
            for i in np.flatnonzero(y == UNREADABLE).tolist()
        ]
    )
    return _without_labels(new_lines(np.arange(n), y, name), source)


def _of_series(series: Column, source: LabelledTable, name: str) -> DataFrame:
    cells = [cell for _, cell in series.items()]
    index = source.index
    if index is None:
        index = pd.RangeIndex(source.table.shape[0])
    own = getattr(series, "index", None)
    if (
        own is not None
        and own.equals(index)
        and own.name in (None, index.name)
    ):
        return _of_column(cells, source, name)
    labels = matching.labels_of(series, source.heading("answer"))
    if any(map(key_in, labels)):
        frame = {"key": [*labels], source.heading("answer"): cells}
        return _of_sheet(
            FilledSheet.of_frame(pd.DataFrame(frame), name), source
        )

    heading, at = _rows_of_labels(labels, index, source)
    y, faults = reading.answers_in(cells), []
    # Only an ID can name a row that has left. Any other label is a mistake.
    is_id = np.any(at < 0) and [heading] == source.keys.id_columns
    for i in np.flatnonzero(~np.isnan(y)).tolist():
        where = f"The {heading} {labels[i]}"
        if y[i] == UNREADABLE:
            faults.append(reading.unreadable(where, cells[i]))
        elif at[i] == AMBIGUOUS:
            faults.append(f"{where} fits several rows. Pass the whole sheet.")
        elif at[i] == MISSING and not (is_id and np.any(at >= 0)):
            faults.append(f"{where} is not in the table. Is it misspelled?")
    reading.refuse(faults)
    lines = new_lines(at, y, name)
    if is_id:
        hashes = id_hashes([pd.Series(labels[at < 0])]).tolist()
        lines.loc[at < 0, "key"] = [as_key(hashed, True) for hashed in hashes]
        lines.loc[at < 0, "name"] = [f"{heading} {k}" for k in labels[at < 0]]
    return _without_labels(lines, source)


def _rows_of_labels(
    labels: "pd.Index", index: "pd.Index", source: LabelledTable
) -> tuple[Hashable, Array]:
    """Return the column that the labels are from, and the rows they mean."""
    index_name = index.name or source.heading("row")
    columns = {index_name: index}
    named = []
    if labels.name is not None and source.index is not None:
        named = frames.matching(source.table, labels.name)
    if named:
        columns = {named[0]: pd.Index(source.table[named[0]])}
    elif labels.name == "position" != index_name:
        columns = {"position": pd.RangeIndex(len(index))}
    elif labels.name != index_name and source.index is not None:
        for name in source.keys.all_ids:
            if name in source.table:
                columns[name] = pd.Index(source.table[name])
    wanted = hashing.index_hashes(labels)
    readings = {
        name: hashing.look_up(wanted, hashing.index_hashes(column))
        for name, column in columns.items()
    }
    heading = matching.only_reading(readings)
    at = readings[heading]
    if labels.name is not None and np.any(at == MISSING):
        # A file may have respelled them, as it turns the ID 00123 into 123.
        theirs, ours = (
            hashing.cell_hashes(pd.Series(names.to_flat_index()))
            for names in (labels, columns[heading])
        )
        at = np.where(at == MISSING, hashing.look_up(theirs, ours), at)
    return heading, at


def _without_labels(lines: DataFrame, source: LabelledTable) -> DataFrame:
    """Drop the blanks, and any yeses that merely repeat all of the labels."""
    lines = lines[lines.answer.notna()]
    labelled = source.rows.position[source.rows.labelled]
    if np.isin(labelled, lines.row[lines.answer == 1]).all():
        return lines[~(lines.row.isin(labelled) & (lines.answer == 1))]
    return lines
