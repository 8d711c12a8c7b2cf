"""One stratified sample of unlabeled rows, and what its answers can count.

The `answers` that the methods take have one entry for each drawn row: 1, 0,
or NaN if it has none.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from hashlib import sha256

import numpy as np

from pulib.core.types import Array, Mask, Rng
from pulib.extras import pd
from pulib.shortlist.audits.strata import Estimate, margin, stratify
from pulib.shortlist.sheets.keys import index_hashes
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import TableRows

FEW_FINDS = 5  # a sample with fewer says little of where the positives are
FEWEST_DRAWS = 4  # in a stratum's part of a list; with fewer it is merged


@dataclass(frozen=True)
class HashedIndex(Stored):
    """A table's index, without the IDs that it may hold."""

    name: Hashable
    hashes: Array

    @classmethod
    def of(cls, index: "pd.Index | None") -> "HashedIndex | None":
        return None if index is None else cls(index.name, index_hashes(index))

    def is_reordered_in(self, index: "pd.Index") -> bool:
        """Say if an index has the same labels in another order."""
        if len(index) != len(self.hashes):
            return False
        hashes = index_hashes(index)
        has_same_labels = np.isin(hashes, self.hashes, kind="sort").all()
        return bool(has_same_labels and np.any(hashes != self.hashes))


def _no_positions() -> Array:
    return np.empty(0, dtype=int)


