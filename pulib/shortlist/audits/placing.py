"""Find an audit's rows in today's table, which may have changed since."""

from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from pulib.core.types import Array
from pulib.shortlist.answers.record import Progress
from pulib.shortlist.audits.draw import Draw, HashedIndex, fingerprint_of
from pulib.shortlist.audits.sheet import AuditSheet
from pulib.shortlist.screening.schema import Schema
from pulib.shortlist.sheets import matching
from pulib.shortlist.sheets.keys import AMBIGUOUS, MISSING, is_id_key
from pulib.shortlist.table import LabelledTable, TableRows

ANOTHER_TABLE = (
    "This audit was drawn from another table. The audit and the findings "
    "must have the same s, with the rows in the same order."
)


@runtime_checkable
class RankedTable(Protocol):
    """What an audit needs of findings, whose own module imports this one."""

    scores: Array
    source: LabelledTable
    schema: Schema
    progress: Progress


def rows_today(
    draw: Draw, sheet: AuditSheet | None, y: Array, progress: Progress
) -> Array:
    """Return where the drawn rows are now, or a negative number if nowhere.

    They are found as a list's rows are. An audit that was planned without the
    table knows only positions, so for it the table must be unchanged.
    """
    source = progress.source
    rows, shows_ids = np.full(len(y), MISSING), False
    if sheet is not None and (any(sheet.keys) or source.is_frame):
        lines = sheet.as_filled()
        rows = matching.rows_of_lines(lines, source.keys)
        if any(map(is_id_key, sheet.keys)):
            shows_ids = bool(matching.ids_on(lines, source.keys).any())
    is_unchanged = _labels_if_unchanged(draw, rows, y, progress) is not None
    if np.any(rows >= 0):
        if is_unchanged:  # then the positions tell twins apart
            return np.where(rows == AMBIGUOUS, draw.positions, rows)
        return rows

    # No line was found. If they have IDs, then this is another table.
    is_reordered = (
        source.has_own_index
        and draw.index is not None
        and draw.index.is_reordered_in(source.index)
    )
    if shows_ids or is_reordered or not is_unchanged:
        raise ValueError(ANOTHER_TABLE)
    return draw.positions


def on_todays_table(
    draw: Draw, rows: Array, y: Array, progress: Progress, scores: Array
) -> Draw | None:
    """Return the draw as one from today's table, or None if that has changed.

    `rows` is from `rows_today`. Flagging a row that has a yes is no change.
    """
    table_rows = _labels_if_unchanged(draw, rows, y, progress)
    if table_rows is None or np.any(rows < 0):
        return None
    index = HashedIndex.of(progress.source.index)
    return draw.on_table(table_rows, scores, index)


def require_same_table(
    draw: Draw, sheet: AuditSheet | None, y: Array, found: RankedTable
) -> Draw:
    """Return the draw as one from the findings' table, or refuse."""
    rows = rows_today(draw, sheet, y, found.progress)
    placed = on_todays_table(draw, rows, y, found.progress, found.scores)
    if placed is None:
        raise ValueError(ANOTHER_TABLE)
    return placed


def _labels_if_unchanged(
    draw: Draw, rows: Array, y: Array, progress: Progress
) -> TableRows | None:
    """Return the table's labels at the time of the draw, if it is the same."""
    if np.any((rows >= 0) & (rows != draw.positions)):
        return None
    # The plan saw either the labels before any checks, or the table's own.
    for today in progress.rows, progress.source.rows:
        is_audit_find = np.isin(today.position, draw.positions[y == 1])
        then = replace(today, labelled=today.labelled & ~is_audit_find)
        if fingerprint_of(then) == draw.fingerprint:
            return then
    return None
