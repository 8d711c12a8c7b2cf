"""From a table to a ranking of its unlabeled rows, in one call."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from pulib.core.types import Column, Matrix, Seed, Table
from pulib.doubts import collect_doubts, doubt
from pulib.extras import pd
from pulib.inputs.arguments import (
    SAMPLINGS,
    check_argument,
    check_choice,
    check_prior,
    check_seed,
)
from pulib.inputs.labels import check_aligned
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import check_signal, with_groups
from pulib.shortlist import intake
from pulib.shortlist.answers.record import Progress, Record
from pulib.shortlist.findings import Findings, implied_count
from pulib.shortlist.ranking.blend import N_FOLDS, TRAINING_ROWS, cross_fit
from pulib.shortlist.ranking.rankers import Task
from pulib.shortlist.ranking.scorers import join_columns
from pulib.shortlist.screening.odd_rows import find_odd_rows
from pulib.shortlist.screening.schema import ColumnOptions, screen_columns
from pulib.shortlist.table import LabelledTable, TableRows
from pulib.tables.cells import normalise
from pulib.tables.encoding import Encoder, fit_encoder
from pulib.tables.frames import column_named, columns_named
from pulib.tables.reader import ParsedTable

# What the report says of the column that each argument names.
ARGUMENT_NOTES = {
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
    boosted trees, a kernel model and :class:`LBE`, and if there is much text a
    second regression. A row's score is a blend of those that did not see it.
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
        boosted, and has twice the weight in the blend. These columns are used
        as if they were in `keep`. One that is also in `ignore` explains the
        labelling, and never enters the score. For a single sample only.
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

    Returns
    -------
    :class:`Findings`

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
    rng = check_seed(random_state)
    has_index = hasattr(table, "iloc")
    check_aligned(strictly=has_index, table=table, s=s, groups=groups)

    with collect_doubts() as doubts:
        # Check the arguments before any training, so that faults show at once.
        source = _labelled_table(table, s, groups, answers, sampling)
        table = source.table
        propensity_names = columns_named(
            table, "propensity_features", propensity_features
        )
        options = _column_options(
            source, ignore, keep, propensity_names, kinds
        )
        ids = [name for name, kind in options.kinds.items() if _is_id(kind)]
        source = replace(
            source, declared_ids=ids, ignored=list(options.unused)
        )
        answered = _read_answers(answers, source)
        rows = _labels_to_learn_from(source, answered.record)
        if prior is not None:
            prior = check_prior(prior, rows.labelled_share, sampling)

        # Decide which columns and rows can be used.
        flagged_finds = rows.position[source.rows.labelled & ~rows.labelled]
        schema = screen_columns(table, rows, options, rng, flagged_finds)
        with collect_doubts(quietly=True):  # screening has warned already
            parsed = schema.read(table)
        rows = _with_groups(rows, parsed, are_given=groups is not None)
        odd_rows = find_odd_rows(table, rows, schema, parsed)

        # Encode them, and rank the rows.
        encoder, X = _encode(parsed, rows)
        X_with_ignored, propensity_columns = X, None
        if propensity_features is not None:
            X_with_ignored = _with_ignored_columns(
                X, table, rows, propensity_names, options
            )
            # The encoded columns that come from one of those names, and all
            # that have just been appended.
            names = schema.names
            is_named = [names[j] in propensity_names for j in encoder.source]
            appended = np.arange(X.shape[1], X_with_ignored.shape[1])
            propensity_columns = np.append(np.flatnonzero(is_named), appended)
        task = Task(
            prior=prior,
            is_single_sample=sampling == "single-sample",
            propensity_columns=propensity_columns,
            n_dense=encoder.n_dense,
            pool=encoder.pooling_matrix(parsed.kinds),
        )
        ranking = cross_fit(
            task,
            encoder,
            X_with_ignored,
            rows,
            rng,
            n_jobs=n_jobs,
            progress=progress,
        )
        scores = ranking.scores()
        # Three deviations, as the blend's weights were chosen on these rows.
        prefix = "The columns say nothing about which rows are labelled. "
        check_signal(rows.auc(scores[rows.position]), rows, 3, prefix)

    grouped_rows = replace(source.rows, group=rows.group)
    found = Findings(
        scores=scores,
        labelled=rows.labelled_mask(len(scores)),
        hidden=None if prior is None else implied_count(prior, rows),
        probabilities=None,
        diagnostics_=doubts,
        source=replace(source, rows=grouped_rows, odd_rows=odd_rows),
        schema=schema,
        _ranking=ranking,
        _record=Record(len(scores)),
        _prior=prior,
        _seed=int(rng.integers(2**32)),
    )
    found._X = X  # which saves encoding the table again
    if answers is None:
        return found
    found = found._learn_from(answered)
    for record in found.diagnostics_[len(doubts) :]:  # those of the answers
        doubt(*record)
    return found


def _is_id(stated_kind: Any) -> bool:
    """Say whether an entry of `kinds`, with or without details, is "id"."""
    return stated_kind in ("id", ("id",), ["id"])


def _labelled_table(
    table: Table, s: Column, groups: Column, answers: Column, sampling: str
) -> LabelledTable:
    """Copy the table, and find the columns that the arguments name."""
    # If one column gives both, "no" means checked and a blank unchecked. So it
    # is no cause for a warning that the column has both.
    s_gives_answers = isinstance(answers, str) and (
        normalise(answers) == normalise(s)
    )
    ignored_doubts = ["label-coding"] if s_gives_answers else []
    with collect_doubts(ignore=ignored_doubts):
        source = LabelledTable.of(table, s, groups, sampling)
    name = intake.column_of_answers(answers, source)
    if name is not None:
        source = replace(source, named=source.named | {"answers": name})
    source.rows.require(N_FOLDS, "find_positives", count_groups=False)
    return source


def _column_options(
    source: LabelledTable,
    ignore: Column,
    keep: Column,
    propensity_names: list[Hashable],
    kinds: Mapping[Hashable, Any] | None,
) -> ColumnOptions:
    """Gather the arguments about columns, under the table's own spellings."""
    table = source.table
    kinds = {} if kinds is None else kinds
    if not isinstance(kinds, Mapping):
        raise TypeError("kinds must be a dict, such as {'salary': 'number'}.")
    kept = columns_named(table, "keep", keep)
    ignored = columns_named(table, "ignore", ignore)
    named_by_arguments = {
        source.named[argument]: note
        for argument, note in ARGUMENT_NOTES.items()
        if argument in source.named
    }
    clashes = [
        name
        for name in kept + propensity_names
        if name in named_by_arguments or (name in kept and name in ignored)
    ]
    if clashes:
        raise ValueError(
            f"The columns {clashes} have two roles. A column in keep cannot "
            "be in ignore, and one in keep or propensity_features cannot be "
            "s, groups or answers. Choose one."
        )
    unused = dict.fromkeys(ignored, "ignored")
    for name in ignored:
        if name in propensity_names:
            unused[name] = "it only explains the labelling"
    return ColumnOptions(
        unused=unused | named_by_arguments,
        keep=kept + propensity_names,
        kinds={column_named(table, "kinds", n): kinds[n] for n in kinds},
    )


