"""A completed audit: its counts, and the lists and models that it grades."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from pulib.core.types import Array, Column, Mask, Seed, Table
from pulib.diagnostics.scar import ScarResult
from pulib.doubts import Doubt, collect_doubts, doubt
from pulib.extras import DataFrame, pd
from pulib.inputs.arguments import check_count, check_number, check_seed
from pulib.inputs.features import as_it_came, take
from pulib.inputs.labels import one_for_each_row
from pulib.shortlist.audits import bias, placing, training
from pulib.shortlist.audits.draw import FEW_FINDS, Draw, HashedIndex
from pulib.shortlist.audits.placing import RankedTable
from pulib.shortlist.audits.sheet import AuditSheet
from pulib.shortlist.audits.strata import Estimate
from pulib.shortlist.sheets.keys import index_hashes, text_hash
from pulib.shortlist.sheets.reading import UNSURE
from pulib.shortlist.storage import Stored
from pulib.tables.frames import has_index

LEVEL = 0.9
SIGNATURE_ROWS = 5000  # are enough to recognise a model's predictions again
CURVE_POINTS = 41


@dataclass(repr=False, eq=False)
class Audit(Stored):
    """The result of ``plan.complete``, or of :func:`read_audit`.

    Its intervals are about this table, and rest on the draw alone. They take
    the answers, and the labels, to be right.

    Attributes
    ----------
    hidden, hidden_interval : float, and its low and high ends
        How many unlabeled rows are positive.
    prior, prior_interval : float, and its low and high ends
        The share of all rows that is positive. With case-control sampling,
        the share of the unlabeled rows.
    found_share : Estimate
        The share of all positives that are labelled, or have had a yes.
    rows, answers : array
        The positions that were drawn, and for each 1, 0 or NaN.
    level : float
        The coverage that every interval aims at.
    diagnostics_ : list of Doubt
        The doubts about the answers, each of which was also a warning.
    """

    hidden: float
    hidden_interval: tuple[float, float]
    prior: float
    prior_interval: tuple[float, float]
    found_share: Estimate
    rows: Array
    answers: Array
    level: float
    diagnostics_: list[Doubt]
    draw: Draw
    sheet: AuditSheet | None
    # The rows with a yes or a no, and with a yes, in all the pooled audits.
    n_checked: int
    n_yeses: int
    _unsure: tuple[int, ...] = ()  # which of the NaN answers said "unsure"
    _parts: tuple["Audit", ...] = ()  # the audits that it pools, its own last
    # The signatures of the predictions of the models that `fit` has trained.
    _trained: set[bytes] = field(default_factory=set)

    def pooled(self, *earlier: "Audit", n_found: int = 0) -> "Audit":
        """Return this audit, with a count that pools it with earlier ones.

        They may have been drawn apart, or each from the rows that the one
        before left. An audit that is given twice counts once. `n_found` is
        how many hidden positives are known, if more than these found.
        ``hits`` and the grades rest on this draw alone.
        """
        parts = [part for audit in (*earlier, self) for part in audit.parts]
        last_place = {part.name: i for i, part in enumerate(parts)}
        audits = [parts[i] for i in sorted(last_place.values())]
        if len({(a.level, a.draw.fingerprint) for a in audits}) > 1:
            raise ValueError("Audits pool only if of one table, at one level.")

        # Two audits may have drawn the same row, which counts once.
        checked: set[int] = set()
        yeses: set[int] = set()
        earlier_yeses: set[int] = set()
        for audit in audits:
            draw = audit.draw
            rows, y = draw.answered(audit.answers)
            checked.update(draw.unlabeled_numbers(rows))
            yeses.update(draw.unlabeled_numbers(rows[y == 1]))
            earlier_yeses.update(draw.unlabeled_numbers(draw.earlier_yeses))
        n_found = max(n_found, len(yeses | earlier_yeses))
        pooled = replace(
            self,
            **_figures(self.draw, _pooled_count(audits), n_found),
            diagnostics_=[d for audit in audits for d in audit.diagnostics_],
            _parts=tuple(audits),
        )
        if len(audits) > 1:
            pooled.n_checked, pooled.n_yeses = len(checked), len(yeses)
        return pooled

    def hits(self, k: int) -> Estimate:
        """Count the positives among the `k` best unlabeled rows.

        That is by the plan's scores, and includes any rows already checked.
        A longer list never gets a lower estimate.
        """
        check_count("k", k)
        return self._hits(self._ranking()[:k])

    def precision(self, called: Column) -> Estimate:
        """Estimate the share of the rows called positive that are positive.

        `called` is a shortlist, or True or False for each row of the table.
        It must have been made without the answers, or by ``cross_predict``.
        """
        called = self._as_mask(called)
        rows = self.draw.table_rows
        n_called = int(called[rows.position[rows.in_population]].sum())
        if not n_called:
            raise ValueError("No row is called positive, so none is right.")
        positives = self._count(called, with_labelled=True)
        return Estimate(*(count / n_called for count in positives))

    def recall(self, called: Column, *, hidden: bool = False) -> Estimate:
        """Estimate the share of the positives that are called positive.

        With `hidden`, it is the share of the hidden positives: the fair
        measure of a shortlist. `called` is as for ``precision``.
        """
        called = self._as_mask(called)
        found = self._count(called, with_labelled=not hidden)
        missed = self._count(~called, with_labelled=not hidden)
        if found.estimate + missed.estimate == 0:
            return Estimate(np.nan, 0.0, 1.0)

        def share_found(n_found: float, n_missed: float) -> float:
            total = n_found + n_missed
            return n_found / total if total else np.nan

        estimate = share_found(found.estimate, missed.estimate)
        # The counts rest on different draws, so their errors add in squares.
        down = np.hypot(
            share_found(found.low, missed.estimate) - estimate,
            share_found(found.estimate, missed.high) - estimate,
        )
        up = np.hypot(
            share_found(found.high, missed.estimate) - estimate,
            share_found(found.estimate, missed.low) - estimate,
        )
        # Where a share is undefined, fmax and fmin give the widest end.
        low, high = np.fmax(estimate - down, 0), np.fmin(estimate + up, 1)
        return Estimate(estimate, float(low), float(high))

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the yield curve: expected finds against the list's length.

        Its band is each point's own interval. It needs the extra ``[plot]``.
        """
        import matplotlib.pyplot as plt

        from pulib import style

        k, finds, low, high = self._yield_curve()
        if ax is None:
            _, ax = plt.subplots(layout="constrained")
        ax.set_xlabel("length of the list, best rows first")
        ax.set_ylabel("positives found")
        # The default ticks can collide in a narrow panel.
        if isinstance(ax.xaxis.get_major_locator(), plt.AutoLocator):
            ax.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
        ax.plot(k, finds, color=style.BLUE, label="expected")
        band = f"{100 * self.level:g}% interval"
        ax.fill_between(
            k, low, high, color=style.BLUE, alpha=0.35, lw=0, label=band
        )
        diagonal = k[[0, -1]], finds[[0, -1]]
        ax.plot(*diagonal, ":", color=style.UNLABELED, label="a random order")
        ax.legend(loc="lower right")
        return ax

    def scar_test(
        self, X: Table = None, *, random_state: Seed = None
    ) -> ScarResult:
        """Test whether the hidden positives look like the labelled ones.

        It compares those that the audit found with the labelled rows, in the
        plan's scores and in each column of `X`: the table, or its findings.
        It needs no prior, but a row's score must not have seen its label.
        A small p-value shows bias. A large one, from few finds, shows little.
        """
        draw = self.draw
        if isinstance(X, RankedTable):
            draw = placing.require_same_table(
                draw, self.sheet, self.answers, X
            )
        draw.require_table()
        if draw.n_checked_before:
            raise ValueError(
                "The test needs a draw from all the unlabeled rows, and this "
                "one left out those that were checked before."
            )
        if X is not None and not isinstance(X, RankedTable):
            self._check_table(X)
        finds = self.rows[self.answers == 1]
        return bias.scar_test(draw, finds, X, check_seed(random_state))

    def fit(self, model: BaseEstimator, X: Table) -> BaseEstimator:
        """Return a clone of a classifier, trained on the rows of known class.

        `X` is the whole table. A labelled row stands for itself, and a checked
        one for one over its chance. The classes are 0 and 1. The model, or the
        last step of a Pipeline, must take ``sample_weight``.
        """
        X = self._check_table(X)
        known = training.known_rows(self.draw, self.answers)
        fitted = training.train(model, X, known)
        predicted = fitted.predict(take(X, self._signature_rows))
        self._trained.add(_signature(predicted))
        return fitted

    def cross_predict(self, model: BaseEstimator, X: Table) -> Array:
        """Predict each row as ``fit`` would, but without its own answer.

        ``precision`` and ``recall`` may be given the result. Their intervals
        then cover less often than they promise, most of all if the model has
        learnt little: the other folds' answers shaped each call.
        """
        X = self._check_table(X)
        predicted = training.cross_predict(model, X, self.draw, self.answers)
        # These may be graded, even if a trained model happens to agree.
        self._trained.discard(_signature(predicted[self._signature_rows]))
        return predicted

    # The next three have comments for docstrings, to stay off the API page.

    @property
    def parts(self) -> tuple["Audit", ...]:
        # The single audits that this one pools, or else just itself.
        return self._parts or (self,)

    @property
    def name(self) -> str:
        # A hash that is equal for two readings of one draw.
        drawn = f"{self.draw.fingerprint} {self.rows.tolist()}"
        return f"{text_hash(drawn):016x}"

    @property
    def given_answers(self) -> Array:
        # The answers, with UNSURE told from a blank.
        answers = self.answers.copy()
        answers[list(self._unsure)] = UNSURE
        return answers

    def __repr__(self) -> str:
        hidden = Estimate(self.hidden, *self.hidden_interval)
        prior = Estimate(self.prior, *self.prior_interval)
        return (
            f"Of {self.n_checked:,} rows checked, {self.n_yeses:,} are "
            f"positive.\nHidden positives: {hidden!r}.\nPrior: {prior!r}."
            f"\nShare of all positives found so far: {self.found_share!r}."
            f"\nIn brackets are {100 * self.level:g}% intervals."
        )

    def _ranking(self) -> Array:
        if self.draw.scores is None:
            raise ValueError(
                "The plan was given no scores, so there is no ranking. To "
                "grade a list, pass it to precision."
            )
        return self.draw.ranking()

    def _count(self, chosen: Mask, *, with_labelled: bool) -> Estimate:
        """Count the positives among the chosen rows of the population."""
        count = self.draw.count(self.answers, chosen, self.level)
        if with_labelled and self.draw.table_rows.sampling == "single-sample":
            n_labelled = int(chosen[self.draw.labelled_positions].sum())
            return Estimate(*(value + n_labelled for value in count))
        return count

    def _hits(self, positions: Array) -> Estimate:
        chosen = np.zeros(self.draw.n_rows, dtype=bool)
        chosen[positions] = True
        return self.draw.hits(self.answers, chosen, self.level)

    def _yield_curve(self) -> tuple[Array, Array, Array, Array]:
        """Return lengths of the list; and its finds, with their two ends."""
        ranking = self._ranking()
        shares = np.linspace(0, 1, CURVE_POINTS) ** 2  # closer near the top
        lengths = np.unique((shares * len(ranking)).astype(int))
        hits = [self._hits(ranking[:k]) for k in lengths]
        finds, low, high = np.transpose(hits)
        # A longer list cannot hold fewer finds, nor more than there are.
        finds = np.maximum.accumulate(finds).clip(max=self.hidden)
        high = np.maximum.accumulate(high).clip(max=self.hidden_interval[1])
        low = np.minimum.accumulate(low[::-1])[::-1]
        return lengths, finds, low, high

    def _as_mask(self, called: Column) -> Mask:
        """Mark the rows that a shortlist holds, or that a model has called."""
        self.draw.require_table()
        n_rows = self.draw.n_rows
        is_frame = hasattr(called, "iloc") and hasattr(called, "columns")
        if is_frame and called.shape != (n_rows, 1):
            return _listed_rows(called, self.draw)
        self._check_order("called", called)
        values = one_for_each_row("called", called, n_rows)
        if not set(values.tolist()) <= {-1, 0, 1}:
            raise ValueError(
                "called must hold booleans, or 0 and 1: no scores or text."
            )
        if _signature(values[self._signature_rows]) in self._trained:
            doubt(
                "tuned-on-audit",
                "These predictions come from a model that was trained on the "
                "audit's answers, so those answers flatter it. Grade "
                "audit.cross_predict(model, X) instead.",
            )
        return values > 0

    def _check_table(self, X: Table) -> Table:
        """Return X, if it can be the table that the audit was drawn from."""
        self.draw.require_table()
        if isinstance(X, RankedTable):
            raise ValueError("X must be the table itself, not its findings.")
        self._check_order("X", X)
        X = as_it_came(X)
        if X.shape[:1] != (self.draw.n_rows,):
            raise ValueError(
                f"X must be the whole table, of {self.draw.n_rows} rows, but "
                f"it has the shape {X.shape}."
            )
        return X

    def _check_order(self, name: str, given: Table) -> None:
        if self.draw.index is None or not hasattr(given, "iloc"):
            return
        if self.draw.index.is_reordered_in(given.index):
            raise ValueError(
                f"table and {name} have the same index in different orders, "
                f"and rows are matched by position. Pass {name}.loc[table."
                f"index], or {name}.to_numpy() if the positions are right."
            )

    @property
    def _signature_rows(self) -> Array:
        """The drawn rows, and an even spread of the others."""
        position = self.draw.table_rows.position
        step = 1 + len(position) // SIGNATURE_ROWS
        return np.union1d(self.rows, position[::step])


