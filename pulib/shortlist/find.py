"""From a table to a ranking of its unlabeled rows, in one call."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from pulib.core.types import Array, Column, Matrix, Rng, Seed, Table
from pulib.doubts import Doubt, collect_doubts, doubt, unconverged
from pulib.estimators.score_models.base import Fit
from pulib.extras import pd
from pulib.inputs.arguments import (
    SAMPLINGS,
    check_argument,
    check_choice,
    check_prior,
    check_seed,
)
from pulib.inputs.labels import check_aligned
from pulib.inputs.splitting import splits, subsample
from pulib.inputs.training_rows import Places, check_signal, grouped
from pulib.shortlist.answers.adding import add_answers
from pulib.shortlist.answers.given import column_of_answers
from pulib.shortlist.answers.progress import Progress
from pulib.shortlist.answers.record import Record
from pulib.shortlist.audits.joining import JoinedAudit
from pulib.shortlist.findings import Findings, implied_count
from pulib.shortlist.ranking.blend import Fold, train_and_score, weigh
from pulib.shortlist.ranking.rankers import Task
from pulib.shortlist.screening.odd_rows import odd_rows
from pulib.shortlist.screening.schema import Schema, Wishes
from pulib.shortlist.screening.validation import LabelledTable
from pulib.tables.cells import tidy
from pulib.tables.frames import column_named, columns_named
from pulib.tables.vectorizer import Cells, Encoder

BLEND_FOLDS = 5
TRAINING_ROWS = 50_000  # of each kind, at most
FEW_LABELS = 25
QUIET_SECONDS = 10
# What the report says of the column that each argument names.
ROLES = {
    "answers": "it holds the answers",
    "groups": "it says which rows belong together",
    "s": "it marks the known cases",
}


def find_positives(
    table: Table,
    s: Column,
    *,
    prior: float | None = None,
    propensity_features: Column = None,
    sampling: str = "single-sample",
    answers: Column = None,
    groups: Column = None,
    ignore: Column = None,
    keep: Column = None,
    kinds: Mapping[Hashable, Any] | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> Findings:
    """Rank the unlabeled rows of a table, likeliest positive first.

    It reads each column, and sets aside IDs and copies of the label. In each
    of five folds (ten, with few labels) it trains a logistic regression,
    boosted trees, a kernel model and :class:`LBE`, and for many words a second
    regression. A row's score is a blend of those that did not see it.
    It needs the extra ``[tables]``, and never changes the table.

    Parameters
    ----------
    table : pandas, polars or Arrow frame, array or sparse matrix
        Numbers, categories, dates, times, durations, free text, vectors and
        blanks, any of which may be typed as text. A sparse matrix stays
        sparse. A column's name matches in any letter case.
    s : one value for each row, or a column's name
        The greater value means labelled. A named column may also hold yes,
        no and blanks. At least five rows must be labelled.
    answers : a folder, a list of sheets, a Series, or a column's name
        What checks have shown so far: yes, no, unsure or blank. A sheet is a
        list's filled workbook or frame, or an audit's workbook, which also
        counts. Checked rows leave the list, and the ranking learns from them.
    prior : float, default=None
        p(y=1), if you know it from outside the table. It gives a count, and
        helps LBE to tell the class from the labelling.
    propensity_features : list of column names or indices, default=None
        The only columns that the chance of a label depends on. LBE is then
        boosted, and counts double. A column that is also in `ignore` explains
        the labelling, and never enters the score. For a single sample only.
    sampling : {"single-sample", "case-control"}, default="single-sample"
        Whether the labelled rows are part of the population's sample, or
        were collected apart. LBE needs the first.
    groups : one value for each row, or a column's name, default=None
        Rows that share a fold, such as one patient's visits. By default the
        copies of a row are a group.
    ignore, keep : list of column names or indices, default=None
        Columns that the models must not use, though the shortlist shows
        them; and columns to use without doubting them.
    kinds : dict, default=None
        Overrules the guess at what a column holds, with "number", "category",
        "date", "time", "duration", "text", "vector" or "id". A tuple adds what
        is ambiguous: ``("number", ",")`` or ``("date", "%d/%m/%Y")``.
    n_jobs : int, default=None
        How many folds to train at once. The scores do not depend on it.
    progress : bool, default=True
        Show a bar, once a run has taken ten seconds.
    random_state : int, default=0
        The seed of every draw, so the same input gives the same list. With
        None, each call draws afresh.

    Examples
    --------
    >>> from pulib.datasets import label_positives, make_gaussians
    >>> X, y, _ = make_gaussians(600, random_state=0)
    >>> s, _ = label_positives(X, y, 0.3, random_state=0)
    >>> found = find_positives(X, s, progress=False, random_state=0)
    >>> bool(y[found.shortlist(50).index].mean() > 0.9)
    True
    """
    check_choice("sampling", sampling, SAMPLINGS)
    check_argument("n_jobs", n_jobs)
    check_argument("progress", progress)
    if propensity_features is not None and sampling != "single-sample":
        raise ValueError(
            "propensity_features needs a single sample. With case-control "
            "sampling, name those columns in ignore instead."
        )
    rng, indexed = check_seed(random_state), hasattr(table, "iloc")
    check_aligned(strictly=indexed, table=table, s=s, groups=groups)
    with collect_doubts() as doubts:
        twice = isinstance(answers, str) and tidy(answers) == tidy(s)
        with collect_doubts("label-coding" if twice else ""):
            source = LabelledTable.of(table, s, groups, sampling)
        if (name := column_of_answers(answers, source)) is not None:
            source = replace(source, named=source.named | {"answers": name})
        table = source.table
        source.rows.require(BLEND_FOLDS, "find_positives", apart=False)
        biased = columns_named(
            table, "propensity_features", propensity_features
        )
        wishes = _wishes(source, ignore, keep, biased, kinds)
        ids = [name for name, kind in wishes.kinds.items() if kind == "id"]
        source = replace(source, declared_ids=ids, ignored=[*wishes.unused])
        search = _read_answers(answers, source)
        rows = _labels_to_learn_from(source, search[0])
        if prior is not None:
            prior = check_prior(prior, rows.share, sampling)
        flagged = source.rows.position[source.rows.labelled & ~rows.labelled]
        schema = Schema.of(table, rows, wishes, rng, flagged)
        with collect_doubts(quietly=True):  # the schema has spoken
            cells = schema.read(table)
        if groups is None:
            codes = rows.with_features(cells.codes()[rows.position])
            rows = replace(rows, group=grouped(codes, None)[0].group)
        # In the table's order, so that no spelling of a cell moves a fold.
        rows = replace(rows, group=pd.factorize(rows.group)[0])
        odd = odd_rows(table, rows, schema, cells)
        encoder, X = _encoded(cells, rows)
        told = [schema.names[j] in biased for j in encoder.source]
        whole = X
        if apart := [name for name in biased if name in wishes.unused]:
            whole = _with_columns(X, table, rows, apart, wishes)
            told += [True] * (whole.shape[1] - X.shape[1])
        seen = None if propensity_features is None else np.flatnonzero(told)
        single = sampling == "single-sample"
        widths = len(encoder.typical), X.shape[1]
        task = Task(prior, seen, single, *widths, encoder.pool(cells.kinds))
        fits, fold_of, scored = _cross_fit(
            task, whole, rows, n_jobs, progress, rng
        )
        each, guesses = np.hsplit(scored, 2)
        weights = weigh([*fits[0]], guesses[rows.position], rows)
        scores = each @ weights
        # Three deviations, as the blend's weights were chosen on these rows.
        lead = "The columns say nothing about which rows are labelled. "
        check_signal(rows.auc(scores[rows.position]), rows, 3, lead)
    source = replace(source, rows=replace(source.rows, group=rows.group))
    found = Findings(
        scores=scores,
        labelled=rows.marks(len(scores)),
        hidden=None if prior is None else implied_count(prior, rows),
        probabilities=None,
        diagnostics_=doubts,
        source=source.screened(schema, odd),
        _folds=[Fold(encoder, rankers, weights) for rankers in fits],
        _fold_of=fold_of,
        _each=each,
        _record=Record(len(scores)),
        _prior=prior,
        _seed=int(rng.integers(2**32)),
        _Xs=[X] * len(fits),
    )
    if answers is None:
        return found
    found = found._having(*search)
    for record in found.diagnostics_[len(doubts) :]:
        doubt(*record)
    return found


def _read_answers(
    answers: Column, source: LabelledTable
) -> tuple[Record, tuple[JoinedAudit, ...], list[Doubt]]:
    """Read the answers before any training, so that a fault shows at once."""
    progress = Progress(source, Record(source.table.shape[0]))
    if answers is None:
        return progress.record, (), []
    with collect_doubts(quietly=True):  # the findings will have them
        return add_answers(answers, progress, (), as_a_round=False)


def _labels_to_learn_from(source: LabelledTable, record: Record) -> Places:
    """Return the labels without those that our own checks have led to.

    So flagging a find in the table changes nothing. The finds teach as
    answers instead, unless too few other labels are left.
    """
    rows = Progress(source, record).rows
    return rows if rows.labelled.sum() >= BLEND_FOLDS else source.rows


def _wishes(
    source: LabelledTable,
    ignore: Column,
    keep: Column,
    biased: list[Hashable],
    kinds: Mapping[Hashable, Any] | None,
) -> Wishes:
    table, kinds = source.table, {} if kinds is None else kinds
    if not isinstance(kinds, Mapping):
        raise TypeError("kinds must be a dict, such as {'salary': 'number'}.")
    kept = columns_named(table, "keep", keep)
    ignored = dict.fromkeys(columns_named(table, "ignore", ignore), "ignored")
    given = {source.named[k]: ROLES[k] for k in ROLES if k in source.named}
    if both := [
        n for n in kept + biased if n in given or n in {*kept} & {*ignored}
    ]:
        raise ValueError(
            f"The columns {both} are in keep or propensity_features, but "
            "also in ignore, s, groups or answers. Choose one."
        )
    for name in {*biased} & {*ignored}:
        ignored[name] = "it only explains the labelling"
    said = {column_named(table, "kinds", name): kinds[name] for name in kinds}
    return Wishes(ignored | given, kept + biased, said)


def _encoded(cells: Cells, rows: Places) -> tuple[Encoder, Matrix]:
    """Encoding looks at no label, so all folds can share it."""
    some = subsample(rows, TRAINING_ROWS, np.random.default_rng(0))
    encoder = Encoder.of(cells.take(some.position))
    if not len(encoder.source):
        raise ValueError("No two rows share a word or a sparse column.")
    return encoder, encoder(cells)


def _with_columns(
    X: Matrix,
    table: Table,
    rows: Places,
    names: list[Hashable],
    wishes: Wishes,
) -> Matrix:
    """Add the ignored columns that explain the labelling."""
    if sparse.issparse(table):
        cells = Cells([table[:, names]], [])
    else:
        wishes, rng = replace(wishes, unused={}), np.random.default_rng(0)
        schema = Schema.of(table[names], rows, wishes, rng)
        cells = schema.read(table[names])
    more = _encoded(cells, rows)[1]
    if sparse.issparse(X) or sparse.issparse(more):
        return sparse.hstack([*map(sparse.csr_matrix, (X, more))], "csr")
    return np.hstack([X, more])


def _cross_fit(
    task: Task,
    X: Matrix,
    rows: Places,
    n_jobs: int | None,
    progress: bool,
    rng: Rng,
) -> tuple[list[dict[str, Fit]], Array, Array]:
    """Return each fold's rankers, each row's fold, and its scores there."""

    def job(seen: Array, held_out: Array) -> object:
        own = np.random.default_rng(rng.integers(2**63))
        some = subsample(rows.take(seen), TRAINING_ROWS, own)
        train, unseen = X[some.position], X[rows.position[held_out]]
        return delayed(train_and_score)(
            task, some.with_features(train), unseen, own
        )

    # With few labels, a fold cannot spare a fifth of them.
    few = rows.labelled.sum() < FEW_LABELS and rows.can_fill(2 * BLEND_FOLDS)
    parts = splits(rows, BLEND_FOLDS * (2 if few else 1), rng)
    if sum(len(held_out) for _, held_out in parts) < len(rows):
        raise ValueError("One fold has all the labelled rows. Check groups.")
    bar = {"delay": QUIET_SECONDS, "disable": not progress, "unit": "fold"}
    started = tqdm(parts, "find_positives", leave=False, **bar)
    done = Parallel(n_jobs, pre_dispatch="n_jobs")(starmap(job, started))
    fits, scored, doubts = zip(*done, strict=True)
    if any(d.kind == "no-convergence" for found in doubts for d in found):
        unconverged("A ranker", "The list may change from seed to seed.")
    fold_of = np.full(X.shape[0], -1)
    table = np.full((X.shape[0], scored[0].shape[1]), np.nan)
    for k, (_, held_out) in enumerate(parts):
        at = rows.position[held_out]
        fold_of[at], table[at] = k, scored[k]
    return list(fits), fold_of, table
