"""Add whatever the user passes as ``answers`` to a search.

That may be a column, a Series, sheets, folders of them, or audits. Each of
them adds lines to the record. An audit also brings a count, so the findings
keep it beside the record.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pulib.core.types import Array, Column
from pulib.doubts import Doubt, collect_doubts, doubt
from pulib.extras import DataFrame
from pulib.shortlist.answers.lines import (
    lines_of_column,
    lines_of_series,
    lines_of_sheet,
    located_lines,
)
from pulib.shortlist.answers.record import Progress, Record, new_lines
from pulib.shortlist.audits import design, placing
from pulib.shortlist.audits.audit import (
    LEVEL,
    Audit,
    check_missing_answers,
    count_answers,
)
from pulib.shortlist.sheets import reading
from pulib.shortlist.sheets.reading import MOST_NAMED, FilledSheet, OpenedFile
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import LabelledTable
from pulib.tables.cells import abbreviate
from pulib.tables.frames import column_named


@dataclass(frozen=True)
class JoinedAudit(Stored):
    """An audit, and where its rows are in today's table, if they still are."""

    audit: Audit
    rows: Array


class Answered(NamedTuple):
    """All that a search has been told so far, and the doubts about it."""

    record: Record
    audits: tuple[JoinedAudit, ...]
    doubts: list[Doubt]


@dataclass
class NewAnswers:
    """The `lines` of each sheet or Series that was given, and any `audits`.

    `without_design` names the audits' sheets that came with no design.
    """

    lines: list[DataFrame] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    without_design: list[str] = field(default_factory=list)


def add_answers(
    answers: Column,
    progress: Progress,
    audits: tuple[JoinedAudit, ...],
    *,
    as_a_round: bool,
) -> Answered:
    """Add answers to a search that has this progress, and these audits.

    With `as_a_round`, a Series or a frame that has no round of its own gets
    the next number.
    """
    source, record = progress.source, progress.record
    with collect_doubts() as doubts:
        new = _read(answers, source)
        if new.without_design and not (audits or new.audits):
            doubt(
                "unread-file",
                f"{new.without_design[0]} is an audit's sheet that has lost "
                "its hidden design, as happens in pandas. Its answers were "
                "taken, but for its count pass the workbook as it was first "
                "written too, or give the sheet to plan.complete.",
            )
    for lines in new.lines:
        if as_a_round:
            lines = _as_next_round(lines, record)
        record = record.plus(lines, source.name_row)
    for audit in new.audits:
        joined, record = _join(audit, Progress(source, record))
        # Another copy of an audit may bring answers, but is no new audit.
        if all(audit.name != earlier.audit.name for earlier in audits):
            audits += (joined,)
    _check_no_label_is_denied(record, source)
    audits = tuple(_with_blanks_filled(joined, record) for joined in audits)

    # The findings always list the departed rows, but warn only of new ones.
    departed = _departed_names(record)
    is_news = departed != _departed_names(progress.record)
    with collect_doubts(quietly=not is_news) as about_departed:
        _doubt_departed(departed)
    return Answered(record, audits, doubts + about_departed)


def column_of_answers(given: Column, source: LabelledTable) -> Hashable:
    """Return the table's column that `answers` names, or None."""
    if not np.isscalar(given):
        return None
    has_folders = isinstance(given, str) and len(Path(given).parts) > 1
    is_path = has_folders or reading.is_path(given)
    if is_path and not source.matching_columns(given):
        return None
    try:
        return column_named(source.table, "answers", given)
    except ValueError as error:
        raise ValueError(f"{error} Nor is there such a folder.") from None


