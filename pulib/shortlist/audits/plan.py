"""Choose the rows to check, and write the sheet for their answers."""

from dataclasses import dataclass, replace

import numpy as np

from pulib.core.types import Array, Column, Seed, Table
from pulib.doubts import collect_doubts
from pulib.extras import DataFrame, pd
from pulib.inputs.arguments import (
    SAMPLINGS,
    check_choice,
    check_count,
    check_prior,
    check_seed,
)
from pulib.inputs.labels import check_aligned, one_for_each_row
from pulib.shortlist.audits import design, placing
from pulib.shortlist.audits.audit import (
    LEVEL,
    Audit,
    check_missing_answers,
    count_answers,
)
from pulib.shortlist.audits.draw import Draw, HashedIndex, draw_sample
from pulib.shortlist.audits.placing import RankedTable
from pulib.shortlist.audits.sheet import AuditSheet
from pulib.shortlist.audits.strata import chances_with_total, margin, stratify
from pulib.shortlist.sheets import files, reading
from pulib.shortlist.sheets.files import File
from pulib.shortlist.sheets.workbooks import as_workbook
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import LabelledTable, TableRows

# Hidden positives crowd the top of a list less than labelled ones do. To guess
# where they lie, we raise the labelled rows' density to this power.
FLATTENING = 0.7


def plan_audit(
    s: Column,
    n: int,
    *,
    scores: Column = None,
    table: Table = None,
    sampling: str | None = None,
    groups: Column = None,
    random_state: Seed = None,
) -> "AuditPlan":
    """Draw `n` unlabeled rows, whose true classes you will look up.

    It cuts the ranking into about √n strata, small at the top and large
    below, and draws equally many rows from each. So every unlabeled row has
    a known chance. A poor ranking widens the intervals, but cannot bias them.

    Parameters
    ----------
    s : one value for each row, or the name of a column of the table
        As for :func:`find_positives`.
    n : int
        How many rows you can check. The plan's `width` helps to choose. If
        the findings have fewer unchecked rows, all of those are drawn.
    scores : Findings, or one number for each row, default=None
        Higher is likelier positive. With None, the draw is uniform.
        :class:`Findings` also give the table, `sampling` and `groups`; rows
        that have an answer there are not drawn, and the count adds the yeses.
    table : frame or array, default=None
        The columns for the sheet to show. It needs the extra ``[tables]``.
    sampling : {"single-sample", "case-control"}, default=None
        Whether the prior counts the labelled rows. None means that of the
        findings, or else a single sample.
    groups : one value for each row, or a column's name, default=None
        The draw is spread over them, and a group shares a fold in
        the audit's `cross_predict`. Counts are still counts of rows.
    random_state : int, default=None
        The seed of the draw. Keep the first plan: choosing among several by
        what they drew would bias the count.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(3000, prior=0.4, random_state=0)
    >>> s, _ = label_positives(X, y, 0.3, mechanism="far", random_state=0)
    >>> plan = plan_audit(s, 200, scores=X[:, 0], random_state=0)
    >>> low, high = plan.complete(y[plan.rows]).prior_interval
    >>> bool(low < y.mean() < high < low + 0.1)
    True
    """
    found = scores if isinstance(scores, RankedTable) else None
    if sampling is None:
        sampling = found.source.rows.sampling if found else "single-sample"
    check_choice("sampling", sampling, SAMPLINGS)
    rng = check_seed(random_state)
    check_aligned(table=table, s=s, scores=scores, groups=groups)
    source = _checked_source(table, s, groups, sampling, found)

    if found:
        rows = _rows_of_findings(found, source, has_groups=groups is not None)
        scores, answers = found.scores, found.progress.answers
    else:
        rows, answers = source.rows, np.full(source.n_rows, np.nan)
    unlabeled = rows.unlabeled_positions
    what = "n, the number of unlabeled rows to check,"
    check_count(what, n, 1, len(unlabeled))
    n_open = int(np.isnan(answers[unlabeled]).sum())
    if not n_open:
        raise ValueError("Every row has been checked: none is left to audit.")
    if scores is not None:
        scores = _checked_scores(scores, source.n_rows, unlabeled)
    draw = draw_sample(rows, answers, scores, min(n, n_open), rng)

    to_show = source.table
    if not source.is_frame and hasattr(s, "iloc"):
        to_show = pd.DataFrame(index=s.index)  # the only names that rows have
    draw = replace(draw, index=HashedIndex.of(getattr(to_show, "index", None)))
    if found:
        draw = replace(draw, n_departed=found.progress.n_departed_finds)
        keys, schema = found.source.keys, found.schema
        ids = [*keys.all_ids, *schema.ids]
        sheet = AuditSheet.of(
            to_show, draw.rows, keys, ids, schema.text_columns
        )
    elif source.table is not None:
        keys = source.keys
        sheet = AuditSheet.of(to_show, draw.rows, keys, keys.all_ids)
    else:
        sheet = AuditSheet.of(to_show, draw.rows)
    return AuditPlan(draw.positions, draw.chances, draw, sheet)


