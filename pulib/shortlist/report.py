"""The report of `find_positives`, as lines of text and as one page."""

from typing import Any, NamedTuple

import numpy as np

from pulib.core.types import Array
from pulib.extras import tables_extra
from pulib.shortlist.answers.record import Progress
from pulib.shortlist.ranking.rankers import RANKERS
from pulib.shortlist.screening.schema import Schema
from pulib.tables.cells import abbreviate, cell_text

Findings = Any  # their own module imports this one

NO_COUNT = (
    "Labels cannot say how many positives are hidden, or how many a list "
    "holds. To learn both, check a few rows: see pulib.plan_audit."
)
TABLE_CHANGED = (
    "Rows have been added, removed, relabelled or reordered since the audit. "
    "Its count is of the table as it was then, and it cannot say how many "
    "positives today's list holds. For that, audit again."
)


class Tally(NamedTuple):
    """Answers so far, with those for rows that have since left the table.

    `from_lists` says if any of them came from elsewhere than an audit.
    """

    n_checked: int
    n_found: int
    n_unsure: int
    from_lists: bool

    @classmethod
    def of(cls, progress: Progress) -> "Tally":
        y, lines = progress.record.answers, progress.record.lines
        is_from_a_list = lines.answer.notna() & (lines.audit == "")
        return cls(
            n_checked=int(np.isin(y, (0, 1)).sum()),
            n_found=int(np.sum(y == 1)),
            n_unsure=int(progress.is_unsure.sum()),
            from_lists=bool(is_from_a_list.any()),
        )


def summary(found: Findings, n_labelled: int) -> str:
    """Return the few lines that printing the findings shows."""
    progress, tally = found.progress, Tally.of(found.progress)
    lines = [
        f"{np.sum(~progress.rows.labelled):,} unlabeled rows, ranked by "
        f"likeness to {n_labelled:,} labelled ones.",
        "A score only orders the rows: it is not a probability.",
    ]
    if tally.from_lists:
        lines += [
            f"{tally.n_checked:,} have been checked, and {tally.n_found:,} "
            "were positive.",
            repr(found.stopping()),
        ]
    if found.audit:
        lines.append(repr(found.audit))
        if age := _audit_age(found):
            lines.append(age)
    elif found.hidden is not None:
        lines.append(
            f"Your prior implies {found.hidden:,} hidden positives. The table "
            "cannot confirm that, or say how many the list holds. To learn "
            "both, see pulib.plan_audit."
        )
    else:
        lines.append(NO_COUNT)
    return "\n".join(lines + _column_notes(found.schema))


def page(found: Findings, top: Array, **facts: object) -> str:
    """Fill report.html for the list of the rows at `top`."""
    jinja2 = tables_extra("jinja2")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(
        cell_text=cell_text, abbreviate=abbreviate, number="{:,.0f}".format
    )
    templates.globals.update(RANKERS=RANKERS, ticks=_ticks)

    audit, profiles = found.audit, found.schema.profiles
    bias = None
    if found.probabilities is not None and audit.draw.can_test_bias:
        bias = audit.scar_test(found, random_state=0)
    rounds = found.progress.record.by_round()
    curve = rounds[["checked", "found"]].cumsum()
    return templates.get_template("report.html").render(
        facts,
        found=found,
        audit=audit,
        audit_age=_audit_age(found) if audit else "",
        bias=bias,
        tally=Tally.of(found.progress),
        n_left=found.progress.is_open.sum(),
        curve=curve.assign(drawn=rounds.drawn > 0),
        headings=[found.source.name_row(position) for position in top],
        column_notes=_column_notes(found.schema),
        copies=[p.name for p in profiles if p.role == "label copy"],
        set_aside={p.name for p in profiles if p.kind is None},
    )


def _audit_age(found: Findings) -> str:
    """Say so, if the table has changed or rows were checked since an audit."""
    if found.probabilities is None:
        return TABLE_CHANGED
    draw = found.audit.draw
    checked_then = [*found.audit.rows, *draw.earlier_yeses, *draw.earlier_noes]
    checked_now = np.flatnonzero(~np.isnan(found.answers))
    n_later = len(np.setdiff1d(checked_now, checked_then))
    if not n_later:
        return ""
    return (
        f"The audit is older than {n_later:,} of the checks. Their yeses are "
        "taken off what it says is left, but their noes cannot lower it. So "
        "go by its ranges, not its estimates, or audit again."
    )


def _column_notes(schema: Schema) -> list[str]:
    """Name the columns that were set aside or converted, unasked."""
    notes = []
    for profile in schema.profiles:
        if profile.kind is None and not profile.by_user:
            notes.append(f"Set aside {profile.name!r}: {profile.note}.")
        elif profile.kind is not None and profile.conversion:
            notes.append(f"Read {profile.name!r}: {profile.conversion}.")
    return notes


def _ticks(most: float) -> range:
    """Return three to six round numbers, from 0 to at least `most`."""
    steps = np.outer(10 ** np.arange(10), [1, 2, 5]).ravel()
    step = steps[np.argmax(5 * steps >= most)]
    return range(0, int(np.ceil(max(most, 1))) + step, step)