def pool_audits(
    audits: tuple[JoinedAudit, ...], progress: Progress, scores: Array
) -> tuple[Audit, bool]:
    """Pool the latest audit with the earlier ones of the same table.

    Also say if that table is today's, but for cases flagged since.
    """
    latest, rows = audits[-1].audit, audits[-1].rows
    placed = placing.on_todays_table(
        latest.draw, rows, latest.answers, progress, scores
    )
    draw = placed or latest.draw
    of_same_table = [
        joined.audit
        for joined in audits[:-1]
        if joined.audit.draw.fingerprint == draw.fingerprint
    ]
    # Some of the finds are not among the rows that this audit counts: those
    # that had left the table, and those that its plan saw as labels.
    n_labelled = progress.rows.labelled.sum()
    n_flagged = progress.source.rows.labelled.sum() - n_labelled
    n_extra_labels = max(0, len(draw.labelled_positions) - n_labelled)
    n_uncounted = draw.n_departed + min(n_extra_labels, n_flagged)
    n_found = int(progress.is_find.sum() - n_uncounted)
    pooled = replace(latest, draw=draw).pooled(*of_same_table, n_found=n_found)
    return pooled, placed is not None


# Reading what was given.


def _read(given: Column, source: LabelledTable) -> NewAnswers:
    """Read a column, a Series, sheets, folders or audits, or name a fault."""
    column = column_of_answers(given, source)
    if column is not None:
        cells, name = source.table[column].to_numpy(), f"the column {column!r}"
        return NewAnswers([lines_of_column(cells, source, name)])
    if isinstance(given, str):
        given = Path(given)
    elif isinstance(given, Iterator) and not reading.is_path(given):
        given = list(given)  # as from Path.glob
    elif hasattr(given, "to_numpy") and not _is_batch(given):
        given = np.asarray(given)  # a column of polars or Arrow
    is_list = isinstance(given, list | tuple | np.ndarray)
    if is_list and len(given) and not any(map(_is_batch, given)):
        name = "the answers given"
        return NewAnswers([lines_of_column(given, source, name)])

    new, opened = NewAnswers(), []
    for number, batch in enumerate(given if is_list else [given], 1):
        if not _is_batch(batch):
            raise TypeError(
                "answers takes a column's name, a Series, or filled frames, "
                f"workbooks or folders of them, not {abbreviate(batch)!r}."
            )
        suffix = f" (item {number})" if is_list else ""
        if isinstance(batch, Audit):
            new.audits += batch.parts
        elif reading.is_path(batch):
            opened += reading.open_files(batch)
        elif hasattr(batch, "columns"):
            sheet = FilledSheet.of_frame(batch, f"the frame{suffix}")
            new.lines.append(lines_of_sheet(sheet, source))
        else:
            name = f"the answers given{suffix}"
            new.lines.append(lines_of_series(batch, source, name))
    for sheet in _sheets_without_design(opened, source):
        new.lines.append(lines_of_sheet(sheet, source))
        # An audit's sheet has positions, and unlike a list it has no ranks.
        has_positions = sheet.has_column(source.heading("position"))
        if has_positions and not sheet.has_column(source.heading("rank")):
            new.without_design.append(sheet.name)
    new.audits += _audits_in(opened)
    return new


def _is_batch(item: object) -> bool:
    """Tell a set of answers from a single one."""
    is_table = hasattr(item, "columns") or hasattr(item, "iloc")
    return (
        is_table or isinstance(item, Audit | Mapping) or reading.is_path(item)
    )


def _sheets_without_design(
    opened: list[OpenedFile], source: LabelledTable
) -> list[FilledSheet]:
    sheets = []
    for file in opened:
        if file.design is None:
            ours = map(source.heading, ("key", "rank", "position"))
            row_names = [*ours, *source.keys.id_columns]
            sheets += file.sheets(source.heading("answer"), row_names)
    return sheets


def _audits_in(opened: list[OpenedFile]) -> list[Audit]:
    """Return the audits in these files, but for any that has no answers."""
    # A copy that went through pandas has lost its design, but not its keys.
    possible_copies = [
        replace(file, must_have_answers=False)
        for file in opened
        if file.design is None
    ]
    audits = []
    for copies in design.group_by_design(opened):
        draw, sheet, y = design.read_copies(copies + possible_copies)
        if np.isin(y, (0, 1)).any():
            audits.append(count_answers(draw, sheet, y, LEVEL))
    # An audit that more checks came before is the later one.
    return sorted(audits, key=lambda audit: audit.draw.n_checked_before)


