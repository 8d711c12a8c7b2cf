"""What `find_positives` returns: scores, a shortlist, and its files."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pulib.core.types import Array, Column, Mask, Matrix, Table
from pulib.doubts import Doubt, collect_doubts
from pulib.extras import DataFrame, Series, pd
from pulib.inputs.arguments import check_count, check_number
from pulib.inputs.features import take
from pulib.inputs.splitting import subsample
from pulib.inputs.training_rows import Places
from pulib.shortlist import report
from pulib.shortlist.answers import csv_files, files, given, rounds
from pulib.shortlist.answers.adding import add_answers
from pulib.shortlist.answers.progress import Progress
from pulib.shortlist.answers.record import Record
from pulib.shortlist.answers.rounds import Round
from pulib.shortlist.answers.stopping import Stopping, verdict
from pulib.shortlist.answers.workbooks import as_workbook
from pulib.shortlist.audits import calibration, joining
from pulib.shortlist.audits.audit import Audit
from pulib.shortlist.audits.joining import JoinedAudit
from pulib.shortlist.audits.strata import Estimate
from pulib.shortlist.ranking import learner
from pulib.shortlist.ranking.blend import Fold, blended, encoded
from pulib.shortlist.ranking.reasons import reasons
from pulib.shortlist.ranking.reliance import SAMPLED, Reliance
from pulib.shortlist.screening.odd_rows import odd_rows
from pulib.shortlist.screening.validation import ScreenedTable
from pulib.tables import frames
from pulib.tables.vectorizer import Cells

CANDIDATES = 10  # times a list's length: rows further down cannot enter it


class Origin(NamedTuple):
    """What findings for new rows keep of the table that the models learnt on.

    That is a sample of the columns that the models use, and for each fold
    some `labelled` rows, encoded. It has no ID, and no ignored column.
    """

    reliance: Reliance
    labelled: list[Matrix]
    n_labelled: int


@dataclass(repr=False, eq=False)
class Findings:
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
    source: ScreenedTable
    _folds: list[Fold]
    _fold_of: Array
    _each: Array
    _record: Record
    audit: Audit | None = None
    _audits: tuple[JoinedAudit, ...] = ()
    _prior: float | None = None
    _seed: int = 0  # of the random rounds
    _first: "Findings | None" = None  # these findings before any answer
    _origin: Origin | None = None  # for new rows only
    _Xs: list[Matrix] = field(default_factory=list)  # the table, once encoded

    def __getstate__(self) -> dict[str, object]:
        state: dict[str, object] = vars(self) | {"_Xs": []}
        state.pop("progress", None)
        return state

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.source, self._record)

    @property
    def answers(self) -> Array:
        return self.progress.answers.copy()

    @property
    def rankers(self) -> DataFrame:
        names = list(self._folds[0].rankers)
        return pd.DataFrame(self._each, self.source.index, names)

    @property
    def weights(self) -> Series:
        weights = np.mean([fold.weights for fold in self._folds], axis=0)
        return pd.Series(weights, [*self._folds[0].rankers])

    @property
    def columns(self) -> DataFrame:
        return self.source.schema.summary()

    def shortlist(self, k: int = 100) -> DataFrame:
        """Return the best `k` unlabeled rows, or all if there are fewer.

        It is a pandas frame with the table's index and columns, after three
        new ones: rank, score and reasons. A table with no index gets its
        rows' positions, and a sparse matrix only the new columns. A reason
        is a cell or a word without which the row's score falls the most, in a
        column that helps on held-out rows. It leaves out checked rows and
        those marked unsure. With an audit it has a probability too.
        """
        return self._listed_rows(self._best(k))

    def score(self, new_table: Table) -> Array:
        """Score new rows with the mean of the folds' blends.

        Columns are found by name and read as before, and those set aside may
        be missing. It warns if one that the models lean on arrives blank,
        recoded or shifted. For the rows that were passed to
        :func:`find_positives` use `scores`: most folds have seen them.
        """
        if not len(
            cells := self.source.schema.read(frames.as_table(new_table))
        ):
            return np.empty(0)
        self._reliance.doubt_drift(cells)
        return np.mean(self._by_fold(cells), axis=0)

    def for_rows(self, new_table: Table) -> "Findings":
        """Return findings for new rows: a shortlist, its files and a report.

        They are scored as by ``score``. If they have the label's column, the
        labelled ones are left off the list. They can take their own answers.
        """
        new = self.source.like(frames.as_table(new_table))
        schema, rows = self.source.schema.renamed(new.table), new.rows
        with collect_doubts() as doubts:
            cells = self.source.schema.read(new.table)
            self._reliance.doubt_drift(cells)
            odd = odd_rows(new.table, rows, schema, cells)
        folds, Xs = self._folds, encoded(self._folds, cells)
        each = np.array([*map(Fold.each, folds, Xs)])
        scores = np.einsum("fir,fr->i", each, [fold.weights for fold in folds])
        fold_of = np.full(len(cells), -1)
        fold_of[rows.position] = rows.position % len(folds)
        return Findings(
            scores=np.where(fold_of < 0, np.nan, scores / len(folds)),
            labelled=rows.marks(len(cells)),
            hidden=None,
            probabilities=None,
            diagnostics_=doubts,
            source=new.screened(schema, odd),
            _folds=folds,
            _fold_of=fold_of,
            _each=each.mean(axis=0),
            _record=Record(len(cells)),
            _seed=self._seed,
            _origin=self._origin or (self._first or self)._as_origin(),
            _Xs=Xs,
        )

    def stability(self, k: int = 100) -> float:
        """Return the share of the shortlist that one fold's own list holds.

        It is the mean over the folds. They share most of their rows, so a
        new table would change the list by more.
        """
        if not (k := len(self._best(k))):
            return 1.0
        scores = self._by_fold(self._cells(self._best(CANDIDATES * k)))
        lists = np.argsort(-scores, kind="stable")[:, :k]
        return float(np.mean(lists < k))

    def next_round(self, n: int = 50, *, recall: float = 0.9) -> DataFrame:
        """Return the next `n` rows to check, with an empty column "answer".

        They are the top of the list for as long as that pays. Once it has run
        dry they are drawn at random, which is what can prove that a share
        `recall` of the positives is found. The column "chosen" says which.
        Fill in the answers, and pass the whole frame to ``with_answers``.
        """
        return self._as_sheet(self._next(n, recall, self._record.next_round))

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
            file.write(current._as_workbook(current._next(n, recall, number)))
        return path

    def with_answers(self, answers: Column) -> "Findings":
        """Return new findings, which have learnt from more answers.

        `answers` is as for :func:`find_positives`, and adds to the earlier
        ones. Checked rows leave every list and every draw. Answers that come
        with no round of their own count as the next round.
        """
        name = given.column_of_answers(answers, self.source)
        if name is not None and name in self.source.schema.names:
            raise ValueError(
                f"The models used the column {name!r}, so it cannot give the "
                f"answers. Call find_positives with answers={name!r}."
            )
        search = add_answers(
            answers, self.progress, self._audits, as_a_round=True
        )
        return self._having(*search)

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
        most_found = self.audit.found_share.high if self.audit else 1
        return verdict(self.progress, recall, confidence, most_found)

    def hits(self, k: int = 100) -> Estimate:
        """Count the positives in ``shortlist(k)``. This needs an audit.

        The estimate is the sum of the list's probabilities. The interval
        rests on the audit's draw alone.
        """
        if (audit := self.audit) is None:
            raise ValueError(report.NO_COUNT)
        if self.probabilities is None:
            raise ValueError(report.TABLE_CHANGED)
        if not len(top := self._best(k)):
            return Estimate(0.0, 0.0, 0.0)
        # The checked rows that rank among the listed ones speak for them.
        reach = self.scores >= self.scores[top[-1]]
        chosen = np.zeros(len(reach), dtype=bool)
        chosen[top], chosen[audit.rows] = True, reach[audit.rows]
        ends = audit.draw.count(audit.answers, chosen, audit.level)[1:]
        low, high = ends - np.sum(chosen[audit.rows] & (audit.answers == 1))
        most = audit.hidden_interval[1] - np.nansum(self.answers)
        high = min(high, len(top), most)
        middle = float(self.probabilities[top].sum())
        low, high = float(min(low, middle)), float(max(high, middle))
        return Estimate(middle, low, high)

    def to_csv(self, path: files.File, k: int = 100) -> None:
        """Write the shortlist as a CSV file, with a column for the answers.

        Text that would run as a formula gets an apostrophe in front. It
        replaces only a file that has the same columns and no answers.
        """
        sheet = frames.with_index(self._as_sheet(self._top(k)))

        def may_replace(content: bytes) -> bool:
            answer = self.source.heading("answer")
            return csv_files.is_unanswered(content, sheet, answer)

        with files.writing(path, may_replace) as file:
            file.write(csv_files.as_csv(sheet))

    def to_excel(self, path: files.File, k: int = 100) -> None:
        """Write the shortlist as a workbook, with a column for the answers.

        Once filled, it is what ``with_answers`` takes. It replaces only a list
        or a report that nobody has changed since it was written.
        """
        with files.writing(path, files.is_untouched) as file:
            file.write(self._as_workbook(self._top(k)))

    def to_html(self, path: str | Path, k: int = 100) -> None:
        """Write the report: one page, which needs no other file.

        Like ``to_excel``, it replaces only a file of ours that is unchanged.
        """
        with files.writing(path, files.is_untouched) as file:
            page = self._page(k).encode(errors="replace")
            file.write(files.signed_page(page))

    def _repr_html_(self) -> str:
        # In a frame, the page's style and the notebook's leave each other be.
        return (
            '<iframe title="The shortlist and its report" sandbox '
            'style="width: 100%; height: 36rem; border: 1px solid #8888" '
            f'srcdoc="{escape(self._page(20))}"></iframe>'
        )

    def __repr__(self) -> str:
        return report.summary(self, self._n_labelled)

    def _page(self, k: int) -> str:
        top, plain = self._best(k), self._ranking(self._each[:, 0])[:k]
        return report.page(
            self,
            top,
            n_labelled=self._n_labelled,
            n_folds=len(self._folds),
            shared=np.isin(top, plain).sum(),
        )

    def _ranking(self, scores: Array | None = None) -> Array:
        """Return the positions of the open rows, best first."""
        rows = np.flatnonzero(self.progress.is_open)
        scores = self.scores if scores is None else scores
        return rows[np.argsort(-scores[rows], kind="stable")]

    def _best(self, k: int) -> Array:
        check_count("k", k)
        return self._ranking()[:k]

    def _top(self, k: int) -> Round:
        return Round.of_list(self._record.next_round, self._best(k))

    def _next(self, n: int, recall: float, number: int) -> Round:
        check_count("n", n)
        check_number("recall", recall, 0.01, 1)
        return rounds.next_round(
            self.progress, self._ranking(), n, recall, number, self._seed
        )

    def _listed_rows(self, top: Array) -> DataFrame:
        """Return some open rows, after their ranks, scores and reasons."""
        table = self.source.table
        schema, helps = self.source.schema, self._reliance.helps
        why = np.empty(len(top), dtype=object)
        for number in np.unique(self._fold_of[top]):
            own, fold = self._fold_of[top] == number, self._folds[number]
            with collect_doubts(quietly=True):  # the fit has warned already
                why[own] = reasons(take(table, top[own]), schema, fold, helps)
        if sparse.issparse(table):
            frame = pd.DataFrame(index=pd.Index(top, name="position"))
        else:
            frame = table.iloc[top].copy()
        ranks = 1 + pd.Index(self._ranking()).get_indexer(top)
        new = {"rank": ranks, "score": self.scores[top], "reasons": why}
        if self.probabilities is not None:
            new["probability"] = self.probabilities[top]
        for place, (name, values) in enumerate(new.items()):
            frame.insert(
                place, frames.unused_name(name, frame.columns), values
            )
        return frame

    def _as_sheet(self, round: Round) -> DataFrame:
        return rounds.as_sheet(
            self._listed_rows(round.rows), round, self.source
        )

    def _as_workbook(self, round: Round) -> bytes:
        listed = self._as_sheet(round)
        sheet = frames.with_index(listed)
        texts = [*sheet.columns[: listed.index.nlevels]]
        texts += [*self.source.schema.texts, *self.source.keys.id_columns]
        workbook = as_workbook(sheet, self.source.heading("answer"), texts)
        return files.signed_workbook(workbook)

    def _having(
        self,
        record: Record,
        audits: tuple[JoinedAudit, ...],
        doubts: list[Doubt],
    ) -> "Findings":
        """Start again from the first list, and learn from a whole record."""
        first, progress = self._first or self, Progress(self.source, record)
        found = replace(
            first,
            labelled=progress.rows.marks(len(self.scores)),
            diagnostics_=first.diagnostics_ + doubts,
            _record=progress.record,
            _audits=audits,
            _first=first,
            _Xs=[],
        )
        audited = np.zeros(len(self.scores), dtype=bool)
        if audits:
            audited[audits[-1].rows[audits[-1].rows >= 0]] = True
        if not np.isnan(progress.answers).all():
            found._folds, found._each = learner.learn(
                first._folds,
                first._fold_of,
                first._each,
                first._matrices,
                first._labelled_rows(found.labelled),
                [p.kind for p in self.source.schema.used if p.kind],
                progress.answers,
                progress.is_open,
                audited,
            )
            found.scores = blended(found._folds, found._fold_of, found._each)
        if self._prior is not None:
            found.hidden = implied_count(self._prior, progress.rows)
        if audits:
            audit, is_current = joining.counted(audits, progress, first.scores)
            found.audit, found.hidden = audit, round(audit.hidden)
            found.diagnostics_ += audit.diagnostics_
            if is_current:
                found.probabilities = calibration.probabilities(
                    found.scores, audit, progress.answers
                )
        return found

    @property
    def _n_labelled(self) -> int:
        """How many labelled rows the models learnt from."""
        if self._origin:
            return self._origin.n_labelled
        return int(self.labelled.sum())

    def _labelled_rows(self, labelled: Mask) -> list[Matrix]:
        """Return a sample of those rows, as each fold encodes them."""
        if self._origin:
            return self._origin.labelled
        rows = np.random.default_rng(0).permutation(np.flatnonzero(labelled))
        taken = {id(X): X[rows[: learner.SAMPLED]] for X in self._matrices}
        return [taken[id(X)] for X in self._matrices]

    def _as_origin(self) -> Origin:
        reliance = self._reliance
        reliance = replace(reliance, schema=reliance.schema.of_used_columns())
        labelled = self._labelled_rows(self.labelled)
        return Origin(reliance, labelled, self._n_labelled)

    @property
    def _matrices(self) -> list[Matrix]:
        if not self._Xs:
            cells = self._cells(np.arange(len(self.scores)))
            self._Xs = encoded(self._folds, cells)
        return self._Xs

    @cached_property
    def _reliance(self) -> Reliance:
        if self._origin:
            return self._origin.reliance
        if self._first:
            return self._first._reliance
        rows = self.source.rows
        rows = replace(rows, labelled=self.labelled[rows.position])
        rows = subsample(rows, SAMPLED, np.random.default_rng(0))
        sample = rows, self._cells(rows.position), self._fold_of[rows.position]
        return Reliance(self.source.schema, self._folds, *sample)

    def _by_fold(self, cells: Cells) -> Array:
        Xs = encoded(self._folds, cells)
        return np.array([*map(Fold.blend, self._folds, Xs)])

    def _cells(self, positions: Array) -> Cells:
        with collect_doubts(quietly=True):  # the fit has warned already
            return self.source.schema.read(take(self.source.table, positions))


def implied_count(prior: float, rows: Places) -> int:
    """Return the number of unlabeled positives that a prior implies."""
    return round((prior - rows.share) * np.count_nonzero(rows.in_population))