def read_audit(
    path: File | list[File],
    *,
    findings: RankedTable | None = None,
    level: float = LEVEL,
) -> Audit:
    """Return the :class:`Audit` of a filled workbook, from ``plan.to_excel``.

    If colleagues have split the work, `path` is a list of their copies, or
    their folder. The workbook alone gives the count, ``hits`` and ``plot``,
    and serves ``with_audit``. The audit's other methods need the `findings`
    of the table as it was drawn from.
    `level` is the share of audits whose interval should hold the truth.
    """
    paths = path if isinstance(path, list | tuple) else [path]
    opened = [file for one in paths for file in reading.open_files(one)]
    audits = design.group_by_design(opened)
    if not audits:
        raise ValueError(
            f"In {path}, the hidden sheet with the audit's design is missing. "
            "Pass the workbook that plan.to_excel wrote as well, or give this "
            "one to plan.complete."
        )
    if len(audits) > 1:
        names = [copies[0].name for copies in audits]
        raise ValueError(
            f"These are the workbooks of different audits: {names}. Read each "
            "by itself, and pool them."
        )
    plain_copies = [file for file in opened if file.design is None]
    draw, sheet, y = design.read_copies(audits[0] + plain_copies)
    if findings is not None:
        draw = placing.require_same_table(draw, sheet, y, findings)
    return check_missing_answers(count_answers(draw, sheet, y, level))


def _checked_source(
    table: Table,
    s: Column,
    groups: Column,
    sampling: str,
    found: RankedTable | None,
) -> LabelledTable:
    """Check the table and its labels. The findings' table is the default."""
    has_own_index = hasattr(table, "iloc")
    if table is None and found:
        table, has_own_index = found.source.table, found.source.has_own_index
    # Findings have already said what was odd about their labels.
    already_said = ["label-coding"] if found else []
    with collect_doubts(ignore=already_said):
        source = LabelledTable.of(table, s, groups, sampling)
    if has_own_index and source.is_frame:
        check_aligned(strictly=True, table=table, s=s, groups=groups)
    return source


def _rows_of_findings(
    found: RankedTable, source: LabelledTable, has_groups: bool
) -> TableRows:
    """Return the findings' rows, if the plan was given the same ones."""
    given, own = source.rows, found.progress.rows
    # The given labels may or may not include the finds that were flagged.
    has_same_labels = np.array_equal(given.position, own.position) and any(
        np.array_equal(given.labelled, rows.labelled)
        for rows in (own, found.source.rows)
    )
    is_reordered = False
    if source.has_own_index and found.source.has_own_index:
        theirs, ours = source.table.index, found.source.table.index
        is_reordered = not theirs.equals(ours) and theirs.isin(ours).all()
    if is_reordered or not has_same_labels:
        raise ValueError(
            "The audit and the findings must have the same s, with the rows "
            "in the same order."
        )
    group = given.group if has_groups else own.group
    return replace(given, labelled=own.labelled, group=group)


def _checked_scores(scores: Column, n_rows: int, unlabeled: Array) -> Array:
    scores = one_for_each_row("scores", scores, n_rows).astype(float)
    if n_blank := np.isnan(scores[unlabeled]).sum():
        raise ValueError(
            f"scores is blank (NaN) for {n_blank} unlabeled rows. Give them "
            "any score, such as the median: a poor one does no harm."
        )
    return scores


