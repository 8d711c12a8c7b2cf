"""Add new answers and audits to a search, and warn of what is new."""

import numpy as np

from pulib.core.types import Column
from pulib.doubts import Doubt, collect_doubts, doubt
from pulib.extras import DataFrame
from pulib.shortlist.answers import given
from pulib.shortlist.answers.progress import Progress
from pulib.shortlist.answers.reading import MOST_NAMED, refuse
from pulib.shortlist.answers.record import Record
from pulib.shortlist.audits import joining
from pulib.shortlist.audits.joining import JoinedAudit


def add_answers(
    answers: Column,
    progress: Progress,
    audits: tuple[JoinedAudit, ...],
    *,
    as_a_round: bool,
) -> tuple[Record, tuple[JoinedAudit, ...], list[Doubt]]:
    """Return the longer record, all the audits so far, and any doubts.

    With `as_a_round`, a Series or a frame that has no round of its own gets
    the next number.
    """
    source, record = progress.source, progress.record
    with collect_doubts() as doubts:
        new = given.read(answers, source)
        if new.without_design and not (audits or new.audits):
            doubt(
                "unread-file",
                f"{new.without_design[0]} is an audit's sheet that has lost "
                "its hidden design, as happens in pandas. Its answers were "
                "taken, but for its count pass the workbook as it was first "
                "written too, or give the sheet to plan.complete.",
            )
    for lines in new.lines:
        lines = _numbered(lines, record) if as_a_round else lines
        record = record.plus(lines, source.name_row)
    for audit in new.audits:
        joined, record = joining.join(audit, Progress(source, record))
        # Another copy of an audit may bring answers, but is no new audit.
        if audit.name not in [own.audit.name for own in audits]:
            audits += (joined,)
    _check_labels(Progress(source, record))
    audits = tuple(joining.completed(audits, record))
    if _departed(record) != _departed(progress.record):
        _doubt_departed(record)
    with collect_doubts(quietly=True) as departed:
        _doubt_departed(record)
    return record, audits, doubts + departed


def _numbered(lines: DataFrame, record: Record) -> DataFrame:
    """Give the next round's number to answers that are new, and have none."""
    is_new = lines.row.ge(0) & np.isnan(
        record.answers[lines.row.clip(lower=0)]
    )
    unnumbered = is_new & lines["round"].eq(0) & lines.path.eq("")
    return lines.assign(
        round=lines["round"].mask(unnumbered, record.next_round)
    )


def _check_labels(progress: Progress) -> None:
    """Refuse a no for a row that the table flags."""
    source, lines = progress.source, progress.record.lines
    labelled = source.rows.position[source.rows.labelled]
    wrong = lines[(lines.answer == 0) & lines.row.isin(labelled)]
    refuse(
        [
            f"There is a no for {source.name_row(line.row)} in {line.source}, "
            "but the table flags it as positive. Correct whichever is wrong."
            for line in wrong.drop_duplicates("row").itertuples()
        ]
    )


def _departed(record: Record) -> list[str]:
    """Name the answered rows that are not in the table."""
    lines = record.lines
    gone = lines[(lines.row >= record.n_rows) & lines.answer.notna()]
    return gone.drop_duplicates("row").name.tolist()


def _doubt_departed(record: Record) -> None:
    if names := _departed(record):
        listed = "; ".join(names[:MOST_NAMED])
        listed += "; and others" if names[MOST_NAMED:] else ""
        doubt(
            "departed-rows",
            f"Some answered rows are no longer in the table, {len(names):,} "
            f"in all: {listed}. Their answers stay on record. A row with no "
            "ID also counts as gone once one of its cells has changed. If "
            "the answers belong to another table, leave them out.",
        )
