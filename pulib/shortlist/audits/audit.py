"""A completed audit: its counts, and the classifier that it can train."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from pulib.core.types import Array, Column, Mask, Seed, Table
from pulib.diagnostics.scar import ScarResult
from pulib.doubts import Doubt, collect_doubts, doubt
from pulib.inputs.arguments import check_count, check_number, check_seed
from pulib.inputs.features import as_it_came, take
from pulib.inputs.labels import one_for_each_row
from pulib.shortlist.answers.hashing import text_hash
from pulib.shortlist.answers.progress import Ranking
from pulib.shortlist.answers.reading import UNSURE
from pulib.shortlist.audits import permutation_test, placing
from pulib.shortlist.audits.draw import (
    FEW_FINDS,
    Draw,
)
from pulib.shortlist.audits.listed import listed_rows
from pulib.shortlist.audits.sheet import Sheet
from pulib.shortlist.audits.strata import Estimate
from pulib.shortlist.audits.training import (
    cross_predicted,
    trained,
    weighted_rows,
)

LEVEL = 0.9
REMEMBERED = 5000  # of a trained model's predictions, to know them again


@dataclass(repr=False, eq=False)
class Audit:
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
    sheet: Sheet | None = None
    _unsure: tuple[int, ...] = ()  # the places in `rows` of such answers
    _tuned: set[bytes] = field(default_factory=set)
    _parts: tuple["Audit", ...] = ()  # the audits that it pools, its own last
    _tally: tuple[int, int] = (0, 0)  # rows with a yes or no, and with a yes

    @classmethod
    def of(
        cls, draw: Draw, sheet: Sheet | None, typed: Array, level: float
    ) -> "Audit":
        # Each of the `typed` answers is 1, 0, UNSURE or NaN.
        check_number("level", level, 0.01, 0.999)
        y = np.where(typed == UNSURE, np.nan, typed)
        if np.isnan(y).all():
            raise ValueError(
                f"None of the {len(y)} rows has an answer. Write yes or no in "
                "the sheet's column of answers."
            )
        count = draw.count(y, np.ones(len(draw.stratum), dtype=bool), level)
        n_yeses = int(np.sum(y == 1))
        return cls(
            **_counts(draw, count, len(draw.yes) + n_yeses),
            rows=draw.positions,
            answers=y,
            level=level,
            diagnostics_=[],
            draw=draw,
            sheet=sheet,
            _unsure=tuple(np.flatnonzero(typed == UNSURE).tolist()),
            _tally=(int(np.sum(y >= 0)), n_yeses),
        )

    def pooled(self, *earlier: "Audit", n_found: int = 0) -> "Audit":
        """Return this audit, with a count that pools it with earlier ones.

        They may have been drawn apart, or each from the rows that the one
        before left. An audit that is given twice counts once. `n_found` is
        how many hidden positives are known, if more than these found.
        ``hits`` and the grades rest on this draw alone.
        """
        parts = [part for audit in (*earlier, self) for part in audit.parts]
        last = {part.name: i for i, part in enumerate(parts)}
        audits = [parts[i] for i in sorted(last.values())]
        if len({(a.level, a.draw.fingerprint) for a in audits}) > 1:
            raise ValueError("Audits pool only if of one table, at one level.")
        # Two audits may have drawn the same row, which counts once.
        draws = [(audit.draw, audit.answers) for audit in audits]
        answered = {i for d, y in draws for i in d.places(d.rows[y >= 0])}
        yeses = {i for d, y in draws for i in d.places(d.rows[y == 1])}
        known_before = {i for d, _ in draws for i in d.places(d.yes)}
        n_found = max(n_found, len(yeses | known_before))
        tally = (len(answered), len(yeses)) if audits[1:] else self._tally
        return replace(
            self,
            **_counts(self.draw, _pooled_count(audits), n_found),
            diagnostics_=[d for audit in audits for d in audit.diagnostics_],
            _parts=tuple(audits),
            _tally=tally,
        )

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
        called = self._called(called)
        known = self._known(called)
        counted = self.draw.known.position[self.draw.known.in_population]
        if not (size := int(called[counted].sum())):
            raise ValueError("No row is called positive, so none is right.")
        return Estimate(*((known + k) / size for k in self._count(called)))

    def recall(self, called: Column, *, hidden: bool = False) -> Estimate:
        """Estimate the share of the positives that are called positive.

        With `hidden`, it is the share of the hidden positives: the fair
        measure of a shortlist. `called` is as for ``precision``.
        """
        called = self._called(called)
        found, missed = (
            np.array(self._count(part)) + (0 if hidden else self._known(part))
            for part in (called, ~called)
        )
        if not found[0] + missed[0]:
            return Estimate(np.nan, 0.0, 1.0)

        def share(a: float, b: float) -> float:
            return float(a / (a + b)) if a + b else np.nan

        middle = share(found[0], missed[0])
        # The counts rest on different draws, so their errors add in squares.
        down, up = (
            np.hypot(
                share(found[k], missed[0]) - middle,
                share(found[0], missed[3 - k]) - middle,
            )
            for k in (1, 2)
        )
        low, high = np.fmax(middle - down, 0), np.fmin(middle + up, 1)
        return Estimate(middle, float(low), float(high))

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the yield curve: expected finds against the list's length.

        Its band is each point's own interval. It needs the extra ``[plot]``.
        """
        from pulib.plots import yield_curve

        return yield_curve(self._curve(self._ranking()), self.level, ax)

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
        if isinstance(X, Ranking):
            draw = placing.require_same_table(
                draw, self.sheet, self.answers, X
            )
        draw.require_table()
        if len(draw.yes) + len(draw.no):
            raise ValueError(
                "The test needs a draw from all the unlabeled rows, and this "
                "one left out those that were checked before."
            )
        if X is not None and not isinstance(X, Ranking):
            self._checked(X)
        yes, rng = self.answers == 1, check_seed(random_state)
        return permutation_test.test(draw, self.rows[yes], X, rng)

    def fit(self, model: BaseEstimator, X: Table) -> BaseEstimator:
        """Return a clone of a classifier, trained on the rows of known class.

        `X` is the whole table. A labelled row stands for itself, and a checked
        one for one over its chance. The classes are 0 and 1. The model, or the
        last step of a Pipeline, must take ``sample_weight``.
        """
        X = self._checked(X)
        fitted = trained(model, X, *weighted_rows(self.draw, self.answers))
        self._tuned.add(self._mark(fitted.predict(take(X, self._probe))))
        return fitted

    def cross_predict(self, model: BaseEstimator, X: Table) -> Array:
        """Predict each row as ``fit`` would, but without its own answer.

        ``precision`` and ``recall`` may be given the result. Their intervals
        then cover less often than they promise, most of all if the model has
        learnt little: the other folds' answers shaped each call.
        """
        X = self._checked(X)
        called = cross_predicted(model, X, self.draw, self.answers)
        self._tuned.discard(self._mark(called[self._probe]))
        return called

    @property
    def parts(self) -> tuple["Audit", ...]:
        return self._parts or (self,)

    @property
    def name(self) -> str:
        drawn = f"{self.draw.fingerprint} {self.rows.tolist()}"
        return f"{text_hash(drawn):016x}"  # equal for two readings of a draw

    @property
    def typed_answers(self) -> Array:
        typed = self.answers.copy()
        typed[list(self._unsure)] = UNSURE
        return typed

    def __repr__(self) -> str:
        n, yes = self._tally
        hidden = Estimate(self.hidden, *self.hidden_interval)
        prior = Estimate(self.prior, *self.prior_interval)
        return (
            f"Of {n:,} rows checked, {yes:,} are positive."
            f"\nHidden positives: {hidden!r}.\nPrior: {prior!r}."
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

    def _count(self, chosen: Mask) -> Estimate:
        return self.draw.count(self.answers, chosen, self.level)

    def _hits(self, positions: Array) -> Estimate:
        chosen = np.zeros(len(self.draw.stratum), dtype=bool)
        chosen[positions] = True
        return self.draw.hits(self.answers, chosen, self.level)

    def _curve(self, ranking: Array) -> Array:
        """Return lengths of the list; and its finds, with their two ends."""
        k = np.unique((np.linspace(0, 1, 41) ** 2 * len(ranking)).astype(int))
        finds, low, high = np.array([self._hits(ranking[:j]) for j in k]).T
        # A longer list cannot hold fewer finds.
        finds, high = np.maximum.accumulate([finds, high], axis=1)
        low = np.minimum.accumulate(low[::-1])[::-1]
        high = high.clip(max=self.hidden_interval[1])
        return np.array([k, finds.clip(max=self.hidden), low, high])

    def _known(self, called: Mask) -> int:
        """Count the labelled rows that are called, in a single sample."""
        single = self.draw.known.sampling == "single-sample"
        return int(single * called[self.draw.labelled].sum())

    def _called(self, called: Column) -> Mask:
        self.draw.require_table()
        length = len(self.draw.stratum)
        framed = hasattr(called, "iloc") and hasattr(called, "columns")
        if framed and called.shape != (length, 1):
            return listed_rows(called, self.draw)
        self._check_order("called", called)
        values = one_for_each_row("called", called, length)
        if not all(value in (-1, 0, 1) for value in set(values.tolist())):
            raise ValueError(
                "called must hold booleans, or 0 and 1: no scores or text."
            )
        if self._mark(values[self._probe]) in self._tuned:
            doubt(
                "tuned-on-audit",
                "These predictions come from a model that was trained on the "
                "audit's answers, so those answers flatter it. Grade "
                "audit.cross_predict(model, X) instead.",
            )
        return values > 0

    def _checked(self, X: Table) -> Table:
        self.draw.require_table()
        if isinstance(X, Ranking):
            raise ValueError("X must be the table itself, not its findings.")
        self._check_order("X", X)
        X, length = as_it_came(X), len(self.draw.stratum)
        if X.shape[:1] != (length,):
            raise ValueError(
                f"X must be the whole table, of {length} rows, but it has the "
                f"shape {X.shape}."
            )
        return X

    def _check_order(self, name: str, given: Table) -> None:
        index = self.draw.index
        if (
            index
            and hasattr(given, "iloc")
            and index.is_reordered_in(given.index)
        ):
            raise ValueError(
                f"table and {name} have the same index in different orders, "
                f"and rows are matched by position. Pass {name}.loc[table."
                f"index], or {name}.to_numpy() if the positions are right."
            )

    @property
    def _probe(self) -> Array:
        present = self.draw.known.position
        return np.union1d(
            self.rows, present[:: 1 + len(present) // REMEMBERED]
        )

    @staticmethod
    def _mark(called: Array) -> bytes:
        return np.packbits(np.asarray(called) > 0).tobytes()


def checked(audit: Audit) -> Audit:
    """Refuse or doubt an audit's missing answers, unless that was done."""
    missing = np.isnan(audit.answers)
    if audit.diagnostics_ or not missing.any():
        return audit
    n_blank = np.isnan(audit.typed_answers).sum()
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
    # A count's variance goes with the positives that each draw stands for.
    before = np.array([len(a.draw.yes) for a in audits])
    left = (counts[:, 0].mean() - before).clip(min=0) + FEW_FINDS
    weight = np.array([len(a.rows) / a.draw.N.sum() for a in audits]) / left
    weight /= weight.sum()
    middle = weight @ counts[:, 0]
    # The errors are uncorrelated, so the margins add in squares.
    down, up = np.sqrt(weight**2 @ (counts[:, 1:] - counts[:, :1]) ** 2)
    return Estimate(middle, middle - down, middle + up)


def _counts(draw: Draw, count: Estimate, n_found: int) -> dict[str, Any]:
    """Return an audit's figures, given how many hidden positives are known."""
    hidden, low, high = (float(max(k, n_found)) for k in count)
    counted = draw.known.in_population
    known, size = int(counted[draw.known.labelled].sum()), int(counted.sum())
    shares = (
        (known + n_found) / (known + k) if known + k else 1.0
        for k in (hidden, high, low)
    )
    return {
        "hidden": hidden,
        "hidden_interval": (low, high),
        "prior": (known + hidden) / size,
        "prior_interval": ((known + low) / size, (known + high) / size),
        "found_share": Estimate(*shares),
    }
