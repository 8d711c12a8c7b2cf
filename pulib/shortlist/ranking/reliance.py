"""Which columns the models lean on, and whether new rows have them alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import binom, ks_2samp

from pulib.core.types import Array, Mask
from pulib.doubts import doubt
from pulib.inputs.training_rows import Labels
from pulib.shortlist.ranking.blend import Fold
from pulib.shortlist.ranking.reasons import TRIED, altered, to_ordinary
from pulib.shortlist.screening.schema import Schema
from pulib.tables.vectorizer import Cells

SAMPLED = 1000  # rows of each kind
CHANCE = 1e-4  # of a false alarm, for each column
SHIFTED, LOST = 0.2, 0.03  # the least changes, as shares of the rows


@dataclass(frozen=True)
class Reliance:
    """A sample of a table's rows, each with the fold that did not see it."""

    schema: Schema
    folds: list[Fold]
    rows: Labels
    cells: Cells
    fold_of: Array

    @cached_property
    def helps(self) -> Mask:
        """Mark the columns whose part of the score ranks held-out labels."""
        if len(used := self.schema.used) < 2:
            return np.ones(len(self.schema.names), dtype=bool)
        alone = np.array([profile.auc for profile in used])
        tried = np.argsort(-alone, kind="stable")[:TRIED]
        parts = self._parts(self.cells, self.fold_of, tried, by_line=False)
        rows, aucs = self.rows.apart(), np.zeros(len(used))
        aucs[tried] = [*map(rows.auc, parts.T)]
        return aucs >= min(aucs.max(), 0.5 + 3 * rows.chance_spread())

    def doubt_drift(self, new: Cells) -> None:
        """Doubt each column that helps, and is blank, recoded or shifted."""
        if not self.schema.used:
            return
        rng, which = np.random.default_rng(0), np.flatnonzero(self.helps)
        new = new.take(rng.permutation(len(new))[:SAMPLED])
        # The line's part follows one column alone, whatever its kind.
        before = self._parts(self.cells, self.fold_of, which, by_line=True)
        dealt = np.arange(len(new)) % len(self.folds)
        after = self._parts(new, dealt, which, by_line=True)
        weight = self.rows.weight / self.rows.weight.max()
        usual = rng.random(len(weight)) < weight  # as they are in the table
        for k, j in enumerate(which.tolist()):
            kind, name = new.kinds[j], self.schema.names[j]
            old, now = (kind.codes(c.columns[j]) for c in (self.cells, new))
            lost = np.isnan(now) | kind.has_levels & ~np.isin(now, old)
            allowed = np.isnan(old[usual]).mean() + LOST
            test = ks_2samp(before[usual, k], after[:, k], method="asymp")
            if binom.sf(lost.sum() - 1, len(lost), allowed) < CHANCE:
                how = f"{lost.mean():.0%} of its cells are blank or new values"
            elif test.statistic > SHIFTED and test.pvalue < CHANCE:
                how = "its values have shifted"
            else:
                continue
            doubt(
                "drift",
                f"The models lean on the column {name!r}, but in these rows "
                f"{how}. The scores may be poor. Restore its units and "
                "spellings, or call find_positives again, with new rows or "
                f"with ignore={[name]}.",
            )

    def _parts(
        self, cells: Cells, fold_of: Array, columns: Array, by_line: bool
    ) -> Array:
        """Return how far each score falls if a column is made ordinary."""
        parts = np.zeros((len(cells), len(columns)))
        for k in np.unique(fold_of):
            fold, own = self.folds[k], np.flatnonzero(fold_of == k)
            score = fold.rankers["line"].scores if by_line else fold.blend
            g = score(X := fold.encoder(cells.take(own)))
            for place, j in enumerate(columns):
                change = to_ordinary(X, fold.encoder.source == j, fold)
                parts[own, place] = g - score(altered(X, change))
        return parts.round(9)
