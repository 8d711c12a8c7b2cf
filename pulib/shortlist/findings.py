"""What `find_positives` returns: scores, a shortlist, and its files."""

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path

import numpy as np

from pulib.core.types import Array, Column, Mask, Matrix, Table
from pulib.doubts import Doubt, collect_doubts
from pulib.extras import DataFrame, Series, pd
from pulib.inputs.arguments import check_count, check_number
from pulib.inputs.features import take
from pulib.inputs.splitting import subsample
from pulib.shortlist import intake, report
from pulib.shortlist.answers import rounds
from pulib.shortlist.answers.record import Progress, Record
from pulib.shortlist.answers.rounds import Round
from pulib.shortlist.answers.stopping import Stopping, Verdict, decide
from pulib.shortlist.audits import calibration
from pulib.shortlist.audits.audit import Audit
from pulib.shortlist.audits.strata import Estimate
from pulib.shortlist.ranking import explanations, feedback
from pulib.shortlist.ranking.blend import Ranking
from pulib.shortlist.ranking.explanations import TrainingSample
from pulib.shortlist.ranking.rankers import LINEAR
from pulib.shortlist.screening.odd_rows import find_odd_rows
from pulib.shortlist.screening.schema import Schema
from pulib.shortlist.sheets import files
from pulib.shortlist.sheets.workbooks import as_workbook
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import LabelledTable, TableRows
from pulib.tables import frames
from pulib.tables.reader import ParsedTable

# A fold's own list is looked for among this many times the list's length.
# Rows further down hardly ever enter it.
CANDIDATE_FACTOR = 10
NOTEBOOK_ROWS = 20


@dataclass(frozen=True)
class Origin(Stored):
    """What findings for new rows keep of the table that the models learnt on.

    That is a `sample` of its features, some of its labelled rows as they are
    encoded, and how many were labelled. It has no ID, and no ignored column.
    """

    sample: TrainingSample
    X_labelled: Matrix
    n_labelled: int