def _read_answers(answers: Column, source: LabelledTable) -> intake.Answered:
    record = Record(source.n_rows)
    if answers is None:
        return intake.Answered(record, (), [])
    progress = Progress(source, record)
    with collect_doubts(quietly=True):  # the findings will warn of them
        return intake.add_answers(answers, progress, (), as_a_round=False)


def _labels_to_learn_from(source: LabelledTable, record: Record) -> TableRows:
    """Return the labels without those that our own checks have led to.

    A row that a check has confirmed counts as an answer and not as a label,
    even if the user has since marked it in s. So marking it changes nothing.
    It does count as a label if too few other labels would be left.
    """
    rows = Progress(source, record).rows
    return rows if rows.labelled.sum() >= N_FOLDS else source.rows


def _with_groups(
    rows: TableRows, parsed: ParsedTable, are_given: bool
) -> TableRows:
    """Number the groups. By default, the copies of a row are a group."""
    group = rows.group
    if not are_given:
        with_codes = rows.with_features(parsed.codes()[rows.position])
        group = with_groups(with_codes, None).group
    # In the table's order, so that no spelling of a cell moves a fold.
    return replace(rows, group=pd.factorize(group)[0])


def _encode(parsed: ParsedTable, rows: TableRows) -> tuple[Encoder, Matrix]:
    """Fit an encoder to a sample of the rows, and encode the whole table."""
    sample = subsample(rows, TRAINING_ROWS, np.random.default_rng(0))
    encoder = fit_encoder(parsed.take(sample.position))
    if not len(encoder.source):
        raise ValueError("No two rows share a word or a sparse column.")
    return encoder, encoder(parsed)


def _with_ignored_columns(
    X: Matrix,
    table: Table,
    rows: TableRows,
    propensity_names: list[Hashable],
    options: ColumnOptions,
) -> Matrix:
    """Append to X the columns that explain the labelling, but are ignored."""
    names = [name for name in propensity_names if name in options.unused]
    if not names:
        return X
    if sparse.issparse(table):
        parsed = ParsedTable.of_sparse(table[:, names])
    else:
        options, rng = replace(options, unused={}), np.random.default_rng(0)
        schema = screen_columns(table[names], rows, options, rng)
        parsed = schema.read(table[names])
    _, X_ignored = _encode(parsed, rows)
    return join_columns(X, X_ignored)