def count_answers(
    draw: Draw, sheet: AuditSheet | None, given: Array, level: float
) -> Audit:
    """Return the audit of a draw, given 1, 0, UNSURE or NaN for each row."""
    check_number("level", level, 0.01, 0.999)
    y = np.where(given == UNSURE, np.nan, given)
    if np.isnan(y).all():
        raise ValueError(
            f"None of the {len(y)} rows has an answer. Write yes or no in "
            "the sheet's column of answers."
        )
    count = draw.count(y, np.ones(draw.n_rows, dtype=bool), level)
    n_yeses = int(np.sum(y == 1))
    return Audit(
        **_figures(draw, count, len(draw.earlier_yeses) + n_yeses),
        rows=draw.positions,
        answers=y,
        level=level,
        diagnostics_=[],
        draw=draw,
        sheet=sheet,
        n_checked=int(np.sum(~np.isnan(y))),
        n_yeses=n_yeses,
        _unsure=tuple(np.flatnonzero(given == UNSURE).tolist()),
    )


def check_missing_answers(audit: Audit) -> Audit:
    """Refuse or doubt an audit's missing answers, unless that was done."""
    missing = np.isnan(audit.answers)
    if audit.diagnostics_ or not missing.any():
        return audit
    n_blank = np.isnan(audit.given_answers).sum()
    if n_blank and not np.any(audit.answers == 0):
        raise ValueError(
            f"Every answer is yes, and {n_blank} rows are blank. Do the "
            "blanks mean no? Then write no in them. If not, check those "
            "rows, or write unsure."
        )
    first = int(missing.argmax())
    example = f"position {audit.rows[first]}"
    if audit.sheet is not None:
        example = audit.sheet.name_row(first)
    with collect_doubts() as doubts:
        doubt(
            "unanswered",
            f"{missing.sum()} of the {len(missing)} rows have no answer, such "
            f"as {example}. The intervals are widened to allow for any "
            "answers, but the estimates take them to be like the others.",
        )
    return replace(audit, diagnostics_=doubts)