@dataclass(repr=False, eq=False)
class Findings(Stored):
    """The result of :func:`find_positives`. A notebook shows its report.

    It holds a copy of the table, and so does its pickle.

    Attributes
    ----------
    scores : array
        One for each row, in the table's order, from models that did not see
        the row. Higher is more like a positive. An ordinary unlabeled row
        has about 0, and the unit is about their standard deviation. A score
        is not a probability. An empty row, blank even in `s`, gets NaN. Once
        lists have answers, only the unchecked rows' scores mean anything.
    labelled : array
        Whether each row is labelled. A row that a check found is not, even
        after you have flagged it in the table: it has a 1 in `answers`.
    answers : array
        1 or 0 for each unlabeled row that has been checked, and else NaN.
    hidden : int or None
        The number of unlabeled positives, by an audit or by `prior`. It
        includes those that answers have since found.
    audit : Audit or None
        The latest audit, pooled with any before it. It has the count's
        interval, and the share of all positives found so far.
    probabilities : array or None
        With an audit, each row's chance of being positive. It is 1 or 0 for
        a row of known class. Over the unlabeled rows they add up to `hidden`,
        or to more once the finds come near it. They hold the answers, so that
        audit cannot grade calls made from them. They are None if rows have
        been added, removed or reordered since the audit.
    rankers, weights : DataFrame, Series
        Each ranker's held-out scores, and its weight in the blend. "line" is
        a plain logistic regression, and "feedback" is fitted to the answers.
    columns : DataFrame
        For each column: how it was read, or why it was set aside; how well
        it alone tells labelled rows from the others; and how they differ.
    diagnostics_ : list of Doubt
        The doubts, each of which was also a warning.
    """

    scores: Array
    labelled: Mask
    hidden: int | None
    probabilities: Array | None
    diagnostics_: list[Doubt]
    source: LabelledTable
    schema: Schema
    _ranking: Ranking
    _record: Record
    audit: Audit | None = None
    _audits: tuple[intake.JoinedAudit, ...] = ()
    _prior: float | None = None
    _seed: int = 0  # of the random rounds
    _first: "Findings | None" = None  # these findings before any answer
    _origin: Origin | None = None  # only in the findings for new rows

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.source, self._record)

    @property
    def answers(self) -> Array:
        return self.progress.answers.copy()

    @property
    def rankers(self) -> DataFrame:
        scores, names = self._ranking.ranker_scores, self._ranking.names
        return pd.DataFrame(scores, self.source.index, names, copy=True)

    @property
    def weights(self) -> Series:
        by_fold = [fold.weights for fold in self._ranking.folds]
        return pd.Series(np.mean(by_fold, axis=0), self._ranking.names)

    @property
    def columns(self) -> DataFrame:
        return self.schema.summary()

    def shortlist(self, k: int = 100) -> DataFrame:
        """Return the best `k` unlabeled rows, or all if there are fewer.

        It is a pandas frame with the table's index and columns, after three
        new ones: rank, score and reasons. A table with no index gets its
        rows' positions, and a sparse matrix only the new columns. A reason
        is a cell or a word without which the row's score falls the most, in a
        column that helps on held-out rows. It leaves out checked rows and
        those marked unsure. With an audit it has a probability too.
        """
        return self._with_reasons(self._best(k))

    def score(self, new_table: Table) -> Array:
        """Score new rows with the mean of the folds' blends.

        Columns are found by name and read as before, and those set aside may
        be missing. It warns if one that the models lean on arrives blank,
        recoded or shifted. For the rows that were passed to
        :func:`find_positives` use `scores`: most folds have seen them.
        """
        parsed = self.schema.read(frames.as_table(new_table))
        if not len(parsed):
            return np.empty(0)
        self._training_sample.doubt_drift(parsed)
        X = self._ranking.encoder(parsed)
        return self._ranking.scores_by_fold(X).mean(axis=0)

    def for_rows(self, new_table: Table) -> "Findings":
        """Return findings for new rows: a shortlist, its files and a report.

        They are scored as by ``score``. If they have the label's column, the
        labelled ones are left off the list. They can take their own answers.
        """
        source = self.source.for_new_rows(frames.as_table(new_table))
        table, rows = source.table, source.rows
        schema = self.schema.for_new_rows(table)
        with collect_doubts() as doubts:
            parsed = self.schema.read(table)
            self._training_sample.doubt_drift(parsed)
            odd_rows = find_odd_rows(table, rows, schema, parsed)

        encoder, folds = self._ranking.encoder, self._ranking.folds
        X = encoder(parsed)
        by_fold = [fold.ranker_scores(X) for fold in folds]
        blends = [by_fold[k] @ fold.weights for k, fold in enumerate(folds)]
        # No fold has seen these rows, so any may give a row's reasons.
        fold_of = np.full(source.n_rows, -1)
        fold_of[rows.position] = rows.position % len(folds)
        found = Findings(
            scores=np.where(fold_of < 0, np.nan, np.mean(blends, axis=0)),
            labelled=rows.labelled_mask(source.n_rows),
            hidden=None,
            probabilities=None,
            diagnostics_=doubts,
            source=replace(source, odd_rows=odd_rows),
            schema=schema,
            _ranking=Ranking(
                encoder, folds, fold_of, np.mean(by_fold, axis=0)
            ),
            _record=Record(source.n_rows),
            _seed=self._seed,
            _origin=self._origin or (self._first or self)._as_origin(),
        )
        found._X = X
        return found

    def stability(self, k: int = 100) -> float:
        """Return the share of the shortlist that one fold's own list holds.

        It is the mean over the folds. They share most of their rows, so a
        new table would change the list by more.
        """
        k = len(self._best(k))
        if not k:
            return 1.0
        candidates = self._best(CANDIDATE_FACTOR * k)
        X = self._ranking.encoder(self._parse(candidates))
        scores = self._ranking.scores_by_fold(X)
        own_lists = np.argsort(-scores, kind="stable")[:, :k]
        return float(np.mean(own_lists < k))  # the first k are the shortlist

    def next_round(self, n: int = 50, *, recall: float = 0.9) -> DataFrame:
        """Return the next `n` rows to check, with an empty column "answer".

        They are the top of the list for as long as that pays. Once it has run
        dry they are drawn at random, which is what can prove that a share
        `recall` of the positives is found. The column "chosen" says which.
        Fill in the answers, and pass the whole frame to ``with_answers``.
        """
        number = self._record.next_round
        return self._as_sheet(self._choose_round(n, recall, number))

    def write_round(
        self, folder: str | Path, n: int = 50, *, recall: float = 0.9
    ) -> Path:
        """Write ``next_round(n)`` as a workbook, and return its path.

        The folder is made if need be, and ``answers=folder`` reads all its
        workbooks. While the latest of them has rows with no answer, nothing
        is written, and the path is that workbook's.
        """
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        current = self.with_answers(folder)
        if unfinished := rounds.unfinished_file(current.progress, folder):
            return unfinished
        number, path = rounds.next_file(current._record, folder)
        with files.writing(path, files.is_untouched) as file:
            chosen = current._choose_round(n, recall, number)
            file.write(current._as_workbook(chosen))
        return path

    def with_answers(self, answers: Column) -> "Findings":
        """Return new findings, which have learnt from more answers.

        `answers` is as for :func:`find_positives`, and adds to the earlier
        ones. Checked rows leave every list and every draw. Answers that come
        with no round of their own count as the next round.
        """
        name = intake.column_of_answers(answers, self.source)
        if name is not None and name in self.schema.names:
            raise ValueError(
                f"The models used the column {name!r}, so it cannot give the "
                f"answers. Call find_positives with answers={name!r}."
            )
        answered = intake.add_answers(
            answers, self.progress, self._audits, as_a_round=True
        )
        return self._learn_from(answered)

    def with_audit(self, audit: Audit) -> "Findings":
        """Return new findings, which have learnt from an :class:`Audit`.

        Each fold learns from the audit's answers in the other folds, so no
        row's answer moves its own score. The result has probabilities, a
        count, ``hits`` and the audit's doubts, and its report shows the yield
        curve. A further audit of the same table is pooled with the earlier.
        """
        if not isinstance(audit, Audit):
            raise TypeError("with_audit takes an Audit, as from read_audit.")
        return self.with_answers(audit)

    def stopping(
        self, recall: float = 0.9, confidence: float = 0.9
    ) -> Stopping:
        """Say whether a share `recall` of all positives has been found.

        Only the rows that ``next_round`` or ``write_round`` drew at random
        count as evidence, so it holds however poor the ranking is. However
        often you ask, the chance of being told to stop too soon is at most
        1 - `confidence`, if the answers are right.
        """
        return self._verdict(recall, confidence).as_stopping()

    def hits(self, k: int = 100) -> Estimate:
        """Count the positives in ``shortlist(k)``. This needs an audit.

        The estimate is the sum of the list's probabilities. The interval
        rests on the audit's draw alone.
        """
        if self.audit is None:
            raise ValueError(report.NO_COUNT)
        if self.probabilities is None:
            raise ValueError(report.TABLE_CHANGED)
        top = self._best(k)
        if not len(top):
            return Estimate(0.0, 0.0, 0.0)
        n_found = int(np.nansum(self.answers))
        return calibration.count_in_list(
            top, self.scores, self.probabilities, self.audit, n_found
        )

    def to_csv(self, path: files.File, k: int = 100) -> None:
        """Write the shortlist as a CSV file, with a column for the answers.

        Text that would run as a formula gets an apostrophe in front. It
        replaces only a file that has the same columns and no answers.
        """
        sheet = frames.index_as_columns(self._as_sheet(self._top_round(k)))

        def may_replace(content: bytes) -> bool:
            answer = self.source.heading("answer")
            return files.is_unanswered_csv(content, sheet, answer)

        with files.writing(path, may_replace) as file:
            file.write(files.as_csv(sheet))

    def to_excel(self, path: files.File, k: int = 100) -> None:
        """Write the shortlist as a workbook, with a column for the answers.

        Once filled, it is what ``with_answers`` takes. It replaces only a list
        or a report that nobody has changed since it was written.
        """
        with files.writing(path, files.is_untouched) as file:
            file.write(self._as_workbook(self._top_round(k)))

    def to_html(self, path: str | Path, k: int = 100) -> None:
        """Write the report: one page, which needs no other file.

        Like ``to_excel``, it replaces only a file of ours that is unchanged.
        """
        with files.writing(path, files.is_untouched) as file:
            page = self._page(k).encode(errors="replace")
            file.write(files.signed_page(page))

    def _repr_html_(self) -> str:
        # In an iframe, the page's style and the notebook's cannot clash.
        return (
            '<iframe title="The shortlist and its report" sandbox '
            'style="width: 100%; height: 36rem; border: 1px solid #8888" '
            f'srcdoc="{escape(self._page(NOTEBOOK_ROWS))}"></iframe>'
        )

    def __repr__(self) -> str:
        return report.summary(self, self._n_labelled)

    # Lists and their sheets.

    def _open_rows(self, scores: Array) -> Array:
        """Return the positions of the unchecked rows, highest score first."""
        rows = np.flatnonzero(self.progress.is_open)
        return rows[np.argsort(-scores[rows], kind="stable")]

    def _best(self, k: int) -> Array:
        check_count("k", k)
        return self._open_rows(self.scores)[:k]

    def _top_round(self, k: int) -> Round:
        return Round.of_list(self._record.next_round, self._best(k))

    def _choose_round(self, n: int, recall: float, number: int) -> Round:
        check_count("n", n)
        check_number("recall", recall, 0.01, 1)
        ranked = self._open_rows(self.scores)
        return rounds.choose_round(
            self.progress, ranked, n, recall, number, self._seed
        )

    def _with_reasons(self, positions: Array) -> DataFrame:
        """Return some open rows, after their ranks, scores and reasons."""
        table, ranking = self.source.table, self._ranking
        is_useful = self._training_sample.is_useful
        reasons = np.empty(len(positions), dtype=object)
        for k in np.unique(ranking.fold_of[positions]):
            in_fold = ranking.fold_of[positions] == k
            with collect_doubts(quietly=True):  # screening has warned already
                reasons[in_fold] = explanations.reasons(
                    take(table, positions[in_fold]),
                    self.schema,
                    ranking.encoder,
                    ranking.folds[k],
                    is_useful,
                )
        ranked = pd.Index(self._open_rows(self.scores))
        added = {
            "rank": 1 + ranked.get_indexer(positions),
            "score": self.scores[positions],
            "reasons": reasons,
        }
        if self.probabilities is not None:
            added["probability"] = self.probabilities[positions]

        if self.source.is_frame:
            frame = table.iloc[positions].copy()
        else:
            frame = pd.DataFrame(index=pd.Index(positions, name="position"))
        for place, (name, values) in enumerate(added.items()):
            heading = frames.unused_name(name, frame.columns)
            frame.insert(place, heading, values)
        return frame

    def _as_sheet(self, round: Round) -> DataFrame:
        listed = self._with_reasons(round.rows)
        return rounds.as_sheet(listed, round, self.source)

    def _as_workbook(self, round: Round) -> bytes:
        listed = self._as_sheet(round)
        sheet = frames.index_as_columns(listed)
        text_columns = [
            *sheet.columns[: listed.index.nlevels],
            *self.schema.text_columns,
            *self.source.keys.id_columns,
        ]
        answer = self.source.heading("answer")
        return files.signed_workbook(as_workbook(sheet, answer, text_columns))

    def _verdict(
        self, recall: float = 0.9, confidence: float = 0.9
    ) -> Verdict:
        most_found = self.audit.found_share.high if self.audit else 1
        return decide(self.progress, recall, confidence, most_found)

    def _page(self, k: int) -> str:
        top = self._best(k)
        plain_top = self._open_rows(self.rankers[LINEAR].to_numpy())[:k]
        return report.page(
            self,
            top,
            verdict=self._verdict(),
            n_labelled=self._n_labelled,
            n_folds=len(self._ranking.folds),
            n_shared=np.isin(top, plain_top).sum(),
        )

    # Learning from answers.

    def _learn_from(self, answered: intake.Answered) -> "Findings":
        """Start again from the first list, and learn from a whole record.

        So the result does not depend on the order in which answers came.
        """
        first = self._first or self
        progress = Progress(self.source, answered.record)
        found = replace(
            first,
            labelled=progress.rows.labelled_mask(len(self.scores)),
            diagnostics_=first.diagnostics_ + answered.doubts,
            _record=answered.record,
            _audits=answered.audits,
            _first=first,
        )
        if not np.isnan(progress.answers).all():
            audited = np.zeros(len(self.scores), dtype=bool)
            if answered.audits:
                rows = answered.audits[-1].rows
                audited[rows[rows >= 0]] = True
            found._ranking = feedback.learn_from_answers(
                first._ranking,
                first._X,
                first._sample_of_labelled(found.labelled),
                self.schema.kinds,
                answers=progress.answers,
                unchecked=progress.is_open,
                audited=audited,
            )
            found.scores = found._ranking.scores()
        if self._prior is not None:
            found.hidden = implied_count(self._prior, progress.rows)
        if answered.audits:
            audit, is_current = intake.pool_audits(
                answered.audits, progress, first.scores
            )
            found.audit, found.hidden = audit, round(audit.hidden)
            found.diagnostics_ += audit.diagnostics_
            if is_current:
                found.probabilities = calibration.probabilities(
                    found.scores, audit, progress.answers
                )
        return found

    # The table that the models learnt from, which for new rows is another.

    @property
    def _n_labelled(self) -> int:
        """How many labelled rows the models learnt from."""
        if self._origin:
            return self._origin.n_labelled
        return int(self.labelled.sum())

    def _sample_of_labelled(self, labelled: Mask) -> Matrix:
        """Return some encoded labelled rows, for the feedback model."""
        if self._origin:
            return self._origin.X_labelled
        rows = np.random.default_rng(0).permutation(np.flatnonzero(labelled))
        return self._X[rows[: feedback.SAMPLED_ROWS]]

    @cached_property
    def _training_sample(self) -> TrainingSample:
        if self._origin:
            return self._origin.sample
        if self._first:
            return self._first._training_sample
        rows = self.source.rows
        rows = replace(rows, labelled=self.labelled[rows.position])
        rng = np.random.default_rng(0)
        rows = subsample(rows, explanations.SAMPLED_ROWS, rng)
        return TrainingSample(
            self.schema.without_unused_cells(),
            rows,
            self._parse(rows.position),
            self._ranking.take(rows.position),
        )

    def _as_origin(self) -> Origin:
        X_labelled = self._sample_of_labelled(self.labelled)
        return Origin(self._training_sample, X_labelled, self._n_labelled)

    @cached_property
    def _X(self) -> Matrix:
        """The whole table, encoded."""
        return self._ranking.encoder(self._parse(np.arange(len(self.scores))))

    def _parse(self, positions: Array) -> ParsedTable:
        with collect_doubts(quietly=True):  # screening has warned already
            return self.schema.read(take(self.source.table, positions))


def implied_count(prior: float, rows: TableRows) -> int:
    """Return the number of unlabeled positives that a prior implies."""
    return round(
        (prior - rows.labelled_share) * np.count_nonzero(rows.in_population)
    )