@dataclass(repr=False, eq=False)
class AuditPlan(Stored):
    """The result of :func:`plan_audit`: the drawn rows, and no others.

    Its workbook is enough to finish the audit. With any other way of
    answering, pickle the plan until the answers are in.

    Attributes
    ----------
    rows : array
        The positions of the rows to check, shuffled. They are read-only.
    chances : array
        For each row of the table, the chance that it had of being drawn.
    """

    rows: Array
    chances: Array
    _draw: Draw
    _sheet: AuditSheet

    def __post_init__(self) -> None:
        self.rows.setflags(write=False)  # a list of answers follows them

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def width(self, n: int | None = None, prior: float | None = None) -> float:
        """Say roughly how wide the prior's 90% interval will be, with n rows.

        `prior` is your guess. By default, as many positives are hidden as
        are labelled, but no more than half of the unlabeled rows.
        """
        draw = self._draw
        rows, scores = draw.table_rows, draw.scores_or_zeros
        falling = np.sort(scores[draw.stratum >= 0])[::-1]
        n = len(self.rows) if n is None else n
        check_count("n", n, 1, len(falling))
        n_population = np.count_nonzero(rows.in_population)
        if prior is None:
            n_hidden = min(rows.labelled.sum(), len(falling) / 2)
        else:
            prior = check_prior(prior, rows.labelled_share, rows.sampling)
            n_hidden = (prior - rows.labelled_share) * n_population
            n_hidden -= len(draw.earlier_yeses)
            n_hidden = np.clip(n_hidden, 0.5, len(falling) - 0.5)
        N, draws = stratify(falling, n, draw.top_weight(n))

        # Hidden positives are guessed to lie where the labelled ones do.
        lowest_scores = falling[N.cumsum()[:-1] - 1]
        labelled_scores = scores[rows.labelled_positions]
        stratum = np.searchsorted(-lowest_scores, -labelled_scores)
        # One more label, spread over all rows, keeps every density above 0.
        density = (np.bincount(stratum, minlength=len(N)) + N / N.sum()) / N
        shares = chances_with_total(FLATTENING * np.log(density), n_hidden, N)
        down = min(margin(N, draws, shares, LEVEL), float(N @ shares))
        up = min(margin(N, draws, 1 - shares, LEVEL), float(N @ (1 - shares)))
        return float((down + up) / n_population)

    def sheet(self) -> DataFrame:
        """Return the rows to check, as a frame with an empty column "answer".

        It has their positions and keys, and the table's index and columns. It
        has no scores and no order, which could sway whoever checks.
        """
        return self._sheet.frame.copy()

    def to_excel(self, path: File) -> None:
        """Write the sheet as a workbook, but never over another file.

        Once filled, it is all that :func:`read_audit` needs. The design is on
        a hidden sheet, which holds no cell of the table.
        """
        sheet, hidden = self._sheet, design.as_design(self._draw, self._sheet)
        with files.writing(path) as file:
            texts = sheet.text_columns
            file.write(as_workbook(sheet.frame, sheet.answer, texts, hidden))

    def to_csv(self, path: File) -> None:
        """Write the sheet as a CSV file, but never over another file.

        Text that would run as a formula gets an apostrophe in front.
        """
        with files.writing(path) as file:
            file.write(files.as_csv(self._sheet.frame))

    def complete(self, answers: Column, *, level: float = LEVEL) -> Audit:
        """Take the answers, and return the :class:`Audit`.

        `answers` is the filled sheet, as a frame or a file's path, or a list
        of several copies; a Series or a dict, by index or ID; or a list in the
        order of `rows`. An answer is yes, y, true, positive, include or 1, or
        the opposite, in any letter case. A row that is blank, "?", "unsure" or
        left out widens the intervals.
        `level` is the share of audits whose interval should hold the truth.
        """
        y = self._sheet.read(answers)
        audit = count_answers(self._draw, self._sheet, y, level)
        return check_missing_answers(audit)

    def __repr__(self) -> str:
        return (
            f"An audit of {len(self.rows):,} of the {self._draw.N.sum():,} "
            "unlabeled rows.\nThe prior's interval may be about "
            f"{self.width():.2g} wide."
        )