def _pooled_count(audits: list[Audit]) -> Estimate:
    """Average the audits' counts, with more weight on the more precise."""
    counts = np.array([(a.hidden, *a.hidden_interval) for a in audits])
    if len(audits) == 1:
        return Estimate(*counts[0])
    hidden, low, high = counts.T
    # A count's variance is about the number of positives that were left to
    # count, divided by the share of the rows that was drawn.
    n_known_before = np.array([len(a.draw.earlier_yeses) for a in audits])
    n_left = (hidden.mean() - n_known_before).clip(min=0) + FEW_FINDS
    share_drawn = np.array([len(a.rows) / a.draw.N.sum() for a in audits])
    weight = share_drawn / n_left
    weight /= weight.sum()
    estimate = weight @ hidden
    # The errors are uncorrelated, so the margins add in squares.
    down = np.linalg.norm(weight * (hidden - low))
    up = np.linalg.norm(weight * (high - hidden))
    return Estimate(estimate, estimate - down, estimate + up)


def _figures(draw: Draw, count: Estimate, n_found: int) -> dict[str, Any]:
    """Return an audit's figures, given how many hidden positives are known."""
    hidden, low, high = (float(max(value, n_found)) for value in count)
    rows = draw.table_rows
    n_population = int(rows.in_population.sum())
    n_labelled = int(np.sum(rows.labelled & rows.in_population))

    def prior(n_hidden: float) -> float:
        return (n_labelled + n_hidden) / n_population

    def found_share(n_hidden: float) -> float:
        n_positives = n_labelled + n_hidden
        return (n_labelled + n_found) / n_positives if n_positives else 1.0

    return {
        "hidden": hidden,
        "hidden_interval": (low, high),
        "prior": prior(hidden),
        "prior_interval": (prior(low), prior(high)),
        "found_share": Estimate(*map(found_share, (hidden, high, low))),
    }