@dataclass(frozen=True)
class Draw(Stored):
    """The design of a stratified sample, and the rows that it drew.

    Attributes
    ----------
    table_rows : TableRows
        The table's rows and labels at the time of the draw.
    scores : array or None
        The ranking that the strata were cut from.
    stratum : array
        For each row of the table its stratum, or -1 if it could not be drawn.
    N, n : array
        For each stratum, its number of rows, and how many were drawn.
    rows : array
        The positions that were drawn.
    index : HashedIndex or None
        The table's index.
    earlier_yeses, earlier_noes : array
        The positions that had been checked before, and could not be drawn.
    n_departed : int
        How many more rows had had a yes, and had left the table.
    """

    table_rows: TableRows
    scores: Array | None
    stratum: Array
    N: Array
    n: Array
    rows: Array
    index: HashedIndex | None = None
    earlier_yeses: Array = field(default_factory=_no_positions)
    earlier_noes: Array = field(default_factory=_no_positions)
    n_departed: int = 0

    @property
    def n_rows(self) -> int:
        """The length of the table."""
        return len(self.stratum)

    @property
    def n_checked_before(self) -> int:
        return len(self.earlier_yeses) + len(self.earlier_noes)

    @property
    def scores_or_zeros(self) -> Array:
        return np.zeros(self.n_rows) if self.scores is None else self.scores

    @property
    def labelled_positions(self) -> Array:
        return self.table_rows.labelled_positions

    @property
    def chances(self) -> Array:
        """Each row's chance of being drawn."""
        return self._by_row(self.n / self.N)

    @property
    def can_test_bias(self) -> bool:
        labelled_scores = self.scores_or_zeros[self.labelled_positions]
        return not (np.isnan(labelled_scores).any() or self.n_checked_before)

    def top_weight(self, size: int) -> float:
        """Say how far a draw of this size from these rows favours the top."""
        return _top_weight(self.table_rows, self.N.sum(), size)

    # A draw that was read from a workbook alone overrides the next four.

    @property
    def positions(self) -> Array:
        """Where the drawn rows stand in the user's table."""
        return self.rows.copy()

    @property
    def fingerprint(self) -> str:
        """Equal for draws from tables with the same labels."""
        return fingerprint_of(self.table_rows)

    def require_table(self) -> None:
        """Refuse, if the draw does not know which rows are labelled."""

    def on_table(
        self, table_rows: TableRows, scores: Array, index: HashedIndex | None
    ) -> "Draw":
        """Return the draw with all that its own table can add to it."""
        return self

    def unlabeled_numbers(self, positions: Array) -> Array:
        """Number rows among the unlabeled, as every draw from a table does."""
        return self.table_rows.unlabeled_positions.searchsorted(positions)

    def ranking(self) -> Array:
        """Return the positions that could be drawn, best first."""
        rows = np.flatnonzero(self.stratum >= 0)
        order = np.lexsort([self.stratum[rows], -self.scores_or_zeros[rows]])
        return rows[order]

    def answered(self, answers: Array) -> tuple[Array, Array]:
        """Return the positions that have an answer, and their classes."""
        has_answer = ~np.isnan(answers)
        return self.rows[has_answer], answers[has_answer]

    def hits(self, answers: Array, top: Mask, level: float) -> Estimate:
        """Count as `count` does, but so that a longer list holds no fewer."""
        estimate, low, high = self.count(answers, top, level)
        if top.sum() < self.N.sum():
            estimate = float(self._expected(answers)[top].sum())
        return Estimate(estimate, min(low, estimate), max(high, estimate))

    def count(self, answers: Array, chosen: Mask, level: float) -> Estimate:
        """Count the positives among the chosen unlabeled rows.

        A missing answer counts as no for the low end of the interval, and as
        yes for the high end.
        """
        n_known = int(chosen[self.earlier_yeses].sum())
        in_strata = self._count_in_strata(answers, chosen, level)
        return Estimate(*(value + n_known for value in in_strata))

    def _count_in_strata(
        self, answers: Array, chosen: Mask, level: float
    ) -> Estimate:
        """Count the positives among the chosen rows that could be drawn."""
        n_strata = len(self.N)
        chosen_strata = self.stratum[chosen & (self.stratum >= 0)]
        n_chosen = len(chosen_strata)
        is_inside = chosen[self.rows]
        if not is_inside.any():
            guess = self._expected(answers)[chosen].sum()
            return Estimate(float(guess), 0.0, float(n_chosen))
        y, stratum = answers[is_inside], self.stratum[self.rows[is_inside]]
        sizes = np.bincount(chosen_strata, minlength=n_strata)
        draws = np.bincount(stratum, minlength=n_strata)

        # A stratum may have few of its draws among the chosen rows, so we
        # merge neighbours. In a merged stratum the draws differ in weight.
        merged = _merge_small_strata(draws)
        part, weight = merged[stratum], (self.N / self.n)[stratum]
        total_weight = np.bincount(part, weight)
        N = np.bincount(merged, sizes)
        n = total_weight**2 / np.bincount(part, weight**2)  # Kish's size

        def shares(values: Array) -> Array:
            return np.bincount(part, weight * values) / total_weight

        estimate = N @ shares(self._filled(answers)[is_inside])
        yes, no = shares(y == 1), shares(y == 0)
        low = N @ yes - margin(N, n, yes, level)
        high = N @ (1 - no) + margin(N, n, no, level)

        # Chosen rows whose stratum gave them no draw may be unlike the rest.
        # We allow for the largest such part, up to the worth of three draws.
        unseen = np.minimum(sizes, 3 * self.N / self.n)[draws == 0]
        n_unseen, share = unseen.max(initial=0), estimate / n_chosen
        low = estimate - np.hypot(estimate - low, n_unseen * share)
        high = estimate + np.hypot(high - estimate, n_unseen * (1 - share))
        least, most = np.sum(y == 1), n_chosen - np.sum(y == 0)
        return Estimate(*np.clip([estimate, low, high], least, most).tolist())

    def _expected(self, answers: Array) -> Array:
        """Give a drawn row its answer, and any other its stratum's share."""
        filled = self._filled(answers)
        shares = np.bincount(self.stratum[self.rows], filled) / self.n
        expected = self._by_row(shares)
        expected[self.rows] = filled
        return expected

    def _filled(self, answers: Array) -> Array:
        """Take a missing answer to be like the others in its stratum."""
        stratum, has_answer = self.stratum[self.rows], ~np.isnan(answers)
        n_yeses = np.bincount(stratum, answers == 1)
        n_answers = np.bincount(stratum, has_answer)
        # A stratum with no answer at all gets the mean of the others.
        shares = np.full(len(n_answers), np.nanmean(answers))
        np.divide(n_yeses, n_answers, out=shares, where=n_answers > 0)
        return np.where(has_answer, answers, shares[stratum])

    def _by_row(self, by_stratum: Array) -> Array:
        """Give each row its stratum's value, or 0 if it is in none."""
        return np.where(self.stratum >= 0, by_stratum[self.stratum], 0.0)