# Adding it to the record.


def _as_next_round(lines: DataFrame, record: Record) -> DataFrame:
    """Give the next round's number to answers that are new, and have none."""
    had_no_answer = np.isnan(record.answers[lines.row.clip(lower=0)])
    is_new = (lines.row >= 0) & had_no_answer
    is_unnumbered = (lines["round"] == 0) & (lines.path == "")
    numbers = lines["round"].mask(is_new & is_unnumbered, record.next_round)
    return lines.assign(round=numbers)


def _join(audit: Audit, progress: Progress) -> tuple[JoinedAudit, Record]:
    """Find an audit's rows, and add its answers to the record."""
    source, y = progress.source, audit.given_answers
    rows = placing.rows_today(audit.draw, audit.sheet, y, progress)
    if audit.sheet is None:
        lines = new_lines(rows, y, "the audit")
    else:
        lines = located_lines(audit.sheet.as_filled(), rows, y, source)
        rows = lines.row.to_numpy()
    lines = lines[lines.answer.notna()].assign(audit=audit.name)
    record = progress.record.plus(lines, source.name_row)

    # The design also knows which rows had been checked before the draw.
    no_scores = np.zeros(record.n_rows)
    draw = placing.on_todays_table(audit.draw, rows, y, progress, no_scores)
    if draw is not None:
        earlier = np.append(draw.earlier_yeses, draw.earlier_noes)
        answers = np.isin(earlier, draw.earlier_yeses).astype(float)
        is_new = record.answers[earlier] != answers
        name = "the audit's design"
        lines = new_lines(earlier[is_new], answers[is_new], name)
        record = record.plus(lines, source.name_row)
    return JoinedAudit(audit, rows), record


def _with_blanks_filled(joined: JoinedAudit, record: Record) -> JoinedAudit:
    """Fill an audit's blanks from its other copies, and check what is left."""
    audit, rows = joined.audit, joined.rows
    # Lists are left out: they would settle only the likely positives.
    lines = record.lines[~record.lines.dated]
    lines = lines[lines.audit.isin(["", audit.name])]
    elsewhere = record.answers_on(lines)[rows.clip(min=0)]
    is_settled = np.isnan(audit.answers) & (rows >= 0) & ~np.isnan(elsewhere)
    y = np.where(is_settled, elsewhere, audit.given_answers)
    if not np.array_equal(y, audit.given_answers, equal_nan=True):
        audit = count_answers(audit.draw, audit.sheet, y, audit.level)
    return JoinedAudit(check_missing_answers(audit), rows)


def _check_no_label_is_denied(record: Record, source: LabelledTable) -> None:
    """Refuse a no for a row that the table flags."""
    noes = record.lines[record.lines.answer == 0]
    wrong = noes[noes.row.isin(source.rows.labelled_positions)]
    reading.raise_faults(
        [
            f"There is a no for {source.name_row(line.row)} in {line.source}, "
            "but the table flags it as positive. Correct whichever is wrong."
            for line in wrong.drop_duplicates("row").itertuples()
        ]
    )


def _departed_names(record: Record) -> list[str]:
    """Name the answered rows that are not in the table."""
    lines = record.lines
    gone = lines[(lines.row >= record.n_rows) & lines.answer.notna()]
    return gone.drop_duplicates("row").name.tolist()


def _doubt_departed(names: list[str]) -> None:
    if not names:
        return
    listed = "; ".join(names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        listed += "; and others"
    doubt(
        "departed-rows",
        f"Some answered rows are no longer in the table, {len(names):,} "
        f"in all: {listed}. Their answers stay on record. A row with no "
        "ID also counts as gone once one of its cells has changed. If "
        "the answers belong to another table, leave them out.",
    )