def _signature(predicted: Array) -> bytes:
    return np.packbits(np.asarray(predicted) > 0).tobytes()


def _listed_rows(frame: DataFrame, draw: Draw) -> Mask:
    """Mark the rows of the table that a shortlist, or any frame, holds."""
    remedy = "Pass the shortlist as it came, or True or False for every row."
    positions = HashedIndex(None, index_hashes(pd.RangeIndex(draw.n_rows)))
    index = draw.index or positions
    is_shortlist = "reasons" in frame or {"rank", "score"} <= set(frame)
    # After a trip through a file, a shortlist's index is its first column.
    index_headings = {"row", "position", "index", index.name}
    has_unnamed_index = frame.index.names == [None]
    if (
        is_shortlist
        and has_unnamed_index
        and frame.columns[0] in index_headings
    ):
        frame = frame.set_index([frame.columns[0]])
    elif not has_index(frame) and 2 < len(frame) < draw.n_rows:
        if is_shortlist:
            raise ValueError(f"The shortlist has lost its index. {remedy}")
        doubt(
            "lost-index",
            "This list is numbered from 0, as after a merge or a file, so the "
            f"table's first {len(frame)} rows were graded. {remedy}",
        )
    if frame.index.name == "position" and index.name != "position":
        index = positions  # as in the shortlist of a sparse matrix
    is_listed = np.isin(index.hashes, index_hashes(frame.index), kind="sort")
    if is_listed.sum() != len(frame):
        raise ValueError(
            "Each label in the shortlist's index must be that of one row of "
            f"the table, whose index must not repeat. {remedy}"
        )
    if is_shortlist and np.any(is_listed[draw.labelled_positions]):
        raise ValueError(
            "By the plan's index, this shortlist holds labelled rows. So the "
            "two have different indexes: give plan_audit the findings as its "
            "scores, or pass True or False for every row."
        )
    return is_listed