def draw_sample(
    table_rows: TableRows,
    answers: Array,
    scores: Array | None,
    size: int,
    rng: Rng,
) -> Draw:
    """Draw `size` of the unlabeled rows that have no answer yet.

    Here `answers` has an entry for each row of the table.
    """
    n_rows, unlabeled = len(answers), table_rows.unlabeled_positions
    ranked_by = np.zeros(n_rows) if scores is None else scores
    shuffled = rng.permutation(unlabeled[np.isnan(answers[unlabeled])])
    ranking = shuffled[np.argsort(-ranked_by[shuffled], kind="stable")]
    top_weight = _top_weight(table_rows, len(ranking), size)
    N, n = stratify(ranked_by[ranking], size, top_weight)
    stratum = np.full(n_rows, -1)
    stratum[ranking] = np.repeat(np.arange(len(N)), N)

    # Within a stratum, we line the rows up by group, with the groups in a
    # random order, and take even steps. Those seldom meet a group twice.
    group_order = rng.permutation(table_rows.group.max() + 1)
    group_rank = np.full(n_rows, -1)
    group_rank[table_rows.position] = group_order[table_rows.group]
    drawn = []
    for j, members in enumerate(np.split(ranking, N.cumsum()[:-1])):
        # Sorted, so that a seed's draw outlasts a score's rounding errors.
        members = rng.permutation(np.sort(members))
        members = members[np.argsort(group_rank[members], kind="stable")]
        start = rng.integers(N[j])
        drawn.append(members[(start + np.arange(n[j]) * N[j]) // n[j]])
    return Draw(
        table_rows,
        scores,
        stratum,
        N,
        n,
        rows=rng.permutation(np.concatenate(drawn)),
        earlier_yeses=np.flatnonzero(answers == 1),
        earlier_noes=np.flatnonzero(answers == 0),
    )


def fingerprint_of(rows: TableRows) -> str:
    """Hash which rows a table has, and which are labelled.

    Users' workbooks hold this hash, so it must never change.
    """
    codes = 2 * rows.position + rows.labelled.astype(int)
    return sha256(codes.astype("<i8").tobytes()).hexdigest()


def _top_weight(table_rows: TableRows, n_open: int, size: int) -> float:
    """Say how far the draw favours the top of the list, from 0 to 1.

    With few positives, the interval's high end rests on the bottom rows, so
    favouring the top only widens it. That is so once the top has been checked,
    or if the draw would meet few positives, were as many hidden as labelled.
    """
    expects_few = size * table_rows.labelled.sum() < FEW_FINDS * n_open
    top_is_checked = n_open < np.sum(~table_rows.labelled)
    return 0.2 if expects_few or top_is_checked else 0.5


def _merge_small_strata(draws: Array) -> Array:
    """Number the runs of neighbouring strata that have enough draws."""
    run_of = np.empty(len(draws), dtype=int)
    n_full_runs, draws_in_run = 0, 0
    for j, count in enumerate(draws):
        run_of[j] = n_full_runs
        draws_in_run += count
        if draws_in_run >= FEWEST_DRAWS:
            n_full_runs, draws_in_run = n_full_runs + 1, 0
    # What is left over at the end joins the last full run.
    return run_of.clip(max=max(n_full_runs - 1, 0))
