"""One stratified draw of unlabeled rows, and what its answers can count."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from pulib.core.types import Array, Mask
from pulib.extras import pd
from pulib.inputs.training_rows import Places
from pulib.shortlist.answers.hashing import index_hashes
from pulib.shortlist.audits.strata import (
    Estimate,
    allocation,
    margin,
    stratify,
)

FEW_FINDS = 5
FEWEST_DRAWS = 4  # in a stratum's part of a list; else it joins the next


class HashedIndex(NamedTuple):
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
        same_labels = np.isin(hashes, self.hashes).all()
        return bool(same_labels and np.any(hashes != self.hashes))


@dataclass(frozen=True)
class Draw:
    """Strata of `N` rows, from which `n` were drawn, at the positions `rows`.

    `known` has the table's rows, less any empty ones. `stratum` has a number
    for each position: -1 if it is in none. `index` is the table's. The
    rows at `yes` and `no` had been checked before, and could not be drawn.
    Another `n_departed` rows had had a yes, and had left the table.
    """

    known: Places
    scores: Array | None
    stratum: Array
    N: Array
    n: Array
    rows: Array
    index: HashedIndex | None = None
    yes: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    no: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    n_departed: int = 0

    @classmethod
    def of(
        cls,
        known: Places,
        answers: Array,
        scores: Array | None,
        size: int,
        rng: np.random.Generator,
    ) -> "Draw":
        length, others = len(answers), known.position[~known.labelled]
        g = np.zeros(length) if scores is None else scores
        order = rng.permutation(others[np.isnan(answers[others])])
        order = order[np.argsort(-g[order], kind="stable")]
        N, n = strata_for(g[order], size, tilt_for(known, len(order), size))
        stratum, place = np.full((2, length), -1)
        stratum[order] = np.repeat(np.arange(len(N)), N)
        place[known.position] = rng.permutation(known.group.max() + 1)[
            known.group
        ]
        rows = []
        for j, members in enumerate(np.split(order, N.cumsum()[:-1])):
            # Sorted, so that a seed's draw outlasts a change of the last bit.
            members = rng.permutation(np.sort(members))
            # Even steps through shuffled groups seldom meet a group twice.
            members = members[np.argsort(place[members], kind="stable")]
            steps = np.arange(n[j]) * N[j] + rng.integers(N[j])
            rows.append(members[steps // n[j]])
        drawn = rng.permutation(np.concatenate(rows))
        yes, no = (np.flatnonzero(answers == k) for k in (1, 0))
        return cls(known, scores, stratum, N, n, drawn, None, yes, no)

    def tilt(self, size: int) -> float:
        return tilt_for(self.known, self.N.sum(), size)

    @property
    def ranked_by(self) -> Array:
        blank = np.zeros(len(self.stratum))
        return blank if self.scores is None else self.scores

    @property
    def labelled(self) -> Array:
        """The positions of the labelled rows."""
        return self.known.position[self.known.labelled]

    @property
    def chances(self) -> Array:
        return np.append(self.n / self.N, 0)[self.stratum]

    @property
    def positions(self) -> Array:
        """Where the drawn rows stand in the user's table."""
        return self.rows.copy()

    @property
    def fingerprint(self) -> str:
        """Equal for draws from tables with the same labels."""
        return fingerprint_of(self.known)

    @property
    def can_test_bias(self) -> bool:
        scored = not np.isnan(self.ranked_by[self.labelled]).any()
        return scored and not len(self.yes) + len(self.no)

    def require_table(self) -> None:
        """Refuse, if the draw does not know which rows are labelled."""

    def on_table(
        self, known: Places, scores: Array, index: HashedIndex | None
    ) -> "Draw":
        """Return it with all that it can learn from the table it is of."""
        return self

    def places(self, rows: Array) -> Array:
        """Number rows among the unlabeled, as every draw from a table does."""
        return self.known.position[~self.known.labelled].searchsorted(rows)

    def ranking(self) -> Array:
        """Return the unlabeled rows' positions, best first."""
        others = np.flatnonzero(self.stratum >= 0)
        return others[
            np.lexsort([self.stratum[others], -self.ranked_by[others]])
        ]

    def answered(self, answers: Array) -> tuple[Array, Array]:
        """Return the positions that have an answer, and their classes."""
        return self.rows[~np.isnan(answers)], answers[~np.isnan(answers)]

    def expected(self, answers: Array) -> Array:
        """Give a drawn row its answer, and any other its stratum's share."""
        filled = self._filled(answers)
        shares = np.bincount(self.stratum[self.rows], filled) / self.n
        expected = np.append(shares, 0)[self.stratum]
        expected[self.rows] = filled
        return expected

    def hits(self, answers: Array, top: Mask, level: float) -> Estimate:
        """Count as `count` does, but so that a longer list holds no fewer."""
        middle, low, high = self.count(answers, top, level)
        if top.sum() < self.N.sum():
            middle = float(self.expected(answers)[top].sum())
        return Estimate(middle, min(low, middle), max(high, middle))

    def count(self, answers: Array, chosen: Mask, level: float) -> Estimate:
        """Count the positives among the chosen unlabeled rows.

        A missing answer is NaN. It counts as no for the low end, and as yes
        for the high end.
        """
        ends = np.add(
            self._count(answers, chosen, level), chosen[self.yes].sum()
        )
        return Estimate(*ends.tolist())

    def _count(self, answers: Array, chosen: Mask, level: float) -> Estimate:
        listed = self.stratum[chosen & (self.stratum >= 0)]
        sizes = np.bincount(listed, minlength=len(self.N))
        inside, filled = chosen[self.rows], self._filled(answers)
        if not inside.any():
            guess = self.expected(answers)[chosen].sum()
            return Estimate(float(guess), 0.0, float(len(listed)))
        y, stratum = answers[inside], self.stratum[self.rows[inside]]
        draws = np.bincount(stratum, minlength=len(sizes))
        cell = _joined(draws)
        at, w = cell[stratum], (self.N / self.n)[stratum]
        N, mass = np.bincount(cell, sizes), np.bincount(at, w)
        n = mass**2 / np.bincount(at, w**2)  # as many draws of equal weight
        likely, yes, no = (
            np.bincount(at, w * v) / mass
            for v in (filled[inside], y == 1, y == 0)
        )
        middle, low = N @ likely, N @ yes - margin(N, n, yes, level)
        high = N @ (1 - no) + margin(N, n, no, level)
        # Rows whose stratum gave the list no draw may be unlike the rest.
        blind = np.minimum(sizes, 3 * self.N / self.n)[draws == 0]
        blind, share = blind.max(initial=0), middle / len(listed)
        low = middle - np.hypot(middle - low, blind * share)
        high = middle + np.hypot(high - middle, blind * (1 - share))
        least, most = np.sum(y == 1), len(listed) - np.sum(y == 0)
        return Estimate(*np.clip([middle, low, high], least, most).tolist())

    def _filled(self, answers: Array) -> Array:
        """Take a missing answer to be like the others in its stratum."""
        stratum, known = self.stratum[self.rows], ~np.isnan(answers)
        # A stratum with no answer at all gets the mean of the others.
        yes = np.bincount(stratum, answers == 1) + 1e-9 * np.nanmean(answers)
        shares = yes / (np.bincount(stratum, known) + 1e-9)
        return np.where(known, answers, shares[stratum])


