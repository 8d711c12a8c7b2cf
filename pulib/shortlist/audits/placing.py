"""Hold an audit against today's table, which may have changed since."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from pulib.core.types import Array
from pulib.inputs.training_rows import Places
from pulib.shortlist.answers import matching
from pulib.shortlist.answers.hashing import AMBIGUOUS, MISSING
from pulib.shortlist.answers.progress import Progress, Ranking
from pulib.shortlist.answers.reading import FilledSheet
from pulib.shortlist.audits.draw import Draw, HashedIndex, fingerprint_of
from pulib.shortlist.audits.sheet import Sheet

ANOTHER_TABLE = (
    "This audit was drawn from another table. The audit and the findings "
    "must have the same s, with the rows in the same order."
)


def rows_today(
    draw: Draw, sheet: Sheet | None, y: Array, progress: Progress
) -> Array:
    """Return where the drawn rows are now, or a negative number if nowhere.

    They are found as a list's rows are. An audit that was planned without the
    table knows only positions, so for it the table must be unchanged.
    """
    source, at = progress.source, np.full(len(y), MISSING)
    by_id = False
    if sheet is not None and (
        any(sheet.keys) or not sparse.issparse(source.table)
    ):
        lines = FilledSheet.of_frame(sheet.frame, sheet.origin or "the audit")
        at = matching.rows_of_lines(lines, source.keys)
        by_id = any(key.startswith("id") for key in sheet.keys)
        by_id = by_id and bool(matching.ids_on(lines, source.keys).any())
    unchanged = _labels_if_unchanged(draw, at, y, progress) is not None
    if np.any(at >= 0):
        return np.where(unchanged & (at == AMBIGUOUS), draw.positions, at)
    if source.indexed and draw.index:
        unchanged &= not draw.index.is_reordered_in(source.index)
    if by_id or not unchanged:
        raise ValueError(ANOTHER_TABLE)
    return draw.positions


def on_todays_table(
    draw: Draw, at: Array, y: Array, progress: Progress, scores: Array
) -> Draw | None:
    """Return the draw as one from today's table, or None if that has changed.

    `at` is from `rows_today`. Flagging a row that has a yes is no change.
    """
    known = _labels_if_unchanged(draw, at, y, progress)
    if known is None or np.any(at < 0):
        return None
    return draw.on_table(known, scores, HashedIndex.of(progress.source.index))


def require_same_table(
    draw: Draw, sheet: Sheet | None, y: Array, found: Ranking
) -> Draw:
    """Return the draw as one from the findings' table, or refuse."""
    at = rows_today(draw, sheet, y, found.progress)
    placed = on_todays_table(draw, at, y, found.progress, found.scores)
    if placed is None:
        raise ValueError(ANOTHER_TABLE)
    return placed


def _labels_if_unchanged(
    draw: Draw, at: Array, y: Array, progress: Progress
) -> Places | None:
    """Return the table's labels at the time of the draw, if it is the same."""
    if np.any((at >= 0) & (at != draw.positions)):
        return None
    # The plan saw either the labels before any checks, or the table's own.
    for rows in progress.rows, progress.source.rows:
        flagged_since = np.isin(rows.position, draw.positions[y == 1])
        known = replace(rows, labelled=rows.labelled & ~flagged_since)
        if fingerprint_of(known) == draw.fingerprint:
            return known
    return None
