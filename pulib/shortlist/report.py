"""The report of `find_positives`, as lines of text and as one page."""

from typing import Any, NamedTuple

import numpy as np

from pulib.core.types import Array
from pulib.extras import tables_extra
from pulib.shortlist.answers.progress import Progress
from pulib.shortlist.ranking.rankers import RANKERS
from pulib.shortlist.screening.leakage import A_COPY
from pulib.shortlist.screening.validation import ScreenedTable
from pulib.tables.cells import quoted, shown

Findings = Any  # their module imports this one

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

    checked: int
    found: int
    unsure: int
    from_lists: bool

    @classmethod
    def of(cls, progress: Progress) -> "Tally":
        y, lines = progress.record.answers, progress.record.lines
        return cls(
            checked=int(np.isin(y, (0, 1)).sum()),
            found=int(np.sum(y == 1)),
            unsure=int(progress.unsure.sum()),
            from_lists=bool(
                (lines.answer.notna() & (lines.audit == "")).any()
            ),
        )


def summary(found: Findings, n_labelled: int) -> str:
    progress, tally = found.progress, Tally.of(found.progress)
    lines = [
        f"{np.sum(~progress.rows.labelled):,} unlabeled rows, ranked by "
        f"likeness to {n_labelled:,} labelled ones.",
        "A score only orders the rows: it is not a probability.",
    ]
    if tally.from_lists:
        lines += [
            f"{tally.checked:,} have been checked, and {tally.found:,} were "
            "positive.",
            repr(found.stopping()),
        ]
    if found.audit:
        lines += filter(None, [repr(found.audit), stale(found)])
    elif found.hidden is not None:
        lines.append(
            f"Your prior implies {found.hidden:,} hidden positives. The table "
            "cannot confirm that, or say how many the list holds. To learn "
            "both, see pulib.plan_audit."
        )
    else:
        lines.append(NO_COUNT)
    return "\n".join([*lines, *notes(found.source)])


def stale(found: Findings) -> str:
    """Say so, if the table has changed or rows were checked since an audit."""
    if found.probabilities is None:
        return TABLE_CHANGED
    then = [*found.audit.rows, *found.audit.draw.yes, *found.audit.draw.no]
    later = len(np.setdiff1d(np.flatnonzero(found.answers >= 0), then))
    if not later:
        return ""
    return (
        f"The audit is older than {later:,} of the checks. Their yeses are "
        "taken off what it says is left, but their noes cannot lower it. So "
        "go by its ranges, not its estimates, or audit again."
    )


def notes(source: ScreenedTable) -> list[str]:
    """Name the columns that were set aside or converted, unasked."""
    return [
        f"{'Read' if p.kind else 'Set aside'} {p.name!r}: {note}."
        for p in source.schema.profiles
        if not p.asked and (note := p.typed if p.kind else p.note)
    ]


def page(found: Findings, top: Array, **facts: object) -> str:
    """Fill the template for the list of the rows at `top`."""
    jinja2, audit, bias = tables_extra("jinja2"), found.audit, None
    if found.probabilities is not None and audit.draw.can_test_bias:
        bias = audit.scar_test(found, random_state=0)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters.update(shown=shown, quoted=quoted, number="{:,.0f}".format)
    pages.globals.update(
        RANKERS=RANKERS, ticks=ticks, notes=notes, stale=stale
    )
    profiles, rounds = (
        found.source.schema.profiles,
        found.progress.record.by_round(),
    )
    return pages.get_template("report.html").render(
        facts,
        found=found,
        audit=audit,
        bias=bias,
        tally=Tally.of(found.progress),
        n_left=found.progress.is_open.sum(),
        copies=[p.name for p in profiles if p.note == A_COPY],
        curve=rounds[["checked", "found"]]
        .cumsum()
        .assign(drawn=rounds.drawn > 0),
        headings=[*map(found.source.name_row, top)],
    )


def ticks(most: float) -> range:
    """Return three to six round numbers, from 0 to at least `most`."""
    steps = np.outer(10 ** np.arange(10), [1, 2, 5]).ravel()
    step = steps[np.argmax(5 * steps >= most)]
    return range(0, int(np.ceil(max(most, 1))) + step, step)