def fingerprint_of(rows: Places) -> str:
    marks = 2 * rows.position + rows.labelled
    return sha256(marks.astype("<i8").tobytes()).hexdigest()


def tilt_for(known: Places, n_open: int, size: int) -> float:
    """Say how far the draw leans to the top, from 0 to 1.

    With few positives, the interval's high end rests on the bottom rows, so
    leaning only widens it. That is so once the top has been checked, or if the
    draw would meet few positives, were as many hidden as are labelled.
    """
    few = size * known.labelled.sum() < FEW_FINDS * n_open
    return 0.2 if few or n_open < np.sum(~known.labelled) else 0.5


def strata_for(scores: Array, size: int, tilt: float) -> tuple[Array, Array]:
    """Stratify falling scores. Equal ones ask for equal chances."""
    depth = (rankdata(-scores) - 0.5) / len(scores)
    return stratify(1 - tilt + tilt * allocation(depth), size)


def _joined(draws: Array) -> Array:
    """Number the runs of neighbouring strata that hold enough draws."""
    cell, held, number = np.empty(len(draws), dtype=int), 0, 0
    for j, count in enumerate(draws):
        cell[j], held = number, held + count
        if held >= FEWEST_DRAWS:
            held, number = 0, number + 1
    return cell.clip(max=max(number - 1, 0))
