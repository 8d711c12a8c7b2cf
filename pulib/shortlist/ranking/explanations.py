"""Say why a row ranks high, and whether new rows have drifted.

Both rest on one measure. The *contribution* of a cell or a word to a row's
score is how far the score falls when that cell is made typical, or that word
is removed.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.stats import binom, ks_2samp
from sklearn.utils import gen_batches

from pulib.core.types import Array, Mask, Matrix, Table
from pulib.doubts import doubt
from pulib.shortlist.ranking.blend import Fold, Ranking
from pulib.shortlist.ranking.rankers import LINEAR
from pulib.shortlist.screening.schema import Schema
from pulib.shortlist.storage import Stored
from pulib.shortlist.table import TableRows
from pulib.tables.cells import abbreviate, cell_text, normalise
from pulib.tables.encoding import Encoder
from pulib.tables.kinds.words import digit_pattern, split_words
from pulib.tables.reader import ParsedTable

MOST_REASONS = 3
LEAST_SHARE = 0.15  # of the largest contribution, for another to be named
# Each contribution costs a call of every ranker, so we measure only this many
# of a row's cells and words, or of a table's columns.
MOST_TRIED = 40
BATCH_ENTRIES = 2**22  # in the altered rows that are scored at a time

SAMPLED_ROWS = 1000  # are enough to see the changes below
FALSE_ALARM = 1e-4  # the chance of a needless warning, for each column
# Smaller changes do little harm, however sure they are. They are shares of the
# rows: the gap between two distributions, and the rise in blanks.
LEAST_SHIFT, LEAST_LOSS = 0.2, 0.03


@dataclass(frozen=True)
class TrainingSample(Stored):
    """A sample of the table that the models learnt from.

    It holds only the features, so it has no ID and no ignored cell.
    `rows`, `parsed` and `ranking` describe the same rows, in the same order.
    """

    schema: Schema
    rows: TableRows
    parsed: ParsedTable
    ranking: Ranking

    @cached_property
    def is_useful(self) -> Mask:
        """Mark the features whose contributions predict held-out labels.

        The best feature is always marked.
        """
        used = self.schema.used
        if len(used) < 2:
            return np.ones(len(self.schema.names), dtype=bool)
        aucs_alone = np.array([profile.auc for profile in used])
        tried = np.argsort(-aucs_alone, kind="stable")[:MOST_TRIED]
        contributions = self._contributions(
            self.parsed, self.ranking.fold_of, tried, linear_only=False
        )
        rows, aucs = self.rows.as_case_control(), np.zeros(len(used))
        aucs[tried] = [rows.auc(column) for column in contributions.T]
        return aucs >= min(aucs.max(), 0.5 + 3 * rows.chance_spread())

    def doubt_drift(self, new: ParsedTable) -> None:
        """Warn of each useful feature that is blank, recoded or shifted."""
        if self.schema.is_sparse:
            return
        rng, useful = np.random.default_rng(0), np.flatnonzero(self.is_useful)
        new = new.take(rng.permutation(len(new))[:SAMPLED_ROWS])
        # A linear ranker's contribution depends on that one column alone, and
        # is a number whatever the column's kind. So we compare those.
        any_fold = np.arange(len(new)) % len(self.ranking.folds)
        before = self._contributions(
            self.parsed, self.ranking.fold_of, useful, linear_only=True
        )
        after = self._contributions(new, any_fold, useful, linear_only=True)
        # The sample has too many labelled rows. Thin it to the table's mix.
        weight = self.rows.weight
        is_kept = rng.random(len(weight)) < weight / weight.max()

        for k, j in enumerate(useful.tolist()):
            kind, name = new.kinds[j], self.schema.names[j]
            old_codes = kind.codes(self.parsed.columns[j])
            new_codes = kind.codes(new.columns[j])
            is_lost = np.isnan(new_codes)
            if kind.is_categorical:
                is_lost |= ~np.isin(new_codes, old_codes)
            allowed = np.isnan(old_codes[is_kept]).mean() + LEAST_LOSS
            p_lost = binom.sf(is_lost.sum() - 1, len(is_lost), allowed)
            shift = ks_2samp(before[is_kept, k], after[:, k], method="asymp")
            if p_lost < FALSE_ALARM:
                share = is_lost.mean()
                how = f"{share:.0%} of its cells are blank or new values"
            elif shift.statistic > LEAST_SHIFT and shift.pvalue < FALSE_ALARM:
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

    def _contributions(
        self,
        parsed: ParsedTable,
        fold_of: Array,
        features: Array,
        *,
        linear_only: bool,
    ) -> Array:
        """Return each feature's contribution to each row's score."""
        encoder = self.ranking.encoder
        contributions = np.zeros((len(parsed), len(features)))
        for k in np.unique(fold_of):
            fold, rows = self.ranking.folds[k], np.flatnonzero(fold_of == k)
            scorer = fold.rankers[LINEAR] if linear_only else fold
            X = encoder(parsed.take(rows))
            scores = scorer.decision_function(X)
            for place, j in enumerate(features):
                change = _change_to_typical(X, encoder.source == j, encoder)
                altered = scorer.decision_function(_add(X, change))
                contributions[rows, place] = scores - altered
        return contributions.round(9)  # so that rounding errors break no tie


def reasons(
    table: Table, schema: Schema, encoder: Encoder, fold: Fold, is_useful: Mask
) -> list[str]:
    """Name, for each row, the cells and words that contribute the most.

    Only the features that `is_useful` marks are named.
    """
    X = encoder(schema.read(table))
    source, words, names = encoder.source, encoder.words(), schema.names
    # A cause is one word, or all the encoded columns that come from one cell.
    key = np.where(words == "", source, -1 - np.arange(len(source)))
    _, first_column, cause_of = np.unique(
        key, return_index=True, return_inverse=True
    )
    row_size = np.diff(X.indptr).max() if sparse.issparse(X) else X.shape[1]
    batch_size = 1 + BATCH_ENTRIES // int(MOST_TRIED * (1 + row_size))
    texts = []
    for batch in gen_batches(X.shape[0], batch_size):
        change = _change_to_typical(X[batch], is_useful[source], encoder)
        by_cause = _contributions_of_causes(
            X[batch], change, cause_of, encoder.n_dense, fold
        )
        for i, row in enumerate(by_cause, batch.start):
            best = np.argsort(-row.data, kind="stable")[:MOST_REASONS]
            least = LEAST_SHARE * row.data.max(initial=1e-9)
            causes = row.indices[best[row.data[best] > least]]
            phrases = [
                _phrase(table, i, names[source[j]], words[j])
                for j in first_column[causes]
            ]
            text = "; ".join(dict.fromkeys(phrases))
            texts.append(text or "nothing unusual")
    return texts


def _contributions_of_causes(
    X: Matrix, change: Matrix, cause_of: Array, n_dense: int, fold: Fold
) -> Matrix:
    """Return a sparse matrix of each cause's contribution to each row.

    `change` would make all of the rows' causes typical at once. We split it
    into trials, each of which changes one cause in one row.
    """
    shape = X.shape[0], len(cause_of)
    entries = change.tocoo()
    if not entries.nnz:
        return sparse.csr_matrix(shape)
    (row, cause), trial_of = np.unique(
        [entries.row, cause_of[entries.col]], axis=1, return_inverse=True
    )
    trial_of = trial_of.ravel()
    trials = sparse.csr_matrix(
        (entries.data, (trial_of, entries.col)), (len(row), X.shape[1])
    )
    # The linear ranker says cheaply which words to try. Cells come first.
    promise = fold.rankers[LINEAR].decision_function(-trials)
    promise[trial_of[entries.col < n_dense]] = np.inf
    by_row_and_promise = np.lexsort([-promise, row])
    place_in_row = np.arange(len(row)) - row.searchsorted(row)
    tried = by_row_and_promise[place_in_row < MOST_TRIED]

    row, cause = row[tried], cause[tried]
    altered = fold.decision_function(_add(X[row], trials[tried]))
    contributions = fold.decision_function(X)[row] - altered
    return sparse.csr_matrix((contributions, (row, cause)), shape)


def _change_to_typical(X: Matrix, chosen: Mask, encoder: Encoder) -> Matrix:
    """Return the sparse change that makes the chosen columns of X typical."""
    typical = sparse.csr_matrix(np.tile(encoder.typical, (X.shape[0], 1)))
    typical.resize(X.shape)  # a typical row has no words
    change = typical - sparse.csr_matrix(X)
    return change @ sparse.diags(chosen.astype(float))


def _add(X: Matrix, change: Matrix) -> Matrix:
    return X + (change if sparse.issparse(X) else change.toarray())


def _phrase(table: Table, i: int, name: Hashable, word: str) -> str:
    """Return "age = 71", or for a word "note has “refund”"."""
    cell = table[i, name] if sparse.issparse(table) else table[name].iloc[i]
    title = f"column {name}" if isinstance(name, int) else name
    if not word:
        return f"{title} = {abbreviate(cell)}"
    # For a pattern such as ####, show the number that the cell has.
    for own in split_words(normalise(cell_text(cell))):
        if word in (own, digit_pattern(own)):
            word = own
            break
    return f"{title} has “{abbreviate(word)}”"
